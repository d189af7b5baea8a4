"""Draws which thread owns each element of a tensor."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...algebra import CuteError, size
from ...algebra.arrays import Bools, Ints
from ...algebra.tuples import IntTuple
from ...tensors import Tensor, coords
from ...tensors.copy_ops import WARP
from . import palette
from .cell_text import Text, when
from .grid import Grid, check_size, extents, first_at
from .scene import Key, Line, Mark, Panel

MATRIX_ROWS = 8


@dataclass(frozen=True)
class Owners:
    """Every thread's share of a tensor. `places[mode]` is an array (value, thread)."""

    sizes: list[int]  # of the tensor's modes
    places: list[Ints]
    vector: int = 1  # neighbouring values of a thread that one instruction moves
    tile: tuple[int, ...] = ()
    chosen: int | None = None  # the thread to show, where several have one element
    whole: str = "tensor"  # what the grid shows: "tensor" or "tile"
    intended: int | None = None  # how many threads the copy was made for: any more are a mistake
    matrices: int = 0  # how many 8x8 matrices one instruction moves, for ldmatrix and stmatrix
    points: bool = False  # on this side of such an instruction, each lane points at a row

    @classmethod
    def of(cls, shape: IntTuple, share: Tensor, threads: int) -> "Owners":
        """`share` is all threads' partition of an identity tensor of this shape."""
        count = int(size(share))
        check_size(-(-count * threads // 4), "A quarter of what these threads copy")
        listed = coords(share)
        leaves = iter(np.moveaxis(listed.reshape(count, -1, listed.shape[-1]), -1, 0))
        modes, places = shape if isinstance(shape, tuple) else (shape,), []
        for mode in modes:
            bounds = extents(mode)
            along = sum(next(leaves) * math.prod(bounds[:i]) for i in range(len(bounds)))
            places.append(np.broadcast_to(along, (count, threads)))
        if min(along.min() for along in places) < 0:
            raise CuteError(
                "Some of these threads get negative coordinates, which a view can't place.",
                fix="Give the thread layout positive strides.",
            )
        return cls([math.prod(extents(mode)) for mode in modes], places)

    @property
    def threads(self) -> int:
        return int(self.places[0].shape[1])

    @cached_property
    def grid(self) -> Grid:
        """The tensor, grown to hold whatever falls outside it."""
        pairs = zip(self.sizes, self.places, strict=True)
        return Grid(tuple(max(bound, int(along.max()) + 1) for bound, along in pairs))

    @cached_property
    def element(self) -> Ints:
        """Each (value, thread)'s 1-D index in the grid."""
        return np.asarray(np.ravel_multi_index(self.places, self.grid.sizes, order="F"))

    @cached_property
    def holder(self) -> Ints:
        """Each cell's `thread * values + value`, or -1. The lowest thread wins a shared cell."""
        by_thread, values = self.element.T, len(self.element)
        holder = first_at(by_thread.ravel(), np.arange(by_thread.size), self.grid.size)
        if self.chosen is not None:
            holder[by_thread[self.chosen]] = self.chosen * values + np.arange(values)
        return self.grid.place(holder)

    @cached_property
    def visits(self) -> Ints:
        return self.grid.place(np.bincount(self.element.ravel(), minlength=self.grid.size))

    @cached_property
    def outside(self) -> Bools:
        past = [along >= bound for along, bound in zip(self.grid.along, self.sizes, strict=True)]
        return np.asarray(np.any(np.broadcast_arrays(*past), axis=0))

    @cached_property
    def _strays(self) -> Bools:
        """The cells outside the tensor that surplus threads have. The others are overhang."""
        return self.outside & (self.holder // len(self.element) >= (self.intended or self.threads))

    def _matrix(self, thread: Ints, value: Ints) -> Ints:
        """Which of its instruction's matrices a thread's value belongs to."""
        if self.points:
            return np.asarray(thread % WARP // MATRIX_ROWS % self.matrices)
        return np.asarray(value % self.vector * self.matrices // self.vector)

    def scattered(self, offsets: Ints) -> Bools:
        """The cells of each instruction whose values aren't neighbours at these offsets."""
        call, place = np.divmod(self.holder, self.vector)
        start = offsets - place
        first = first_at(call.ravel(), start.ravel(), int(call.max()) + 1)
        in_registers = self.matrices and not self.points
        return np.isin(call, call[(first[call] != start) & (call >= 0) & (not in_registers)])

    def at_cells(self, values: Ints) -> Ints:
        """An array (value, thread), at the cells that those values are."""
        return np.asarray(np.broadcast_to(values, self.element.shape).T.ravel()[self.holder])

    def panel(self, title: str, more: Text = "", subtitle: str = "") -> Panel:
        """`more` is added to what a cell says of itself."""
        grid, owned = self.grid, self.holder >= 0
        thread, value = np.divmod(self.holder, len(self.element))
        warp = thread // WARP
        colors = palette.hue(warp, thread % 2 == 1) if self.threads > WARP else self._hues(thread)
        colors = np.select([self._strays, self.outside], [palette.WRONG, palette.OVERHANG], colors)
        colors = np.where(owned, colors, np.where(self.outside, palette.NOTHING, palette.BLANK))
        who = ("thread ", thread, " (warp ", warp, ", lane ", thread % WARP, "), value ", value)
        shared: Text = when(self.visits > 1, (", one of ", self.visits, " that have it"))
        said = (grid.coordinate, when(self.outside, f" is outside the {self.whole}"), ": ")
        calls = np.where(owned, self.holder // self.vector if self.vector > 1 else thread, -1)
        outlines = [(Line.THIN, calls)]
        if self.matrices:
            matrix = self._matrix(thread, value)
            instruction = warp * len(self.element) + value // self.vector
            outlines.append((Line.THICK, np.where(owned, instruction * self.matrices + matrix, -1)))
            shared = (", in matrix ", matrix, shared)
        elif self.threads > WARP:
            outlines.append((Line.THICK, warp))
        marks = np.where(self.visits > 1, Mark.CORNER, (self.outside & owned) * Mark.SLASH)
        return grid.panel(
            title,
            colors,
            (said, when(owned, (who, shared, more), "no thread has it")),
            subtitle=subtitle,
            labels=[when(owned, t) for t in (("T", thread, "\nV", value), ("T", thread), thread)],
            groups={"thread": thread, "warp": warp} if self.threads > WARP else {"thread": thread},
            outlines=outlines + [(Line.DASHED, self._tiles)] * self._repeats,
            marks=marks,
        )

    @staticmethod
    def _hues(thread: Ints) -> Ints:
        """Threads that are 8 apart are often neighbours, so every second run of 8 is paler."""
        return palette.hue(thread, thread // palette.HUES % 2 == 1)

    @cached_property
    def _tiles(self) -> Ints:
        tiles = np.zeros((1, 1), int)
        steps = [*self.tile, *[1] * len(self.sizes)]
        for along, step, bound in zip(self.grid.along, steps, self.grid.sizes, strict=False):
            tiles = tiles * bound + along // step
        return tiles

    @property
    def _repeats(self) -> bool:
        return bool(self.tile and self._tiles.max() > 0)

    @property
    def legend(self) -> list[Key]:
        warps = -(-self.threads // WARP)
        keys = [Key("thread (T), with its values (V)", palette.hues(self.threads))]
        if warps > 1:
            keys = [Key("warp, with odd threads paler", palette.hues(warps))]
        if self.matrices or warps > 1:
            keys.append(Key("one 8x8 matrix" if self.matrices else "warp", line=Line.THICK))
        thin = "a thread's part of one instruction" if self.vector > 1 else "one thread"
        keys.append(Key(thin, line=Line.THIN))
        owned = self.holder >= 0
        overhang = Key(f"overhang: outside the {self.whole}", [palette.OVERHANG], Mark.SLASH)
        stray = Key(f"a surplus thread, outside the {self.whole}", [palette.WRONG], Mark.SLASH)
        optional = [
            (self._repeats, Key("one tile", line=Line.DASHED)),
            ((self.outside & owned & ~self._strays).any(), overhang),
            (self._strays.any(), stray),
            ((self.visits > 1).any(), Key("several threads have it", mark=Mark.CORNER)),
            ((~self.outside & ~owned).any(), Key("no thread has it", [palette.BLANK])),
        ]
        return keys + [key for present, key in optional if present]

    @property
    def warnings(self) -> list[str]:
        strays = np.any([p >= n for p, n in zip(self.places, self.sizes, strict=True)], axis=0)
        missed = int(np.count_nonzero(~self.outside & (self.holder < 0) & (self.grid.index >= 0)))
        said = [f"No thread has {missed:,} of the elements."] * bool(missed)
        if strays.any():
            threads = np.flatnonzero(strays.any(axis=0))
            said.append(
                f"Outside the {self.whole}: {np.count_nonzero(strays):,} values, from "
                f"{len(threads)} of the threads, the first being thread {threads[0]}."
            )
        return said
