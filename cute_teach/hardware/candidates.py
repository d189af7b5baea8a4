"""The layouts that a tile could have in shared memory, simplest first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import gcd

import numpy as np

from ..algebra.coalesce import coalesce
from ..algebra.integers import is_power_of_two, lowest_bit
from ..algebra.layout import Layout
from ..algebra.modes import size
from ..algebra.product import tile_to_shape
from ..algebra.swizzle import Swizzle
from ..algebra.swizzled_layout import LayoutLike, composition
from ..algebra.tuples import IntTuple, product_each, wrap
from .costs import Integers
from .counted_instructions import BANKS, WORD

_NO_SWIZZLE = Swizzle(0, 0, 0)


@dataclass(frozen=True)
class Matrix:
    """A tile seen as `lines` runs of `length` neighbours: its rows, or else its columns."""

    lines: int
    length: int
    row_major: bool

    def pair(self, across: IntTuple, along: IntTuple) -> tuple[IntTuple, IntTuple]:
        """Two values in the order of the tile's modes."""
        return (across, along) if self.row_major else (along, across)

    def block(self, width: int, period: int) -> Layout:
        """The fewest lines of a panel that hold whole periods, or else the fewest whole panels."""
        count = period // gcd(period, self.lines * width)
        if count == 1:
            return Layout(self.pair(period // gcd(period, width), width), self.pair(width, 1))
        shape = self.pair(self.lines, (width, count))
        return coalesce(Layout(shape, self.pair(width, (1, self.lines * width))), (1, 1))

    def padded(self, padding: int, stages: int) -> Layout:
        pitch = self.length + padding
        shape, stride = self.pair(self.lines, self.length), self.pair(pitch, 1)
        if stages == 1:
            return Layout(shape, stride)
        return Layout((*shape, stages), (*stride, self.lines * pitch))


def as_matrix(tile: Layout) -> Matrix | None:
    if len(wrap(tile.shape)) != 2 or len(tile.modes) != 2 or 1 in wrap(tile.shape):
        return None
    rows, columns = (int(extent) for extent, _ in tile.modes)
    return Matrix(rows, columns, True) if tile.modes[1][1] == 1 else Matrix(columns, rows, False)


@dataclass(frozen=True)
class Candidate:
    """A tile cut into panels `width` elements wide, which lie end to end, and a swizzle on top."""

    tile: Layout
    width: int | None = None  # None leaves the tile as it is
    swizzle: Swizzle = _NO_SWIZZLE

    @property
    def atom(self) -> LayoutLike:
        """The block that is repeated: one that holds the swizzle's period, or else a panel."""
        block = self.tile
        if matrix := as_matrix(self.tile):
            width = self.width or matrix.length
            period = self.swizzle.period if self.swizzle.bits else matrix.lines * width
            block = matrix.block(width, period)
        return composition(self.swizzle, block)

    @property
    def longest_period(self) -> int:
        """A period divides a stage, so that any number of stages will do."""
        if self.width and not is_power_of_two(self.width):
            return lowest_bit(self.width)  # CuTe cuts a period into whole bits, not thirds
        return lowest_bit(int(size(self.tile)))

    def tiling(self, stages: int) -> tuple[IntTuple, ...]:
        """What tile_to_shape takes after the atom: the shape, and if need be the order."""
        shape = (*product_each(self.tile.shape), *(stages,) * (stages > 1))
        matrix = as_matrix(self.tile)
        if matrix and not matrix.row_major and self.width and self.swizzle.bits:
            return shape, (1, 0, 2)[: len(shape)]
        return (shape,)

    def layout(self, stages: int = 1) -> LayoutLike:
        return tile_to_shape(self.atom, *self.tiling(stages))

    def moved(self, addresses: Integers, element_bits: int) -> Integers:
        """Where bytes of the tile lie once it is cut into panels, before the swizzle."""
        matrix = as_matrix(self.tile)
        if not (matrix and self.width):
            return addresses
        places = np.arange(int(size(self.tile)) * element_bits // 8)
        by_panel = places.reshape(matrix.length // self.width, matrix.lines, -1)
        return by_panel.swapaxes(0, 1).ravel()[addresses]


def panels(tile: Layout, vector: int) -> list[Candidate]:
    """The tile as it is, then in panels of whole vectors: powers of two first, and widest first."""
    length = matrix.length if (matrix := as_matrix(tile)) else 0
    widths = [width for width in range(vector, length // 2 + 1, vector) if length % width == 0]
    widths.sort(key=lambda width: (not is_power_of_two(width), -width))
    return [Candidate(tile), *(Candidate(tile, width) for width in widths)]


def swizzles(panel: Candidate, vector: int, element_bits: int) -> Iterator[Candidate]:
    """No swizzle, then each that can change a cost: fewest bits first, then shortest period.

    A bank is chosen by bits 2 to 6 of a byte address. So only flips of those bits matter, less the
    ones inside a vector, and only if they depend on a bit above them.
    """
    yield panel
    low = _log2(max(vector, 8 * WORD // element_bits))
    high = _log2(8 * WORD * BANKS // element_bits)
    for bits in range(1, high - low + 1):
        for reach in range(high + 1, _log2(panel.longest_period) + 1):
            for base in range(min(high - bits, reach - 2 * bits), low - 1, -1):
                yield replace(panel, swizzle=Swizzle(bits, base, reach - bits - base))


def _log2(power: int) -> int:
    return power.bit_length() - 1
