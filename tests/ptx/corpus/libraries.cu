// CUDA's own wrappers for groups, pipelines and barriers.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda_pipeline.h>

__global__ void groups_of_16(int const* in, int* out) {
  auto block = cooperative_groups::this_thread_block();
  auto group = cooperative_groups::tiled_partition<16>(block);
  __shared__ int tile[64];
  tile[block.thread_rank()] = in[block.thread_rank()];
  group.sync();
  out[block.thread_rank()] = group.shfl_xor(tile[block.thread_rank() ^ 7], 8);
}

__global__ void arrive_then_wait(int const* in, int* out) {
  __shared__ int tile[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> filled;
  int t = threadIdx.x;
  if (t == 0) init(&filled, 64);
  __pipeline_memcpy_async(tile + t, in + t, 4);
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  auto token = filled.arrive();
  int mine = 3 * tile[t];
  filled.wait(std::move(token));
  out[t] = mine + tile[63 - t];
}
