"""Each thread's own memory: arrays that it indexes at run time, and the arguments of calls."""

import numpy as np

from ..algebra.arrays import Bools, Bytes, Ints


class LocalMemory:
    """`data` and `undefined` are by (block, thread, byte). They grow with the deepest call."""

    def __init__(self, lanes: tuple[int, int]) -> None:
        self.data, self.undefined = np.zeros((*lanes, 0), np.uint8), np.ones((*lanes, 0), bool)

    def reserve(self, nbytes: int) -> None:
        if (more := nbytes - self.data.shape[-1]) > 0:
            padding = (0, 0), (0, 0), (0, max(more, self.data.shape[-1]))
            self.data = np.pad(self.data, padding)
            self.undefined = np.pad(self.undefined, padding, constant_values=True)

    def load(self, offsets: Ints, nbytes: int) -> tuple[Bytes, Bools]:
        """An idle lane's offset may be anything."""
        if offsets.size == 1:
            span = slice(offsets.item(), offsets.item() + nbytes)
            return self.data[..., span].copy(), self.undefined[..., span].copy()
        places = (offsets[..., None] + np.arange(nbytes)).clip(0, self.data.shape[-1] - 1)
        return np.take_along_axis(self.data, places, -1), np.take_along_axis(
            self.undefined, places, -1
        )

    def store(self, mask: Bools, offsets: Ints, data: Bytes, undefined: Bools | None) -> None:
        lanes, nbytes = self.data.shape[:2], data.shape[-1]
        for memory, new in (
            (self.data, data),
            (self.undefined, False if undefined is None else undefined),
        ):
            if offsets.size == 1:
                span = slice(offsets.item(), offsets.item() + nbytes)
                np.copyto(memory[..., span], new, where=mask[..., None])
            else:
                blocks, threads = np.nonzero(np.broadcast_to(mask, lanes))
                places = np.broadcast_to(offsets, lanes)[blocks, threads, None] + np.arange(nbytes)
                chosen = np.broadcast_to(new, (*lanes, nbytes))[blocks, threads]
                memory[blocks[:, None], threads[:, None], places] = chosen
