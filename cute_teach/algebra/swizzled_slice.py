"""Slice a swizzled layout, as every partition of a swizzled tile does.

The fixed part of the coordinate is cut in two. Bits that the swizzle ignores move the pointer.
Bits in its two fields stay behind as an offset. Then, if the slice still varies both a bit that is
read and the bit that it flips, the swizzle must stay. Otherwise it *decays* into plain strides,
whose signs depend on the fixed bits, and so on the thread.
"""

from __future__ import annotations

import operator
from functools import reduce
from typing import Self, TypeVar

import numpy as np

from .arrays import BoolOrArray, IntOrArray
from .composition import composition
from .errors import CuteError, UnsoundError
from .integers import Int, choose, is_constant, is_power_of_two, lowest_bit, value_of
from .layout import IntMode, Layout, Mapping, Mode, Wrapper, from_modes, integer_modes
from .modes import size
from .operation import checking, unchecked
from .soundness import first_difference, indices_to_try
from .steps import note
from .swizzle import Swizzle, known_bits, mixed_bits, xor_bits
from .text import to_text
from .tuples import (
    Coord,
    IntTuple,
    all_static,
    as_int_tuple,
    idx2crd,
    leaves,
    pick,
    product,
    wrap,
)


class UnderSwizzle(Wrapper[Layout]):
    """The parts of a ComposedLayout, which is built on this module."""

    swizzle: Swizzle
    offset: Int

    def moved_to(self, offset: Int, inner: Layout) -> Self:
        """The same swizzle, over another offset and layout."""
        raise NotImplementedError


S = TypeVar("S", bound=UnderSwizzle)


def slice_swizzled(layout: S, coord: Coord) -> tuple[S | Layout, Int]:
    """The slice, and how far its pointer moves."""
    kept, fixed = layout.inner.sliced(coord), layout.inner.sliced(coord, blank=False)
    position = as_int_tuple(pick(coord, coord, blank=False), "a coordinate")
    try:
        with unchecked():
            result, moved = _slice(layout, kept, fixed, position)
    except CuteError as error:
        raise _refusal(layout, error.assertion) from None
    verdict = "stays" if type(result) is not Layout else "decays into plain strides"
    note("Fixing {} moves the pointer by {}; the swizzle " + verdict, coord, moved)
    if checking.get() and not (all_static(kept.shape) and _each_mode_owns_its_bits(layout)):
        _check(layout, coord, result, moved)
    return result, moved


def _slice(layout: S, kept: Layout, fixed: Layout, position: IntTuple) -> tuple[S | Layout, Int]:
    swizzle = layout.swizzle
    low, field = 1 << swizzle.base, 1 << swizzle.bits
    gap, high = 1 << (abs(swizzle.shift) - swizzle.bits), low << abs(swizzle.shift)
    digits = (low, field, gap, field, 1)
    ignored_bits = Layout(digits, (1, 0, low * field, 0, swizzle.period))
    field_bits = Layout(digits, (0, low, 0, high, 0))

    moved = composition(ignored_bits, fixed).at(position)
    offset = xor_bits(layout.offset, _bits_at(composition(field_bits, fixed), position))

    varying = composition(field_bits, kept)
    varied = varying.at(size(varying) - 1)
    if type(varied) is int and varied & ~swizzle(varied):
        return layout.moved_to(offset, kept), moved

    lower, upper = _field_modes(swizzle, offset)
    decayed = from_modes([(low, 1), *lower, (gap, low * field), *upper, (1, swizzle.period)])
    # C++ holds the offset unsigned, so a negative sum wraps around.
    return composition(decayed, kept), (moved + swizzle(offset)) & 0xFFFF_FFFF


def _bits_at(layout: Layout, position: IntTuple) -> Int:
    """`layout(position)`, knowing which bits are static. Each mode must own whole bits."""
    bits: Int = 0
    for (extent, stride), digit in zip(
        integer_modes(layout), leaves(idx2crd(position, layout.shape)), strict=True
    ):
        span = extent * stride
        if type(span) is not int or not (span == 0 or is_power_of_two(span)):
            raise CuteError("", assertion="Requires pow2 shape*stride.")
        mask, value = int((extent - 1) * stride), digit * stride
        part = value & mask if type(value) is int else mixed_bits(value_of(value) & mask, mask)
        bits = xor_bits(bits, part)
    return bits


def _field_modes(swizzle: Swizzle, offset: Int) -> tuple[list[Mode], list[Mode]]:
    """What setting each bit of the lower and the upper field adds to the swizzled offset."""

    def by_bit(bit: int, if_clear: int, if_set: int) -> Int:
        mask, fixed = known_bits(offset)
        if mask & bit:
            return choose(value_of(offset) & bit, if_set, if_clear)
        return if_set if fixed & bit else if_clear

    flipped: list[Mode] = []
    read: list[Mode] = []
    for index in range(swizzle.bits):
        z, y = (lowest_bit(mask) << index for mask in (swizzle.flip_mask, swizzle.read_mask))
        flipped.append((2, by_bit(y, z, -z)))
        read.append((2, by_bit(z, y + z, y - z)))
    return (flipped, read) if swizzle.shift > 0 else (read, flipped)


