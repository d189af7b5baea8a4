// Moves tiles through a ring of stages with CuTe's partitioning and CUTLASS's own barriers. It
// changes each through its tensor, and keeps a copy of shared memory as it lies.
#include <cute/tensor.hpp>
#include <cutlass/arch/barrier.h>
using namespace cute;
using Barrier = cutlass::arch::ClusterTransactionBarrier;

// A tile's boxes in global and in shared memory. `make_tma_copy` and `make_tma_atom` each have a way.
template <class Tma, class Global, class Shared>
__device__ auto boxes_of(Tma const& tma, Global global, Shared shared) {
  constexpr int R = rank_v<decltype(shape(shared))>;
  return tma_partition(tma, Int<0>{}, Layout<_1>{}, group_modes<0, R>(shared), group_modes<0, R>(global));
}

template <class... Parts, class Global, class Shared>
__device__ auto boxes_of(TiledCopy<Parts...> const& tma, Global global, Shared shared) {
  return cute::make_tuple(tma.get_slice(0).partition_S(global), tma.get_slice(0).partition_D(shared));
}

template <class Load, class Store, class T, class Extents, class Smem>
__global__ void tiles(CUTE_GRID_CONSTANT Load const load, CUTE_GRID_CONSTANT Store const store,
                      T* seen, Extents extents, Smem layout, int stages, int skew) {
  extern __shared__ __align__(1024) char shared[];
  __shared__ uint64_t full[4];
  T* ring = reinterpret_cast<T*>(shared + -cast_smem_ptr_to_uint(shared) % 1024 + skew);
  auto tile = product_each(shape(layout));
  auto counts = ceil_div(extents, tile);
  const int steps = ceil_div(int(size(counts) - blockIdx.x), int(gridDim.x));
  auto number = [&](int step) { return int(blockIdx.x + step * gridDim.x); };
  auto stage = [&](int step) {
    return make_tensor(make_smem_ptr(ring + step % stages * cosize_v<Smem>), layout);
  };
  auto boxes = [&](auto const& tma, int step) {
    Tensor global = local_tile(tma.get_tma_tensor(extents), tile, idx2crd(number(step), counts));
    return boxes_of(tma, global, stage(step));
  };

  const bool leads = threadIdx.x < 32 && elect_one_sync();
  if (leads) {
    prefetch_tma_descriptor(load.get_tma_descriptor());
    for (int i = 0; i < stages; ++i) Barrier::init(full + i, 1);
    cutlass::arch::fence_barrier_init();
  }
  __syncthreads();

  for (int step = 1 - stages; step < steps; ++step) {
    if (int ahead = step + stages - 1; leads && ahead < steps) {
      auto [source, target] = boxes(load, ahead);
      tma_store_wait<0>();
      Barrier::arrive_and_expect_tx(full + ahead % stages, sizeof(T) * size(layout));
      copy(load.with(full[ahead % stages]), source, target);
    }
    if (step < 0) continue;
    Barrier::wait(full + step % stages, step / stages % 2);
    for (int i = threadIdx.x; i < size(layout); i += blockDim.x)
      seen[number(step) * size(layout) + i] = ring[step % stages * cosize_v<Smem> + i];
    __syncthreads();
    for (int i = threadIdx.x; i < size(layout); i += blockDim.x) stage(step)(i) += T(i);
    tma_store_fence();
    __syncthreads();
    if (leads) {
      auto [target, source] = boxes(store, step);
      copy(store, source, target);
      tma_store_arrive();
    }
  }
  tma_store_wait<0>();
}
