"""The forum threads' problems, as C++. What a GPU does with each is the expected result."""

import numpy as np
import pytest

import cute_teach as cute

READ_AFTER_ASYNC = """
template <class One>
__global__ void read_after_async(half_t const* A, half_t* B, One one, bool wait) {
  __shared__ alignas(16) half_t tile[32 * 16];
  Tensor gA = make_tensor(make_gmem_ptr(A), Shape<_32, _16>{}, make_stride(_16{}, one));
  Tensor sA = make_tensor(make_smem_ptr(tile), Shape<_32, _16>{}, LayoutRight{});
  auto load = make_tiled_copy(Copy_Atom<SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>, half_t>{},
                              Layout<Shape<_16, _2>, Stride<_2, _1>>{}, Layout<Shape<_1, _8>>{});
  auto mine = load.get_slice(threadIdx.x);
  Tensor source = mine.partition_S(gA);
  copy(load, source, mine.partition_D(sA));
  cp_async_fence();
  if (wait) cp_async_wait<0>();
  __syncthreads();
  for (int j = 0; j < 16; ++j) B[16 * threadIdx.x + j] = sA(threadIdx.x, j);
}"""


@pytest.mark.parametrize("wait", [True, False])
def test_1544_is_right_as_posted_and_needs_its_wait(go, wait):
    a = np.arange(512, dtype=np.float16).reshape(32, 16)
    b = np.zeros_like(a)
    run = go(cute.cpp_kernel(READ_AFTER_ASYNC), a, b, 1, wait, block=32)
    assert [(f.kind, f.line) for f in run.findings] == [("unwaited-async", 15)] * (not wait)
    assert not wait or (a == b).all()


def test_1544_with_a_run_time_unit_stride_is_refused_by_copy():
    a = np.zeros(512, np.float16)
    with pytest.raises(cute.CuteError, match=r"^static_assert .*src failed to vectorize") as caught:
        cute.cpp_kernel(READ_AFTER_ASYNC).simulate(a, a, cute.dyn(1), True, block=32)
    assert caught.value.place.startswith("line 11 of the C++: copy(load")


MASK = """
template <class T>
__global__ void mask(T const* A, T* B) {
  auto layout = Layout<Shape<_32, _32>, Stride<_32, _1>>{};
  auto mover = make_tiled_copy(Copy_Atom<DefaultCopy, T>{},
                               Layout<Shape<_32, _4>, Stride<_4, _1>>{}, Layout<Shape<_1, _8>>{});
  auto mine = mover.get_slice(threadIdx.x);
  copy(mover, mine.partition_S(make_tensor(make_gmem_ptr(A), layout)),
              mine.partition_D(make_tensor(make_gmem_ptr(B), layout)));
}"""


@pytest.mark.parametrize(("dtype", "arrive"), [(np.bool_, 128), (np.uint8, 1024)])
def test_1544_bool_mask_delivers_one_element_in_eight(go, dtype, arrive):
    a, b = np.ones((32, 32), dtype), np.zeros((32, 32), dtype)
    run = go(cute.cpp_kernel(MASK), a, b, block=128)
    assert b.sum() == arrive
    assert [each.written for each in run.partly_written] == [arrive] * (arrive < 1024)


STAGES = """
template <int Stages, class Op, int Bits = 128, int Swizzled = 3>
__global__ void through_stages(void const* A, void* B) {
  auto tile = Layout<Shape<_8, _128>, Stride<_128, _1>>{};
  auto staged = tile_to_shape(composition(Swizzle<Swizzled, 7, 3>{}, tile),
                              Shape<_8, _128, Int<Stages>>{});
  __shared__ alignas(16) uint8_t bytes[128 * Stages];
  Tensor sA = make_tensor(make_smem_ptr<uint1_t>(bytes), staged);
  auto load = make_tiled_copy(Copy_Atom<Op, uint1_t>{},
                              make_layout(Shape<_8, Int<128 / Bits>>{}, LayoutRight{}),
                              Layout<Shape<_1, Int<Bits>>>{});
  auto mine = load.get_slice(threadIdx.x);
  Tensor last = mine.partition_D(sA)(_, _, _, Int<Stages - 1>{});
  copy(load, mine.partition_S(make_tensor(make_gmem_ptr<uint1_t>(A), tile)), last);
  cp_async_wait<0>();
  copy(Copy_Atom<UniversalCopy<uint_bit_t<Bits>>, uint1_t>{}, last,
       mine.partition_D(make_tensor(make_gmem_ptr<uint1_t>(B), tile)));
}"""
WIDE = "SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>"


