"""From an edited kernel to its result on the GPU, beside nvcc compiling the same source.

Needs a GPU and nvcc:  python -m benchmarks.edit_to_launch
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import cute_teach as cute
from cute_teach.cuda.device import require_gpu
from cute_teach.cuda.toolchain import find_toolchain

# Each is one change to the kernel as it first stands.
EDITS = {
    "a statement": {"mirrored": True},
    "the atom": {"word": cute.uint64_t},
    "the swizzle": {"swizzle": (2, 2, 3)},
    "the threads": {"threads": (32, 4)},
    "the tile's rows": {"tile": (64, 32)},
    "the tile's columns": {"tile": (32, 64)},
}
a = np.ones((256, 512), np.float32)
A, B = cute.from_numpy(a), cute.from_numpy(np.zeros_like(a))


def write(name, mirrored=False, word=cute.uint128_t, swizzle=None, threads=(16, 8), tile=(32, 32)):
    """The kernel of that name, as a cell would define it, and its grid."""
    atom = cute.Copy_Atom(cute.UniversalCopy(word), cute.float32_t)
    mover = cute.make_tiled_copy(atom, cute.Layout(threads, cute.LayoutRight), cute.Layout((1, 4)))
    xor = cute.Swizzle(*swizzle or (3, 2, 3))
    layout = cute.composition(xor, cute.Layout(tile, cute.LayoutRight))
    sign = -1 if mirrored else 1

    @cute.kernel
    def direct(A, B):
        block = ((cute.gridDim.x + sign * cute.blockIdx.x) % cute.gridDim.x, cute.blockIdx.y)
        mine = mover.get_slice(cute.threadIdx.x)
        src = mine.partition_S(cute.local_tile(A, tile, block))
        cute.copy(mover, src, mine.partition_D(cute.local_tile(B, tile, block)))

    @cute.kernel
    def swizzled(A, B):
        block = ((cute.gridDim.x + sign * cute.blockIdx.x) % cute.gridDim.x, cute.blockIdx.y)
        sA = cute.make_tensor(cute.shared_memory(cute.float32_t, cute.size(tile)), layout)
        mine = mover.get_slice(cute.threadIdx.x)
        cute.copy(mover, mine.partition_S(cute.local_tile(A, tile, block)), mine.partition_D(sA))
        cute.syncthreads()
        cute.copy_aligned(mine.partition_S(sA), mine.partition_D(cute.local_tile(B, tile, block)))

    return {"direct": direct, "swizzled": swizzled}[name], cute.ceil_div(a.shape, tile)


def seconds(call, *args, **options):
    start = time.perf_counter()
    call(*args, **options)
    return time.perf_counter() - start


def launch(kernel, grid):
    return seconds(kernel.launch, A, B, grid=grid, block=128)


def nvcc(kernel):
    file = Path(os.environ["CUTE_TEACH_CACHE"], "kernel.cu")
    file.write_text(kernel.cpp(A, B))
    options = [f"-arch=sm_{require_gpu().capability}", f"-I{find_toolchain().includes[0]}", "-w"]
    command = ["nvcc", "-std=c++17", "-cubin", *options, file, "-o", file.with_suffix(".out")]
    return seconds(subprocess.run, command, check=True)


def edit_loop(name):
    print(f"{name}: first {launch(*write(name)):.1f} s")
    for change, edit in EDITS.items():
        if name == "direct" and "swizzle" in edit:
            continue
        kernel, grid = write(name, **edit)
        ours, theirs = launch(kernel, grid), nvcc(kernel)
        print(f"  {change:20}{ours:5.2f} s | nvcc -cubin {theirs:.1f} s, {theirs / ours:.1f}x")
    print(f"  unchanged: {statistics.median(launch(*write(name)) for _ in range(9)) * 1000:.0f} ms")


def after_restart(name):
    import cupy

    start_up = seconds(lambda: (require_gpu(), cupy.zeros(1).get()))
    print(f"  unchanged, after a restart: {launch(*write(name)) * 1000:.0f} ms,", end=" ")
    print(f"once CUDA has started ({start_up:.1f} s)")


if __name__ == "__main__" and sys.argv[1:]:
    globals()[sys.argv[1]](sys.argv[2])
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(CUTE_TEACH_CACHE=cache, CUTE_TEACH_QUIET="1")
        for name in "direct", "swizzled":
            for step in "edit_loop", "after_restart":
                subprocess.run([sys.executable, __file__, step, name], check=True)
