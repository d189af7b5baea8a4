"""Happens-before: is another thread's access ordered before what a thread does now?

A *stamp* names an access by three fields of bits: its step, counted from 1; the mbarrier that
signals its end, counted from 1, if it is such a copy; and its lane in the grid. Zero means never.

A barrier of the whole block orders all before it, so one number for each block does for those.
Any other barrier needs vector clocks: for each thread, the last step that it knows to be over of
every other thread and of every mbarrier's copies.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..algebra.arrays import Bools, Ints
from .lanes import Lanes

MBARRIER_SHIFT, STEP_SHIFT = 31, 39
LANE = (1 << MBARRIER_SHIFT) - 1
MAX_MBARRIERS = 128

Knowledge: TypeAlias = NDArray[np.int32]  # steps; the last axis has the threads, then the mbarriers


class Moment(NamedTuple):
    """What happens in a step: a line's accesses, or the end of its asynchronous copy at a wait."""

    line: int
    is_async: bool = False
    wait_line: int = 0


def mbarrier_of(stamps: Ints) -> Ints:
    return (stamps >> MBARRIER_SHIFT) & ((1 << STEP_SHIFT - MBARRIER_SHIFT) - 1)


class Clock:
    def __init__(self) -> None:
        self.moments = [Moment(0)]
        self.last_round: int | None = (
            None  # the step before a loop last came round, if that is told
        )

    def start(self, lanes: Lanes) -> None:
        self.first_block, self.threads = lanes.first, lanes.geometry.threads
        self.lanes = lanes.blocks * self.threads + lanes.threads
        self.barriers = np.ones(lanes.count, np.int64)  # the first stamp after each block's last
        self.fenced = np.zeros(
            lanes.shape, np.int32
        )  # each thread's last step before a proxy fence
        self._known: Knowledge | None = None  # by (block, thread, other)

    @property
    def now(self) -> int:
        return len(self.moments) - 1

    @property
    def has_partial_barriers(self) -> bool:
        return self._known is not None

    @property
    def barrier_steps(self) -> Ints:
        """The last step before each block's last barrier."""
        return np.maximum((self.barriers >> STEP_SHIFT) - 1, 0)

    @property
    def known(self) -> Knowledge:
        if self._known is None:
            self._known = np.zeros((*self.lanes.shape, self.threads + MAX_MBARRIERS), np.int32)
        return self._known

    def tick(self, moment: Moment, mbarrier: int = 0) -> Ints:
        """A new step's stamp for each lane."""
        self.moments.append(moment)
        return self.lanes + ((self.now << STEP_SHIFT) + (mbarrier << MBARRIER_SHIFT))

    def barrier(self, mask: Bools) -> None:
        blocks = np.broadcast_to(mask.any(axis=1), self.barriers.shape)
        self.barriers = np.where(blocks, len(self.moments) << STEP_SHIFT, self.barriers)
        if self._known is not None:  # a copy's end is known to all only if someone waited for it
            copies = self._known[..., self.threads :]
            copies[blocks] = copies[blocks].max(axis=1, keepdims=True)

    def release(self, mask: Bools) -> Knowledge:
        """What these lanes know together, their own steps included, by (block, other)."""
        mask = np.broadcast_to(mask, self.lanes.shape)
        some = np.flatnonzero(mask.any(axis=0))
        shared = self.known[:, some].max(axis=1, where=mask[:, some, None], initial=0)
        shared[:, : self.threads][mask] = self.now
        return np.asarray(shared)

    def acquire(self, mask: Bools, knowledge: Knowledge) -> None:
        np.maximum(self.known, knowledge[:, None], out=self.known, where=mask[..., None])

    def join(self, mask: Bools, width: int) -> None:
        """In each run of `width` threads, these lanes learn all that any of them knows."""
        mask = np.broadcast_to(mask, self.lanes.shape)
        for first in range(0, self.threads, width):
            run = slice(first, first + width)
            if (members := mask[:, run]).any():
                known, chosen = self.known[:, run], members[..., None]
                shared = known.max(axis=1, where=chosen, initial=0)
                shared[:, : self.threads][:, run][members] = self.now
                np.copyto(known, shared[:, None], where=chosen)

    def proxy_fence(self, mask: Bools) -> None:
        """It covers every write that is ordered before it, whichever thread made it."""
        floor = self.barrier_steps[:, None]
        covered = np.where(mask, self.now, floor * mask.any(axis=1, keepdims=True))
        if self._known is not None:
            covered = np.maximum(covered, self.release(mask)[:, : self.threads])
        np.maximum(self.fenced, covered, out=self.fenced)

    def lacks_proxy_fence(self, writes: Ints) -> Bools:
        block, thread = np.divmod(writes & LANE, self.threads)
        fenced = self.fenced[np.maximum(block - self.first_block, 0), thread]
        return np.asarray((writes >> STEP_SHIFT > fenced) & (mbarrier_of(writes) == 0))

    def may_have_looped_since(self, stamp: int) -> bool:
        return self.last_round is None or self.last_round >= stamp >> STEP_SHIFT

    def is_since_barrier(self, stamps: Ints, block: Ints) -> Bools:
        """`block` counts within the batch."""
        return np.asarray(stamps >= self.barriers[block])

    def unordered(self, earlier: Ints, now: Ints, across_blocks: bool) -> Bools:
        """Which `earlier` stamps are another's, with nothing to order them before `now`."""
        block = self.block_of(now)
        found = self.is_since_barrier(earlier, block - self.first_block)
        if found.any():
            found &= (earlier ^ now) & LANE != 0
        if self._known is not None:
            found |= mbarrier_of(earlier) != 0
            self._clear_known(found, earlier, now)
        if across_blocks and earlier.any():
            elsewhere = ((earlier & LANE) - block * self.threads).view(np.uint64) >= self.threads
            found |= elsewhere & (earlier != 0)
        return found

    def _clear_known(self, doubtful: Bools, earlier: Ints, now: Ints) -> None:
        earlier, now = (np.broadcast_to(x, doubtful.shape)[doubtful] for x in (earlier, now))
        block, thread = np.divmod(now & LANE, self.threads)
        mbarrier = mbarrier_of(earlier)
        other = np.where(mbarrier, self.threads + mbarrier - 1, (earlier & LANE) % self.threads)
        known = self.known[block - self.first_block, thread, other]
        doubtful[doubtful] = known < earlier >> STEP_SHIFT

    def block_of(self, stamps: Ints) -> Ints:
        return (stamps & LANE) // self.threads

    def thread_of(self, stamp: int) -> int:
        return (stamp & LANE) % self.threads

    def moment_of(self, stamp: int) -> Moment:
        return self.moments[stamp >> STEP_SHIFT]
