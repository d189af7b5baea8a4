"""ldmatrix and stmatrix: what one thread reads, others of its warp receive."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..algebra.arrays import Ints
from ..tensors.copy_ops import WARP, CopyOp
from ..tensors.tensor import offsets
from .lanes import Scalar, by_warp


@cache
def _sources(op: CopyOp, unit: int) -> tuple[Ints, Ints]:
    """For each (cell, lane) of the destination, the cell and the lane of the source."""
    given, taken = (offsets(side).reshape(-1, WARP)[::unit] for side in (op.src, op.dst))
    # Unused lanes repeat the rows of the first ones, so take the first lane that has a bit.
    bits, first = np.unique(given.T, return_index=True)
    lane, cell = np.divmod(first[np.searchsorted(bits, taken)], len(given))
    return cell, lane


def exchange(op: CopyOp, unit: int, read: NDArray[Scalar]) -> NDArray[Scalar]:
    """From what lanes read to what they write, both by (call, cell, block, thread)."""
    cell, lane = _sources(op, unit)
    threads = read.shape[-1]
    dealt = by_warp(read, threads)[:, cell, :, :, lane].transpose(2, 0, 3, 4, 1)
    return dealt.reshape(*dealt.shape[:3], -1)[..., :threads]
