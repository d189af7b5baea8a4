"""How long find_swizzle takes, from a 1-bit sliver to tiles that fill shared memory.

python -m benchmarks.swizzle_finder
"""

import time
import timeit

import cute_teach as cute
from tests.hardware.swizzle_problems import (
    LARGE,
    by_rows,
    cp_async,
    gemm_tile,
    ldmatrix,
    plain,
    thread_1876,
)

BIT, BYTE, HALF, FLOAT = cute.uint1_t, cute.uint8_t, cute.half_t, cute.float32_t


def transpose(dtype, shape):
    return shape, dtype, plain(dtype, by_rows(4, 32)), plain(dtype, cute.Layout((32, 4)))


def with_no_perfect_answer(side, threads):
    """Nothing reaches the ideal, so every candidate is tried."""
    down = cute.Layout((threads, 4))
    readers = [plain(BYTE, down), plain(BYTE, down, (16, 1))]
    return (side, side), BYTE, plain(BYTE, by_rows(4, threads)), readers


PROBLEMS = {
    **{f"8x{width} bits": thread_1876(width) for width in (128, 256, 384, 512, 1024)},
    "32x384 halves": gemm_tile(384),
    "256x256 halves": ((256, 256), HALF, cp_async(HALF, 16, 8), ldmatrix(HALF, 4)),
    "1024x2048 bits": ((1024, 2048), BIT, cp_async(BIT, 16, 8), ldmatrix(BIT, 4)),
    "32x32 floats, transposed": transpose(FLOAT, (32, 32)),
    "512x448 bytes, transposed": transpose(BYTE, (512, 448)),
    "512x512 bytes, three copies": with_no_perfect_answer(512, 32),
    "480x480 bytes, three copies": with_no_perfect_answer(480, 30),
    **LARGE,
}

if __name__ == "__main__":
    print(f"{'tile':30}{'CPU ms':>8}{'plain':>9}{'found':>9}{'ideal':>9}  swizzle")
    for name, problem in PROBLEMS.items():

        def search(problem=problem):
            return cute.find_swizzle(*problem, stages=3)

        seconds = min(timeit.repeat(search, timer=time.process_time, repeat=3, number=1))
        found = search()
        counts = f"{found.unswizzled:9}{found.wavefronts:9}{found.ideal:9}"
        print(f"{name:30}{1000 * seconds:8.0f}{counts}  {found.swizzle}")
