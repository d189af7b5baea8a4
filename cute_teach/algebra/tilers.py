"""A *tiler* says which elements to take: a layout, an integer, a blank, or a tuple of tilers.

A layout treats its target as one long sequence. A tuple goes mode by mode.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from .errors import CuteError
from .integers import Dyn, T, as_integer
from .layout import Layout, Tiler, join, split
from .steps import note
from .text import counted, to_text
from .tuples import Coord, wrap


def as_tile(tiler: object) -> Layout:
    """An integer n stands for the first n elements."""
    if not isinstance(tiler, int | np.integer | Dyn):
        raise CuteError(
            f"A tiler is an integer, a plain layout, None or a tuple of those, not {tiler!r:.80}.",
            fix="Divide with // rather than /." if isinstance(tiler, float) else "",
        )
    return Layout(as_integer(tiler, "a tiler"))


def as_tiler(tiler: object) -> Tiler:
    """Check a user's tiler, and turn its lists into tuples."""
    if isinstance(tiler, tuple | list):
        return tuple(map(as_tiler, tiler))
    return tiler if tiler is None or type(tiler) is Layout else as_tile(tiler).shape


def by_mode(
    function: Callable[[Layout, T], Layout],
    layout: Layout,
    tiler: Sequence[T],
    assertion: str,
    keep_rest: bool = True,
) -> Layout:
    """Apply `function` to each mode of `layout` and the matching entry of `tiler`."""
    modes = split(layout)
    if len(tiler) > len(modes):
        raise CuteError(
            f"{to_text(tiler)} has {counted(len(tiler), 'mode')}, but {layout} has only "
            f"{len(modes)}.",
            why="A tuple is applied mode by mode, so each of its entries needs a mode to act on.",
            fix="Drop the extra entries, or reshape the layout first with .with_shape(...).",
            assertion=assertion,
        )
    done = list(map(function, modes, tiler))
    return join(done + modes[len(tiler) :] if keep_rest else done)


def gather_tiles(layout: Layout, tiler: Tiler) -> Layout:
    """From ((tile, rest), (tile, rest), ...) make ((tile, tile), (rest, rest, ...))."""
    modes = split(layout)
    if isinstance(tiler, tuple | list):
        pairs = [split(gather_tiles(*pair)) for pair in zip(modes, tiler, strict=False)]
        tiles, rests = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        return join([join(tiles), join(rests + modes[len(tiler) :])])
    if len(modes) != 2:
        raise CuteError(
            f"A blank in the tiler left the mode {layout} whole, so it has no tile and rest.",
            why="This operation sorts each mode's (tile, rest) pair, and a blank makes no pair.",
            fix="Put that mode's size, or 1, in place of the blank.",
            assertion="Mismatched ranks",
        )
    return layout


def unpack(zipped: Layout, tile_too: bool) -> Layout:
    """Lift the parts of the rest, and perhaps of the tile, to the top level."""
    tile, rest = wrap(zipped.shape)
    note("Drop the parentheses around " + ("both modes" if tile_too else "mode 1"))
    return zipped.sliced((blanks(len(wrap(tile)) if tile_too else 1), blanks(len(wrap(rest)))))


def blanks(count: int) -> Coord:
    """A coordinate that keeps `count` modes. As in CuTe, a single one gets no parentheses."""
    return None if count == 1 else (None,) * count