def _is_regular(mode: IntMode, period: int) -> bool:
    """Does the mode cover whole bits of the offset, as far as the swizzle looks?"""
    extent, stride = mode
    if is_constant(extent, 1) or (type(stride) is int and stride % period == 0):
        return True
    if type(extent) is not int or type(stride) is not int or not is_power_of_two(stride):
        return False
    return is_power_of_two(extent) or extent * stride % period == 0


def _each_mode_owns_its_bits(layout: UnderSwizzle) -> bool:
    """Then no sum carries from one bit to the next, and CuTe's slice is right."""
    period = layout.swizzle.period
    mask, fixed = known_bits(layout.offset)
    taken: IntOrArray = mask | fixed
    if taken & ~(layout.swizzle.read_mask | layout.swizzle.flip_mask):
        return False
    for extent, stride in integer_modes(layout.inner):
        if not _is_regular((extent, stride), period):
            return False
        bits = 0 if is_constant(extent, 1) else (value_of(extent) - 1) * int(stride) % period
        if np.any(bits & taken):
            return False
        taken = taken | bits
    return True


def _check(layout: UnderSwizzle, coord: Coord, result: Mapping, moved: Int) -> None:
    kept, start = layout.inner.slice_and_offset(coord)
    inside = _is_inside(coord, layout.shape)  # past the end, any answer is as good as CuTe's
    count, wanted_count = int(size(result)), int(size(kept))
    if count != wanted_count:
        index, fault = min(count, wanted_count), f"it has {count} elements, not {wanted_count}"
    elif found := first_difference(
        lambda i: moved + result.at(i),
        lambda i: layout.swizzle(layout.offset + start + kept.at(i)),
        indices_to_try([int(extent) for extent in leaves(result.shape)]),
        lanes=inside,
    ):
        index, got, wanted = found
        fault = (
            f"it puts element {index} of the slice at offset {got}, and direct indexing gives "
            f"{wanted}"
        )
    else:
        return
    why = _cause(layout) + " CuTe's slice assumes that each mode covers whole bits."
    fix = _way_out(layout)
    if _each_mode_owns_its_bits(layout):
        why = (
            f"The slice's shape {to_text(kept.shape)} has a run-time extent, so the compiler "
            "can't see that the swizzle must stay, and turns it into plain strides."
        )
        fix = "Make that extent static, or fix a coordinate in that mode too."
    raise UnsoundError(
        f"CuTe compiles the slice {to_text(coord)} of {layout}, but gets it wrong: {fault}.",
        why=why,
        fix=fix,
        coordinate=idx2crd(index, kept.shape),
        cute_result=result,
    )


def _is_inside(coord: Coord, shape: IntTuple) -> BoolOrArray:
    if not isinstance(coord, tuple):
        return coord is None or (coord >= 0) & (coord < product(shape))
    return reduce(operator.and_, map(_is_inside, coord, wrap(shape)), True)


def _culprit(layout: UnderSwizzle) -> IntMode | None:
    period = layout.swizzle.period
    return next(
        (mode for mode in integer_modes(layout.inner) if not _is_regular(mode, period)), None
    )


def _cause(layout: UnderSwizzle) -> str:
    swizzle = layout.swizzle
    period = f"{swizzle} has a period of {swizzle.period} elements"
    if not (mode := _culprit(layout)):
        return f"{period}, and within it the modes or the offset add to the same bits."
    extent, stride = mode
    if type(extent) is not int or type(stride) is not int:
        return f"{period}, and the compiler can't place the run-time mode {extent}:{stride} in it."
    if stride < 0:
        return f"{period}, and the mode {extent}:{stride} runs backwards through it."
    if not is_power_of_two(stride):
        return f"{period}, but the mode {extent}:{stride} steps by {stride}, no power of two."
    return (
        f"{period}, but the mode {extent}:{stride} lays {extent} pieces only {stride} apart, "
        f"so they share a period, and {extent} is no power of two."
    )


def _way_out(layout: UnderSwizzle) -> str:
    swizzle, mode = layout.swizzle, _culprit(layout)
    if not (mode and all_static(mode) and is_power_of_two(int(mode[1]))):
        return (
            f"Swizzle a static power-of-two atom of {swizzle.period} elements or more, and repeat "
            "it with tile_to_shape. find_swizzle picks one."
        )
    extent, stride = map(int, mode)
    fewer = 1 << (extent.bit_length() - 1)
    ways = [
        f"Use {fewer} or {2 * fewer} in place of {extent}",
        f"make each piece a multiple of {swizzle.period} elements",
    ]
    if stride >= 4:  # the shortest period there is
        ways.append(
            f"take a swizzle whose period is at most {stride} (B + M + S <= "
            f"{stride.bit_length() - 1}). find_swizzle picks one"
        )
    return f"{', '.join(ways[:-1])}, or {ways[-1]}."


def _refusal(layout: UnderSwizzle, assertion: str) -> CuteError:
    return CuteError(
        f"CuTe can't slice this swizzled layout of {size(layout)} elements: {layout}.",
        why=_cause(layout) + " Within a period, a slice needs each mode to cover whole bits.",
        fix=_way_out(layout),
        assertion=assertion,
    )
