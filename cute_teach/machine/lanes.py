"""The threads of a launch. A *lane* is one thread; arrays over lanes have axes (block, thread)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..algebra.arrays import Array, Bools, Ints
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, Int, as_integer, value_of
from ..algebra.text import counted
from ..tensors.copy_ops import WARP

Extents: TypeAlias = Int | Sequence[Int]  # of a grid or a block
Place: TypeAlias = tuple[int, ...]  # an index into an array whose last axes are (block, thread)
Scalar = TypeVar("Scalar", bound=np.generic)

EVERYONE: Bools = np.ones((1, 1), bool)
NOBODY: Bools = np.zeros((1, 1), bool)
MAX_BLOCK_THREADS = 1024
_MOST = {"grid": (2**31 - 1, 65535, 65535), "block": (1024, 1024, 64)}


@dataclass(frozen=True)
class Geometry:
    grid: tuple[int, ...]
    block: tuple[int, ...]

    @classmethod
    def of(cls, grid: Extents, block: Extents) -> "Geometry":
        geometry = cls(_dim3(grid, "grid"), _dim3(block, "block"))
        if geometry.threads > MAX_BLOCK_THREADS:
            raise CuteError(
                f"A block of {geometry.threads} threads is more than a GPU's {MAX_BLOCK_THREADS}.",
                fix="Use more blocks, or give each thread more values.",
            )
        return geometry

    @property
    def blocks(self) -> int:
        return prod(self.grid)

    @property
    def threads(self) -> int:
        return prod(self.block)

    def batches(self, blocks_at_once: int) -> Iterator["Lanes"]:
        for first in range(0, self.blocks, blocks_at_once):
            yield Lanes(self, first, min(blocks_at_once, self.blocks - first))

    def block_number(self, block: int | Sequence[int]) -> int:
        place = [int(index) for index in np.ravel(block)]
        limits = self.grid if len(place) > 1 else (self.blocks,)
        if len(place) > 3 or not all(0 <= i < n for i, n in zip(place, limits, strict=False)):
            raise CuteError(f"A grid of {self.grid} has no block {block}.")
        return sum(index * prod(self.grid[:axis]) for axis, index in enumerate(place))

    def name_thread(self, block: int, thread: int) -> str:
        name = f"thread {_place(thread, self.block)}"
        return name + (f" of block {_place(block, self.grid)}" if self.blocks > 1 else "")

    def __str__(self) -> str:
        return f"{counted(self.blocks, 'block')} of {counted(self.threads, 'thread')}"


@dataclass(frozen=True)
class Lanes:
    """The threads of `count` blocks, from block number `first` on: all, or `only` one of each."""

    geometry: Geometry
    first: int
    count: int
    only: int | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.count, self.geometry.threads if self.only is None else 1

    @property
    def blocks(self) -> Ints:
        return np.arange(self.first, self.first + self.count)[:, None]

    @property
    def threads(self) -> Ints:
        return np.arange(self.geometry.threads)[None, self.columns]

    @property
    def columns(self) -> slice:
        """Picks these threads from an axis that has all of a block's."""
        return slice(None) if self.only is None else slice(self.only, self.only + 1)

    def pick(self, mask: Bools) -> Bools:
        return mask if mask.shape[1] == 1 else mask[:, self.columns]

    def built_in(self, variable: str, axis: int) -> Ints | int:
        """CUDA's threadIdx, blockIdx, blockDim or gridDim, along x (0), y or z."""
        dims = self.geometry.block if variable in ("threadIdx", "blockDim") else self.geometry.grid
        if variable.endswith("Dim"):
            return dims[axis]
        numbers = self.threads if variable == "threadIdx" else self.blocks
        return numbers // prod(dims[:axis]) % dims[axis]


def by_warp(values: NDArray[Scalar], threads: int) -> NDArray[Scalar]:
    """Split the last axis into (warp, lane), and fill a last warp that is short with zeros."""
    values = np.broadcast_to(values, (*np.shape(values)[:-1], threads))
    if short := -threads % WARP:
        values = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, short)])
    return values.reshape(*values.shape[:-1], -1, WARP)


def over_lanes(by_warps: NDArray[Scalar], threads: int) -> NDArray[Scalar]:
    """Give each thread its warp's entry of the last axis."""
    return np.repeat(by_warps, WARP, axis=-1)[..., :threads]


def lane_bits(mask: Bools, threads: int) -> Ints:
    """For each thread, a bit for each lane of its warp that is in the mask."""
    return over_lanes(np.asarray(by_warp(mask, threads) @ (1 << np.arange(WARP))), threads)


def distinct(values: Ints, mask: Bools) -> list[int]:
    """The values that these lanes have."""
    everywhere, chosen = np.broadcast_arrays(values, mask)
    return [values.item()] if values.size == 1 else [*map(int, np.unique(everywhere[chosen]))]


def at_place(values: Array | Dyn | int, place: Place) -> int:
    """One lane's, or one access's, entry of an array that may lack axes."""
    array = np.asarray(value_of(values))
    last = place[len(place) - array.ndim :]
    return int(array[tuple(i if n > 1 else 0 for i, n in zip(last, array.shape, strict=True))])


def _place(number: int, dims: tuple[int, ...]) -> str:
    used = max((axis + 1 for axis, extent in enumerate(dims) if extent > 1), default=1)
    place = tuple(number // prod(dims[:axis]) % dims[axis] for axis in range(used))
    return str(place if used > 1 else place[0])


def _dim3(extents: Extents, role: str) -> tuple[int, ...]:
    given = extents if isinstance(extents, tuple | list) else (extents,)
    dims = tuple(int(as_integer(extent, f"each extent of the {role}")) for extent in given)
    most = _MOST[role]
    if not 1 <= len(dims) <= 3 or not all(1 <= n <= m for n, m in zip(dims, most, strict=False)):
        raise CuteError(
            f"No GPU can launch a {role} of {extents}.",
            fix=f"Give one to three extents, from 1 up to {most}.",
        )
    return dims + (1,) * (3 - len(dims))
