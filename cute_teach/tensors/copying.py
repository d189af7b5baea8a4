"""How CuTe chooses the instructions for a call of `copy`."""

from __future__ import annotations

from dataclasses import replace
from math import gcd
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..algebra.arrays import Ints
from ..algebra.divide import zipped_divide
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, Int, is_constant, value_of
from ..algebra.layout import from_modes
from ..algebra.modes import cosize, get, group, is_static, plain_layout, prepend, rank, size
from ..algebra.operation import checking, unchecked
from ..algebra.strides import running_strides
from ..algebra.text import to_text
from ..algebra.tuples import wrap
from ..algebra.vectors import max_alignment, max_common_vector
from .atom import Copy_Atom
from .copy_ops import CopyOp
from .copy_plan import CopyPlan, Operand
from .copy_refusals import (
    as_registers,
    check_arguments,
    check_plan,
    require_one_call,
    require_same_rank,
    require_same_size,
    require_zero_fill_spaces,
    shows_swizzle,
)
from .element_types import unsigned
from .predicate import Predicate
from .recasting import recast, uneven_stride
from .tensor import Tensor
from .tiled_copy import TiledCopy

E = TypeVar("E", bound=np.generic)


def plan_copy(
    atom: TiledCopy | Copy_Atom | CopyOp | None,
    src: Tensor,
    dst: Tensor,
    predicate: Predicate | None = None,
    aligned: bool = False,
) -> CopyPlan:
    """The plan of `copy(atom, src, dst)`, or with `atom=None` of `copy(src, dst)`."""
    atom = atom.atom if isinstance(atom, TiledCopy) else atom
    check_arguments(atom, src, dst, predicate)
    # Offsets from the pointer are mostly the same for all threads, so plan without it.
    bare = [
        Tensor(replace(t.memory_pointer, address=0, swizzle=None), t.layout) for t in (src, dst)
    ]
    plan = _plan_layouts(atom, bare[0], bare[1], predicate, aligned)
    reads, writes = (
        Operand(side.bits, tensor.pointer.reached(side.offsets))
        for tensor, side in ((src, plan.src), (dst, plan.dst))
    )
    return replace(plan, src=reads, dst=writes)


def _plan_layouts(
    atom: Copy_Atom | CopyOp | None,
    src: Tensor,
    dst: Tensor,
    predicate: Predicate | None,
    aligned: bool,
) -> CopyPlan:
    op = atom.op if isinstance(atom, Copy_Atom) else atom
    if isinstance(atom, Copy_Atom) and (not atom.op.chooses_width or predicate is not None):
        with unchecked():
            plan = _plan_calls(atom, src, dst, predicate)
        if checking.get():
            check_plan(plan, atom, src, dst)
        return plan

    require_same_size(src, dst)
    if predicate is not None:
        require_same_size(predicate, dst)
        enabled = predicate.at(_counter(size(dst), 0))
        return CopyPlan(
            None, each_element(src), each_element(dst), src.pointer.dtype.storage_bits, enabled
        )
    if op is not None:
        plan = _plan_vectors(src, dst, op.bits)
        return replace(plan, counted_bits=getattr(atom, "dtype", src.pointer.dtype).bits)
    trusted = aligned or (is_static(src) and is_static(dst))
    if is_static(src.shape) and is_static(dst.shape):
        src, dst = _without_repeats(src, dst, None)
    return _plan_vectors(src, dst, 128 if trusted else 8)


def _plan_vectors(src: Tensor, dst: Tensor, trusted_bits: int) -> CopyPlan:
    """Use the widest vector that the layouts prove contiguous and aligned."""
    dtype = src.pointer.dtype
    counted, uneven = dtype.storage_bits, None
    if (run := max_common_vector(src, dst)) > 1:
        run = gcd(run, max_alignment(src.layout), max_alignment(dst.layout))
        width = gcd(run * dtype.bits, trusted_bits)
        if width % 8 == 0 and width > dtype.bits:
            counted = dtype.bits
            vector = width // dtype.bits
            if found := uneven_stride(src.layout, vector) or uneven_stride(dst.layout, vector):
                uneven = found[0]
            with unchecked():  # the plan carries the uneven stride, for its user to report
                src, dst = recast(src, unsigned(width)), recast(dst, unsigned(width))
    # A recast under a negative stride moves the pointer.
    reads, writes = (
        replace(side, offsets=side.offsets + tensor.pointer.address)
        for tensor in (src, dst)
        for side in [each_element(tensor, size(dst))]
    )
    return CopyPlan(None, reads, writes, counted, uneven_stride=uneven)


