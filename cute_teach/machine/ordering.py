"""Happens-before: is another thread's access ordered before what a thread does now?

A *stamp* names an access: (step << 32) + lane, with steps counted from 1 and lanes over the whole
grid. Zero means never.
"""

from typing import NamedTuple

import numpy as np

from ..algebra.arrays import Bools, Ints
from .lanes import Lanes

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
        self.first_block, self.threads = lanes.first, lanes.geometry.threads
        self.lanes = lanes.blocks * self.threads + lanes.threads
        self.barriers = np.ones((lanes.count, 1), np.int64)  # the first stamp after the last one

    def tick(self, moment: Moment) -> Ints:
        """A new step's stamp for each lane."""
        self.moments.append(moment)
        return ((len(self.moments) - 1) << 32) + self.lanes

    def barrier(self, mask: Bools) -> None:
        self.barriers = np.where(
            mask.any(axis=1, keepdims=True), len(self.moments) << 32, self.barriers
        )

    def unordered(self, earlier: Ints, now: Ints, across_blocks: bool) -> Bools:
        """Which `earlier` stamps are another thread's, with nothing to order them before `now`."""
        block = self.block_of(now)
        recent: Bools = earlier >= self.barriers[block - self.first_block, 0]
        if across_blocks:
            if not earlier.any():
                return recent
            elsewhere = ((earlier & LANE) - block * self.threads).view(np.uint64) >= self.threads
            recent |= elsewhere & (earlier != 0)
        return recent & ((earlier ^ now) & LANE != 0) if recent.any() else recent

    def block_of(self, stamps: Ints) -> Ints:
        return (stamps & LANE) // self.threads
