"""What each forum thread's code does today: in the simulator, and where there is one, on a GPU."""

import numpy as np
import pytest

import cute_teach as cute


def kinds(run):
    return {finding.kind for finding in run.findings}


def tiled(op, dtype, threads, values):
    atom = cute.Copy_Atom(op, dtype)
    return cute.make_tiled_copy(atom, cute.Layout(threads, cute.LayoutRight), cute.Layout(values))


def bit_matrix(array):
    layout = cute.Layout((cute.dyn(len(array)), cute.dyn(128)), (cute.dyn(128), 1))
    return cute.make_tensor(cute.make_gmem_ptr(cute.uint1_t, array), layout)


ASYNC = cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint128_t)
WIDE = cute.UniversalCopy(cute.uint128_t)


@cute.kernel
def read_after_async(A, B, load, wait):
    layout = cute.Layout((32, 16), (16, 1))
    sA = cute.make_tensor(cute.shared_memory(cute.half_t, 512), layout)
    mine = load.get_slice(cute.threadIdx.x)
    gA = cute.local_tile(A, (32, 16), (0, 0))
    cute.copy(load, mine.partition_S(gA), mine.partition_D(sA))
    cute.cp_async_fence()
    if wait:
        cute.cp_async_wait(0)
    cute.syncthreads()
    for column in range(16):
        B[cute.threadIdx.x, column] = sA[cute.threadIdx.x, column]


@pytest.mark.parametrize("wait", [True, False])
def test_1544_is_right_as_posted_and_needs_its_wait(go, wait):
    a = np.arange(512, dtype=np.float16).reshape(32, 16)
    b, load = np.zeros_like(a), tiled(ASYNC, cute.half_t, (16, 2), (1, 8))
    run = go(read_after_async, cute.from_numpy(a), cute.from_numpy(b), load, wait, block=32)
    assert kinds(run) == (set() if wait else {"unwaited-async"})
    assert not wait or (a == b).all()


def test_1544_with_a_run_time_unit_stride_is_refused_by_copy():
    A = cute.make_tensor(cute.make_gmem_ptr(cute.half_t), (32, 16), (16, cute.dyn(1)))
    load = tiled(ASYNC, cute.half_t, (16, 2), (1, 8))
    assert cute.size(load.get_slice(0).partition_S(A)) == 16
    with pytest.raises(cute.CuteError, match="src failed to vectorize into registers"):
        read_after_async.simulate(A, A, load, True, block=32)
    with pytest.raises(cute.CuteError, match=r"^static_assert .*src failed to vectorize") as caught:
        read_after_async.compile(A, A, load, True)
    assert "cute.copy(load" in caught.value.place


@pytest.mark.parametrize(("dtype", "arrive"), [(cute.bool_t, 128), (cute.uint8_t, 1024)])
def test_1544_bool_mask_delivers_one_element_in_eight(go, dtype, arrive):
    mover = tiled(cute.DefaultCopy, dtype, (32, 4), (1, 8))

    @cute.kernel
    def mask(A, B):
        mine = mover.get_slice(cute.threadIdx.x)
        gA = cute.local_tile(A, (32, 32), (0, 0))
        gB = cute.local_tile(B, (32, 32), (0, 0))
        cute.copy(mover, mine.partition_S(gA), mine.partition_D(gB))

    a, b = np.ones((32, 32), dtype.numpy), np.zeros((32, 32), dtype.numpy)
    layout = cute.Layout((32, 32), (32, 1))
    A, B = (cute.make_tensor(cute.make_gmem_ptr(dtype, x), layout) for x in (a, b))
    run = go(mask, A, B, block=128)
    assert b.sum() == arrive
    assert kinds(run) == ({"unit-mismatch"} if dtype == cute.bool_t else set())


@cute.kernel
def through_stages(A, B, load, store, staged):
    sA = cute.make_tensor(cute.shared_memory(cute.uint1_t, cute.cosize(staged)), staged)
    tile = (cute.size(staged, 0), cute.size(staged, 1))
    mine = load.get_slice(cute.threadIdx.x)
    last = mine.partition_D(sA)[None, None, None, cute.size(staged, 2) - 1]
    cute.copy(load, mine.partition_S(cute.local_tile(A, tile, (0, 0))), last)
    cute.cp_async_wait(0)
    cute.copy(store, last, mine.partition_D(cute.local_tile(B, tile, (0, 0))))


