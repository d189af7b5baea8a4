"""Runs to draw, most with mistakes to choose from."""

import numpy as np

import cute_teach as cute
from tests.ptx.kernels import arrays, build

__all__ = ["bool_mask", "hand_over", "one_tile", "real", "staged", "through_registers"]


def staged(rows=8, waits=True, threads=32):
    atom = cute.Copy_Atom(cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint128_t), cute.float32_t)
    load = cute.make_tiled_copy(atom, cute.Layout((8, 4), (4, 1)), cute.Layout((1, 4)))
    tile = cute.composition(cute.Swizzle(2, 2, 2), cute.Layout((8, 16), (16, 1)))
    bound = max(rows, threads // 4 * (threads > 32))

    @cute.kernel
    def stage(A, B):
        sA = cute.make_tensor(cute.shared_memory(cute.float32_t, 256), tile)
        mine = load.get_slice(cute.threadIdx.x)
        places = mine.partition_S(cute.make_identity_tensor((8, 16)))
        inside = cute.in_bounds(places, (bound, 16))
        cute.copy_if(load, inside, mine.partition_S(A), mine.partition_D(sA))
        cute.cp_async_fence()
        if waits:
            cute.cp_async_wait(0)
        cute.syncthreads()
        cute.copy(mine.partition_S(sA), mine.partition_D(B))

    def matrix(array):
        pointer = cute.make_gmem_ptr(cute.float32_t, array)
        return cute.make_tensor(pointer, cute.Layout((8, 16), (16, 1)))

    a = np.arange(256, dtype=np.float32)
    return stage.simulate(matrix(a), matrix(np.zeros_like(a)), block=threads)


def through_registers():
    atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.float32_t)
    tiled = cute.make_tiled_copy(atom, cute.Layout((32, 8)), cute.Layout((4, 1)))

    @cute.kernel
    def vectorised(S, D):
        block = (cute.blockIdx.x, cute.blockIdx.y)
        gS = cute.local_tile(S, (128, 64), block)
        gD = cute.local_tile(D, (128, 64), block)
        mine = tiled.get_slice(cute.threadIdx.x)
        fragment = cute.make_fragment_like(mine.partition_D(gD))
        cute.copy(tiled, mine.partition_S(gS), fragment)
        cute.copy(tiled, fragment, mine.partition_D(gD))

    source = np.arange(256 * 512, dtype=np.float32).reshape(512, 256).T
    tensors = map(cute.from_numpy, (source, np.zeros_like(source)))
    return vectorised.simulate(*tensors, grid=(2, 8), block=256)


def numbered(rows, columns=4):
    return np.arange(1, rows * columns + 1, dtype=np.int32).reshape(rows, columns)


def rows_copy(op=cute.UniversalCopy):
    """32 threads, each with one row of four."""
    atom = cute.Copy_Atom(op(cute.uint128_t), cute.int32_t)
    return cute.make_tiled_copy(atom, cute.Layout((32, 1)), cute.Layout((1, 4)))


def one_tile(threads=64, grid=1, tiles=2):
    """A tile of 32 rows for each block, with too many threads by default."""
    tiled = rows_copy()

    @cute.kernel
    def copy_tile(A, B):
        gA = cute.local_tile(A, (32, 4), (cute.blockIdx.x, 0))
        gB = cute.local_tile(B, (32, 4), (cute.blockIdx.x, 0))
        mine = tiled.get_slice(cute.threadIdx.x)
        cute.copy(tiled, mine.partition_S(gA), mine.partition_D(gB))

    a = numbered(32 * tiles)
    return copy_tile.simulate(cute.from_numpy(a), cute.from_numpy(0 * a), grid=grid, block=threads)


def hand_over(stages, stride=128):
    """Warp 0 sends three tiles with cp.async, and warp 1 takes each a round later."""
    load, store = rows_copy(cute.SM80_CP_ASYNC_CACHEGLOBAL), rows_copy()
    layout = cute.Layout((32, 4, stages), (4, 1, stride))

    @cute.kernel
    def stream(A, B):
        t = cute.threadIdx.x
        sA = cute.make_tensor(cute.shared_memory(cute.int32_t, 256), layout)
        mine = load.get_slice(t % 32)
        src = mine.partition_S(A)
        dst = mine.partition_D(B)
        staged = mine.partition_D(sA)
        for k in range(4):
            if t < 32 and k < 3:
                cute.copy(load, src[None, k, 0], staged[None, 0, 0, k % stages])
                cute.cp_async_fence()
                cute.cp_async_wait(0)
            if t >= 32 and k > 0:
                cute.copy(store, staged[None, 0, 0, (k - 1) % stages], dst[None, k - 1, 0])
            cute.syncthreads()

    a = numbered(96)
    return stream.simulate(cute.from_numpy(a), cute.from_numpy(0 * a), block=64)


def bool_mask():
    atom = cute.Copy_Atom(cute.DefaultCopy, cute.bool_t)
    tiled = cute.make_tiled_copy(atom, cute.Layout((32, 4), (4, 1)), cute.Layout((1, 8)))
    square = cute.Layout((32, 32), (32, 1))

    @cute.kernel
    def load_mask(M):
        sM = cute.make_tensor(cute.shared_memory(cute.bool_t, 1024), square)
        if cute.threadIdx.x < 32:
            for column in range(32):
                sM[cute.threadIdx.x, column] = 0
        cute.syncthreads()
        mine = tiled.get_slice(cute.threadIdx.x)
        cute.copy(tiled, mine.partition_S(M), mine.partition_D(sM))

    return load_mask.simulate(cute.from_numpy(np.ones((32, 32), bool)), block=128)


def real(body, above="", grid=1):
    """C++ from `in` to `out`, with the macros of the PTX tests."""
    return build(body, above)[0].simulate(*arrays(128), grid=grid, block=64)
