"""Mistakes that show in a statement's addresses alone, whatever memory holds."""

from typing import Any

import numpy as np

from ..algebra.integers import value_of
from ..algebra.modes import size
from ..language.lineage import Origin, ancestry, at_place, may_stick_out, name_of, trace_back
from ..tensors.copy_ops import WARP
from ..tensors.copying import each_element
from .events import Access, Move, Sync
from .findings import Account, Reporter, name_element, verb
from .lanes import by_warp

_NEEDS = {"cp.async": ("gmem", "smem"), "ldmatrix": ("smem", None), "stmatrix": (None, "smem")}
_TRUST = {
    True: "The compiler doesn't check where a vector starts: a wide atom is your promise.",
    False: "CuTe chose this width by trusting the start to be aligned. copy does so when both "
    "layouts are wholly static, and copy_aligned always.",
}
_SPACES = {"gmem": "global memory", "smem": "shared memory", "rmem": "registers"}


def check_faults(move: Move, reporter: Reporter) -> list[Any]:
    """For each access of `move`, which of its loads or stores are made and would not fault."""
    needs = _NEEDS.get(move.kind, (None, None))
    if move.kind.endswith("matrix"):
        _check_whole_warps(move, reporter)
    if move.plan and move.plan.uneven_stride is not None:
        _flag_uneven_stride(move, reporter)
    valid = []
    for access in move.accesses:
        needed = needs[access.writes]
        if needed and access.tensor.pointer.space != needed:
            _flag_space(move, access, needed, reporter)
            valid.append(np.zeros((1, 1, 1, 1), bool))
        else:
            valid.append(_check_addresses(access, bool(move.plan and move.plan.op), reporter))
    return valid


def _check_addresses(access: Access, by_atom: bool, reporter: Reporter) -> Any:
    start, offsets, end = access.tensor.pointer.address, access.offsets, 8 * access.buffer.nbytes
    # A lane's extremes nearly always settle it, without listing its addresses.
    doubtful = (
        (start < -offsets.min(axis=(0, 1)))
        | (start > end - access.bits - offsets.max(axis=(0, 1)))
        | ((start | np.bitwise_or.reduce(offsets, axis=(0, 1))) & (access.bits - 1) != 0)
    )
    if not (doubtful.any() and (doubtful & access.active.any(axis=0)).any()):
        return access.made
    addresses = access.addresses
    outside = ((addresses < 0) | (addresses > end - access.bits)) & access.made
    askew = (addresses & (access.bits - 1) != 0) & access.made

    def past_the_end(place: tuple[int, ...]) -> Account:
        address = at_place(addresses, place)
        element, coordinate = name_element(access, address, place)
        return Account(
            f"{verb(access)} {element} at byte {address // 8:,}, outside the "
            f"{access.buffer.nbytes:,} bytes behind {access.buffer.name}",
            "On a GPU that faults, or silently hits whatever lies next in memory.",
            "Guard ragged tiles with copy_if and in_bounds, check the grid's size, and allocate "
            "cosize(layout) elements.",
            coordinate,
        )

    def misaligned(place: tuple[int, ...]) -> Account:
        address = at_place(addresses, place)
        element, coordinate = name_element(access, address, place)
        return Account(
            f"{verb(access)} {access.bits} bits from {element} on, at byte {address / 8:,g}, which "
            f"is no multiple of {access.bits // 8}",
            "A GPU faults on an access that isn't aligned to its own width. " + _TRUST[by_atom],
            f"Pad the rows and the start to a multiple of {access.bits // 8} bytes, or "
            + (
                "use a narrower atom." if by_atom else "copy with a one-element UniversalCopy atom."
            ),
            coordinate,
        )

    reporter.flag("outside-allocation", outside, past_the_end, "access", access, lambda: addresses)
    reporter.flag("misaligned", askew, misaligned, "access", access, lambda: addresses)
    return access.made & ~outside & ~askew


def _flag_uneven_stride(move: Move, reporter: Reporter) -> None:
    assert move.plan and move.src
    vector = move.plan.src.bits // move.src.tensor.pointer.dtype.bits
    account = Account(
        f"copies in vectors of {vector} elements, across a run-time stride of "
        f"{move.plan.uneven_stride}",
        f"This copy assumes that run-time strides are multiples of {vector}. CuTe divides the "
        "stride and drops the remainder, so the wrong elements move.",
        f"Pad that stride to a multiple of {vector}, or use plain copy(src, dst).",
    )
    reporter.flag("misaligned", move.mask, lambda _: account)


def _flag_space(move: Move, access: Access, needed: str, reporter: Reporter) -> None:
    account = Account(
        f"{verb(access)} {name_of(access.tensor)}, which is in "
        f"{_SPACES[access.tensor.pointer.space]}, with {move.kind}",
        f"{move.kind} {verb(access)} only {_SPACES[needed]}. CuTe doesn't check, and the GPU "
        "takes the address for one in that memory.",
        "Use a UniversalCopy atom for this direction.",
    )
    reporter.flag("wrong-space", access.active.any(axis=0), lambda _: account, access=access)


