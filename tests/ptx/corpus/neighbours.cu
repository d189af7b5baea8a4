// Shared accesses that lie side by side. ptxas merges some into wider ones, and can't merge others.

template <class T>
__device__ void fill(T* tile, T const* in, int count) {
  for (int k = threadIdx.x; k < count; k += 64) tile[k] = in[k];
  __syncthreads();
}

template <class T>
__device__ void drain(T* out, T const* tile, int count) {
  __syncthreads();
  for (int k = threadIdx.x; k < count; k += 64) out[k] = tile[k];
}

template <class T>
__device__ T mix(T const* first, int count) {
  T sum = 0;
#pragma unroll
  for (int k = 0; k < count; ++k) sum = 3 * sum + first[k];
  return sum;
}

// Each thread reads `count` neighbours from element `stride * thread + skip` on.
template <class T, int count, int stride, int skip>
__global__ void read_run(T const* in, T* out) {
  __shared__ T tile[1024];
  fill(tile, in, 1024);
  out[threadIdx.x] = mix(tile + stride * threadIdx.x + skip, count);
}

template <class T, int count, int stride, int skip>
__global__ void write_run(T const* in, T* out) {
  __shared__ T tile[1024];
  fill(tile, in, 1024);
  T value = in[threadIdx.x];
#pragma unroll
  for (int k = 0; k < count; ++k) tile[stride * threadIdx.x + skip + k] = value + k;
  drain(out, tile, 1024);
}

__global__ void read_with_a_gap(int const* in, int* out) {
  __shared__ int tile[256];
  fill(tile, in, 256);
  int const* mine = tile + 4 * threadIdx.x;
  out[threadIdx.x] = mine[0] + 3 * mine[1] + 5 * mine[3];
}

__global__ void run_time_stride(int const* in, int* out, int stride) {
  __shared__ int tile[256];
  fill(tile, in, 256);
  out[threadIdx.x] = mix(tile + stride * threadIdx.x, 4);
}

__global__ void read_dynamic(int const* in, int* out) {
  extern __shared__ int dynamic[];
  fill(dynamic, in, 256);
  out[threadIdx.x] = mix(dynamic + 4 * threadIdx.x, 4);
}

__global__ void behind_an_odd_array(int const* in, int* out) {
  __shared__ int odd[3], tile[256];
  fill(odd, in, 3);
  fill(tile, in, 256);
  out[threadIdx.x] = mix(tile + 4 * threadIdx.x, 4) + odd[threadIdx.x % 3];
}

__global__ void read_volatile(int const* in, int* out) {
  __shared__ int tile[256];
  fill(tile, in, 256);
  int const volatile* mine = tile + 4 * threadIdx.x;
  out[threadIdx.x] = mine[0] + 3 * mine[1] + 5 * mine[2] + 7 * mine[3];
}

__global__ void rows_in_a_loop(int const* in, int* out, int rows) {
  __shared__ int tile[1024];
  fill(tile, in, 1024);
  int sum = 0;
#pragma unroll 1
  for (int row = 0; row < rows; ++row) sum += mix(tile + 128 * row + 2 * threadIdx.x, 2);
  out[threadIdx.x] = sum;
}

__global__ void branches_differ(int const* in, int* out) {
  __shared__ int tile[512];
  fill(tile, in, 512);
  if (threadIdx.x % 3 == 0) out[threadIdx.x] = mix(tile + 8 * threadIdx.x, 4);
  else out[64 + threadIdx.x] = tile[2 * threadIdx.x] ^ tile[2 * threadIdx.x + 1];
}

__global__ void guarded_one_by_one(int const* in, int* out, int n) {
  __shared__ int tile[256];
  fill(tile, in, 256);
  for (int k = 0; k < 4; ++k)
    if (4 * threadIdx.x + k < n) tile[4 * threadIdx.x + k] = k;
  drain(out, tile, 256);
}

__global__ void swizzled_vectors(int const* in, int* out) {
  __shared__ int tile[256];
  fill(tile, in, 256);
  int first = 4 * threadIdx.x;
  out[threadIdx.x] = mix(tile + (first ^ (first >> 3 & 0b11100)), 4);
}

__global__ void update_in_place(int const* in, int* out) {
  __shared__ int tile[256];
  fill(tile, in, 256);
  for (int k = 0; k < 4; ++k) tile[4 * threadIdx.x + k] *= k + 2;
  drain(out, tile, 256);
}

__global__ void two_arrays_by_turns(int const* in, int* out) {
  __shared__ int one[256], other[256];
  for (int k = 0; k < 4; ++k) {
    one[4 * threadIdx.x + k] = in[64 * k + threadIdx.x];
    other[4 * threadIdx.x + k] = k;
  }
  drain(out, one, 256);
  drain(out + 256, other, 256);
}

__global__ void stores_between_reads(int const* in, int* out) {
  __shared__ int tile[256];
  fill(tile, in, 256);
  for (int k = 0; k < 4; ++k) out[64 * k + threadIdx.x] = tile[4 * threadIdx.x + k];
}

__global__ void widen_shorts(short const* in, short* out) {
  __shared__ short tile[256];
  fill(tile, in, 256);
  short const* mine = tile + 4 * threadIdx.x;
  out[threadIdx.x] = (3 * mine[0] + 5 * mine[1] + 7 * mine[2] + 9 * mine[3]) >> 3;
}
