"""Divide a tensor into tiles, then keep one tile, or one element of every tile."""

from __future__ import annotations

from ..algebra.divide import zipped_divide
from ..algebra.errors import CuteError
from ..algebra.integers import Int, as_integer
from ..algebra.layout import Layout, Tiler
from ..algebra.modes import rank
from ..algebra.operation import explained, require_layout
from ..algebra.steps import note
from ..algebra.text import to_text
from ..algebra.tilers import as_tiler, blanks
from ..algebra.tuples import (
    Coord,
    IntTuple,
    as_int_tuple,
    crd2idx,
    idx2crd,
    pick,
    product_each,
    wrap,
)
from .predicate import TensorLike, layout_under

__all__ = ["local_partition", "local_tile"]


@explained
def local_tile(
    tensor: TensorLike, tiler: Tiler, coord: Coord, projection: Coord = None
) -> TensorLike:
    """The tile at `coord`: (TileM, TileN, ...). A blank in `coord` keeps all tiles along its mode.

    `projection` drops the modes of `tiler` and `coord` where it holds `None`.
    """
    coord = as_int_tuple(coord, "the tile's coordinate", blanks=True)
    if projection is not None:
        projection = as_int_tuple(projection, "the projection", blanks=True)
        tiler = as_tiler(pick(projection, as_tiler(tiler), blank=False))
        coord = pick(projection, coord, blank=False)
    layout_under(tensor, "What is tiled")
    tiles = zipped_divide(tensor, tiler)  # (Tile, Rest)
    return tiles.sliced((blanks(rank(tiles, 0)), _padded(coord, tiles, 1)))


@explained
def local_partition(
    tensor: TensorLike, threads: Layout, index: Int, projection: Coord = None
) -> TensorLike:
    """What thread `index` gets if the thread layout is stamped all over the tensor.

    `projection` drops the modes of `threads` where it holds `None`.
    """
    require_layout(threads, "The thread layout")
    if projection is not None:
        threads = threads.sliced(as_int_tuple(projection, "the projection", True), blank=False)
    place = place_of_thread(threads, as_integer(index, "the thread's index"))
    note("thread {} sits at {} of the thread layout", index, place)
    layout_under(tensor, "What is partitioned")
    tiles = zipped_divide(tensor, product_each(threads.shape))  # (Thread, Rest)
    return tiles.sliced((_padded(place, tiles, 0), blanks(rank(tiles, 1))))


def place_of_thread(threads: Layout, index: Int) -> IntTuple:
    """Where a thread sits in a layout of threads: one integer for each top-level mode."""
    natural = idx2crd(index, threads.shape, threads.stride)
    if type(natural) is tuple and len(natural) > 1:
        return tuple(map(crd2idx, natural, wrap(threads.shape)))
    return crd2idx(natural, threads.shape)


def _padded(coord: Coord, tiles: TensorLike, mode: int) -> Coord:
    """Modes that the coordinate doesn't mention are kept whole."""
    if type(coord) is not tuple:
        return coord
    missing = rank(tiles, mode) - len(coord)
    if missing < 0:
        raise CuteError(
            f"The coordinate {to_text(coord)} has {len(coord)} modes, but the tiles form a grid "
            f"of {to_text(wrap(tiles.shape)[mode])}.",
            why="The coordinate picks one tile out of that grid, mode by mode.",
            fix="Give at most one entry for each mode of that grid.",
            assertion="N > tuple_size<T>::value",
        )
    return coord + (None,) * missing
