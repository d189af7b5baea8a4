"""The copies that CuTe refuses, and those that it would get wrong."""

from __future__ import annotations

import numpy as np

from ..algebra.arrays import Ints
from ..algebra.errors import CuteError, UnsoundError
from ..algebra.integers import Dyn, is_constant
from ..algebra.layout import Layout, Mapping
from ..algebra.listing import spread
from ..algebra.modes import plain_layout, rank, size
from ..algebra.text import to_text
from .atom import Copy_Atom
from .copy_ops import CopyOp
from .copy_plan import CopyPlan, Operand
from .predicate import Predicate
from .recasting import recast
from .tensor import Tensor, addresses, require_tensor


def check_arguments(atom: object, src: object, dst: object, predicate: object) -> None:
    if isinstance(atom, Copy_Atom) and atom.op.is_tma:
        raise CuteError(
            f"{atom.op} moves data only in a C++ kernel.",
            why="It works in the background, and threads wait for it with an mbarrier or a fence.",
            fix="Pass it to a kernel from cpp_kernel(source). show(...) draws what it moves.",
        )
    source = require_tensor(src, "A copy's source", of_data=True).pointer.dtype
    destination = require_tensor(dst, "A copy's destination", of_data=True).pointer.dtype
    if source != destination:
        raise CuteError(
            f"The source holds {source} and the destination {destination}.",
            why="C++ would convert or reinterpret each element, depending on the atom.",
            fix="Use the same type on both sides, or recast one of them.",
        )
    bare_auto = isinstance(atom, CopyOp) and atom.chooses_width and predicate is None
    if not (atom is None or isinstance(atom, Copy_Atom) or bare_auto):
        raise CuteError(
            f"A copy is made by a TiledCopy or a Copy_Atom, not by a {type(atom).__name__}.",
            fix="Pass the TiledCopy itself. Its get_slice(...) is only for partitioning.",
            assertion="Unrecognized CopyPolicy.",
        )
    if not (predicate is None or isinstance(predicate, Predicate)):
        raise CuteError(
            f"copy_if needs a predicate, not {predicate!r:.80}.",
            fix="Make one with in_bounds(coordinates, shape), or fill a tensor of bool_t.",
        )


def require_same_size(src: Mapping, dst: Mapping) -> None:
    if int(size(src)) != int(size(dst)):
        what = "predicate" if isinstance(src, Predicate) else "source"
        raise CuteError(
            f"The {what} has {size(src)} entries, as {to_text(src.shape)}, where the destination "
            f"has {size(dst)}, as {to_text(dst.shape)}.",
            why="They are paired one to one, and C++ would run past the end of the smaller.",
            fix="Cut tiles of the same shape, and partition them alike.",
        )


def require_one_call(atom: Copy_Atom, src: Tensor, dst: Tensor) -> None:
    """CuTe makes a call as soon as either side has the atom's size. Both must have it."""
    sides = ("source", src, atom.src_values), ("destination", dst, atom.dst_values)
    for side, tensor, values in sides:
        if int(size(tensor)) != values:
            raise CuteError(
                f"One call of {atom.brief} moves {values} values, but the {side} has "
                f"{size(tensor)} for it, as {to_text(tensor.shape)}.",
                why="C++ would move the whole vector anyway, whatever else lies in its place.",
                fix="Cut tiles of the same shape, and partition them alike. For registers that "
                "another partition made, use retile_S or retile_D.",
            )


def require_same_rank(*tensors: Mapping | None) -> None:
    given = [tensor for tensor in tensors if tensor is not None]
    if len({rank(tensor) for tensor in given}) > 1:
        raise CuteError(
            f"The shapes {' and '.join(to_text(t.shape) for t in given)} differ in rank.",
            why="With an atom, copy pairs mode 0 with mode 0 and loops over the rest together.",
            fix="Partition both sides, or retile registers that another partition made. Slice away "
            "a mode of stages, as in t[None, None, None, stage].",
            assertion="CopyAtom rank-mismatch.",
        )


def require_zero_fill_spaces(op: CopyOp, src: Tensor, dst: Tensor) -> None:
    for tensor, space, side in (src, op.src_space, "source"), (dst, op.dst_space, "destination"):
        if op.zero_fills and tensor.pointer.space != space:
            raise CuteError(
                f"{op} needs its {side} in {space}, but it is in {tensor.pointer.space}.",
                why="cp.async goes only from global to shared memory.",
                fix="Use UniversalCopy in any other direction.",
                assertion=f"Expected {space} {side} for cp.async.",
            )


