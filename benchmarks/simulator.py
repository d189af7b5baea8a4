"""The simulator, with all checks, beside Numba's CUDA simulator on the same copy.

The copy is written in Python and in C++. Times are CPU times, and leave out compiling.

uv run --with numba python -m benchmarks.simulator
"""

import os
import resource
import time
import timeit
from functools import partial

import numpy as np

import cute_teach as cute
from benchmarks.real_code import COPIES, simulate_copy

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


def with_numba(a, b):
    numba_stage[cute.ceil_div(a.shape, TILE), 128](a, b)


def in_python(word):
    vector = word.bits // 32
    mover = cute.make_tiled_copy(
        cute.Copy_Atom(cute.UniversalCopy(word), cute.float32_t),
        cute.Layout((4 * vector, 32 // vector), cute.LayoutRight),
        cute.Layout((1, vector)),
    )
    return lambda a, b: stage.simulate(
        cute.from_numpy(a), cute.from_numpy(b), mover, grid=cute.ceil_div(a.shape, TILE), block=128
    )


def seconds(copy, shape, repeat=7):
    """Best of `repeat`."""
    a = np.random.default_rng(0).random(shape, np.float32)
    b = np.zeros_like(a)

    def once():
        run = copy(a, b)
        assert run is None or not run.findings

    best = min(timeit.repeat(once, timer=time.process_time, number=1, repeat=repeat))
    assert (a == b).all()
    return best


if __name__ == "__main__":
    numba = seconds(with_numba, (256, 512), repeat=2)
    print(f"Numba's simulator, 256x512 floats: {numba * 1000:,.0f} ms")
    copies = {f"Python, {w.bits}-bit": in_python(w) for w in (cute.uint128_t, cute.float32_t)}
    copies |= {name: partial(simulate_copy, source) for name, source in COPIES.items()}
    for name, copy in copies.items():
        small, tenfold = seconds(copy, (256, 512)), seconds(copy, (2560, 512))
        print(
            f"{name}: {small * 1000:.1f} ms, {numba / small:.0f}x Numba; ten times the data takes "
            f"{tenfold / small:.1f}x as long; 32x32 takes {seconds(copy, TILE) * 1000:.1f} ms, "
            f"4096x4096 {seconds(copy, (4096, 4096), 1):.1f} s"
        )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
