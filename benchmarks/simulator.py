"""The simulator, with all checks, beside Numba's CUDA simulator on the same copy.

uv run --with numba python -m benchmarks.simulator
"""

import os
import resource
import timeit

import numpy as np

import cute_teach as cute

os.environ["NUMBA_ENABLE_CUDASIM"] = os.environ["CUTE_TEACH_QUIET"] = "1"
from numba import cuda

TILE = (32, 32)


@cuda.jit
def numba_stage(a, b):
    tile = cuda.shared.array(TILE, np.float32)
    top, left = 32 * cuda.blockIdx.x, 32 * cuda.blockIdx.y
    for k in range(cuda.threadIdx.x, 1024, 128):
        tile[k // 32, k % 32] = a[top + k // 32, left + k % 32]
    cuda.syncthreads()
    for k in range(cuda.threadIdx.x, 1024, 128):
        b[top + k // 32, left + k % 32] = tile[k // 32, k % 32]


@cute.kernel
def stage(A, B, mover):
    block = (cute.blockIdx.x, cute.blockIdx.y)
    layout = cute.composition(cute.Swizzle(3, 2, 3), cute.Layout(TILE, cute.LayoutRight))
    sA = cute.make_tensor(cute.shared_memory(cute.float32_t, 1024), layout)
    mine = mover.get_slice(cute.threadIdx.x)
    cute.copy(mover, mine.partition_S(cute.local_tile(A, TILE, block)), mine.partition_D(sA))
    cute.syncthreads()
    cute.copy(mover, mine.partition_S(sA), mine.partition_D(cute.local_tile(B, TILE, block)))


def seconds(shape, vector=None, repeat=7):
    """Best of `repeat`. With no `vector`, Numba's time."""
    a = np.random.default_rng(0).random(shape, np.float32)
    b, grid = np.zeros_like(a), cute.ceil_div(shape, TILE)
    if vector:
        word = cute.uint128_t if vector == 4 else cute.float32_t
        mover = cute.make_tiled_copy(
            cute.Copy_Atom(cute.UniversalCopy(word), cute.float32_t),
            cute.Layout((4 * vector, 32 // vector), cute.LayoutRight),
            cute.Layout((1, vector)),
        )

    def once():
        if not vector:
            numba_stage[grid, 128](a, b)
            return
        run = stage.simulate(cute.from_numpy(a), cute.from_numpy(b), mover, grid=grid, block=128)
        assert not run.findings

    best = min(timeit.repeat(once, number=1, repeat=repeat))
    assert (a == b).all()
    return best


if __name__ == "__main__":
    numba = seconds((256, 512), repeat=2)
    print(f"Numba's simulator, 256x512 floats: {numba * 1000:,.0f} ms")
    for vector in 4, 1:
        small, tenfold = seconds((256, 512), vector), seconds((2560, 512), vector)
        print(
            f"{32 * vector:3}-bit accesses: {small * 1000:.1f} ms, {numba / small:.0f}x Numba; ten "
            f"times the data takes {tenfold / small:.1f}x as long; 32x32 takes "
            f"{seconds(TILE, vector) * 1000:.1f} ms, "
            f"4096x4096 {seconds((4096, 4096), vector, 1):.1f} s"
        )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
