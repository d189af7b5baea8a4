"""A TMA copy passes to C++ as the value that it models, and its mistakes are found."""

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.cuda import device
from cute_teach.kernel import Request
from tests.ptx.random_tma import TILINGS, tiles_case

# One compilation serves all mistakes: each is a line that a number turns on or off.
RING = """\
#include <cute/tensor.hpp>
#include <cutlass/arch/barrier.h>
using namespace cute;
using Barrier = cutlass::arch::ClusterTransactionBarrier;
enum { NONE, MORE_BYTES, FEWER_BYTES, PHASE, NO_WAIT, REUSE, NO_FENCE, UNWAITED, TILE, CORNER };

template <class Load, class Store>
__global__ void __launch_bounds__(64)
ring(CUTE_GRID_CONSTANT Load const load, const __grid_constant__ Store store, int mistake) {
  __shared__ alignas(128) float in[2][288], out[256];
  __shared__ uint64_t full[2];
  const int t = threadIdx.x, skew = 4 * (mistake == TILE);
  const int bytes = 1024 + 16 * (mistake == MORE_BYTES) - 16 * (mistake == FEWER_BYTES);
  auto fetch = [&](int k) {
    Barrier::arrive_and_expect_tx(full + k % 2, bytes);
    SM90_TMA_LOAD::copy(load.get_tma_descriptor(), full + k % 2, 0, in[k % 2] + skew,  // load
                        mistake == CORNER, 8 * k);
  };
  if (t < 2) Barrier::init(full + t, 1);
  cutlass::arch::fence_barrier_init();
  __syncthreads();
  if (t == 0) fetch(0), fetch(1);
#pragma unroll 1
  for (int k = 0; k < 4; ++k) {
    if (mistake != NO_WAIT) Barrier::wait(full + k % 2, mistake == PHASE ? 0 : k / 2);  // wait
    if (mistake != UNWAITED) tma_store_wait<0>();
    __syncthreads();
    if (t == 0 && k < 2 && mistake == REUSE) fetch(k + 2);
    for (int i = t; i < 256; i += 64) out[i] = 2 * in[k % 2][i + skew];  // use
    if (mistake != NO_FENCE) tma_store_fence();
    __syncthreads();
    if (t == 0 && k < 2 && mistake != REUSE) fetch(k + 2);
    if (t == 0) SM90_TMA_STORE::copy(store.get_tma_descriptor(), out, 0, 8 * k);  // store
    tma_store_arrive();
  }
  tma_store_wait<0>();
}
"""
MISTAKES = RING.partition("enum { ")[2].partition(" }")[0].split(", ")

PIPELINE = """\
#include <cute/tensor.hpp>
#include <cutlass/pipeline/pipeline.hpp>
using namespace cute;
using Pipeline = cutlass::PipelineTmaAsync<2>;

template <class Load>
__global__ void pipeline(CUTE_GRID_CONSTANT Load const load, float* out) {
  __shared__ alignas(128) float tiles[2][256];
  __shared__ alignas(8) char storage[sizeof(Pipeline::SharedStorage)];
  auto& barriers = reinterpret_cast<Pipeline::SharedStorage&>(storage);
  const int t = threadIdx.x;
  Pipeline::Params params;
  params.transaction_bytes = sizeof(tiles[0]);
  params.role = t < 128 ? Pipeline::ThreadCategory::Consumer : Pipeline::ThreadCategory::Producer;
  params.is_leader = t == 128;
  params.num_consumers = 128;
  Pipeline pipeline(barriers, params, Shape<_1, _1, _1>{});
  __syncthreads();
  if (t == 128) {
    auto state = cutlass::make_producer_start_state<Pipeline>();
    for (int k = 0; k < 4; ++k, ++state) {
      pipeline.producer_acquire(state);
      SM90_TMA_LOAD::copy(load.get_tma_descriptor(), pipeline.producer_get_barrier(state), 0,
                          tiles[state.index()], 0, 8 * k);
    }
    pipeline.producer_tail(state);
  } else if (t < 128) {
    Pipeline::PipelineState state;
    for (int k = 0; k < 4; ++k, ++state) {
      pipeline.consumer_wait(state);
      for (int i = t; i < 256; i += 128) out[256 * k + i] = tiles[state.index()][i];
      cutlass::arch::NamedBarrier::sync(128, 0);  // one thread releases for all
      pipeline.consumer_release(state);
    }
  }
}
"""