def _check_whole_warps(move: Move, reporter: Reporter) -> None:
    assert move.plan
    threads = reporter.lanes.geometry.threads
    present = by_warp(move.mask[None] & move.plan.enabled, threads)
    short = present & ~present.all(axis=-1, keepdims=True)
    account = Account(
        f"reaches {move.kind} while others of its warp don't",
        f"{move.kind} is one instruction of all {WARP} threads of a warp, who exchange their data.",
        "Make the condition the same for a whole warp, and the block a multiple of 32 threads.",
    )
    where = short.any(axis=0).reshape(short.shape[1], -1)[:, :threads]
    reporter.flag("divergent-barrier", where, lambda _: account)


def check_barrier(barrier: Sync, reporter: Reporter) -> None:
    mask = barrier.mask

    def explain(place: tuple[int, ...]) -> Account:
        present = np.broadcast_to(mask, reporter.lanes.shape)[place[0]]
        return Account(
            f"waits at a barrier that only {present.sum()} of its block's {len(present)} threads "
            f"reach; thread {present.argmin()} doesn't",
            "syncthreads is for a whole block. With some threads elsewhere, a GPU may hang or "
            "let the others pass too early.",
            "Move the barrier out of the if, and guard the copies with if rather than return.",
        )

    reporter.flag("divergent-barrier", mask & ~mask.all(axis=1, keepdims=True), explain)


def check_meaning(move: Move, reporter: Reporter) -> None:
    """Mistakes that a GPU would not notice."""
    if move.plan and move.src:
        _check_units(move.plan.counted_bits, move.src, reporter)
    for access in move.accesses:
        reached = access.active.any(axis=0)
        origins = list(ancestry(access.tensor))
        for origin in origins:
            if origin.slicer:
                _check_thread(origin, reached, reporter)
        if any((may_stick_out(origin) & reached).any() for origin in origins):
            guarded = move.plan and move.plan.enabled is not True
            _check_coordinates(access, len(access.offsets) if guarded else 0, reporter)


def _check_units(counted_bits: int, src: Access, reporter: Reporter) -> None:
    dtype = src.tensor.pointer.dtype
    if counted_bits == dtype.storage_bits:
        return
    is_bool = dtype.bits != dtype.storage_bits
    account = Account(
        f"copies {name_of(src.tensor)} as {counted_bits}-bit elements, but its pointer steps by "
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
    reporter.flag("unit-mismatch", src.active.any(axis=0), lambda _: account)


def _check_thread(origin: Origin, reached: Any, reporter: Reporter) -> None:
    index, count = value_of(origin.slicer.thread), origin.slicer.tiled.threads

    def explain(place: tuple[int, ...]) -> Account:
        indices, here = (
            np.broadcast_to(x, reporter.lanes.shape)[place[0]] for x in (index, reached)
        )
        low, high = indices[here].min(), indices[here].max()
        return Account(
            f"copies as thread {at_place(index, place)} of a TiledCopy that has {count}",
            "get_slice checks nothing. Past its size the thread layout keeps counting, so extra "
            "threads get elements beyond the tile, or those of another thread.",
            f"These threads have the indices {low} to {high}. Number them from 0 for get_slice."
            if high - low < count
            else f"Put the copy under an if that only those {count} threads pass, or make a "
            "TiledCopy for the whole block.",
        )

    # Source and destination have the same surplus threads, so count them once.
    if ("surplus-threads", reporter.line, None) not in reporter.flagged_now:
        reporter.flag("surplus-threads", ((index < 0) | (index >= count)) & reached, explain)


def _way_inside(name: str, outside: Any, place: tuple[int, ...], per_call: int) -> str:
    """`per_call` is how many elements share one verdict of the predicate, or 0 if there is none."""
    if not per_call:
        return f"Guard it with copy_if or an if, or cut {name} by tiles that divide it."
    if not at_place(outside, (place[0] - place[0] % per_call, *place[1:])):
        return (
            "The predicate is read at a vector's first element, and this vector crosses the edge. "
            "Use a narrower atom, or pad the rows to whole vectors."
        )
    return f"The predicate lets this through. Give in_bounds one more bound: where {name} ends."


def _check_coordinates(access: Access, calls: int, reporter: Reporter) -> None:
    tensor, count = access.tensor, int(size(access.tensor))
    active = access.active
    if len(active) > 1:  # a call's predicate holds for all its elements
        active = active[np.arange(count) * len(active) // count]
    active = np.broadcast_to(active, (count, *active.shape[1:]))

    def addresses() -> Any:
        return each_element(tensor).offsets[:, 0] + tensor.pointer.address

    for origin, coordinates, outside in trace_back(tensor, np.arange(count)[:, None, None]):

        def explain(
            place: tuple[int, ...], cut: Any = origin, at: Any = coordinates, past: Any = outside
        ) -> Account:
            coordinate = at_place(at, place)
            return Account(
                f"{verb(access)} {name_of(cut.parent)} at {coordinate}, outside its shape "
                f"{at_place(cut.extents, place)}",
                "Tiles and partitions round up, and a layout keeps counting past its end. The "
                "address is then another element's, or lies past the tensor.",
                _way_inside(name_of(cut.parent), past, place, count // calls if calls else 0),
                coordinate,
            )

        reporter.flag("outside-tensor", outside & active, explain, "element", access, addresses)
        active = active & ~outside
