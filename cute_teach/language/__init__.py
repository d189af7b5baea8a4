"""What a kernel's body may say: its checked syntax tree, and that tree as CuTe C++."""

from ..tensors.copy_functions import clear, copy, copy_aligned, copy_if, fill
from .intrinsics import (
    blockDim,
    blockIdx,
    cp_async_fence,
    cp_async_wait,
    gridDim,
    shared_memory,
    syncthreads,
    thread0,
    threadIdx,
)

__all__ = [
    "blockDim",
    "blockIdx",
    "clear",
    "copy",
    "copy_aligned",
    "copy_if",
    "cp_async_fence",
    "cp_async_wait",
    "fill",
    "gridDim",
    "shared_memory",
    "syncthreads",
    "thread0",
    "threadIdx",
]