def each_element(tensor: Tensor, count: Int | None = None) -> Operand:
    """One access for each element, in 1-D order."""
    index, bits = _counter(count or size(tensor), 0), tensor.pointer.dtype.storage_bits
    offsets = np.asarray(value_of(tensor.layout.at(index)) * bits + 0 * index.value)
    return Operand(bits, offsets[:, None])


def _plan_calls(atom: Copy_Atom, src: Tensor, dst: Tensor, predicate: Predicate | None) -> CopyPlan:
    """Loop over all modes but the first, and again inside that, until one call's values remain."""
    loops: list[int] = []
    whole = {"src": src, "dst": dst}
    while True:
        if predicate is not None and rank(predicate) == rank(src) - 1:
            predicate = prepend(predicate)
        require_same_rank(src, dst, predicate)
        if rank(src) > 1:
            src, dst = group(src, 1, rank(src)), group(dst, 1, rank(dst))
            predicate = predicate and group(predicate, 1, rank(predicate))
            require_same_size(get(src, 1), get(dst, 1))
            if predicate is None and is_static(src.shape) and is_static(dst.shape):
                src, dst = _without_repeats(src, dst, 1)
            elif predicate is not None and not is_constant(size(predicate, 1), 1):
                require_same_size(get(predicate, 1), get(dst, 1))
            index = _counter(size(dst, 1), len(loops))
            loops.insert(0, int(size(dst, 1)))
            src, dst = src.sliced((None, index)), dst.sliced((None, index))
            predicate = predicate and predicate.sliced((None, index))
        if is_constant(size(src), atom.src_values) or is_constant(size(dst), atom.dst_values):
            break
        if not all(t is None or type(t.shape) is tuple for t in (src, dst, predicate)):
            raise CuteError(
                f"One call of {atom.brief} moves {atom.src_values} values, but mode 0 of the "
                f"source comes down to {to_text(src.shape)}.",
                why="copy takes mode 0 for the instruction's operand, and its size must be static.",
                fix="Pass tensors from partition_S and partition_D of a TiledCopy of this atom.",
                assertion="CopyAtom: Src/Dst partitioning does not match the instruction "
                "requirement.",
            )
        src, dst, predicate = get(src, 0), get(dst, 0), predicate and get(predicate, 0)

    def in_program_order(values: NDArray[E]) -> NDArray[E]:
        lanes = np.broadcast_shapes(np.shape(values), (1, 1))[-2:]
        full = np.broadcast_to(values, (*loops, *lanes))
        return full.transpose(*reversed(range(len(loops))), -2, -1).reshape(-1, *lanes)

    def operand(tensor: Tensor, side: str) -> Operand:
        registers = as_registers(atom, tensor, side, shows_swizzle(whole[side]))
        places = [in_program_order(_place(registers, r)) for r in range(size(registers))]
        return Operand(registers.pointer.dtype.bits, np.stack(np.broadcast_arrays(*places), axis=1))

    require_zero_fill_spaces(atom.op, src, dst)
    enabled = True if predicate is None else in_program_order(np.asarray(predicate.at(0)))
    reads, writes = operand(src, "src"), operand(dst, "dst")
    require_one_call(atom, src, dst)
    return CopyPlan(atom.op, reads, writes, atom.dtype.bits, enabled)


def _counter(count: Int, depth: int) -> Dyn:
    """A loop variable with all its values at once, on an axis of its own."""
    return Dyn(np.arange(int(count)).reshape(-1, *(1,) * (depth + 2)))


def _place(tensor: Tensor, index: int) -> Ints:
    return np.asarray((tensor.pointer + tensor.layout.at(index)).address)


def _without_repeats(src: Tensor, dst: Tensor, mode: int | None) -> tuple[Tensor, Tensor]:
    """Where the destination has stride 0, CuTe copies once."""
    modes = plain_layout(dst if mode is None else get(dst, mode)).modes
    steps = running_strides(extent for extent, _ in modes)
    repeats = from_modes(
        [(n, k) for (n, d), k in zip(modes, steps, strict=True) if is_constant(d, 0)]
    )

    def divided(tensor: Tensor) -> Tensor:
        return zipped_divide(tensor, repeats if mode is None else (wrap(tensor.shape)[0], repeats))

    with unchecked():
        src_parts, dst_parts = divided(src), divided(dst)
        if not is_constant(cosize(src_parts, *((0,) if mode is None else (0, 1))), 1):
            raise CuteError(
                f"This copy would write different elements of {src.layout} to the same place in "
                f"{dst.layout}.",
                why="The destination has a mode of stride 0 where the source has not.",
                fix="Give that mode of the destination a stride.",
                assertion="Error: Ambiguous race-condition detected."
                if mode is None
                else "Error: Ambiguous scatter detected in copy",
            )
        once = (0, None) if mode is None else ((None, 0), (0, None))
        return src_parts(once), dst_parts(once)
