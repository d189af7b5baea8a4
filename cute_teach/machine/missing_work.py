"""Finds output that is left unwritten because the block or the grid is too small.

A kernel may write part of an output by design. It is a mistake if a larger launch would write
all the same elements and more.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..algebra.arrays import Bools, Ints
from ..algebra.errors import CuteError
from ..algebra.modes import size
from ..algebra.text import counted
from ..algebra.tuples import IntTuple
from .buffers import Argument, Buffer
from .element_names import name_element
from .events import Access, Event, Move
from .fault_checks import check_faults
from .findings import Diagnosis, Finding, Kind, Reporter
from .lanes import MAX_BLOCK_THREADS, Geometry, Lanes
from .limits import blocks_per_batch
from .lineage import cuts, may_stick_out, trace_back
from .store import Store
from .tensor_checks import active_elements
from .workload import Workload


@dataclass(frozen=True)
class Coverage:
    """How many of an output's elements a run wrote."""

    name: str
    written: int
    elements: int

    @classmethod
    def of(cls, argument: Argument, store: Store) -> "Coverage":
        written, total = store.written[: store.row], 8 * store.buffer.nbytes
        if (covered := argument.covered_bits(store.unit, store.row)) is None:
            done = min(int(np.count_nonzero(written)) * store.unit, total)
        else:
            done, total = int(covered.sum(where=written)), int(covered.sum())
        return cls(argument.name, done // argument.element_bits, total // argument.element_bits)

    def __str__(self) -> str:
        return (
            f"It wrote {self.written:,} of the {counted(self.elements, 'element')} of {self.name}."
        )


def find_missing_work(work: Workload, stores: dict[Buffer, Store], threads: int) -> list[Finding]:
    """`threads` is the size of the largest partition through which an output was written."""
    geometry, found = work.geometry, []
    for axis in work.axes_read("threadIdx") if threads > geometry.threads else ():
        extent = -(-threads * geometry.block[axis] // geometry.threads)
        larger = replace(geometry, block=_with(geometry.block, axis, extent))
        if larger.threads <= MAX_BLOCK_THREADS and (gain := _gain(work, larger, stores)):
            found.append(_too_few_threads(work, gain, threads))
            break
    for axis in work.axes_read("blockIdx"):
        larger = replace(geometry, grid=_with(geometry.grid, axis, geometry.grid[axis] + 1))
        if gain := _gain(work, larger, stores):
            found.append(_too_few_blocks(work, gain, axis, stores))
            break
    return found


@dataclass(frozen=True)
class _Gain:
    """The first element that only the larger launch writes."""

    line: int
    element: tuple[str, IntTuple | None]
    block: int
    thread: int
    geometry: Geometry


def _with(extents: tuple[int, ...], axis: int, extent: int) -> tuple[int, ...]:
    return (*extents[:axis], extent, *extents[axis + 1 :])


def _gain(work: Workload, geometry: Geometry, stores: dict[Buffer, Store]) -> _Gain | None:
    written, gain = _rehearse(replace(work, geometry=geometry), stores)
    lost = any((stores[buffer].written & ~marks)[:-1].any() for buffer, marks in written.items())
    return None if lost else gain


def _rehearse(
    work: Workload, stores: dict[Buffer, Store]
) -> tuple[dict[Buffer, Bools], _Gain | None]:
    """The cells of its outputs that a launch would write, and the first that is new."""
    written = {b: np.zeros_like(stores[b].written) for b in work.in_space("gmem") if b.is_written}
    gains: list[_Gain] = []

    def see(lanes: Lanes, events: Iterator[Event]) -> None:
        for move in events:
            if isinstance(move, Move) and move.dst and move.dst.buffer in written:
                store = stores[move.dst.buffer]
                cells, inside = _cells_written(move, move.dst, store, lanes)
                written[store.buffer][cells] = True
                new = inside & ~store.written[cells] & (cells != store.spare)
                if not gains and new.any():
                    place = tuple(map(int, np.argwhere(new)[0]))
                    address = int(store.address_of(cells[place]))
                    element, block = name_element(move.dst, address, place), lanes.first + place[-2]
                    gains.append(_Gain(move.line, element, block, place[-1], work.geometry))

    try:
        work.sweep("Checking the grid of", blocks_per_batch(work), see, with_lineage=True)
    except CuteError:  # the kernel can't run at that size, so it wasn't meant to
        return written, None
    return written, next(iter(gains), None)


def _cells_written(move: Move, access: Access, store: Store, lanes: Lanes) -> tuple[Ints, Bools]:
    """The cells of a store, and those among them that lie inside the tensor and the argument."""
    unheard = Reporter({})
    unheard.begin(lanes, move.line)
    cells = store.cells(access, check_faults(replace(move, src=None, plan=None), unheard)[0], lanes)
    inside = store.inside(access, cells)
    if access.tensor and any(may_stick_out(cut).any() for cut in cuts(access.tensor)):
        count = int(size(access.tensor))
        strays = ~active_elements(access, count)
        for _, _, outside in trace_back(access.tensor, np.arange(count)[:, None, None]):
            strays = strays | outside
        inside = inside & ~strays[np.arange(len(cells)) * count // len(cells), None]
    return cells, inside


def _finding(work: Workload, kind: Kind, gain: _Gain, why: str, fix: str) -> Finding:
    name, coordinate = gain.element
    who = gain.geometry.name_thread(gain.block, gain.thread)
    diagnosis = Diagnosis(f"would write {name}, but it isn't launched", why, fix, coordinate)
    return Finding(kind, gain.line, work.lines[gain.line], 0, 0, who, diagnosis, "element", 1)


def _too_few_threads(work: Workload, gain: _Gain, threads: int) -> Finding:
    block = work.geometry.threads
    why = (
        f"The tile is dealt out to {threads} threads, and the block has only {block}. The others' "
        "shares are never copied."
    )
    fix = f"Launch {threads} threads, or make the partition for {block}."
    return _finding(work, Kind.MISSING_THREADS, gain, why, fix)


def _too_few_blocks(work: Workload, gain: _Gain, axis: int, stores: dict[Buffer, Store]) -> Finding:
    grid = work.geometry.grid
    why = f"The grid {grid} has only {counted(grid[axis], 'block')} along {'xyz'[axis]}."
    fix = "Launch a block for each tile: cute.ceil_div(shape, tile) counts them, ragged ones too."
    for other in work.axes_read("blockIdx"):
        if grid[other] > grid[axis]:
            swapped = _with(_with(grid, axis, grid[other]), other, grid[axis])
            if _gain(work, replace(work.geometry, grid=swapped), stores):
                fix = f"The grid's extents look swapped against the block indices: try {swapped}."
    return _finding(work, Kind.MISSING_BLOCKS, gain, why, fix)
