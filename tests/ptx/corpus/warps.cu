// Shuffles, votes, __syncwarp and atomics.

constexpr unsigned all_lanes = 0xffffffff;

__device__ int warp_sum(int value) {
  for (int gap = 16; gap > 0; gap /= 2) value += __shfl_down_sync(all_lanes, value, gap);
  return value;
}

__global__ void block_sum(int const* in, int* out) {
  __shared__ int of_warp[32];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int sum = warp_sum(in[blockIdx.x * blockDim.x + threadIdx.x]);
  if (lane == 0) of_warp[warp] = sum;
  __syncthreads();
  if (warp > 0) return;
  sum = warp_sum(lane < blockDim.x / 32 ? of_warp[lane] : 0);
  if (lane == 0) out[blockIdx.x] = sum;
}

__global__ void warp_transpose(int const* in, int* out) {
  __shared__ int tiles[4][32];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  tiles[warp][lane] = in[threadIdx.x];
  __syncwarp();
  out[threadIdx.x] = tiles[warp][lane % 4 * 8 + lane / 4];
}

__global__ void last_warp_sum(int const* in, int* out) {
  __shared__ volatile int sums[64];
  int t = threadIdx.x, sum = in[t] + in[t + 32];
  sums[t] = sum, sums[t + 32] = 0;
  for (int gap = 16; gap > 0; gap /= 2) {
    __syncwarp();
    sum += sums[t + gap];
    __syncwarp();  // all have read
    sums[t] = sum;
  }
  if (t == 0) *out = sum;
}

__global__ void half_warps(int const* in, int* out) {
  __shared__ int tile[32];
  int t = threadIdx.x;
  tile[t] = in[t];
  __syncwarp(t < 16 ? 0x0000ffff : 0xffff0000);
  out[t] = tile[t ^ 15];
}

__global__ void segmented_scan(float const* in, float* out) {
  float sum = in[threadIdx.x];
  for (int gap = 1; gap < 8; gap *= 2) {
    float before = __shfl_up_sync(all_lanes, sum, gap, 8);
    if (threadIdx.x % 8 >= gap) sum += before;
  }
  out[threadIdx.x] = sum - __shfl_sync(all_lanes, sum, 7, 8) + __shfl_xor_sync(all_lanes, sum, 9);
}

__global__ void compact(int const* in, int* out) {
  int value = in[threadIdx.x], lane = threadIdx.x % 32;
  unsigned kept = __ballot_sync(all_lanes, value > 0);
  if (value > 0) {
    int rank = __popc(kept & ((1u << lane) - 1));
    out[threadIdx.x - lane + rank] = value + __shfl_sync(kept, value, __ffs(kept) - 1);
  }
}

__global__ void peers(int const* in, unsigned* out) {
  int key = in[threadIdx.x] & 3;
  unsigned same = __match_any_sync(all_lanes, key);
  out[threadIdx.x] = same ^ __reduce_add_sync(all_lanes, key) ^ __any_sync(all_lanes, key == 3);
}

__global__ void histogram(unsigned char const* in, int* out, int n) {
  __shared__ int bins[16];
  if (threadIdx.x < 16) bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&bins[in[i] % 16], 1);
  __syncthreads();  // all have counted
  if (threadIdx.x < 16) atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

__global__ void extremes(int const* in, int* out) {
  int value = in[blockIdx.x * blockDim.x + threadIdx.x];
  atomicMax(out, value);
  atomicMin(out + 1, value);
  atomicXor(out + 2, value);
  int seen = atomicOr(out + 3, 0), expected;
  do {
    expected = seen;
    seen = atomicCAS(out + 3, expected, max(expected, 2 * value));
  } while (seen != expected);
}

// The order of the tickets is the GPU's choice, but the sum doesn't depend on it.
__global__ void tickets(int const* in, int* out) {
  __shared__ int queue[64], length;
  if (threadIdx.x == 0) length = 0;
  __syncthreads();
  if (in[threadIdx.x] > 0) queue[atomicAdd(&length, 1)] = in[threadIdx.x];
  __syncthreads();
  if (threadIdx.x < length) atomicAdd(out, queue[threadIdx.x]);
}

// The block that finishes last adds up what all have written, as in CUDA's programming guide.
__global__ void last_block_sums(int const* in, int volatile* partial, unsigned* done, int* out) {
  int sum = warp_sum(in[blockIdx.x * 32 + threadIdx.x]);
  if (threadIdx.x > 0) return;
  partial[blockIdx.x] = sum;
  __threadfence();
  if (atomicAdd(done, 1) == gridDim.x - 1) {
    __threadfence();
    sum = 0;
    for (int block = 0; block < gridDim.x; ++block) sum += partial[block];
    *out = sum;
  }
}