def staged_arguments(stages, op=ASYNC, swizzle=(3, 7, 3)):
    a = np.random.default_rng(0).integers(0, 256, (8, 16), np.uint8)
    b = np.zeros_like(a)
    atom = cute.composition(cute.Swizzle(*swizzle), cute.Layout((8, 128), (128, 1)))
    threads, values = (8, 128 // op.bits), (1, op.bits)
    copies = [
        tiled(o, cute.uint1_t, threads, values) for o in (op, cute.UniversalCopy(op.argument))
    ]
    return a, b, (bit_matrix(a), bit_matrix(b), *copies, cute.tile_to_shape(atom, (8, 128, stages)))


@pytest.mark.parametrize("stages", [1, 2, 4])
def test_1876_some_stage_counts_partition(go, stages):
    a, b, args = staged_arguments(stages)
    assert not go(through_stages, *args, block=8).findings
    assert (a == b).all()


@pytest.mark.parametrize("stages", [3, 5])
def test_1876_other_stage_counts_are_refused(stages):
    *_, args = staged_arguments(stages)
    with pytest.raises(cute.CuteError, match="Shape Divisibility Condition"):
        through_stages.simulate(*args, block=8)
    with pytest.raises(cute.CuteError, match=r'^static_assert "Shape Divisibility Condition"'):
        through_stages.compile(*args)


def test_1876_reply_prints_a_run_time_stride_of_4608(go, capsys):
    load = cute.make_tiled_copy(
        cute.Copy_Atom(ASYNC, cute.uint1_t), cute.Layout((32, 1)), cute.Layout((1, 128))
    )
    layout = cute.composition(cute.Swizzle(3, 7, 3), cute.Layout((64, 128), (128, 1)))

    @cute.kernel
    def reply():
        sA = cute.make_tensor(cute.shared_memory(cute.uint1_t, 8192), layout)
        if cute.thread0():
            dst = load.get_slice(cute.threadIdx.x).partition_D(sA)
            cute.clear(dst)
            cute.print_tensor(dst)

    run = go(reply, block=32)
    assert "((_128,_1),_2,_1):((_1,_0),4608,_0)" in capsys.readouterr().out
    assert not run.on_gpu or "It printed the same" in run.gpu


def test_1876_rows_of_an_8x384_tile_cannot_be_sliced():
    layout = cute.composition(cute.Swizzle(3, 7, 3), cute.Layout((8, 384), (384, 1)))

    @cute.kernel
    def rows():
        sA = cute.make_tensor(cute.shared_memory(cute.uint1_t, 4096), layout)
        cute.clear(sA[cute.threadIdx.x, None])

    with pytest.raises(cute.CuteError) as model:
        rows.simulate(block=8)
    with pytest.raises(cute.CuteError) as real:
        rows.compile()
    assert model.value.assertion in real.value.what


def test_1876_reply_needs_cachealways_for_32_bits(go):
    with pytest.raises(cute.CuteError, match=r"cp.async sizeof\(TS\) is not supported"):
        cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint32_t)
    a, b, args = staged_arguments(1, cute.SM80_CP_ASYNC_CACHEALWAYS(cute.uint32_t), (0, 7, 0))
    assert not go(through_stages, *args, block=32).findings
    assert (a == b).all()
    posted = through_stages.cpp(*args).replace("CACHEALWAYS", "CACHEGLOBAL")
    with pytest.raises(cute.CuteError, match=r"cp.async sizeof\(TS\) is not supported"):
        through_stages.compile(*args, source=posted)


@cute.kernel
def into_32_rows(A, Seen, load, bounds):
    """Copies A into a 32-row tile, with 64 rows of 0xFF bytes there to show what it overwrites."""
    memory = cute.shared_memory(cute.uint1_t, 64 * 128)
    sA = cute.make_tensor(memory, (32, 128), (128, 1))
    seen = cute.recast(cute.make_tensor(memory, (64, 128), (128, 1)), cute.uint8_t)
    cute.fill(seen[cute.threadIdx.x, None], 255)
    cute.syncthreads()
    mine = load.get_slice(cute.threadIdx.x)
    src = mine.partition_S(cute.local_tile(A, (32, 128), (0, 0)))
    where = mine.partition_S(cute.local_tile(cute.make_identity_tensor(A.shape), (32, 128), (0, 0)))
    if bounds == 0:
        cute.copy(load, src, mine.partition_D(sA))
    elif bounds == 1:
        cute.copy_if(load, cute.in_bounds(where, A.shape), src, mine.partition_D(sA))
    else:
        cute.copy_if(load, cute.in_bounds(where, A.shape, sA.shape), src, mine.partition_D(sA))
    cute.cp_async_wait(0)
    cute.syncthreads()
    cute.copy(seen[cute.threadIdx.x, None], Seen[cute.threadIdx.x, None])


