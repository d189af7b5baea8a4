// Addresses that come from data, from casts and from the placement of shared arrays.

__global__ void gather_rows(float const* table, int const* rows, float* out, int width) {
  int row = rows[blockIdx.x];
  for (int x = threadIdx.x; x < width; x += blockDim.x)
    out[blockIdx.x * width + x] = table[row * width + x];
}

__global__ void scatter(int const* in, int const* places, int* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[places[i]] = in[i];
}

__global__ void look_up(unsigned char const* codes, float const* table, float* out) {
  __shared__ float cached[256];
  for (int k = threadIdx.x; k < 256; k += blockDim.x) cached[k] = table[k];
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = cached[codes[i]];
}

__global__ void sparse_rows(int const* starts, int const* columns, float const* x, float* y) {
  int row = threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += x[columns[k]];
  y[row] = sum;
}

__global__ void masked_copy(short const* in, bool const* keep, short* out) {
  __shared__ short tile[256];
  bool wanted[4];
  for (int k = 0; k < 4; ++k) wanted[k] = keep[64 * k + threadIdx.x];
  for (int k = 0; k < 4; ++k)
    if (wanted[k]) tile[64 * k + threadIdx.x] = in[64 * k + threadIdx.x];
  __syncthreads();
  for (int i = threadIdx.x; i < 256; i += 64) out[i] = keep[255 - i] ? tile[255 - i] : -1;
}

__global__ void vectors_and_tail(float const* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int v = i; v < n / 4; v += gridDim.x * blockDim.x)
    reinterpret_cast<float4*>(out)[v] = reinterpret_cast<float4 const*>(in)[v];
  if (i < n % 4) out[n - 1 - i] = in[n - 1 - i];
}

__global__ void padded_vectors(float const* in, float* out) {
  __shared__ __align__(16) float tile[16][32 + 4];
  int row = threadIdx.x / 8, column = threadIdx.x % 8 * 4;
  *reinterpret_cast<float4*>(&tile[row][column]) = reinterpret_cast<float4 const*>(in)[threadIdx.x];
  __syncthreads();
  for (int k = threadIdx.x; k < 512; k += 128) out[k] = tile[k % 16][k / 16];
}

__global__ void carve_dynamic(unsigned char const* tags, double const* in, double* out, int n) {
  extern __shared__ __align__(16) unsigned char bytes[];
  double* values = reinterpret_cast<double*>(bytes + (n + 7) / 8 * 8);
  int t = threadIdx.x;
  if (t < n) bytes[t] = tags[t];
  if (t < n) values[t] = in[t];
  __syncthreads();
  if (t < n) out[t] = values[bytes[n - 1 - t] % n];
}

__global__ void odd_arrays(int const* in, long long* out) {
  __shared__ char tags[37];
  __shared__ double weights[5];
  __shared__ short counts[19];
  __shared__ int values[33];
  extern __shared__ int rest[];
  int t = threadIdx.x;
  if (t < 37) tags[t] = in[t];
  if (t < 5) weights[t] = in[t + 1];
  if (t < 19) counts[t] = in[t + 2];
  if (t < 33) values[t] = in[t + 3];
  rest[t] = in[t];
  __syncthreads();
  out[t] = tags[t % 37] + (long long)weights[t % 5] + counts[t % 19] + values[t % 33] + rest[63 - t];
}

// Writes where each array lies. The simulator's shared addresses are a GPU's in their low 16 bits.
__device__ int place(void* array, int value) {
  *static_cast<char volatile*>(array) = value;
  return __cvta_generic_to_shared(array) & 0xffff;
}

__global__ void places_in_order(int* out) {
  __shared__ char a[3];
  __shared__ double b[5];
  __shared__ short c[7];
  __shared__ __align__(128) int d[9];
  __shared__ char e[1];
  __shared__ float4 f[2];
  __shared__ int g[11];
  extern __shared__ int rest[];
  out[0] = place(a, 0), out[1] = place(b, 1), out[2] = place(c, 2), out[3] = place(d, 3);
  out[4] = place(e, 4), out[5] = place(f, 5), out[6] = place(g, 6), out[7] = place(rest, 7);
}

__shared__ short of_the_file[5];

__device__ int* of_a_helper() {
  __shared__ int kept[3];
  return kept;
}

__global__ void places_out_of_order(int* out) {
  extern __shared__ __align__(256) char aligned_rest[];
  __shared__ char a[5];
  __shared__ __align__(64) char b[70];
  __shared__ long long c[1];
  out[0] = place(c, 0), out[1] = place(aligned_rest, 1), out[2] = place(of_a_helper(), 2);
  out[3] = place(b, 3), out[4] = place(of_the_file, 4), out[5] = place(a, 5);
}

// The pointer is generic: the helper is given shared memory once and global memory once.
__device__ __noinline__ void move(int* to, int const* from, int count) {
  for (int k = threadIdx.x; k < count; k += blockDim.x) to[k] = from[count - 1 - k];
}

__global__ void through_a_call(int const* in, int* out, int count) {
  __shared__ int tile[100];
  move(tile, in, count);
  __syncthreads();
  move(out, tile, count);
}

__global__ void local_counts(unsigned char const* in, int* out) {
  int counts[8] = {};
  for (int k = 0; k < 16; ++k) ++counts[in[16 * threadIdx.x + k] % 8];
  for (int k = 0; k < 8; ++k) out[32 * k + threadIdx.x] = counts[k];
}

__constant__ int taps[4] = {1, -3, 5, 7};

__global__ void volume(int const* __restrict__ in, int* __restrict__ out, int depth) {
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  int i = (z * 6 + blockIdx.y * blockDim.y + threadIdx.y) * 5 + threadIdx.x;
  if (z < depth) out[i] = taps[i % 4] * __ldg(in + i) / (z - 9) + (in[i] >> z);
}

// A struct's copy also moves its padding, which nobody wrote.
struct __align__(8) Entry {
  char tag;
  int value;
};

__global__ void padded_structs(int const* in, int* out) {
  __shared__ Entry first[64], second[64];
  int t = threadIdx.x;
  first[t].tag = t, first[t].value = in[t];
  __syncthreads();
  second[t] = first[63 - t];
  __syncthreads();
  out[t] = second[t ^ 33].tag + second[t ^ 33].value;
}
