"""A TiledMMA as a partitioner in a Python kernel, and Hopper's layouts as its shared layouts."""

import numpy as np
import pytest

import cute_teach as cute
from tests.language.test_language import kernel_of, tensor

OP = cute.SM80_16x8x16_F32F16F16F32_TN
MMA = cute.make_tiled_mma(OP, cute.Layout((2, 2, 1)), (32, 32, 16))
LDSM = cute.Copy_Atom(cute.SM75_U32x4_LDSM_N, cute.half_t)


def matrices(shape, dtype):
    a = np.arange(1, 1 + np.prod(shape)).astype(dtype).reshape(shape)
    b = np.zeros_like(a)
    return a, b, (cute.from_numpy(a), cute.from_numpy(b))


@cute.kernel
def epilogue(C, D, mma):
    mine = mma.get_slice(cute.threadIdx.x)
    tile, block = (cute.tile_size(mma, 0), cute.tile_shape(mma)[1]), (cute.blockIdx.x, 0)
    sums = cute.partition_fragment_C(mma, tile)
    cute.copy(mine.partition_C(cute.local_tile(C, tile, block)), sums)
    cute.copy(sums, mine.partition_C(cute.local_tile(D, tile, block)))


@cute.kernel
def feed(A, B):
    """Into the fragments of A and of B by ldmatrix, and out again where the MMA says they lie."""
    t = cute.threadIdx.x
    atom = cute.as_position_independent_swizzle_layout(cute.GMMA.Layout_K_SW64_Atom(cute.half_t))
    sA = cute.make_tensor(cute.shared_memory(cute.half_t, 1024), cute.tile_to_shape(atom, (32, 32)))
    for k in range(8):
        sA[t // 4, t % 4 * 8 + k] = A[t // 4, t % 4 * 8 + k]
    cute.syncthreads()
    mine = MMA.get_thread_slice(t)
    gA = cute.local_tile(B, (32, 32), (0, 0))
    gB = cute.local_tile(B, (32, 32), (1, 0))
    rA = mine.partition_fragment_A(sA)
    rB = MMA.make_fragment_B(mine.partition_B(sA))
    for_a, for_b = cute.make_tiled_copy_A(LDSM, MMA), cute.make_tiled_copy_B(LDSM, MMA)
    cute.copy(for_a, for_a.get_slice(t).partition_S(sA), for_a.get_slice(t).retile_D(rA))
    cute.copy(for_b, for_b.get_slice(t).partition_S(sA), for_b.get_slice(t).retile_D(rB))
    if t < 64:  # the other warps hold the same A
        cute.copy(rA, mine.partition_A(gA))
    if t // 32 % 2 == 0:
        cute.copy(rB, mine.partition_B(gB))


@cute.kernel
def made_inside(C, D):
    make_tiled_mma = cute.make_tiled_mma(cute.UniversalFMA(cute.float32_t), cute.Layout((8, 4, 1)))
    warp = cute.make_tiled_mma(cute.MMA_Atom(OP))
    atom = cute.Copy_Atom(cute.UniversalCopy(cute.float32_t), cute.float32_t)
    store = cute.make_tiled_copy_C(atom, warp)
    if cute.threadIdx.x < cute.size(make_tiled_mma):
        mine, ours = warp.get_slice(cute.threadIdx.x), store.get_slice(cute.threadIdx.x)
        tile = cute.local_tile(C, (32, 32), (0, 0))
        sums = mine.partition_fragment_C(tile)
        where = mine.partition_C(cute.in_bounds(cute.make_identity_tensor((32, 32)), C.shape))
        cute.clear(sums)
        cute.copy_if(where, mine.partition_C(tile), sums)
        cute.copy(
            store, ours.retile_S(sums), ours.partition_D(cute.local_tile(D, (32, 32), (0, 0)))
        )


@pytest.fixture(params=["simulate", "cpp", pytest.param("run", marks=pytest.mark.gpu)])
def go(request):
    """Also runs the kernel's C++, as real CuTe compiles it."""

    def call(kernel, *args, **launch):
        if request.param == "cpp":
            return kernel.simulate(*args, source=kernel.cpp(*args), **launch)
        run = getattr(kernel, request.param)(*args, **launch)
        assert run.on_gpu == (request.param == "run")
        return run

    return call


def test_an_mma_as_an_argument(go):
    c, d, args = matrices((64, 32), np.float32)
    assert not go(epilogue, *args, MMA, grid=2, block=128).findings
    assert (c == d).all()


def test_a_captured_mma_and_the_copies_made_from_it(go):
    a, b = matrices((32, 32), np.float16)[0], np.zeros((64, 32), np.float16)
    run = go(feed, cute.from_numpy(a), cute.from_numpy(b), block=128)
    assert not run.findings and (b == np.vstack([a, a])).all()


def test_an_mma_made_in_the_kernel(go):
    c, d = matrices((20, 30), np.float32)[0], np.ones((32, 32), np.float32)
    assert not go(made_inside, cute.from_numpy(c), cute.from_numpy(d), block=64).findings
    assert (d == np.pad(c, ((0, 12), (0, 2)))).all()


@pytest.mark.parametrize(
    ("shape", "block", "kind"),
    [
        ((32, 30), 128, "outside-tensor"),
        ((32, 32), 160, "surplus-threads"),
        ((32, 32), 64, "missing-threads"),
    ],
)
def test_findings_see_through_an_mma(shape, block, kind):
    run = epilogue.simulate(*matrices(shape, np.float32)[2], MMA, block=block)
    assert run.findings[0].kind == kind


@pytest.mark.parametrize(
    "line",
    ["x = tma.get_slice(0)", "x = cute.SM90_TMA_LOAD", "x = cute.make_tma_copy(1, A, 2)", ""],
)
def test_tma_is_pointed_to_cpp(line):
    matrix = matrices((32, 32), np.float32)[2][0]
    tma = cute.make_tma_copy(cute.SM90_TMA_LOAD, matrix, cute.Layout((8, 32), (32, 1)))
    with pytest.raises(cute.CuteError, match=r"(?s)(TMA|tma).*%%cute"):
        kernel_of(line or "pass", tma=tma).simulate(tensor()[1] if line else tma, block=1)
