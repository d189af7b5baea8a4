"""Divides: cut a layout into tiles. One mode moves within a tile, the other from tile to tile.

The four divides give the same offsets, and differ only in their parentheses:

>>> from cute_teach import Layout
>>> for divide in logical_divide, zipped_divide, tiled_divide, flat_divide:
...     print(divide(Layout((8, 15)), (4, 5)).shape)
((4, 2), (5, 3))
((4, 5), (2, 3))
((4, 5), 2, 3)
(4, 5, 2, 3)
"""

from __future__ import annotations

from .coalesce import merge_modes
from .complement import complement
from .composition import composition
from .layout import Layout, Tiler, join
from .operation import operation
from .steps import note
from .tilers import as_tile, by_mode, gather_tiles, unpack

__all__ = ["flat_divide", "logical_divide", "tiled_divide", "zipped_divide"]


@operation
def logical_divide(layout: Layout, tiler: Tiler) -> Layout:
    """(Tile, Rest). If the tile doesn't divide the layout, the last tile sticks out."""
    if type(tiler) is not Layout:
        if isinstance(tiler, tuple | list):
            return by_mode(
                logical_divide, layout, tiler, "logical_divide: Too many modes in tiler."
            )
        if tiler is None:
            return layout
        tiler = as_tile(tiler)
    note("1. Find where the tiles start: copies of the tile {} must cover the layout", tiler)
    rest = complement(tiler, tuple([extent for extent, _ in merge_modes(layout.modes)]) or 1)
    note("2. Look up the offset of each (place in a tile, tile)")
    return composition(layout, join((tiler, rest)))


@operation
def zipped_divide(layout: Layout, tiler: Tiler) -> Layout:
    """((TileM, TileN), (RestM, RestN, ...))"""
    divided = logical_divide(layout, tiler)
    note("Gather the tile's modes into mode 0, and those that pick a tile into mode 1")
    return gather_tiles(divided, tiler)


@operation
def tiled_divide(layout: Layout, tiler: Tiler) -> Layout:
    """((TileM, TileN), RestM, RestN, ...)"""
    return unpack(zipped_divide(layout, tiler), tile_too=False)


@operation
def flat_divide(layout: Layout, tiler: Tiler) -> Layout:
    """(TileM, TileN, RestM, RestN, ...)"""
    return unpack(zipped_divide(layout, tiler), tile_too=True)
