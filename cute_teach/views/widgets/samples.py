"""Likely copies, tiles and data, for an explorer that was given only one of them."""

from math import gcd

import numpy as np

from ...algebra import (
    ComposedLayout,
    CuteError,
    Layout,
    LayoutLeft,
    LayoutRight,
    coalesce,
    make_ordered_layout,
    rank,
)
from ...algebra.layout import integer_modes, split
from ...algebra.modes import plain_layout
from ...algebra.swizzled_layout import LayoutLike
from ...algebra.vectors import max_alignment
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
    to_cpp,
)
from ...tensors.copy_ops import WARP
from ...tensors.element_types import ElementType, unsigned
from ...tensors.tma.gmma import in_elements
from ..scenes.grid import MOST_CELLS, Grid
from ..scenes.layout_scenes import gives_coordinates
from ..scenes.operation_scenes import probe_shape


def as_text(value: object) -> str:
    """Text for a box, from which `parse` gets the same layout or copy back."""
    value = value.layout if isinstance(value, Tensor) else value
    printed = "" if value is None else str(value)
    # A print names no instruction, and with no static integer in it, it would be read as static.
    if isinstance(value, TiledCopy) or (isinstance(value, Layout) and "_" not in printed):
        return to_cpp(value)
    return printed


def read_layout(name: str, text: str) -> LayoutLike:
    """The layout in a text box. A bare shape is column-major, as in CuTe."""
    from ...parsing.reading import read  # lark loads with the first call

    if isinstance(value := read(text)[-1].value, CuteError):  # no keystroke starts a compile
        raise value
    return as_layout(name, value)


def as_layout(name: str, value: object) -> LayoutLike:
    if isinstance(value, Tensor | ComposedLayout):
        value = in_elements(value)
    if isinstance(value, Tensor):
        value = value.layout
    if isinstance(value, int | tuple):
        value = Layout(value)
    if not isinstance(value, Layout | ComposedLayout) or gives_coordinates(value):
        raise CuteError(f"`{name}` should be a layout, such as (8,8):(8,1), not {value!r:.60}.")
    return value


def _steps(tile: LayoutLike) -> list[float]:
    """The smallest stride of each of the first two modes."""
    modes = map(integer_modes, split(plain_layout(tile))[:2])
    return [min(abs(int(d)) * (int(n) > 1) or np.inf for n, d in mode) for mode in modes]


def major_mode(tile: LayoutLike) -> int:
    return int(np.argmin(_steps(tile)))


def widest_access(tile: LayoutLike, dtype: ElementType) -> int:
    """The most bits that the tile's strides and swizzle allow one access to have."""
    elements = max_alignment(tile) if min(_steps(tile)) == 1 else 1
    return gcd(128, elements * dtype.bits)


def compact_like(tile: LayoutLike) -> Layout:
    """The same extents, static and with no gaps, and contiguous along the same mode."""
    sizes = Grid(tile.shape).sizes
    order = [1, 0] if major_mode(tile) else [0, 1]
    return make_ordered_layout(tuple(sizes), (*order, *range(2, len(sizes)))[: len(sizes)])


def warp_copy(tile: LayoutLike, dtype: ElementType, *, across: bool, bits: int) -> TiledCopy:
    """One warp whose lanes go along memory's rows or across them.

    Each moves `bits` at a time, or less if a row is not a whole number of such vectors.
    """
    if rank(tile) < 2:
        raise CuteError(f"{tile} has one mode, and a tile to copy has two.")
    sizes = Grid(tile.shape).sizes[:2]
    major = major_mode(tile)
    values, threads = [1, 1], [1, 1]
    values[major] = gcd(sizes[major], max(max(bits, 8) // dtype.bits, 1))
    first = 1 - major if across else major
    count = sizes[first] // values[first]
    if not across:  # stay within one panel, and within what CuTe can cut a swizzle into
        panel = int(coalesce(split(plain_layout(tile))[major]).modes[0][0])
        count = gcd(count, panel // gcd(panel, values[major]))
        count = gcd(count, WARP) if isinstance(tile, ComposedLayout) else count
    threads[first] = _threads_for(count)
    room = max(WARP >> (threads[first] - 1).bit_length(), 1)  # for rows of such threads in a warp
    threads[1 - first] = gcd(room, sizes[1 - first] // values[1 - first])
    atom = Copy_Atom(UniversalCopy(unsigned(values[major] * dtype.bits)), dtype)
    order = LayoutRight if first else LayoutLeft
    return make_tiled_copy(atom, Layout(tuple(threads), order), Layout(tuple(values)))


def _threads_for(count: int) -> int:
    """A divisor of `count` that is at least 8, enough for a conflict, and best a power of two."""
    enough = (n for n in range(8, min(count, 32 * WARP) + 1) if count % n == 0)
    return gcd(WARP, count) if count % 8 == 0 else next(enough, count if count < 8 else 1)


def tile_for(tiled: TiledCopy) -> Layout:
    """A compact layout of a copy's tile, which is contiguous along thread 0's first values."""
    shape = probe_shape(tiled.tile_shape, ())
    side = "partition_D" if tiled.atom.op.src_space == "rmem" else "partition_S"
    mine = coords(getattr(tiled.get_slice(0), side)(make_identity_tensor(shape)))
    if len(mine) == 1:
        mine = coords(tiled.get_slice(1).partition_S(make_identity_tensor(shape)))
    return Layout(shape, LayoutLeft if np.ravel(mine[min(1, len(mine) - 1)])[0] else LayoutRight)


def blank_tensor(layout: LayoutLike, dtype: ElementType) -> Tensor:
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


def counting_tensor(layout: LayoutLike, dtype: ElementType) -> Tensor:
    """A tensor that reads 0, 1, 2, ... along its rows, as far as its elements can count."""
    tensor, sizes = blank_tensor(layout, dtype), Grid(layout.shape).sizes
    limit = {"half_t": 2**11, "bfloat16_t": 2**8}.get(dtype.name, 2 ** min(dtype.bits, 24))
    counted = np.arange(np.prod(sizes)).reshape(sizes) % limit
    tensor.write(offsets(tensor) * dtype.storage_bits, counted.ravel(order="F"))
    return tensor
