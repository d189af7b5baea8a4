// A transpose through a swizzled tile, partitioned by CuTe.
#include <cute/tensor.hpp>

using namespace cute;

__global__ void cute_transpose(float const* in, float* out, int n) {
  __shared__ float storage[32 * 32];
  auto tile = Shape<_32, _32>{};
  auto A = make_tensor(make_gmem_ptr(in), make_shape(n, n), LayoutRight{});
  auto B = make_tensor(make_gmem_ptr(out), make_shape(n, n), LayoutLeft{});
  auto S = make_tensor(make_smem_ptr(storage),
                       composition(Swizzle<5, 0, 5>{}, make_layout(tile, LayoutRight{})));
  auto block = make_coord(blockIdx.x, blockIdx.y);
  auto across = Layout<Shape<_4, _32>, Stride<_32, _1>>{};
  auto down = Layout<Shape<_32, _4>>{};
  int t = threadIdx.x;
  copy(local_partition(local_tile(A, tile, block), across, t), local_partition(S, across, t));
  __syncthreads();
  copy(local_partition(S, down, t), local_partition(local_tile(B, tile, block), down, t));
}
