// Two stages of cp.async into swizzled dynamic shared memory.
#include <cute/tensor.hpp>

using namespace cute;

__global__ void cute_stages(half_t const* in, half_t* out, int tiles) {
  extern __shared__ __align__(16) half_t halves[];
  auto layout = Layout<Shape<_16, _64, _2>, Stride<_64, _1, _1024>>{};
  auto S = make_tensor(make_smem_ptr(halves), composition(Swizzle<3, 3, 3>{}, layout));
  auto whole = make_layout(make_shape(_16{}, _64{}, tiles), layout.stride());
  auto load = make_tiled_copy(Copy_Atom<SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>, half_t>{},
                              Layout<Shape<_8, _8>, Stride<_8, _1>>{}, Layout<Shape<_1, _8>>{});
  auto store = make_tiled_copy(Copy_Atom<UniversalCopy<uint64_t>, half_t>{},
                               Layout<Shape<_4, _16>, Stride<_16, _1>>{}, Layout<Shape<_1, _4>>{});
  auto from = load.get_slice(threadIdx.x).partition_S(make_tensor(make_gmem_ptr(in), whole));
  auto into = load.get_slice(threadIdx.x).partition_D(S);
  auto back = store.get_slice(threadIdx.x).partition_S(S);
  auto to = store.get_slice(threadIdx.x).partition_D(make_tensor(make_gmem_ptr(out), whole));
  copy(load, from(_, _, _, 0), into(_, _, _, 0));
  cp_async_fence();
  for (int k = 0; k < tiles; ++k) {
    if (k + 1 < tiles) copy(load, from(_, _, _, k + 1), into(_, _, _, (k + 1) % 2));
    cp_async_fence();
    cp_async_wait<1>();
    __syncthreads();
    copy(store, back(_, _, _, k % 2), to(_, _, _, k));
    __syncthreads();  // before the stage is filled again
  }
}