def as_registers(atom: Copy_Atom, tensor: Tensor, side: str, is_swizzled: bool) -> Tensor:
    dtype, count = getattr(atom.op, f"{side}_registers")
    if atom.op.chooses_width and dtype.bits < tensor.pointer.dtype.bits:
        raise CuteError(
            f"copy_if can't use {atom.brief}: it would cut each element into {dtype.bits} bits.",
            why="Only copy chooses a width for an auto-vectorising atom; copy_if does not.",
            fix=f"Name the width: Copy_Atom(UniversalCopy({atom.dtype}), {atom.dtype}).",
            assertion="Copy_Traits: src failed to vectorize into registers. Layout is incompatible "
            "with this CopyOp."
            if any(is_constant(d, 1) for _, d in plain_layout(tensor).modes)
            else "Downcast requires adjacent elements",
        )
    registers = recast(tensor, dtype)
    if is_constant(size(registers), count):
        return registers
    layout = plain_layout(tensor)
    why, fix = _why_no_vector(layout, dtype.bits // tensor.pointer.dtype.bits, is_swizzled)
    fix += ", or use a narrower atom."
    if atom.op.is_warp_wide and tensor.pointer.space == "smem" and not is_swizzled:
        fix = (
            "Each lane must point at 128 contiguous bits. If the tile's stride _1 runs the other "
            f"way, use the {'_N' if atom.op.transposes else '_T'} form of the atom."
        )
    if atom.dtype.bits != tensor.pointer.dtype.bits:
        why = f"The atom counts in {atom.dtype}, and the tensor holds {tensor.pointer.dtype}."
        fix = f"Give the Copy_Atom the element type {tensor.pointer.dtype}."
    raise CuteError(
        f"The {'source' if side == 'src' else 'destination'} values of one call, {layout}, don't "
        f"make {count} x {dtype.bits} bits for {atom.op}.",
        why=why,
        fix=fix,
        assertion=f"In CopyAtom, {side} layout doesn't vectorize into registers. This {side} "
        "layout is incompatible with this tiled copy."
        if atom.op.zero_fills
        else f"Copy_Traits: {side} failed to vectorize into registers. Layout is incompatible with "
        "this CopyOp.",
    )


def _why_no_vector(layout: Layout, vector: int, is_swizzled: bool) -> tuple[str, str]:
    needs = f"One instruction needs {vector} neighbouring values, at the static stride _1"
    steps = [stride for extent, stride in layout.modes if not is_constant(extent, 1)]
    run_time = [stride for stride in steps if isinstance(stride, Dyn)]
    listed = spread(layout.modes).reshape(int(size(layout)), -1)[:, 0]
    apart = int(np.diff(np.sort(listed)[:vector]).max(initial=0))
    shown = ", ".join(map(str, listed[:4])) + ", ..." * (len(listed) > 4)
    if is_swizzled and apart <= 1:
        return (
            f"{needs}, and a swizzle reorders these, differently for each thread.",
            f"Make the swizzle's M at least {vector.bit_length() - 1}",
        )
    if apart == 1 and listed[1] < listed[0]:
        return f"{needs}, and these run backwards: {shown}.", "Copy from a view that runs forwards"
    if run_time and apart == 1:
        return (
            f"{needs}. The stride {run_time[0]} is a run-time integer, so the compiler can't know "
            "that these are neighbours.",
            "Make that stride static",
        )
    return (
        f"{needs}, and these lie at the offsets {shown}." if apart > 1 else f"{needs}.",
        "Run the value layout along the tensor's mode of stride _1",
    )


def shows_swizzle(tensor: Tensor) -> bool:
    """A swizzle that has decayed leaves modes of extent 2 with run-time strides."""
    modes = plain_layout(tensor).modes
    decayed = [d for n, d in modes if is_constant(n, 2) and isinstance(d, Dyn)]
    return tensor.layout is not plain_layout(tensor) or (
        tensor.pointer.space == "smem" and bool(decayed)
    )


def check_plan(plan: CopyPlan, atom: Copy_Atom, src: Tensor, dst: Tensor) -> None:
    """Does each element arrive where `dst(i) = src(i)` would put it?"""
    bits = src.pointer.dtype.storage_bits
    if not atom.op.chooses_width and atom.dtype.bits != bits:
        return  # the simulator shows what such a copy does
    if not atom.op.is_warp_wide and atom.src_values * bits < plan.src.bits:
        raise UnsoundError(
            f"CuTe compiles copy_if with {atom.brief}, but it moves {plan.src.bits} bits for each "
            f"{bits}-bit element: the call for element 0 overwrites element 1, whatever the "
            "predicate says of it.",
            why="Only copy chooses a width for an auto-vectorising atom. copy_if takes its widest.",
            fix=f"Name the width: Copy_Atom(UniversalCopy(uint{plan.src.bits}_t), {atom.dtype}).",
            coordinate=1,
            cute_result=plan,
        )
    sides = (src, plan.src, atom.src_values), (dst, plan.dst, atom.dst_values)
    if any(int(size(tensor)) != plan.calls * values for tensor, _, values in sides):
        return  # repeats were dropped
    in_src, in_dst = (_places_in_operand(*side) for side in sides)
    if atom.op.is_warp_wide:
        wrong = [x != bits * np.arange(x.shape[1])[:, None, None] for x in (in_src, in_dst)]
    else:
        wrong = [(in_src != in_dst) | (in_src < 0) | (in_src >= plan.src.bits)]
    for found in wrong:
        if found.any():
            element = int(found.any(axis=(2, 3)).argmax())
            raise UnsoundError(
                f"CuTe compiles this copy from {src.layout} to {dst.layout}, but element {element} "
                "lands in the wrong place.",
                why=f"{atom.op} moves its bits as one piece, and the two layouts order the values "
                "of that piece differently. A swizzle does so if 2**M is less than a vector.",
                fix="Keep each vector whole and in order on both sides, or use a narrower atom.",
                coordinate=element,
                cute_result=plan,
            )


def _places_in_operand(tensor: Tensor, operand: Operand, values: int) -> Ints:
    """For each (call, value), the bit of the instruction's operand that holds it."""
    listed = addresses(tensor)
    lanes = np.broadcast_shapes(listed.shape[1:], (1, 1))
    register = np.arange(values) * tensor.pointer.dtype.storage_bits // operand.bits
    within = listed.reshape(-1, values, *lanes) - operand.offsets[:, register]
    return np.asarray(within + (register * operand.bits)[:, None, None])
