"""How CuTe finds the box of a TMA copy: the largest piece that one instruction can move.

TMA writes a box to shared memory with no gaps, innermost mode first. So CuTe walks through the
shared tile in the order of its addresses, and notes which mode of the global tensor each step moves
along. The box ends where the walk comes back to a mode that it has already begun.

The result is a layout with basis strides: its shape is the box, and its strides name global modes.
"""

from __future__ import annotations

from itertools import takewhile

from ...algebra.basis import Basis, StrideEntry
from ...algebra.coalesce import coalesce
from ...algebra.errors import CuteError
from ...algebra.integers import Int, is_constant
from ...algebra.inverse import right_inverse
from ...algebra.layout import Layout, Mode, from_modes, join, make_identity_layout, split
from ...algebra.modes import group, is_static, size
from ...algebra.operation import unchecked
from ...algebra.steps import note
from ...algebra.text import to_text
from ...algebra.tuples import all_static

MAX_RANK = 5
MAX_BOX_EXTENT = 256


def scale_of(step: StrideEntry) -> Int:
    return step.scale if isinstance(step, Basis) else step


def find_box(matrix: Layout, shared: Layout, tile: Layout) -> Layout:
    """`matrix` is the global layout, and `tile` maps a place in the tile to a coordinate in it."""
    if not (is_static(shared) and is_static(size(tile)) and size(tile) == size(shared)):
        raise CuteError(
            f"The shared layout {shared} doesn't fit a tile of {to_text(tile.shape)}.",
            why="It holds one tile, so the two have the same size, and the compiler must know it.",
            fix="Use static extents, and slice off any mode for stages: layout(None, None, 0).",
            assertion="TMA requires CTA_Tile and SLayout top-level size equivalence.",
        )
    with unchecked():
        by_address = right_inverse(shared)
        walk = coalesce(tile.compose(by_address))
    note("1. Invert the shared layout, to visit the tile in address order: {}", by_address)
    note("2. In the global tensor that walk is {}, where @i means along mode i", walk)

    fresh = list(takewhile(lambda mode: is_constant(scale_of(mode[1]), 1), walk.modes))
    if not fresh:
        raise CuteError(
            f"Neighbours in the shared layout {shared} are no neighbours in the global tensor.",
            why="TMA fills consecutive addresses from consecutive coordinates of one global mode.",
            fix="Give the shared layout the stride _1 along the global tensor's mode of stride 1.",
            assertion="Could not find a common tile-gmem vectorization. Does the Tile select out "
            "major GMEM modes?",
        )
    if len(fresh) < len(walk.modes):
        ending = "resumes a mode partway, which no box can. One instruction ends before it:"
        note("3. {}:{} " + ending + " {}", *walk.modes[len(fresh)], fresh)
    else:
        note("3. No mode is resumed partway, so one instruction can follow all of that walk")

    directions = [step for _, step in make_identity_layout(matrix.shape).modes]
    with unchecked():
        piece = join(split(from_modes(fresh)))
        extents = _merged_extents(matrix.compose(piece))
        modes = split(piece.compose(Layout(extents)))
    if len(modes) < len(fresh):
        note("   Global modes that follow on in memory merge, up to 256: {}", join(modes))

    used = [step for _, step in fresh]
    for (extent, stride), direction in zip(matrix.modes, directions, strict=True):
        if not (direction in used or is_constant(extent, 1) or is_constant(stride, 0)):
            modes.append(from_modes([(1, direction)]))
            note("   The walk never moves along {}, so there the box has extent 1", direction)
    box = join(modes)
    return group(box, MAX_RANK - 1, len(modes)) if len(modes) >= MAX_RANK else box


def _merged_extents(in_memory: Layout) -> tuple[Int, ...]:
    """The shape after `coalesce`, if that stopped at the largest extent of a box."""
    merged: list[Mode] = []
    for extent, stride in in_memory.modes:
        if merged and all_static((merged[-1], extent, stride)):
            before, step = merged[-1]
            if before * step == stride and before * extent <= MAX_BOX_EXTENT:
                merged[-1] = before * extent, step
                continue
        merged.append((extent, stride))
    return tuple(extent for extent, _ in merged)
