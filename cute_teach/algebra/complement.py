"""Complement: where to put copies of a layout so that together they fill a range.

>>> from cute_teach import Layout
>>> complement(Layout(4, 2), 24)  # the layout hits 0, 2, 4, 6
(_2,_3):(_1,_8)
"""

from __future__ import annotations

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from .coalesce import merge_modes, moving_modes
from .errors import CuteError, UnsoundError
from .integers import Int, ceil_quotient, is_constant, quotient
from .layout import IntMode, Layout, Mapping, Mode, from_modes, has_integer_strides
from .modes import cosize, plain_layout
from .operation import checking, explained
from .steps import note
from .tuples import IntTuple, as_shape, leaves

__all__ = ["complement"]

_NON_INJECTIVE = "Non-injective Layout detected in complement."


@explained
def complement(layout: Mapping, target: IntTuple | Mapping | None = None) -> Layout:
    """Post-condition: the result's offsets rise, and only 0 is also an offset of `layout`."""
    modes = moving_modes(layout if type(layout) is Layout else plain_layout(layout))
    if not has_integer_strides(modes):
        raise CuteError(
            f"{from_modes(modes)} gives coordinates, so it has no gaps between offsets to fill.",
            fix="Use a layout with integer strides.",
        )
    if target is None:
        target = cosize(from_modes(modes))
    elif type(target) is not int or target < 1:
        target = target.shape if isinstance(target, Mapping) else as_shape(target)
    return _fill_gaps(modes, leaves(target))


def _fill_gaps(modes: Sequence[IntMode], target: list[Int]) -> Layout:
    """Fill the gap below each mode, smallest stride first. Then repeat all to reach the target."""
    if not modes:
        note("the layout never leaves offset 0, so every offset starts a copy")
        extents = _tidy(target)
        return Layout(extents[0] if len(extents) == 1 else tuple(extents))
    if len(modes) > 1:
        if any(type(stride) is not int for _, stride in modes):
            raise _cannot_sort(modes)
        modes = sorted(modes, key=itemgetter(1))
    note("merged, and sorted by stride, the modes are {}", modes)
    if modes[0][1] <= 0 if type(modes[0][1]) is int else np.any(modes[0][1] <= 0):
        _require_forward(modes)

    filling: list[Mode] = []
    covered: Int = 1
    for extent, stride in modes:
        copies = quotient(stride, covered)
        if is_constant(copies, 0):
            raise _overlap(modes, extent, stride, covered)
        if type(copies) is not int and np.any(copies == 0) and checking.get():
            raise _unnoticed(_overlap(modes, extent, stride, covered))
        if is_constant(copies, 1):
            note("{}:{} leaves no gap below its first step", extent, stride)
        else:
            note("{}:{} leaves a gap below offset {}: fill it with {}:{}",
                 extent, stride, stride, copies, covered)  # fmt: skip
            filling.append((copies, covered))
        covered = extent * stride

    repeats, left = [], covered
    for extent in target:
        repeats.append(ceil_quotient(extent, left))
        left = ceil_quotient(left, extent)
    for copies in _tidy(repeats):
        note("all that spans {} offsets: repeat it with {}:{} to reach the target",
             covered, copies, covered)  # fmt: skip
        filling.append((copies, covered))
        covered = covered * copies
    return from_modes(merge_modes(filling))


def _tidy(extents: list[Int]) -> list[Int]:
    """Multiply neighbours together, but keep static extents apart from run-time ones."""
    tidy = extents[:1]
    for extent in extents[1:]:
        if (type(extent) is int) == (type(tidy[-1]) is int):
            tidy[-1] = tidy[-1] * extent
        else:
            tidy.append(extent)
    return tidy


def _require_forward(modes: Sequence[IntMode]) -> None:
    """CuTe divides by the strides as if they were positive."""
    extent, stride = modes[0]
    if np.any(stride == 0):
        raise CuteError(
            f"Can't take the complement of {from_modes(modes)}: it has a run-time stride of 0.",
            why="CuTe skips a mode of stride _0, but trusts a run-time stride, and divides by it.",
            fix="Make that stride a static 0.",
        )
    if checking.get():
        raise UnsoundError(
            f"CuTe compiles the complement of {from_modes(modes)}, but its answer is wrong: its "
            f"first mode has {stride} coordinates, so not even coordinate 0 exists.",
            why=f"The gap below a mode is as wide as its stride, and {extent}:{stride} runs "
            "backwards.",
            fix=f"Use the stride {abs(stride)} here, and reverse the mode afterwards.",
            coordinate=0,
        )


def _unnoticed(overlap: CuteError) -> UnsoundError:
    return UnsoundError(
        f"{overlap.what} CuTe compiles it, because an extent is known only at run time, and its "
        "answer is wrong: a mode of size 0, so not even coordinate 0 exists.",
        why=overlap.why,
        fix=overlap.fix,
        coordinate=0,
    )


def _cannot_sort(modes: Sequence[IntMode]) -> CuteError:
    return CuteError(
        f"Can't take the complement of {from_modes(modes)}: it has several modes and a run-time "
        "stride (one with no underscore).",
        why="The gaps are filled in order of stride, and the compiler must know that order.",
        fix="Make the strides static, or work mode by mode with a tuple as the tiler.",
        assertion="Dynamic-stride complement only for rank-1 layouts",
    )


def _overlap(modes: Sequence[IntMode], extent: Int, stride: Int, covered: Int) -> CuteError:
    if np.any(covered < 0):
        return CuteError(
            f"{from_modes(modes)} has a mode that runs backwards, so it has no complement.",
            why="The gap below a mode is as wide as its stride, which must be positive.",
            fix="Use positive strides here, and reverse the mode afterwards.",
            assertion=_NON_INJECTIVE,
        )
    return CuteError(
        f"The modes of {from_modes(modes)} overlap, so it has no complement.",
        why=f"The mode {extent}:{stride} starts inside the {covered} offsets that the modes with "
        "smaller strides span, which leaves no room for a copy between them.",
        fix=f"Give that mode a stride of {covered}, or a multiple of it.",
        assertion=_NON_INJECTIVE,
    )
