"""Copies and tiles that the swizzle finder's tests and benchmark share."""

import cute_teach as cute
from cute_teach.tensors.element_types import unsigned

BYTE, HALF, FLOAT = cute.uint8_t, cute.half_t, cute.float32_t


def plain(dtype, threads, values=(1, 1), bits=None):
    op = cute.UniversalCopy(unsigned(bits or dtype.bits))
    values = values if isinstance(values, cute.Layout) else cute.Layout(values)
    return cute.make_tiled_copy(cute.Copy_Atom(op, dtype), threads, values)


def by_rows(rows, columns):
    return cute.Layout((rows, columns), (columns, 1))


def cp_async(dtype, rows, columns):
    atom = cute.Copy_Atom(cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint128_t), dtype)
    return cute.make_tiled_copy(atom, by_rows(rows, columns), cute.Layout((1, 128 // dtype.bits)))


def ldmatrix(dtype, matrices=1):
    """One warp reads 8 x 128-bit matrices that lie one below the other."""
    op = getattr(cute, f"SM75_U32x{matrices}_LDSM_N")
    rows, held = 8 * matrices, 32 // dtype.bits
    layout_tv = cute.Layout(((4, 8), (held, matrices)), ((rows * held, 1), (rows, 8)))
    return cute.make_tiled_copy_impl(cute.Copy_Atom(op, dtype), layout_tv, (rows, 4 * held))


def thread_1876(width):
    """The asker's tile of bits, written as they write it, and read as their MMA would."""
    bit = cute.uint1_t
    return (8, width), bit, cp_async(bit, 8, width // 128), ldmatrix(bit)


def gemm_tile(width):
    """The same widths in 16-bit elements."""
    return (32, width), cute.half_t, cp_async(cute.half_t, 16, 8), ldmatrix(cute.half_t, 4)


def random_problem(rng):
    """A small row-major tile, and two copies that divide it."""
    dtype = rng.choice([cute.uint4_t, cute.uint8_t, cute.half_t, cute.float32_t, cute.float64_t])
    rows = rng.choice([8, 16, 24, 32])
    columns = rng.choice([1, 2, 3, 4, 6, 8, 8, 16]) * 128 // dtype.bits

    def copy(reads):
        if reads and dtype.bits <= 32 and rng.random() < 0.2:
            return ldmatrix(dtype)
        bits = rng.choice([b for b in (8, 16, 32, 64, 128) if b >= dtype.bits])
        values = bits // dtype.bits * rng.choice([1, 1, 2] if bits < 128 else [1])
        down = rng.choice([n for n in range(1, rows + 1) if rows % n == 0])
        across = [n for n in range(1, 33) if columns // values % n == 0 and n * down <= 128]
        threads = (down, rng.choice(across[-2:]))
        order = rng.choice([cute.LayoutLeft, cute.LayoutRight])
        return plain(dtype, cute.Layout(threads, order), (1, values), bits)

    return (rows, columns), dtype, copy(False), copy(True)


def _stmatrix():
    """One warp writes four matrices of floats that lie one below the other."""
    layout_tv = cute.Layout(((4, 8), 4), ((32, 1), 8))
    return cute.make_tiled_copy_impl(
        cute.Copy_Atom(cute.SM90_U32x4_STSM_N, FLOAT), layout_tv, (32, 4)
    )


def _ldmatrix_side_by_side():
    layout_tv = cute.Layout(((4, 8), 2), ((8, 1), 32))
    return cute.make_tiled_copy_impl(
        cute.Copy_Atom(cute.SM75_U32x2_LDSM_N, FLOAT), layout_tv, (8, 8)
    )


def _down(dtype, *threads, values=(1, 1), bits=None):
    return plain(dtype, cute.Layout(threads), values, bits)


NEED_PANELS = {
    "a swizzle across four panels": (
        (128, 16),
        FLOAT,
        _stmatrix(),
        plain(FLOAT, by_rows(8, 8), by_rows(4, 2), 64),
    ),
    "a swizzle across two panels": (
        (8, 8),
        FLOAT,
        plain(FLOAT, by_rows(4, 2), by_rows(2, 4), 128),
        _ldmatrix_side_by_side(),
    ),
    "panels of four bytes": (
        (64, 48),
        BYTE,
        _down(BYTE, 32, 6, values=(1, 4), bits=16),
        _down(BYTE, 32, 4, values=(1, 2), bits=16),
    ),
    "panels of one column": (
        (32, 96),
        HALF,
        _down(HALF, 32, 4),
        plain(HALF, by_rows(32, 2), (1, 3)),
    ),
    "panels of 24 columns": (
        (96, 192),
        HALF,
        _down(HALF, 32, 4, values=(1, 2), bits=32),
        plain(HALF, by_rows(2, 16), (1, 6), 32),
    ),
}

LARGE = {
    "576x384 bytes, four copies": (
        (576, 384),
        BYTE,
        plain(BYTE, by_rows(4, 32)),
        [_down(BYTE, 32, 4), _down(BYTE, 12, 8), _down(BYTE, 8, 12)],
    ),
    "512x512 bytes, one writer": ((512, 512), BYTE, _down(BYTE, 1, 1), _down(BYTE, 32, 4)),
}
