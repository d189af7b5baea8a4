// cp.async, ldmatrix, stmatrix and mma, as inline PTX.

__device__ unsigned shared(void const* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void copy16(void* to, void const* from, int bytes = 16) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :: "r"(shared(to)), "l"(from), "r"(bytes) : "memory");
}

__device__ void copy4(void* to, void const* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(shared(to)), "l"(from) : "memory");
}

__device__ void commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int pending>
__device__ void wait() { asm volatile("cp.async.wait_group %0;" :: "n"(pending) : "memory"); }

__device__ uint4 load_matrices(void const* row) {
  uint4 r;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(shared(row)) : "memory");
  return r;
}

__device__ uint2 load_transposed(void const* row) {
  uint2 r;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
               : "=r"(r.x), "=r"(r.y) : "r"(shared(row)) : "memory");
  return r;
}

__device__ void store_matrices(void* row, uint2 r) {
  asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};"
               :: "r"(shared(row)), "r"(r.x), "r"(r.y) : "memory");
}

__global__ void async_tile(int const* in, int* out) {
  __shared__ __align__(16) int tile[256];
  int t = threadIdx.x;
  copy16(tile + 4 * t, in + blockIdx.x * 256 + 4 * t);
  commit();
  wait<0>();
  __syncthreads();
  for (int k = t; k < 256; k += 64) out[blockIdx.x * 256 + k] = tile[255 - k];
}

__global__ void three_stages(int const* in, int* out, int tiles) {
  __shared__ __align__(16) int stages[3][256];
  int t = threadIdx.x, read = 0, write = 2;
  for (int k = 0; k < 2; ++k) {
    copy16(&stages[k][4 * t], in + 256 * k + 4 * t);
    commit();
  }
  for (int k = 0; k < tiles; ++k) {
    wait<1>();
    __syncthreads();
    if (k + 2 < tiles) copy16(&stages[write][4 * t], in + 256 * (k + 2) + 4 * t);
    commit();
    for (int i = t; i < 256; i += 64) out[256 * k + i] = stages[read][255 - i];
    write = read;
    read = read == 2 ? 0 : read + 1;
  }
}

// Each thread reads only what it copied itself, so it needs no barrier.
__global__ void own_prefetch(float const* in, float* out, int steps) {
  __shared__ float slots[2][64];
  int t = threadIdx.x;
  float sum = 0;
  copy4(&slots[0][t], in + t);
  commit();
  for (int k = 0; k < steps; ++k) {
    if (k + 1 < steps) copy4(&slots[(k + 1) % 2][t], in + 64 * (k + 1) + t);
    commit();
    wait<1>();
    sum += slots[k % 2][t];
  }
  out[t] = sum;
}

__global__ void zero_fill(float const* in, float* out, int n) {
  __shared__ __align__(16) float tile[128];
  int t = threadIdx.x, i = blockIdx.x * 128 + 4 * t;
  int bytes = 4 * max(0, min(4, n - i));
  copy16(tile + 4 * t, bytes ? in + i : in, bytes);
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncwarp();
  for (int k = t; k < 128; k += 32) out[blockIdx.x * 128 + k] = tile[k];
}

__global__ void swizzled_fragments(unsigned short const* in, unsigned* out) {
  __shared__ __align__(128) unsigned short tile[16][64];
  int lane = threadIdx.x;
  for (int k = lane; k < 128; k += 32) copy16(&tile[k / 8][(k % 8 ^ k / 8 % 8) * 8], in + 8 * k);
  commit();
  wait<0>();
  __syncwarp();
  for (int k = 0; k < 4; ++k) {
    int row = lane % 16, chunk = 2 * k + lane / 16;
    reinterpret_cast<uint4*>(out)[32 * k + lane] = load_matrices(&tile[row][(chunk ^ row % 8) * 8]);
  }
}

__global__ void transpose_matrices(unsigned short const* in, unsigned short* out) {
  __shared__ __align__(16) unsigned short before[16][8 + 8], after[8][16];
  int lane = threadIdx.x;
  for (int k = lane; k < 128; k += 32) before[k / 8][k % 8] = in[k];
  __syncwarp();
  uint2 fragment = load_transposed(before[lane % 16]);
  store_matrices(&after[lane % 8][lane / 8 % 2 * 8], fragment);
  __syncwarp();  // all rows are stored
  for (int k = lane; k < 128; k += 32) out[k] = after[k / 16][k % 16];
}

// One m16n8k16 step. A and B hold the bits of small whole numbers as halves, so the sums are exact.
__global__ void one_mma(unsigned short const* a, unsigned short const* b, float* c) {
  __shared__ __align__(16) unsigned short sa[16][16], sb[16][8];
  int lane = threadIdx.x;
  reinterpret_cast<uint4*>(sa)[lane] = reinterpret_cast<uint4 const*>(a)[lane];
  if (lane < 16) reinterpret_cast<uint4*>(sb)[lane] = reinterpret_cast<uint4 const*>(b)[lane];
  __syncwarp();
  uint4 x = load_matrices(&sa[lane % 16][lane / 16 * 8]);
  uint2 y = load_transposed(sb[lane % 16]);
  float d[4] = {1, 2, 3, 4};
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w), "r"(y.x), "r"(y.y));
  for (int k = 0; k < 4; ++k) c[(lane / 4 + k / 2 * 8) * 8 + lane % 4 * 2 + k % 2] = d[k];
}