def copies():
    a = np.arange(1024, dtype=np.float32).reshape(32, 32)
    b, tile = np.zeros_like(a), cute.Layout((8, 32), cute.LayoutRight)
    load = cute.make_tma_copy(cute.SM90_TMA_LOAD, cute.from_numpy(a), tile)
    return a, b, load, cute.make_tma_copy(cute.SM90_TMA_STORE, cute.from_numpy(b), tile)


def test_a_right_ring_has_no_findings():
    a, b, *tmas = copies()
    assert cute.cpp_kernel(RING).simulate(*tmas, 0, block=64).findings == []
    assert (b == 2 * a).all()


@pytest.mark.parametrize(
    ("mistake", "kind", "marked", "cause"),
    [
        ("MORE_BYTES", "deadlock", "wait", "expect 1,040 bytes, and its copies brought 1,024"),
        ("FEWER_BYTES", "unwaited-async", "use", "expect 1,008 bytes, and its copies bring 1,024"),
        ("PHASE", "race", "wait", "with parity 0"),
        ("NO_WAIT", "unwaited-async", "use", "Wait on the barrier first"),
        ("REUSE", "unwaited-async", "use", "copy to it may be under way"),
        ("NO_FENCE", "missing-fence", "store", "tma_store_fence()"),
        ("UNWAITED", "unwaited-async", "use", "tma_store_wait"),
        ("TILE", "misaligned", "load", "no multiple of 128"),
        ("CORNER", "misaligned", "load", "no multiple of 16"),
    ],
)
def test_a_mistake_is_found_and_explained(mistake, kind, marked, cause):
    run = cute.cpp_kernel(RING).simulate(*copies()[2:], MISTAKES.index(mistake), block=64)
    (found,) = (x for x in run.findings if RING.splitlines()[x.line - 1].endswith(f"// {marked}"))
    assert found.kind == kind and cause in " ".join(found.message.split())


def test_cutlasss_own_pipeline_runs():
    a, b, load, _ = copies()
    assert cute.cpp_kernel(PIPELINE).simulate(load, b, block=160).findings == [] and (a == b).all()


@pytest.mark.parametrize("seed", range(len(TILINGS)))
def test_shapes_share_one_compilation(seed):
    one, other = tiles_case(seed), tiles_case(seed + len(TILINGS))
    assert one.args[0].descriptor != other.args[0].descriptor
    sources = [x.kernel.job(Request(x.args, **x.launch)).entry.source() for x in (one, other)]
    assert sources[0] == sources[1]


BARE = r"""
__global__ void k(%s) {
  __shared__ alignas(128) float tile[256];
  __shared__ unsigned long long full;
  unsigned to = __cvta_generic_to_shared(tile), barrier = __cvta_generic_to_shared(&full);
  asm volatile("%s" :: "r"(to), "l"(&map), "r"(barrier), "h"(short(1)) : "memory");
}"""
CONSTANT = "const __grid_constant__ CUtensorMap map"
LOAD = "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"


@pytest.mark.parametrize(
    ("parameter", "instruction", "named"),
    [
        ("const CUtensorMap map", f"{LOAD} [%0], [%1, {{0, 0}}], [%2];", "__grid_constant__"),
        (CONSTANT, f"{LOAD}.multicast::cluster [%0], [%1, {{0, 0}}], [%2], %3;", "multicast"),
        (CONSTANT, f"{LOAD.replace('2d', '1d')} [%0], [%1, {{0}}], [%2];", "its descriptor 2"),
        (CONSTANT, "barrier.cluster.arrive; barrier.cluster.wait;", "cluster"),
        (CONSTANT, "wgmma.fence.sync.aligned;", "wgmma"),
    ],
)
def test_refusals(parameter, instruction, named):
    with pytest.raises(cute.CuteError) as raised:
        cute.cpp_kernel(BARE % (parameter, instruction)).simulate(copies()[2], block=1)
    assert named in raised.value.what + raised.value.why + raised.value.fix


def test_an_older_gpu_is_told_that_it_has_no_tma(monkeypatch):
    monkeypatch.setattr(device, "_probe", lambda: device.Gpu("A100", 80, 166_912))
    assert "has no TMA" in cute.cpp_kernel(RING).run(*copies()[2:], 0, block=64).gpu


@pytest.mark.gpu
def test_run_launch_and_bench():
    simulated, launched = tiles_case(0), tiles_case(0)
    assert simulated.kernel.run(*simulated.args, **simulated.launch).on_gpu
    launched.kernel.launch(*launched.args, **launched.launch)
    assert launched.digests() == simulated.digests()
    assert launched.kernel.bench(*launched.args, **launched.launch).gbps > 0
