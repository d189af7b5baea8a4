"""Copies and transposes at the speed of memory, written in the kernel language.

Each function returns a kernel with its launch for an array of `shape`. A transpose reads A, and
writes B through a view that has A's coordinates: `from_numpy(b.T)`.
"""

from typing import Any, NamedTuple

import cute_teach as cute


class Plan(NamedTuple):
    kernel: Any
    grid: Any
    block: int


def tutorial_copy(shape):
    """The tutorial's second kernel: column-major floats, 128x64 tiles, 32x8 threads, 4x1 values."""
    atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.float32_t)
    mover = cute.make_tiled_copy(atom, cute.Layout((32, 8)), cute.Layout((4, 1)))

    @cute.kernel
    def vectorised(S, D):
        block = ((None, None), cute.blockIdx.x, cute.blockIdx.y)
        mine = mover.get_slice(cute.threadIdx.x)
        src = mine.partition_S(cute.tiled_divide(S, (128, 64))[block])
        dst = mine.partition_D(cute.tiled_divide(D, (128, 64))[block])
        held = cute.make_fragment_like(dst)
        cute.copy(mover, src, held)
        cute.copy(mover, held, dst)

    return Plan(vectorised, cute.ceil_div(shape, (128, 64)), 256)


def flat_copy(dtype, shape, threads=256):
    """A matrix with no gaps is one long row. Its size must be a whole number of vectors."""
    vector = 128 // dtype.bits
    atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), dtype)
    mover = cute.make_tiled_copy(atom, cute.Layout((threads,)), cute.Layout((vector,)))
    tile = (threads * vector,)

    @cute.kernel
    def long_row(A, B):
        row = (cute.size(A),)
        mine = mover.get_slice(cute.threadIdx.x)
        block = (cute.blockIdx.x,)
        src = mine.partition_S(cute.local_tile(cute.make_tensor(A.data(), row), tile, block))
        dst = mine.partition_D(cute.local_tile(cute.make_tensor(B.data(), row), tile, block))
        where = mine.partition_S(cute.local_tile(cute.make_identity_tensor(row), tile, block))
        cute.copy_if(mover, cute.in_bounds(where, row), src, dst)

    return Plan(long_row, cute.ceil_div(cute.size(shape), tile[0]), threads)


def transpose(dtype, shape, tile, threads=256, lanes=8):
    """Whole tiles only. A thread takes words from `vector` rows, and turns them in registers."""
    vector, word = 128 // dtype.bits, max(32 // dtype.bits, 1)
    across = tile[1] // vector
    load = cute.make_tiled_copy(
        cute.Copy_Atom(cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint128_t), dtype),
        cute.Layout((threads // across, across), cute.LayoutRight),
        cute.Layout((1, vector)),
    )
    # Lanes that read together are `vector` rows apart, so XOR in those bits of the row.
    swizzle = cute.Swizzle(3, vector.bit_length() - 1, tile[1].bit_length() - 1)
    staged = cute.composition(swizzle, cute.Layout(tile, cute.LayoutRight))
    patch = (vector, word)
    rounds = (tile[0] // (lanes * vector), tile[1] // (threads // lanes * word))

    @cute.kernel
    def turn_tiles(A, Bt):
        block = (cute.blockIdx.x, cute.blockIdx.y)
        sA = cute.make_tensor(cute.shared_memory(dtype, cute.size(tile)), staged)
        mine = load.get_slice(cute.threadIdx.x)
        cute.copy(load, mine.partition_S(cute.local_tile(A, tile, block)), mine.partition_D(sA))
        cute.cp_async_wait(0)
        cute.syncthreads()

        gB = cute.local_tile(Bt, tile, block)
        for j in range(rounds[1]):
            for i in range(rounds[0]):
                at = (
                    cute.threadIdx.x % lanes + lanes * i,
                    cute.threadIdx.x // lanes + threads // lanes * j,
                )
                by_rows = cute.make_tensor(dtype, cute.Layout(patch, cute.LayoutRight))
                by_columns = cute.make_tensor(dtype, cute.Layout(patch))
                cute.copy_aligned(cute.local_tile(sA, patch, at), by_rows)
                cute.copy(by_rows, by_columns)
                cute.copy_aligned(by_columns, cute.local_tile(gB, patch, at))

    return Plan(turn_tiles, cute.ceil_div(shape, tile), threads)
