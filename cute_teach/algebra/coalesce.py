"""Coalesce: the same offsets in the same order, with as few modes as possible.

>>> from cute_teach import Layout
>>> coalesce(Layout((2, (1, 6)), (1, (6, 2))))
_12:_1
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import overload

from .basis import Basis, StrideEntry
from .integers import Int, as_integer, is_constant
from .layout import Layout, M, Mapping, Mode, Wrapper, from_modes, from_parts
from .operation import explained, operation, require_layout
from .steps import note
from .tilers import by_mode
from .tuples import Coord, all_static, map_leaves

__all__ = ["coalesce", "filter_zeros"]


@operation
def coalesce(layout: Layout, profile: Coord = 1) -> Layout:
    """Post-condition: `result(i) == layout(i)` for all i. A tuple `profile` keeps modes apart."""
    if isinstance(profile, tuple | list):
        too_many = "tuple_size<IntTuple>::value <= Layout<Shape,Stride>::rank"
        return by_mode(coalesce, layout, profile, too_many)
    if profile is not None:
        as_integer(profile, "each entry of a profile")
    return from_modes(merge_modes(layout.modes, noting=True))


def merge_modes(modes: Sequence[Mode], noting: bool = False) -> list[Mode]:
    """Two modes are one if the second starts where the first ends, and the compiler can tell."""
    merged: list[Mode] = []
    next_extent: Int | None = None
    next_stride: StrideEntry | None = None
    for mode in reversed(modes):
        extent, stride = mode
        if type(extent) is int and extent == 1:
            if noting:
                note("drop {}:{}, whose only coordinate is 0", extent, stride)
            continue
        joins = type(next_extent) is int and _surely_equal(extent * stride, next_stride)
        if noting and merged:
            _note_meeting(mode, merged[-1], joins)
        if joins:
            merged[-1] = mode = (extent * merged[-1][0], stride)
        else:
            merged.append(mode)
        next_extent, next_stride = mode
    merged.reverse()
    return merged


def _note_meeting(mode: Mode, following: Mode, joins: bool) -> None:
    extent, stride = mode
    start = (*mode, extent * stride, *following)
    if joins:
        ending = "just where {}:{} takes its first step: merge into {}:{}"
        note("{}:{} runs up to offset {}, " + ending, *start, extent * following[0], stride)
    elif all_static((mode, following)):
        ending = "but {}:{} takes its first step to {}: keep them apart"
        note("{}:{} runs up to offset {}, " + ending, *start, following[1])
    else:
        ending = "the compiler merges no modes that hold a run-time integer"
        note("keep {}:{} and {}:{} apart: " + ending, *mode, *following)


def _surely_equal(a: StrideEntry, b: StrideEntry | None) -> bool:
    if type(a) is int:
        return type(b) is int and a == b
    return (
        type(a) is Basis
        and type(b) is Basis
        and a.path == b.path
        and _surely_equal(a.scale, b.scale)
    )


def moving_modes(layout: Layout) -> list[Mode]:
    """The merged modes, without those that stay in one place."""
    return merge_modes([mode for mode in layout.modes if type(mode[1]) is not int or mode[1]])


@overload
def filter_zeros(layout: Layout) -> Layout: ...
@overload
def filter_zeros(layout: M) -> M: ...
@explained
def filter_zeros(layout: Mapping) -> Mapping:
    """Shrink each mode with a static stride of 0 to one coordinate. CuTe skips a swizzled one."""
    if isinstance(layout, Wrapper):
        return layout if hasattr(layout, "swizzle") else layout.changed(filter_zeros)
    layout = require_layout(layout, "What is filtered")
    shape = map_leaves(lambda n, d: 1 if is_constant(d, 0) else n, layout.shape, layout.stride)
    return from_parts(shape, layout.stride)