def bits():
    return np.random.default_rng(0).integers(0, 256, (8, 16), np.uint8), np.zeros((8, 16), np.uint8)


@pytest.mark.parametrize(
    ("template", "threads"),
    [
        *(((stages, WIDE), 8) for stages in (1, 2, 4)),
        ((1, "SM80_CP_ASYNC_CACHEALWAYS<uint32_t>", 32, 0), 32),
    ],
)
def test_1876_stages_and_atoms_that_work(go, template, threads):
    a, b = bits()
    assert not go(cute.cpp_kernel(STAGES)[template], a, b, block=threads).findings
    assert (a == b).all()


@pytest.mark.parametrize(
    ("template", "assertion"),
    [
        *(((stages, WIDE), "Shape Divisibility Condition") for stages in (3, 5)),
        ((1, "SM80_CP_ASYNC_CACHEGLOBAL<uint32_t>", 32, 0), r"cp.async sizeof\(TS\) is not supp"),
    ],
)
def test_1876_stages_and_atoms_that_are_refused(template, assertion):
    with pytest.raises(cute.CuteError, match=f'^static_assert "{assertion}'):
        cute.cpp_kernel(STAGES)[template].simulate(*bits(), block=8)


def test_1876_reply_prints_a_run_time_stride_of_4608(go, capsys):
    source = """__global__ void reply() {
      __shared__ alignas(16) uint8_t bytes[1024];
      auto layout = composition(Swizzle<3, 7, 3>{}, Layout<Shape<_64, _128>, Stride<_128, _1>>{});
      auto load = make_tiled_copy(Copy_Atom<SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>, uint1_t>{},
                                  Layout<Shape<_32, _1>>{}, Layout<Shape<_1, _128>>{});
      Tensor sA = make_tensor(make_smem_ptr<uint1_t>(bytes), layout);
      if (thread0()) print(load.get_slice(threadIdx.x).partition_D(sA).layout());
    }"""
    go(cute.cpp_kernel(source), block=32)
    assert capsys.readouterr().out == "((_128,_1),_2,_1):((_1,_0),4608,_0)"


INTO_32_ROWS = """
// The tile has 32 rows of 16 bytes, and 32 more rows of 0xFF show what is overwritten.
template <class Load>
__global__ void into_32_rows(uint8_t const* A, uint8_t* seen, Load load, int bound) {
  __shared__ alignas(16) uint8_t bytes[64 * 16];
  for (int j = 0; j < 16; ++j) bytes[16 * threadIdx.x + j] = 255;
  __syncthreads();
  auto tile = Layout<Shape<_32, _16>, Stride<_16, _1>>{};
  auto mine = load.get_slice(threadIdx.x);
  Tensor where = mine.partition_S(make_identity_tensor(shape(tile)));
  copy_if(load, lazy::transform(where, [=](auto at) { return get<0>(at) < bound; }),
          mine.partition_S(make_tensor(make_gmem_ptr(A), tile)),
          mine.partition_D(make_tensor(make_smem_ptr(bytes), tile)));
  cp_async_wait<0>();
  __syncthreads();
  seen[threadIdx.x] = bytes[16 * threadIdx.x];
}"""


def rows_copied(go, op, threads, bound):
    atom = cute.Copy_Atom(op(cute.uint128_t), cute.uint8_t)
    load = cute.make_tiled_copy(atom, cute.Layout((threads, 1)), cute.Layout((1, 16)))
    a, seen = np.full((64, 16), 7, np.uint8), np.zeros(64, np.uint8)
    go(cute.cpp_kernel(INTO_32_ROWS), a, seen, load, bound, block=64)
    return seen.tolist()


@pytest.mark.parametrize(("threads", "bound"), [(32, 64), (64, 36), (64, 32)])
def test_1876_extra_threads_and_the_two_bounds(go, threads, bound):
    assert rows_copied(go, cute.UniversalCopy, threads, bound) == [7] * bound + [255] * (64 - bound)


