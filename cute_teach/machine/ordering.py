"""Who touched each byte last, and is a barrier between that and now?

A *stamp* is (step << 32) + lane, with steps counted from 1. Zero means never.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .lanes import Lanes
from .store import Store

LANE = (1 << 32) - 1


class Moment(NamedTuple):
    """What happens in a step: a line's accesses, or the end of its cp.async at a wait."""

    line: int
    is_async: bool = False
    wait_line: int = 0


class Clock:
    """Numbers the steps of a simulation, and knows each block's last barrier."""

    def __init__(self) -> None:
        self.moments = [Moment(0)]

    def start(self, lanes: Lanes) -> None:
        self.threads = lanes.geometry.threads
        self.first_lanes = lanes.blocks * self.threads
        self.lanes = self.first_lanes + lanes.threads
        self.barriers = np.ones((lanes.count, 1), np.int64)  # the first stamp after the last one

    def tick(self, moment: Moment) -> Any:
        """A new step's stamp for each lane."""
        self.moments.append(moment)
        return ((len(self.moments) - 1) << 32) + self.lanes

    def barrier(self, mask: Any) -> None:
        self.barriers = np.where(
            mask.any(axis=1, keepdims=True), len(self.moments) << 32, self.barriers
        )

    def unordered(self, stamps: Any, across_blocks: bool) -> Any:
        """Which stamps are another thread's, with nothing to order them before the present."""
        if not across_blocks:
            recent = stamps >= self.barriers
            return recent & (stamps & LANE != self.lanes) if recent.any() else recent
        if not stamps.any():
            return np.False_
        lanes = stamps & LANE
        elsewhere = (lanes - self.first_lanes).view(np.uint64) >= self.threads
        return (stamps != 0) & (lanes != self.lanes) & (elsewhere | (stamps >= self.barriers))

    def block_of(self, stamps: Any) -> Any:
        return (stamps & LANE) // self.threads


class History:
    """A store's last writer, last reader, and a rival: a reader not ordered with that one."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self.clock, self.across_blocks = clock, store.buffer.space == "gmem"
        self.shift = max(8 // store.unit, 1).bit_length() - 1  # part of a byte counts as all of it
        self.spare = store.spare >> self.shift
        self.writer = np.zeros(self.spare + 1, np.int64)
        self.reader: Any = None
        self.rival: Any = None

    def read(self, cells: Any, stamps: Any) -> Iterator[tuple[Any, Any, str]]:
        """Note the reads. Yields (where there is a race, the other's stamps, what it does)."""
        yield from self._clashes(self.writer, self._places(cells), "writes")
        self.note_read(cells, stamps)

    def note_read(self, cells: Any, stamps: Any) -> None:
        places = self._places(cells)
        if self.reader is None:
            self.reader = np.zeros_like(self.writer)
        earlier = self.reader[places]
        last = self._stamp(self.reader, places, stamps)
        self._keep_rivals(places, earlier, self.clock.unordered(earlier, self.across_blocks), last)
        self._keep_rivals(places, stamps, (last != stamps) & (last != 0), last)

    def write(self, cells: Any, stamps: Any) -> Iterator[tuple[Any, Any, str]]:
        places = self._places(cells)
        yield from self._clashes(self.writer, places, "writes")
        for readers in self.reader, self.rival:
            if readers is not None:
                yield from self._clashes(readers, places, "reads")
        last = self._stamp(self.writer, places, stamps)
        if (overwritten := (last != stamps) & (last != 0)).any():
            yield overwritten, last, "writes"

    def note_write(self, cells: Any, stamps: Any) -> None:
        self._stamp(self.writer, self._places(cells), stamps)

    def _places(self, cells: Any) -> Any:
        return cells >> self.shift if self.shift else cells

    def _stamp(self, record: Any, places: Any, stamps: Any) -> Any:
        """Of threads that stamp one place at once, one is left. Returns who, for each."""
        record[places] = stamps
        record[self.spare] = 0
        return record[places]

    def _clashes(self, record: Any, places: Any, does: str) -> Iterator[tuple[Any, Any, str]]:
        others = record[places]
        if (unordered := self.clock.unordered(others, self.across_blocks)).any():
            yield unordered, others, does

    def _keep_rivals(self, places: Any, stamps: Any, displaced: Any, last: Any) -> None:
        """A reader from another block is never ordered by a barrier, so it is the one to keep."""
        if not displaced.any():
            return
        if self.rival is None:
            self.rival = np.zeros_like(self.writer)
        stamps = np.broadcast_to(stamps, places.shape)[displaced]
        places, block = places[displaced], self.clock.block_of(last[displaced])
        kept = self.rival[places]
        free = (kept == 0) | (self.clock.block_of(kept) == block)
        for chosen in free, self.clock.block_of(stamps) != block:
            self.rival[places[chosen]] = stamps[chosen]
