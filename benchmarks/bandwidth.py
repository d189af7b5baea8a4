"""Copies and transposes in the kernel language, beside cudaMemcpy and CuPy's transpose.

Needs a GPU:  python -m benchmarks.bandwidth
"""

import cupy

import cute_teach as cute
from benchmarks.fast_kernels import flat_copy, ragged_transpose, transpose, tutorial_copy
from cute_teach.cuda.timing import median_seconds

SHAPES = [(16384, 16384), (4096, 4096), (10000, 7001)]
# (tile, threads, lanes down a column), for whole tiles and for ragged ones.
TUNED = {
    cute.uint8_t: (((256, 256), 256, 16), ((256, 64), 256, 16)),
    cute.uint16_t: (((128, 128), 256, 16), ((64, 64), 256, 8)),
    cute.uint32_t: (((64, 64), 512, 16), ((32, 32), 256, 8)),
}


def report(title, plan, a, b, peer=None):
    """`b` is a view with a's coordinates. The result is checked before it is timed."""
    args, launch = (
        (cute.from_numpy(a), cute.from_numpy(b)),
        {"grid": plan.grid, "block": plan.block},
    )
    plan.kernel.launch(*args, **launch)
    assert (a == b).all(), title
    timing = plan.kernel.bench(*args, **launch)
    line = f"{title:18}{a.shape!s:16}{timing.gbps:6,.0f} GB/s {timing.ratio:7.1%} of cudaMemcpy"
    if peer:
        line += f" {median_seconds(peer)[0] * 1e6 / timing.microseconds:5.1f}x CuPy"
    print(line, flush=True)


def random_matrix(shape, dtype):
    return cupy.random.randint(0, 1 << 31, shape, cupy.int32).astype(dtype.numpy)


if __name__ == "__main__":
    for shape in SHAPES:
        a = random_matrix(shape, cute.float32_t)
        if shape[1] % 64 == 0:
            report("tutorial's copy", tutorial_copy(shape), a.T, cupy.zeros_like(a).T)
        report("copy", flat_copy(cute.float32_t, shape), a, cupy.zeros_like(a))
        for dtype, (whole, ragged) in TUNED.items():
            a, b = random_matrix(shape, dtype), cupy.zeros(shape[::-1], dtype.numpy)
            make, tuning = (ragged_transpose, ragged) if shape[1] % 256 else (transpose, whole)
            plan = make(dtype, shape, *tuning)
            report(
                f"{dtype.bits}-bit transpose", plan, a, b.T, lambda a=a, b=b: cupy.copyto(b, a.T)
            )
