"""Mistakes that a GPU would not notice, and that show in a tensor's coordinates or its type."""

from functools import partial

import numpy as np

from ..algebra.arrays import Bools, Ints
from ..algebra.integers import value_of
from ..algebra.modes import size
from ..algebra.tuples import IntTuple
from ..tensors.copying import each_element
from ..tensors.tensor import Tensor
from .events import Access, Move
from .findings import Culprits, Diagnosis, Kind, Reporter
from .lanes import Place, at_place
from .lineage import Cut, Share, cuts, may_stick_out, name_of, trace_back, tuple_at
from .stray_advice import advice_for_stray


def check_tensors(move: Move, reporter: Reporter) -> None:
    if move.plan and move.src and move.src.tensor:
        _check_units(move.plan.counted_bits, move.src, move.src.tensor, reporter)
    for access in move.accesses:
        if access.tensor is None:
            continue
        reached, all_cuts = access.reached, cuts(access.tensor)
        for cut in all_cuts:
            if cut.share and cut.share.sliced:
                _check_thread(cut.share, reached, reporter)
        if any((may_stick_out(cut) & reached).any() for cut in all_cuts):
            guarded = bool(move.plan and move.plan.enabled is not True)
            _check_coordinates(access, access.tensor, guarded, reporter)


def active_elements(access: Access, count: int) -> Bools:
    """Which of the tensor's `count` elements are accessed, by (element, block, thread)."""
    active = access.active
    if len(active) > 1:  # a call's predicate holds for all its elements
        active = active[np.arange(count) * len(active) // count]
    return np.broadcast_to(active, (count, *active.shape[1:]))


def element_addresses(tensor: Tensor) -> Ints:
    """Bits from the start of the buffer, by (element, block, thread)."""
    return np.asarray(each_element(tensor).offsets[:, 0] + tensor.pointer.address)


def _check_units(counted_bits: int, src: Access, tensor: Tensor, reporter: Reporter) -> None:
    dtype = tensor.pointer.dtype
    if counted_bits == dtype.storage_bits:
        return
    is_bool = dtype.bits != dtype.storage_bits
    diagnosis = Diagnosis(
        f"copies {name_of(tensor)} as {counted_bits}-bit elements, but its pointer steps by "
        f"{dtype.storage_bits} bits",
        "CuTe counts a bool as 1 bit, while a bool* steps by bytes. So a vector of 8 bools moves "
        "one byte: one element in eight."
        if is_bool
        else f"The atom's element type is not the tensor's {dtype}, so one call moves more or "
        "fewer elements than the TiledCopy dealt out.",
        "Use uint8_t for the atom and the tensors (array.view(np.uint8)), or uint1_t for both."
        if is_bool
        else f"Give the Copy_Atom the element type {dtype}.",
    )
    reporter.flag(Kind.UNIT_MISMATCH, src.reached, lambda _: diagnosis)


def _check_thread(share: Share, reached: Bools, reporter: Reporter) -> None:
    index, count = value_of(share.thread), share.threads

    def explain(place: Place) -> Diagnosis:
        indices, here = (
            np.broadcast_to(x, reporter.lanes.shape)[place[0]] for x in (index, reached)
        )
        low, high = indices[here].min(), indices[here].max()
        mine = at_place(index, place)
        role = "takes part" if mine == place[-1] else f"takes part as thread {mine}"
        return Diagnosis(
            f"{role}, but this {share.sliced} has only threads 0 to {count - 1}",
            "get_slice checks nothing. Past its size the thread layout keeps counting, so extra "
            "threads get elements beyond the tile, or those of another thread.",
            f"These threads have the indices {low} to {high}. Number them from 0 for get_slice."
            if high - low < count
            else f"Put the copy under an if that only those {count} threads pass, or make a "
            f"{share.sliced} for the whole block.",
        )

    # Source and destination have the same surplus threads, so count them once.
    if not reporter.has_just_flagged(Kind.SURPLUS_THREADS):
        reporter.flag(Kind.SURPLUS_THREADS, ((index < 0) | (index >= count)) & reached, explain)


def _check_coordinates(access: Access, tensor: Tensor, guarded: bool, reporter: Reporter) -> None:
    count, bits = int(size(tensor)), tensor.pointer.dtype.storage_bits
    per_call = max(count // len(access.offsets), 1)
    active = active_elements(access, count)

    def explain(cut: Cut, coordinates: IntTuple, outside: Bools, place: Place) -> Diagnosis:
        coordinate, name = tuple_at(coordinates, place), name_of(cut.parent)
        first_of_call = (place[0] - place[0] % per_call, *place[1:])
        return Diagnosis(
            f"{access.verb} {name} at {coordinate}, outside its shape "
            f"{tuple_at(cut.extents, place)}",
            "Tiles and partitions round up, and a layout keeps counting past its end. The "
            "address is then another element's, or lies past the tensor.",
            advice_for_stray(access, place[0] // per_call, place)
            or _way_inside(name, guarded, bool(at_place(outside, first_of_call))),
            coordinate,
        )

    culprits = Culprits(access, lambda: element_addresses(tensor), bits)
    for cut, coordinates, outside in trace_back(tensor, np.arange(count)[:, None, None]):
        words = partial(explain, cut, coordinates, outside)
        reporter.flag(Kind.OUTSIDE_TENSOR, outside & active, words, "element", culprits)
        active = active & ~outside


def _way_inside(name: str, guarded: bool, call_starts_outside: bool) -> str:
    if not guarded:
        return f"Guard it with copy_if or an if, or cut {name} by tiles that divide it."
    if not call_starts_outside:
        return (
            "The predicate is read at a vector's first element, and this vector crosses the edge. "
            "Use a narrower atom, or pad the rows to whole vectors."
        )
    return f"The predicate lets this through. Give in_bounds one more bound: where {name} ends."