@pytest.mark.parametrize(
    ("op", "masked"),
    [(cute.SM80_CP_ASYNC_CACHEGLOBAL, 255), (cute.SM80_CP_ASYNC_CACHEGLOBAL_ZFILL, 0)],
)
def test_masked_cp_async_keeps_old_bytes_unless_it_zero_fills(go, op, masked):
    assert rows_copied(go, op, 64, 20)[:32] == [7] * 20 + [masked] * 12


def test_1876_extra_threads_leave_a_tile_of_the_right_size():
    source = """__global__ void extra(int const* A, int* B) {
      __shared__ int tile[32];
      tile[threadIdx.x] = A[threadIdx.x];
      __syncthreads();
      B[threadIdx.x] = tile[threadIdx.x];
    }"""
    run = cute.cpp_kernel(source).simulate(*np.zeros((2, 64), np.int32), block=64)
    assert (run.findings[0].kind, run.findings[0].line) == ("outside-allocation", 3)
    assert run.findings[0].thread == 32


def test_1876_a_consumer_warp_written_before_its_producer(go):
    source = """__global__ void specialised(int const* A, int* B) {
      __shared__ int tile[32];
      int lane = threadIdx.x % 32;
      if (threadIdx.x >= 32) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        B[lane] = tile[31 - lane];
      } else {
        tile[lane] = A[lane];
        asm volatile("bar.arrive 1, 64;" ::: "memory");
      }
    }"""
    a, b = np.arange(32, dtype=np.int32), np.zeros(32, np.int32)
    assert not go(cute.cpp_kernel(source), a, b, block=64).findings
    assert (b == a[::-1]).all()


@pytest.mark.parametrize(
    ("shape", "two"),
    [((12,), (2,)), ((1, 12), (1, 2)), ((12, 1), (2,)), ((12, 1), (2, 1))],
    ids=["case 1", "case 2", "case 3", "case 4"],
)
def test_1284_all_four_rank_cases_now_agree(go, shape, two):
    source = """template <class Extents, class Two>
    __global__ void owners(int* B, Extents extents, Two two) {
      auto layout = make_layout(two);
      auto mover = make_tiled_copy(Copy_Atom<DefaultCopy, int>{}, layout, layout);
      fill(mover.get_slice(threadIdx.x).partition_D(make_tensor(B, extents)), threadIdx.x);
    }"""
    b = np.full(12, -1, np.int32)
    assert not go(cute.cpp_kernel(source), b, shape, two, block=2).findings
    assert np.flatnonzero(b == 1).tolist() == [2, 3, 6, 7, 10, 11]


def test_1947_physical_first_row(go):
    source = """__global__ void swizzled(float const* A, float* B) {
      Tensor gA = make_tensor(A, Shape<_8, _8>{}, LayoutRight{});
      Tensor gB = make_tensor(B, composition(Swizzle<1, 1, 1>{}, Layout<Shape<_8, _8>>{}));
      auto mover = make_tiled_copy(Copy_Atom<DefaultCopy, float>{}, Layout<Shape<_4, _8>>{},
                                   Layout<Shape<_2, _1>>{});
      auto mine = mover.get_slice(threadIdx.x);
      copy(mover, mine.partition_S(gA), mine.partition_D(gB));
    }"""
    a, b = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
    assert not go(cute.cpp_kernel(source), a, b, block=32).findings
    assert b[:8].tolist() == [0, 8, 16, 24, 48, 56, 32, 40]


def test_a_block_smaller_than_the_tiled_copy_misses_threads():
    kernel = cute.cpp_kernel("""
    template <class Mover, class T>
    __global__ void deal(Mover mover, T A, T B) {
      auto mine = mover.get_slice(threadIdx.x);
      copy(mover, mine.partition_S(A), mine.partition_D(B));
    }""")
    atom = cute.Copy_Atom(cute.UniversalCopy(cute.float32_t), cute.float32_t)
    mover = cute.make_tiled_copy(atom, cute.Layout((8, 8)))
    for block, kinds in (64, []), (32, ["missing-threads"]):
        A, B = (cute.from_numpy(np.ones((8, 8), np.float32)) for _ in "AB")
        assert [f.kind for f in kernel.simulate(mover, A, B, block=block).findings] == kinds
