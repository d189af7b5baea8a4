"""Likely copies, tiles and data, for an explorer that was given only one of them."""

from math import gcd
from typing import Any

import numpy as np

from ...algebra import ComposedLayout, CuteError, Layout, LayoutLeft, LayoutRight, rank
from ...algebra.layout import split
from ...algebra.modes import plain_layout
from ...algebra.vectors import max_alignment
from ...parsing import parse
from ...tensors import (
    Copy_Atom,
    Tensor,
    TiledCopy,
    UniversalCopy,
    coords,
    make_gmem_ptr,
    make_identity_tensor,
    make_tensor,
    make_tiled_copy,
    offsets,
)
from ...tensors.copy_ops import WARP
from ...tensors.element_types import ElementType, unsigned
from ..scenes.grid import MOST_CELLS, Grid
from ..scenes.layout_scenes import gives_coordinates
from ..scenes.operation_scenes import probe_shape


def read_layout(name: str, text: str) -> Any:
    """The layout in a text box. A bare shape is column-major, as in CuTe."""
    value = parse(text)
    if isinstance(value, int | tuple):
        value = Layout(value)
    if not isinstance(value, Layout | ComposedLayout) or gives_coordinates(value):
        raise CuteError(f"`{name}` should be a layout, such as (8,8):(8,1), not {value!r:.60}.")
    return value


def _steps(tile: Any) -> list[float]:
    """The smallest stride of each of the first two modes."""
    modes = split(plain_layout(tile))[:2]
    return [min(abs(int(d)) * (int(n) > 1) or np.inf for n, d in mode.modes) for mode in modes]


def major_mode(tile: Any) -> int:
    return int(np.argmin(_steps(tile)))


def warp_copy(tile: Any, dtype: ElementType, *, across: bool, bits: int) -> Any:
    """One warp, with up to `bits` a thread, whose lanes go along memory's rows or across them."""
    if rank(tile) < 2:
        raise CuteError(f"{tile} has one mode, and a tile to copy has two.")
    sizes = Grid(tile.shape).sizes[:2]
    major = major_mode(tile)
    most = gcd(max(bits // dtype.bits, 1), max_alignment(tile) if _steps(tile)[major] == 1 else 1)
    values, threads = [1, 1], [1, 1]
    values[major] = gcd(sizes[major], max(most, 8 // dtype.bits))
    first = 1 - major if across else major
    threads[first] = gcd(WARP, sizes[first] // values[first])
    threads[1 - first] = gcd(WARP // threads[first], sizes[1 - first] // values[1 - first])
    atom = Copy_Atom(UniversalCopy(unsigned(values[major] * dtype.bits)), dtype)
    order = LayoutRight if first else LayoutLeft
    return make_tiled_copy(atom, Layout(tuple(threads), order), Layout(tuple(values)))


def tile_for(tiled: TiledCopy) -> Layout:
    """A compact layout of a copy's tile, which is contiguous along thread 0's first values."""
    shape = probe_shape(tiled.tile_shape, ())
    side = "partition_D" if tiled.atom.op.kind == "stmatrix" else "partition_S"
    mine = coords(getattr(tiled.get_slice(0), side)(make_identity_tensor(shape)))
    if len(mine) == 1:
        mine = coords(tiled.get_slice(1).partition_S(make_identity_tensor(shape)))
    return Layout(shape, LayoutLeft if np.ravel(mine[min(1, len(mine) - 1)])[0] else LayoutRight)


def blank_tensor(layout: Any, dtype: ElementType) -> Tensor:
    """A global tensor over zeros of its own."""
    Grid(layout.shape)
    where = offsets(layout)
    if where.min() < 0 or where.max() >= 64 * MOST_CELLS:
        raise CuteError(
            f"{layout} has offsets from {where.min():,} to {where.max():,}, and an explorer's "
            f"memory has 0 to {64 * MOST_CELLS - 1:,}."
        )
    nbytes = -(-(int(where.max()) + 1) * dtype.storage_bits // 8)
    return make_tensor(make_gmem_ptr(dtype, np.zeros(nbytes, np.uint8)), layout)


def counting_tensor(layout: Any, dtype: ElementType) -> Tensor:
    """A tensor that reads 0, 1, 2, ... along its rows, as far as its elements can count."""
    tensor, sizes = blank_tensor(layout, dtype), Grid(layout.shape).sizes
    limit = {"half_t": 2**11, "bfloat16_t": 2**8}.get(dtype.name, 2 ** min(dtype.bits, 24))
    counted = np.arange(np.prod(sizes)).reshape(sizes) % limit
    tensor.write(offsets(tensor) * dtype.storage_bits, counted.ravel(order="F"))
    return tensor
