"""Inverses: from an offset back to the 1-D index that has it.

>>> from cute_teach import Layout
>>> right_inverse(Layout((4, 8), (8, 1)))
(_8,_4):(_4,_1)
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import overload

from .coalesce import merge_modes
from .errors import CuteError, UnsoundError
from .integers import Int, is_constant, quotient
from .layout import Layout, Mode, from_modes
from .operation import checking, explained, require_layout
from .steps import note
from .swizzled_layout import ComposedLayout, LayoutLike, composition

__all__ = ["left_inverse", "right_inverse"]


def _by_stride(modes: Sequence[Mode]) -> list[tuple[int, Int, Int]]:
    """(stride, extent, step of the 1-D index) for each static stride, smallest first."""
    found = []
    index_step: Int = 1
    for extent, stride in modes:
        if type(stride) is int:
            found.append((stride, extent, index_step))
        index_step = index_step * extent
    # Not `sorted`: which of two equal strides wins shows in the result, and CuTe's sort swaps.
    for low in range(len(found) - 1):
        for high in range(low + 1, len(found)):
            if found[high][0] < found[low][0]:
                found[low], found[high] = found[high], found[low]
    return found


@overload
def right_inverse(layout: Layout) -> Layout: ...
@overload
def right_inverse(layout: ComposedLayout) -> LayoutLike: ...
@explained
def right_inverse(layout: LayoutLike) -> LayoutLike:
    """Post-condition: `layout(result(k)) == k`, for as long a run 0, 1, 2... as CuTe can prove."""
    if type(layout) is not Layout:
        return _under_swizzle(right_inverse, layout)
    inverse: list[Mode] = []
    reached: Int = 1
    modes = merge_modes(layout.modes)
    note("coalesced, the layout is {}", modes)
    for stride, extent, index_step in _by_stride(modes):
        if type(reached) is int and stride == reached:
            note("offset {} is a step of {}:{}, at index {}", stride, extent, stride, index_step)
            inverse.append((extent, index_step))
            reached = extent * stride
    return from_modes(merge_modes(inverse))


@overload
def left_inverse(layout: Layout) -> Layout: ...
@overload
def left_inverse(layout: ComposedLayout) -> LayoutLike: ...
@explained
def left_inverse(layout: LayoutLike) -> LayoutLike:
    """Post-condition: `result(layout(i)) == i`, if no two indices share an offset."""
    if type(layout) is not Layout:
        return _under_swizzle(left_inverse, layout)
    modes = merge_modes(layout.modes) or [(1, 0)]
    ordered = _by_stride(modes)
    if len(ordered) < len(modes):
        raise CuteError(
            f"Can't invert {layout}: it has a run-time stride (one with no underscore).",
            why="The modes are undone in order of stride, and the compiler must know that order.",
            fix="Make the strides static, or use right_inverse, which skips run-time strides.",
            assertion="Left inverse requires static strides.",
        )

    # Read an offset as digits: each runs from one stride up to the next.
    inverse: list[Mode] = []
    below: int = 1
    below_step: Int = 0
    for stride, _, index_step in ordered:
        if is_constant(stride, 0):
            continue
        if stride < 0 and checking.get():
            raise UnsoundError(
                f"CuTe compiles the left inverse of {layout}, but its answer is wrong: its first "
                f"mode has {stride} coordinates, so not even coordinate 0 exists.",
                why="An inverse takes offsets as its coordinates, and these can't be negative.",
                fix=f"Use the stride {-stride} here, and reverse the mode afterwards.",
                coordinate=0,
            )
        if stride % below:
            raise CuteError(
                f"Can't invert {layout}: its stride {stride} is no multiple of its stride {below}.",
                why="The inverse reads an offset as digits, one for each stride, which takes each "
                "stride to be a multiple of the one below.",
                fix=f"Use a stride such as {stride - stride % below + below}.",
                assertion="Left inverse divisibility condition",
            )
        note("offsets from {} up to {} move the index by {}", below, stride, below_step)
        inverse.append((quotient(stride, below), below_step))
        below, below_step = stride, index_step
    return from_modes(merge_modes([*inverse, (ordered[-1][1], below_step)]))


def _under_swizzle(invert: Callable[[Layout], Layout], layout: ComposedLayout) -> LayoutLike:
    """A swizzle undoes itself, so the inverse applies it first, and then the layout's inverse."""
    if type(layout) is not ComposedLayout:
        require_layout(layout, "What is inverted")
    if layout.flag:
        raise CuteError(
            f"Can't invert {layout}: its swizzle waits for a pointer.",
            why="It acts on byte addresses, and the inverse would apply it to offsets in elements.",
            fix="Invert as_position_independent_swizzle_layout(layout).",
        )
    if not is_constant(layout.offset, 0):
        raise CuteError(
            f"Can't invert {layout}: its offset is not _0.",
            why="CuTe's answer would have the swizzle innermost, a form that this package lacks.",
            fix="Invert the layout before you slice it.",
        )
    return composition(invert(layout.inner), layout.swizzle)
