"""The kernels that the explorers' button runs, with the present settings."""

from typing import Any

from ...algebra import Layout, LayoutRight
from ...kernel import kernel
from ...language import (
    copy,
    cp_async_fence,
    cp_async_wait,
    shared_memory,
    syncthreads,
    threadIdx,
)
from ...machine.run import Run
from ...tensors import TiledCopy, make_fragment_like, make_tensor, offsets
from ..scenes.grid import Grid
from .samples import blank_tensor, counting_tensor


def row_major(layout: Any) -> Layout:
    return Layout(tuple(Grid(layout.shape).sizes), LayoutRight)


def run_in_global(tiled: TiledCopy, destination: Any) -> Run:
    """From a row-major matrix that counts, into global memory with this layout."""

    @kernel
    def direct(A: Any, B: Any) -> None:
        mine = tiled.get_slice(threadIdx.x)
        copy(tiled, mine.partition_S(A), mine.partition_D(B))

    dtype = tiled.atom.dtype
    tensors = counting_tensor(row_major(destination), dtype), blank_tensor(destination, dtype)
    return direct.run(*tensors, block=int(tiled.threads))


def run_through_shared(tiled: TiledCopy, source: Any, tile: Any, threads: int) -> Run:
    """From global memory into a shared tile and out again. `tiled` makes the step that it can."""
    dtype, room = tiled.atom.dtype, int(offsets(tile).max()) + 1

    @kernel
    def store(A: Any, B: Any) -> None:
        sA = make_tensor(shared_memory(dtype, room), tile)
        mine = tiled.get_slice(threadIdx.x)
        copy(tiled, mine.partition_S(A), mine.partition_D(sA))
        cp_async_fence()
        cp_async_wait(0)
        syncthreads()
        copy(mine.partition_D(sA), mine.partition_D(B))

    @kernel
    def load_matrix(A: Any, B: Any) -> None:
        sA = make_tensor(shared_memory(dtype, room), tile)
        mine = tiled.get_slice(threadIdx.x)
        copy(mine.partition_D(A), mine.partition_D(sA))
        syncthreads()
        held = make_fragment_like(mine.partition_D(B))
        copy(tiled, mine.partition_S(sA), held)
        copy(held, mine.partition_D(B))

    @kernel
    def store_matrix(A: Any, B: Any) -> None:
        sA = make_tensor(shared_memory(dtype, room), tile)
        mine = tiled.get_slice(threadIdx.x)
        held = make_fragment_like(mine.partition_S(A))
        copy(mine.partition_S(A), held)
        copy(tiled, held, mine.partition_D(sA))
        syncthreads()
        copy(mine.partition_S(sA), mine.partition_S(B))

    chosen = {"ldmatrix": load_matrix, "stmatrix": store_matrix}.get(tiled.atom.op.kind, store)
    tensors = counting_tensor(source, dtype), blank_tensor(row_major(tile), dtype)
    return chosen.run(*tensors, block=threads)