@pytest.mark.parametrize(
    ("rows", "threads", "bounds", "written", "found"),
    [
        (64, 32, 0, 64, {"surplus-threads", "outside-tensor"}),
        (36, 64, 1, 36, {"outside-tensor"}),
        (36, 64, 2, 32, set()),
    ],
)
def test_1876_extra_threads_and_the_two_bounds(go, rows, threads, bounds, written, found):
    a, seen = np.full((rows, 16), 7, np.uint8), np.zeros((64, 16), np.uint8)
    load = tiled(WIDE, cute.uint1_t, (threads, 1), (1, 128))
    run = go(into_32_rows, bit_matrix(a), cute.from_numpy(seen), load, bounds, block=64)
    assert seen[:, 0].tolist() == [7] * written + [255] * (64 - written)
    assert kinds(run) == found


@pytest.mark.parametrize(
    ("op", "masked"), [(ASYNC, 255), (cute.SM80_CP_ASYNC_CACHEGLOBAL_ZFILL(cute.uint128_t), 0)]
)
def test_masked_cp_async_keeps_old_bytes_unless_it_zero_fills(go, op, masked):
    a, seen = np.full((20, 16), 7, np.uint8), np.zeros((64, 16), np.uint8)
    load = tiled(op, cute.uint1_t, (64, 1), (1, 128))
    go(into_32_rows, bit_matrix(a), cute.from_numpy(seen), load, 1, block=64)
    assert seen[:32, 0].tolist() == [7] * 20 + [masked] * 12


def test_1876_producer_and_consumer_warps(go):
    mover = tiled(WIDE, cute.int32_t, (32, 1), (1, 4))

    @cute.kernel
    def specialised(A, B):
        sA = cute.make_tensor(cute.shared_memory(cute.int32_t, 256), (64, 4), (4, 1))
        mine = mover.get_slice(cute.threadIdx.x % 32)
        warp = cute.threadIdx.x // 32
        if warp == 0:
            gA = cute.local_tile(A, (64, 4), (0, 0))
            cute.copy(mover, mine.partition_S(gA), mine.partition_D(sA))
        cute.syncthreads()
        if warp == 1:
            gB = cute.local_tile(B, (64, 4), (0, 0))
            cute.copy(mover, mine.partition_S(sA), mine.partition_D(gB))

    a, b = np.arange(1, 261, dtype=np.int32).reshape(65, 4), np.zeros((65, 4), np.int32)
    assert not go(specialised, cute.from_numpy(a), cute.from_numpy(b), block=64).findings
    assert (b[:64] == a[:64]).all() and not b[64].any()


@pytest.mark.parametrize(
    ("shape", "two_by_two"),
    [((12,), (2,)), ((1, 12), (1, 2)), ((12, 1), (2,)), ((12, 1), (2, 1))],
    ids=["case 1", "case 2", "case 3", "case 4"],
)
def test_1284_all_four_rank_cases_now_agree(go, shape, two_by_two):
    mover = tiled(cute.DefaultCopy, cute.int32_t, two_by_two, two_by_two)

    @cute.kernel
    def owners(B):
        cute.fill(mover.get_slice(cute.threadIdx.x).partition_D(B), cute.threadIdx.x)

    b = np.full(12, -1, np.int32)
    B = cute.make_tensor(cute.make_gmem_ptr(cute.int32_t, b), shape)
    assert not go(owners, B, block=2).findings
    assert np.flatnonzero(b == 1).tolist() == [2, 3, 6, 7, 10, 11]


def test_1947_physical_first_row(go):
    mover = cute.make_tiled_copy(
        cute.Copy_Atom(cute.DefaultCopy, cute.float32_t), cute.Layout((4, 8)), cute.Layout((2, 1))
    )

    @cute.kernel
    def swizzled(A, B):
        mine = mover.get_slice(cute.threadIdx.x)
        cute.copy(mover, mine.partition_S(A), mine.partition_D(B))

    a, b = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
    A = cute.make_tensor(cute.make_gmem_ptr(cute.float32_t, a), (8, 8), (8, 1))
    layout = cute.composition(cute.Swizzle(1, 1, 1), cute.Layout((8, 8)))
    B = cute.make_tensor(cute.make_gmem_ptr(cute.float32_t, b), layout)
    assert not go(swizzled, A, B, block=32).findings
    assert b[:8].tolist() == [0, 8, 16, 24, 48, 56, 32, 40]
    assert (np.asarray(A) == np.asarray(B)).all()
