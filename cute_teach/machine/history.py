"""Who wrote and who read each byte of a store, as far as a later access could race with them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..algebra.arrays import Bools, Ints
from .ordering import LANE, MBARRIER_SHIFT, Clock
from .store import Store

MAX_DISPLACED = 1 << 20  # readers that are kept beside each cell's last


class Race(NamedTuple):
    where: Bools  # among the cells of the present access
    others: Ints  # the stamps of the accesses that they race with
    verb: str  # what those do


class History:
    def __init__(self, store: Store, clock: Clock) -> None:
        self.shift = max(8 // store.unit, 1).bit_length() - 1  # part of a byte counts as all of it
        places, across_blocks = (store.spare >> self.shift) + 1, store.buffer.space == "gmem"
        self.writers = _Last(places, clock, across_blocks, "writes")
        self.readers = _All(places, clock, across_blocks, "reads")
        self.updaters = _All(places, clock, across_blocks, "updates atomically")

    def read(self, cells: Ints, stamps: Ints) -> Iterator[Race]:
        places = self._places(cells)
        yield from self.writers.races(places, stamps)
        yield from self.updaters.races(places, stamps)
        self.readers.note(places, stamps)

    def guess(self, cells: Ints, stamps: Ints) -> Iterator[Race]:
        """A read whose value an atomic will check doesn't race with atomics."""
        return self.writers.races(self._places(cells), stamps)

    def update(self, cells: Ints, stamps: Ints) -> Iterator[Race]:
        """An atomic operation races with anything but another."""
        places = self._places(cells)
        yield from self.writers.races(places, stamps)
        yield from self.readers.races(places, stamps)
        self.updaters.note(places, stamps)

    def write(self, cells: Ints, stamps: Ints) -> Iterator[Race]:
        places = self._places(cells)
        yield from self.writers.races(places, stamps)
        for earlier in self.readers, self.updaters:
            yield from earlier.races(places, stamps, forget=True)
        last = self.writers.note(places, stamps)
        if (overwritten := (last != stamps) & (last != 0)).any():
            yield Race(overwritten, last, "writes")

    def note_read(self, cells: Ints, stamps: Ints) -> None:
        self.readers.note(self._places(cells), stamps)

    def note_write(self, cells: Ints, stamps: Ints) -> None:
        self.writers.note(self._places(cells), stamps)

    def last_writers(self, cells: Ints) -> Ints:
        return self.writers.last[self._places(cells)]

    def _places(self, cells: Ints) -> Ints:
        return cells >> self.shift if self.shift else cells


class _Last:
    """The last access of one kind to each place. The last place takes those that aren't made."""

    def __init__(self, places: int, clock: Clock, across_blocks: bool, verb: str) -> None:
        self.last = np.zeros(places, np.int64)  # which takes no memory until it is written
        self.clock, self.across_blocks, self.verb = clock, across_blocks, verb
        self.is_empty = True

    def note(self, places: Ints, stamps: Ints) -> Ints:
        """Of threads that stamp one place at once, one is left. Returns who, for each."""
        self.last[places], self.last[-1], self.is_empty = stamps, 0, False
        return self.last[places]

    def races(self, places: Ints, stamps: Ints) -> Iterator[Race]:
        if not self.is_empty:
            others = self.last[places]
            if (unordered := self.clock.unordered(others, stamps, self.across_blocks)).any():
                yield Race(unordered, others, self.verb)


class _All(_Last):
    """Also keeps each access that a later one displaced without being ordered after it."""

    def __init__(self, places: int, clock: Clock, across_blocks: bool, verb: str) -> None:
        super().__init__(places, clock, across_blocks, verb)
        self.displaced: list[Ints] = []  # each has a row of places and a row of stamps
        self.has_displaced = np.zeros(places, bool)
        self.added = 0  # since they were last thinned out

    def note(self, places: Ints, stamps: Ints) -> Ints:
        for race in super().races(places, stamps):
            self._keep(places[race.where], race.others[race.where])
        last = super().note(places, stamps)
        if (lost := (last != stamps) & (last != 0)).any():
            self._keep(places[lost], np.broadcast_to(stamps, places.shape)[lost])
        if self.added > MAX_DISPLACED:
            self._thin_out()
        return last

    def races(self, places: Ints, stamps: Ints, forget: bool = False) -> Iterator[Race]:
        """A write stands for all accesses before it from then on, so it may `forget` them."""
        yield from super().races(places, stamps)
        if not (self.displaced and self.has_displaced[places].any()):
            return
        kept, order = self._gathered(), np.argsort(places, axis=None)
        at = np.searchsorted(places.ravel(), kept[0], sorter=order).clip(max=len(order) - 1)
        same = places.ravel()[order[at]] == kept[0]
        at, others = order[at[same]], kept[1, same]
        if forget:
            self.displaced, self.has_displaced[places] = [kept[:, ~same]] * (not same.all()), False
        now = np.broadcast_to(stamps, places.shape).ravel()[at]
        if (unordered := self.clock.unordered(others, now, self.across_blocks)).any():
            found = np.zeros(places.size, np.int64)
            found[at[unordered]] = others[unordered]
            yield Race(found.reshape(places.shape) != 0, found.reshape(places.shape), self.verb)

    def _keep(self, places: Ints, stamps: Ints) -> None:
        self.displaced.append(np.stack([places, stamps]))
        self.has_displaced[places], self.added = True, self.added + len(places)

    def _gathered(self) -> Ints:
        """All that can still race, in one array."""
        kept, clock = np.concatenate([np.zeros((2, 0), np.int64), *self.displaced], 1), self.clock
        block = clock.block_of(kept[1]) - clock.first_block
        if self.across_blocks:  # once a batch is over, its last access stands for all the others
            kept = kept[:, (block >= 0) | (clock.block_of(self.last[kept[0]]) >= clock.first_block)]
        else:
            kept = kept[:, clock.is_since_barrier(kept[1], block)]
        self.displaced = [kept] if kept.size else []
        return kept

    def _thin_out(self) -> None:
        """Keep each thread's latest access to a place, and if that is still too much, only one.

        That one is another block's if there is any, so that barriers of whole blocks stay exact.
        """
        kept = self._gathered()
        kept = kept[:, np.argsort(-kept[1])]
        kept = kept[:, np.unique(kept[0] << MBARRIER_SHIFT | kept[1] & LANE, return_index=True)[1]]
        if kept.shape[1] > MAX_DISPLACED:
            elsewhere = self.clock.block_of(kept[1]) != self.clock.block_of(self.last[kept[0]])
            kept = kept[:, np.lexsort((-kept[1], ~elsewhere, kept[0]))]
            kept = kept[:, np.unique(kept[0], return_index=True)[1]]
        self.displaced, self.added = [kept], 0
