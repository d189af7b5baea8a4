"""Kernels in C++ at the speed of memory: a TMA copy, and a transpose for any shape."""

from functools import cache
from pathlib import Path

import cute_teach as cute

# By an element's bytes: the tile in vectors (down, across), the threads that share one square of
# it, and the registers that a thread needs.
TRANSPOSE_TUNING = {1: (16, 16, 2, 64), 2: (16, 16, 1, 64), 4: (16, 32, 1, 40)}
COPY_TUNING = (4, 256), 8  # the tile, and the blocks on one multiprocessor
SHARED_BYTES, RESERVED_BYTES = 228 * 1024, 1024  # of a multiprocessor, and for each block on it
REGISTERS, THREADS, MOST_BLOCKS_ALONG_Y = 65536, 2048, 65535


@cache
def kernel_named(name):
    return cute.cpp_kernel(Path(__file__).with_name(f"{name}.cu").read_text("utf-8"))


def tma_copy(a, b, tuning=COPY_TUNING):
    """The kernel, its arguments and its launch. Spare shared memory limits the blocks in flight."""
    tile, blocks = tuning
    layout, source = cute.Layout(tile, cute.LayoutRight), cute.from_numpy(a)
    load = cute.make_tma_copy(cute.SM90_TMA_LOAD, source, layout)
    store = cute.make_tma_copy(cute.SM90_TMA_STORE, cute.from_numpy(b), layout)
    launch = {
        "grid": cute.size(cute.ceil_div(a.shape, tile)),
        "block": 1,
        "shared": SHARED_BYTES // blocks - RESERVED_BYTES - 256,
    }
    return kernel_named("tma_copy"), (load, store, source.shape, layout), launch


def any_transpose(a, b, tuning=None):
    """Likewise, for row-major arrays of unsigned integers that start on 16 bytes."""
    down, across, split, registers = tuning or TRANSPOSE_TUNING[a.itemsize]
    (rows, columns), vector, threads = a.shape, 16 // a.itemsize, down * across * split
    rests = rows % (2 * vector), columns % vector
    halo = (rests[0] > 0) + (rows % vector > 0)
    shared = (down + halo) * (16 * vector * (across + (rests[1] > 0)) + 4)
    room = THREADS // threads, REGISTERS // (threads * registers)
    blocks = max(min(SHARED_BYTES // (shared + RESERVED_BYTES), *room), 1)
    x, y = cute.ceil_div((rows + halo * vector, columns), (down * vector, across * vector))
    z = cute.ceil_div(y, MOST_BLOCKS_ALONG_Y)
    template = f"std::{a.dtype}_t", *rests, down, across, split, blocks
    launch = {"grid": (x, cute.ceil_div(y, z), z), "block": threads, "shared": shared}
    return kernel_named("any_transpose")[template], (a, b, rows, columns), launch
