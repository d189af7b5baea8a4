"""The same memory, counted in larger or smaller elements.

>>> from cute_teach import Layout
>>> upcast(Layout((4, 16), (16, 1)), 8)  # from halves to 128-bit vectors
(_4,_2):(_2,_1)
"""

from __future__ import annotations

from collections.abc import Callable
from math import gcd
from typing import TypeAlias, TypeVar, overload

from .errors import CuteError
from .integers import (
    Int,
    as_static,
    ceil_quotient,
    is_constant,
    is_power_of_two,
    quotient,
    sign,
    value_of,
)
from .layout import Layout, Mode, from_parts, has_integer_strides
from .operation import explained, require_layout
from .swizzle import MixedBits, Swizzle, mixed_bits
from .swizzled_layout import ComposedLayout, LayoutLike, smem_ptr_flag_bits
from .tuples import nest_like

__all__ = ["downcast", "upcast"]

Scalable: TypeAlias = Layout | ComposedLayout | Swizzle
S = TypeVar("S", bound=LayoutLike)


@overload
def upcast(x: Swizzle, factor: int) -> Swizzle: ...
@overload
def upcast(x: S, factor: int) -> S: ...
@explained
def upcast(x: Scalable, factor: int) -> Scalable:
    """Count in elements `factor` times as large."""
    factor = _checked_factor(x, factor)
    if type(x) is Swizzle:
        base = x.base - (factor.bit_length() - 1)  # below 0, flipped bits fall inside an element
        return Swizzle(max(x.bits + min(base, 0), 0), max(base, 0), x.shift)
    if type(x) is ComposedLayout:
        if x.flag:  # the swizzle counts bytes, whatever the elements are
            wider = smem_ptr_flag_bits(x.flag.bits * factor)
            return ComposedLayout(x.swizzle, 0, upcast(x.inner, factor), wider)
        offset = _shrink_offset(x.offset, factor)
        return ComposedLayout(upcast(x.swizzle, factor), offset, upcast(x.inner, factor))

    def shrink(extent: Int, stride: Int) -> Mode:
        if type(stride) is not int:  # CuTe trusts that it divides, and that it isn't 1
            return extent, stride // factor
        if stride % factor == 0:
            return extent, stride // factor
        if factor % stride:
            raise CuteError(
                f"The mode {extent}:{stride} doesn't line up with groups of {factor} elements.",
                why=f"A stride must stay within a group or step over whole groups, and {stride} "
                f"neither divides {factor} nor is a multiple of it.",
                fix=f"Pad that stride to {ceil_quotient(abs(stride), factor) * factor}"
                + f", or use groups of {gcd(stride, factor)}" * (gcd(stride, factor) > 1)
                + ".",
                assertion="Divisibility condition",
            )
        return ceil_quotient(extent, factor // abs(stride)), sign(stride)

    return _each_mode(shrink, x)


@overload
def downcast(x: Swizzle, factor: int) -> Swizzle: ...
@overload
def downcast(x: S, factor: int) -> S: ...
@explained
def downcast(x: Scalable, factor: int) -> Scalable:
    """Count in elements `factor` times as small."""
    factor = _checked_factor(x, factor)
    if type(x) is Swizzle:
        return Swizzle(x.bits, x.base + factor.bit_length() - 1, x.shift)
    if type(x) is ComposedLayout:
        if x.flag:
            narrower = smem_ptr_flag_bits(x.flag.bits // factor)
            return ComposedLayout(x.swizzle, 0, downcast(x.inner, factor), narrower)
        offset = x.offset * factor
        if type(x.offset) is MixedBits:
            offset = mixed_bits(value_of(offset), x.offset.mask * factor, x.offset.fixed * factor)
        return ComposedLayout(downcast(x.swizzle, factor), offset, downcast(x.inner, factor))
    if not any(is_constant(stride, 1) for _, stride in require_layout(x, "What is rescaled").modes):
        raise CuteError(
            f"Can't split each element of {x} into {factor}: no mode has the static stride _1.",
            why="The pieces of an element lie side by side, so they extend the mode of stride 1.",
            fix="Recast before slicing that mode away, or add one: prepend(x, Layout(1, 1)).",
            assertion="Downcast requires adjacent elements",
        )

    def grow(extent: Int, stride: Int) -> Mode:
        adjacent = is_constant(abs(stride), 1)
        return (extent * factor, stride) if adjacent else (extent, stride * factor)

    return _each_mode(grow, x)


@overload
def recast_layout(layout: Swizzle, old_bits: int, new_bits: int) -> Swizzle: ...
@overload
def recast_layout(layout: LayoutLike, old_bits: int, new_bits: int) -> LayoutLike: ...
def recast_layout(layout: Scalable, old_bits: int, new_bits: int) -> Scalable:
    common = gcd(old_bits, new_bits)
    if new_bits > common:
        layout = upcast(layout, new_bits // common)
    return downcast(layout, old_bits // common) if old_bits > common else layout


def _each_mode(change: Callable[[Int, Int], Mode], layout: Layout) -> Layout:
    before = require_layout(layout, "What is rescaled").modes
    if not has_integer_strides(before):
        raise CuteError(f"{layout} gives coordinates, so it has no elements to resize.")
    modes = [change(*mode) for mode in before]
    shape = nest_like(layout.shape, (extent for extent, _ in modes))
    return from_parts(shape, nest_like(layout.shape, (stride for _, stride in modes)), modes)


def _checked_factor(x: object, factor: int) -> int:
    if (factor := as_static(factor, "the factor")) < 1:
        raise CuteError(f"The factor must be 1 or more, not {factor}.")
    if type(x) is Swizzle and not is_power_of_two(factor):
        raise CuteError(
            f"Can't rescale {x} by {factor}.",
            why="A swizzle acts on bits, and only a power of two shifts them.",
            fix="Use a factor that is a power of two.",
            assertion="N must be a power of two",
        )
    return factor


def _shrink_offset(offset: Int, factor: int) -> Int:
    static_parts = (offset.mask, offset.fixed) if type(offset) is MixedBits else (offset,)
    if any(type(part) is int and part % factor for part in static_parts):
        raise CuteError(
            f"The swizzle's offset {offset} doesn't line up with groups of {factor} elements.",
            why="The swizzle moves runs that are shorter than a group, so it would tear one apart.",
            fix=f"Use a swizzle whose M is at least {factor.bit_length() - 1}, or smaller groups.",
            assertion="Static safe_div requires t % u == 0",
        )
    if type(offset) is MixedBits:
        return mixed_bits(offset.value // factor, offset.mask // factor, offset.fixed // factor)
    return quotient(offset, factor)
