"""CUTLASS's tutorial kernels, read from the installed wheel and run unchanged."""

import numpy as np
import pytest

import cute_teach as cute
from cute_teach import Layout, dyn
from cute_teach.cuda.toolchain import find_toolchain


def tutorial(file, name=None):
    folder = find_toolchain().includes[0].parent / "examples/cute/tutorial"
    return cute.cpp_kernel((folder / file).read_text("utf-8"), name)


def vectors(threads, values=(4, 1), op=cute.UniversalCopy, dtype=cute.float32_t):
    return cute.make_tiled_copy(cute.Copy_Atom(op(cute.uint128_t), dtype), threads, Layout(values))


def column_major(rows, columns):
    source = np.arange(1, rows * columns + 1, dtype=np.float32).reshape(columns, rows).T
    return source, np.zeros_like(source)


THREADS = Layout((32, 8))
VARIANTS = pytest.mark.parametrize(
    ("suffix", "last"), [("", THREADS), ("_vectorized", vectors(THREADS))], ids=["plain", "vectors"]
)


@VARIANTS
def test_tiled_copy(go, suffix, last):
    a, b = column_major(256, 512)
    S, D = (cute.tiled_divide(cute.from_numpy(x), (128, 64)) for x in (a, b))
    run = go(tutorial("tiled_copy.cu", f"copy_kernel{suffix}"), S, D, last, grid=(2, 8), block=256)
    assert not run.findings and (a == b).all()


@VARIANTS
def test_tiled_copy_if(go, suffix, last):
    a, b = column_major(528, 300)
    kernel = tutorial("tiled_copy_if.cu", f"copy_if_kernel{suffix}")
    S, D = cute.from_numpy(a), cute.from_numpy(b)
    run = go(kernel, S, D, (128, 64), last, grid=(5, 5), block=256)
    assert not run.findings and (a == b).all()


def small_integers(dtype, order, m, n, k):
    """Their products and sums are exact, even in 16 bits."""
    random = np.random.default_rng(0)
    a, b = (np.asarray(random.integers(-2, 3, (rows, k)), dtype, order) for rows in (m, n))
    return a, b, np.asarray(random.integers(-2, 3, (m, n)), dtype, "F")


FMA = cute.make_tiled_mma(cute.UniversalFMA(cute.float32_t), Layout((16, 16, 1)))


@pytest.mark.parametrize(
    ("file", "load", "multiply"),
    [("sgemm_1.cu", THREADS, Layout((16, 16))), ("sgemm_2.cu", vectors(THREADS), FMA)],
    ids=["sgemm_1", "sgemm_2"],
)
def test_sgemm(go, file, load, multiply):
    m, n, k = 256, 128, 16
    a, b, c = small_integers(np.float32, "F", m, n, k)
    expected, tile = 2 * a @ b.T + 3 * c, Layout((128, 8))
    run = go(
        tutorial(file),
        *(dyn((m, n, k)), (128, 128, 8)),
        *(a, (1, dyn(m)), tile, load),
        *(b, (1, dyn(n)), tile, load),
        *(c, (1, dyn(m)), Layout((128, 128)), multiply),
        *(2.0, 3.0),
        grid=(2, 1),
        block=256,
    )
    assert not run.findings and (c == expected).all()


def test_sgemm_sm80(go):
    m, n, k = 256, 128, 256
    a, b, c = small_integers(np.float16, "C", m, n, k)
    expected = 2 * a.astype(float) @ b.astype(float).T + 3 * c
    atom = cute.composition(cute.Swizzle(3, 3, 3), Layout((8, (8, 8)), (8, (1, 64))))
    stages = cute.tile_to_shape(atom, (128, 64, 3))
    load = vectors(Layout((16, 8), (8, 1)), (1, 8), cute.SM80_CP_ASYNC_CACHEALWAYS, cute.half_t)
    ldmatrix = cute.Copy_Atom(cute.SM75_U32x4_LDSM_N, cute.half_t)
    mma = cute.make_tiled_mma(cute.SM80_16x8x16_F16F16F16F16_TN, Layout((2, 2)), (32, 32, 16))
    run = go(
        tutorial("sgemm_sm80.cu"),
        *(dyn((m, n, k)), (128, 128, 64)),
        *(a, (dyn(k), 1), stages, load, ldmatrix),
        *(b, (dyn(k), 1), stages, load, ldmatrix),
        *(c, (1, dyn(m)), Layout((128, 128)), mma),
        *(np.float16(2), np.float16(3)),
        grid=(2, 1),
        block=128,
        shared=4 * cute.cosize(stages),
    )
    assert not run.findings and (c == expected).all()
