"""Corners of the language that the random kernels don't reach, each against NumPy."""

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.tensors.element_types import ELEMENT_TYPES


def tensor(dtype, layout, fill=None):
    """A tensor over fresh bytes: random ones, or all `fill`."""
    count = -(-int(cute.cosize(layout)) * dtype.storage_bits // 128) * 16
    memory = np.random.default_rng(count).integers(0, 2 if dtype == cute.bool_t else 64, count)
    memory = memory.astype(np.uint8) if fill is None else np.full(count, fill, np.uint8)
    return cute.make_tensor(cute.make_gmem_ptr(dtype, memory), layout)


def same(a, b):
    return np.array_equal(np.asarray(a), np.asarray(b))


@pytest.mark.parametrize("dtype", ELEMENT_TYPES.values(), ids=str)
def test_elements_and_constants_of_every_type(go, dtype):
    @cute.kernel
    def elements(A, B):
        t = cute.threadIdx.x
        sA = cute.make_tensor(cute.shared_memory(dtype, 64), (8, 8))
        for k in range(8):
            x = A[k, t]
            sA[7 - k, t] = x
        cute.syncthreads()
        cute.copy(sA[None, 7 - t], B[None, t, 0])
        cute.fill(B[None, t, 1], t % 2)
        cute.clear(B[None, t, 2])

    A, B = tensor(dtype, cute.Layout((8, 8))), tensor(dtype, cute.Layout(cute.dyn((8, 8, 3))), 1)
    assert not go(elements, A, B, block=8).findings
    a, b = np.asarray(A), np.asarray(B)
    assert same(b[..., 0], a[::-1, ::-1])
    assert (b[..., 1] == np.arange(8) % 2).all() and not b[..., 2].any()


@pytest.mark.parametrize("dtype", [cute.half_t, cute.bfloat16_t, cute.float32_t], ids=str)
def test_constants_round_as_on_the_gpu(go, dtype):
    @cute.kernel
    def constants(B):
        B[cute.threadIdx.x, 0] = 1 + 2049 * cute.threadIdx.x
        B[cute.threadIdx.x, 1] = -0.1

    B = tensor(dtype, cute.Layout((32, 2)), 0)
    go(constants, B, block=32)
    assert np.asarray(B)[:, 0] == pytest.approx(1 + 2049 * np.arange(32), rel=2**-8)
    assert np.asarray(B)[:, 1] == pytest.approx(np.full(32, -0.1), rel=2**-8)


def test_a_ragged_rank_3_tensor_with_3d_blocks_and_a_reversed_axis(go):
    @cute.kernel
    def volume(A, B):
        block = (cute.blockIdx.x, cute.blockIdx.y, cute.blockIdx.z)
        t = cute.threadIdx.x + 2 * (cute.threadIdx.y + 2 * cute.threadIdx.z)
        threads, tile = (cute.Layout((2, 2, 4), cute.LayoutRight), (4, 4, 8))
        where = cute.local_tile(cute.make_identity_tensor(A.shape), tile, block)
        cute.copy_if(
            cute.in_bounds(cute.local_partition(where, threads, t), A.shape),
            cute.local_partition(cute.local_tile(A, tile, block), threads, t),
            cute.local_partition(cute.local_tile(B, tile, block), threads, t),
        )

    a = np.arange(5 * 7 * 19, dtype=np.int64).reshape(5, 7, 19)[:, ::-1]
    b = np.zeros((19, 5, 7), np.int64).transpose(1, 2, 0)
    run = go(volume, cute.from_numpy(a), cute.from_numpy(b), grid=(2, 2, 3), block=(2, 2, 4))
    assert not run.findings and same(a, b)


@pytest.mark.parametrize("stages", [2, 3])
def test_a_ragged_zero_filling_pipeline(go, stages):
    def tiled(op):
        atom = cute.Copy_Atom(op(cute.uint64_t), cute.half_t)
        return cute.make_tiled_copy(atom, cute.Layout((8, 4), (4, 1)), cute.Layout((1, 4)))

    load, store = tiled(cute.SM80_CP_ASYNC_CACHEALWAYS_ZFILL), tiled(cute.UniversalCopy)

    @cute.kernel
    def pipeline(A, B):
        sA = cute.make_tensor(
            cute.shared_memory(cute.half_t, 256 * stages), (16, 16, stages), (16, 1, 256)
        )
        mine, ours = (load.get_slice(cute.threadIdx.x), store.get_slice(31 - cute.threadIdx.x))
        src = mine.partition_S(cute.local_tile(A, (16, 16), (0, None)))
        where = cute.local_tile(cute.make_identity_tensor(A.shape), (16, 16), (0, None))
        inside = cute.in_bounds(mine.partition_S(where), A.shape)
        dst = ours.partition_D(cute.local_tile(B, (16, 16), (0, None)))
        tiles = cute.size(src, 3)
        for k in range(tiles + stages - 1):
            if k < tiles:
                free = mine.partition_D(sA)[None, None, None, k % stages]
                cute.copy_if(load, inside[None, None, None, k], src[None, None, None, k], free)
            cute.cp_async_fence()
            done = k - (stages - 1)
            if done >= 0:
                cute.cp_async_wait(stages - 1)
                cute.syncthreads()
                full = ours.partition_S(sA)[None, None, None, done % stages]
                cute.copy(store, full, dst[None, None, None, done])
                cute.syncthreads()

    a, b = (
        np.arange(1, 1 + 13 * 72, dtype=np.float16).reshape(13, 72),
        np.ones((16, 80), np.float16),
    )
    assert not go(pipeline, cute.from_numpy(a), cute.from_numpy(b), block=32).findings
    assert same(b, np.pad(a, [(0, 3), (0, 8)]))


def test_ldmatrix_into_retiled_registers(go):
    pairs = cute.Layout(((4, 8), (2, 2, 2)), ((32, 1), (16, 8, 128)))
    plain = cute.make_tiled_copy_impl(
        cute.Copy_Atom(cute.UniversalCopy(cute.uint32_t), cute.half_t), pairs, (16, 16)
    )
    rows = cute.make_tiled_copy_D(cute.Copy_Atom(cute.SM75_U32x4_LDSM_N, cute.half_t), plain)
    layout = cute.composition(cute.Swizzle(2, 3, 3), cute.Layout((32, 32), (32, 1)))

    @cute.kernel
    def fragments(A, B):
        sA = cute.make_tensor(cute.shared_memory(cute.half_t, 1024), layout)
        cute.copy(A[cute.threadIdx.x, None], sA[cute.threadIdx.x, None])
        cute.syncthreads()
        lane = rows.get_slice(cute.threadIdx.x)
        dst = plain.get_slice(cute.threadIdx.x).partition_D(B)
        held = cute.make_fragment_like(dst)
        cute.copy(rows, lane.partition_S(sA), lane.retile_D(held))
        cute.copy(plain, held, dst)

    A, B = (tensor(cute.half_t, cute.Layout((32, 32), (32, 1)), fill) for fill in (None, 0))
    run = go(fragments, A, B, block=32)
    assert not run.findings and same(A, B) and same(run.shared["sA"], A)


def test_bools_in_registers_are_right_one_at_a_time(go):
    @cute.kernel
    def staged(A, B):
        src = cute.local_tile(A, (8,), (cute.threadIdx.x,))
        held = cute.make_fragment_like(src)
        for k in range(8):
            held[k] = src[k]
        for k in range(8):
            B[8 * cute.threadIdx.x + k] = held[7 - k]

    A, B = (tensor(cute.bool_t, cute.Layout((64,)), fill) for fill in (None, 0))
    assert not go(staged, A, B, block=8).findings
    assert same(np.asarray(A).reshape(8, 8)[:, ::-1].ravel(), B)


def test_pointers_layouts_and_types_as_arguments(go):
    @cute.kernel
    def views(pointer, B, T, layout, skip):
        A = cute.recast(cute.make_tensor(pointer + skip, layout), T)
        cute.copy(A[None, cute.threadIdx.x], B[None, cute.threadIdx.x])

    a, b = np.arange(40, dtype=np.uint32), np.zeros((8, 8), np.uint16, order="F")
    pointer, layout = cute.make_gmem_ptr(cute.uint32_t, a), cute.Layout((4, cute.dyn(8)), (1, 4))
    run = go(views, pointer, cute.from_numpy(b), cute.uint16_t, layout, cute.dyn(3), block=8)
    assert not run.findings and same(b.ravel(order="F"), a[3:35].view(np.uint16))


@pytest.mark.parametrize("padded", [True, False])
def test_a_static_test_chooses_any_kind_of_value(go, padded):
    wide, tight = cute.Layout((8, 8), (12, 1)), cute.Layout((8, 8), (8, 1))

    @cute.kernel
    def choose(A, B):
        t = cute.threadIdx.x
        shared = cute.shared_memory(cute.int32_t, 96 if padded else 64)
        sA = cute.make_tensor(shared, wide if padded else tight)
        held = cute.make_tensor(cute.int32_t, 8) if padded else cute.make_tensor_like(B[t, None])
        cute.copy((A if padded else B)[t, None], held)
        cute.copy(held, sA[t, None])
        cute.cp_async_wait(1 if padded else 0)
        cute.syncthreads()
        cute.copy(sA[None, t], B[2 * (t + 1 if padded else 7 - t) % 16 // 2, None])

    A, B = (
        tensor(cute.int32_t, cute.Layout((8, 8))),
        tensor(cute.int32_t, cute.Layout((8, 8), (8, 1))),
    )
    a, b = np.asarray(A), np.asarray(B)
    assert not go(choose, A, B, block=8).findings
    assert same(B, np.roll(a.T, 1, axis=0) if padded else b.T[::-1])
    source = choose.cpp(A, B)
    assert f"cp_async_wait<{padded:d}>" in source and ("tight" in source) != padded


def test_each_round_of_a_loop_may_have_a_layout_of_its_own(go):
    @cute.kernel
    def strides(A, B):
        for step in range(1, 4):
            cute.copy(cute.make_tensor(A.data(), 4, step), B[None, step - 1])

    A, B = tensor(cute.int32_t, cute.Layout(16)), tensor(cute.int32_t, cute.Layout((4, 3)), 0)
    assert not go(strides, A, B, block=1).findings
    assert same(B, np.asarray(A)[np.outer(range(4), range(1, 4))])


def test_a_broadcast_source(go):
    @cute.kernel
    def spread(A, B):
        mine = cute.local_partition(A, cute.Layout((4, 8)), cute.threadIdx.x)
        cute.copy(mine, cute.local_partition(B, cute.Layout((4, 8)), cute.threadIdx.x))

    A = tensor(cute.int16_t, cute.Layout((8, 16), (0, 1)))
    B = tensor(cute.int16_t, cute.Layout((8, 16)), 0)
    assert not go(spread, A, B, block=32).findings and same(A, B)


def test_loop_bounds_and_conditions_mean_the_same_in_cpp(go):
    nested = (4, (2, 3))

    @cute.kernel
    def bounds(B, none):
        CHAR_BIT = cute.threadIdx.x  # the name of a macro
        for k in range(cute.threadIdx.x & 3):
            B[CHAR_BIT, k] = 1
        if cute.size(nested, 1, 0) == 2:
            B[CHAR_BIT, 3] = B.layout(CHAR_BIT, 1)
        if cute.get(nested, 1, 1):
            B[CHAR_BIT, 4] = 0 < CHAR_BIT < 8 // CHAR_BIT
        if none > 0:
            B[CHAR_BIT, 5] = cute.ceil_div(8, none)
        elif CHAR_BIT > 0:
            B[CHAR_BIT, 5] = cute.ceil_div(8, CHAR_BIT)

    b = np.zeros((8, 6), np.int32)
    args = cute.from_numpy(b), cute.dyn(0)
    assert not go(bounds, *args, block=8).findings
    assert b.tolist() == [
        [t & 3 > 0, t & 3 > 1, t & 3 > 2, 6 * t + 1, 0 < t < 3, t and -(-8 // t)] for t in range(8)
    ]
    assert "k < (int(threadIdx.x) & 3);" in bounds.cpp(*args)
    assert bounds.compile(*args).instructions["st.global", 32]


@pytest.mark.parametrize("guard", [0, 1])
def test_each_block_may_view_a_length_of_its_own(go, guard):
    @cute.kernel
    def tail(B, length):
        start = 32 * cute.blockIdx.x
        n = min(32, length - start)
        for k in range(2):
            if n > 0 and k > 0 and cute.threadIdx.x < n + guard:
                mine = cute.make_tensor(B.data() + start, (n, k))
                mine[cute.threadIdx.x, 0] = n

    b = np.zeros(64, np.int32)
    args = cute.from_numpy(b), cute.dyn(60)
    run = go(tail, *args, grid=3, block=32)
    assert b.tolist() == [32] * 32 + [28] * (28 + guard) + [0] * (4 - guard)
    found = [(f.kind, f.block, f.thread, f.coordinate) for f in run.findings]
    assert found == [("outside-tensor", 1, 28, (28, 0))] * guard
    assert all("outside its shape (28, 1)" in f.message for f in run.findings)
    assert tail.compile(*args).instructions["st.global", 32]
