// Tiles through shared memory, in plain CUDA.

__global__ void transpose_padded(float const* in, float* out, int rows, int columns) {
  __shared__ float tile[32][33];
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) {
    if (x < columns && y + j < rows)
      tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * columns + x];
  }
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) {
    if (x < rows && y + j < columns)
      out[(y + j) * rows + x] = tile[threadIdx.x][threadIdx.y + j];
  }
}

__device__ int swizzled(int row, int column) { return row * 32 + (column ^ row); }

__global__ void transpose_swizzled(double const* in, double* out, int n) {
  __shared__ double tile[32 * 32];
  int lane = threadIdx.x % 32, top = blockIdx.y * 32, left = blockIdx.x * 32;
  for (int row = threadIdx.x / 32; row < 32; row += blockDim.x / 32)
    tile[swizzled(row, lane)] = in[(top + row) * n + left + lane];
  __syncthreads();
  for (int row = threadIdx.x / 32; row < 32; row += blockDim.x / 32)
    out[(left + row) * n + top + lane] = tile[swizzled(lane, row)];
}

__global__ void stencil(int const* in, int* out, int n) {
  constexpr int radius = 3;
  __shared__ int window[128 + 2 * radius];
  int t = threadIdx.x, i = blockIdx.x * 128 + t;
  window[t + radius] = i < n ? in[i] : 0;
  if (t < radius) {
    window[t] = i >= radius ? in[i - radius] : 0;
    window[t + radius + 128] = i + 128 < n ? in[i + 128] : 0;
  }
  __syncthreads();
  if (i >= n) return;
  int sum = 0;
  for (int k = 0; k <= 2 * radius; ++k) sum += (k + 1) * window[t + k];
  out[i] = sum;
}

__global__ void matmul(float const* a, float const* b, float* c, int n) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    left[y][x] = a[row * n + base + x];
    right[y][x] = b[(base + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();  // before the next tiles
  }
  c[row * n + column] = sum;
}

__global__ void double_buffer(int const* in, int* out, int steps) {
  __shared__ int stages[2][96];
  int t = threadIdx.x, now = 0, sum = 0;
  stages[0][t] = in[t];
  for (int step = 0; step < steps; ++step) {
    __syncthreads();
    if (step + 1 < steps) stages[now ^ 1][t] = in[(step + 1) * 96 + t];
    sum = 3 * sum + stages[now][95 - t];
    now ^= 1;
  }
  out[t] = sum;
}

__global__ void tree_sum(int const* in, int* out) {
  extern __shared__ int partial[];
  unsigned t = threadIdx.x;
  partial[t] = in[blockIdx.x * blockDim.x + t];
  __syncthreads();
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    unsigned i = 2 * step * t;
    if (i < blockDim.x) partial[i] += partial[i + step];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = partial[0];
}

__global__ void scan_in_place(unsigned const* in, unsigned* out) {
  __shared__ unsigned sums[128];
  int t = threadIdx.x;
  sums[t] = in[t];
  for (int step = 1; step < 128; step *= 2) {
    __syncthreads();
    unsigned before = t >= step ? sums[t - step] : 0;
    __syncthreads();  // all have read
    sums[t] += before;
  }
  out[t] = sums[t];
}

__global__ void bitonic_sort(short const* in, short* out) {
  __shared__ short keys[128];
  unsigned t = threadIdx.x;
  keys[t] = in[blockIdx.x * 128 + t];
  __syncthreads();
  for (unsigned run = 2; run <= 128; run *= 2) {
    for (unsigned gap = run / 2; gap > 0; gap /= 2) {
      unsigned other = t ^ gap;
      if (other > t) {
        short mine = keys[t], theirs = keys[other];
        if ((mine > theirs) == ((t & run) == 0)) keys[t] = theirs, keys[other] = mine;
      }
      __syncthreads();
    }
  }
  out[blockIdx.x * 128 + t] = keys[t];
}

// The threads past the end return before the barrier, which doesn't wait for them.
__global__ void reverse_ragged(int const* in, int* out, int n) {
  __shared__ int tile[128];
  int first = blockIdx.x * 128, count = min(128, n - first), t = threadIdx.x;
  if (t >= count) return;
  tile[t] = in[first + t];
  __syncthreads();
  out[first + t] = tile[count - 1 - t];
}

__global__ void planes_of_pixels(unsigned char const* rgb, unsigned char* planes, int pixels) {
  __shared__ unsigned char packed[3 * 64];
  int t = threadIdx.x;
  for (int k = t; k < 3 * 64; k += 64) packed[k] = rgb[blockIdx.x * 3 * 64 + k];
  __syncthreads();
  for (int colour = 0; colour < 3; ++colour)
    planes[colour * pixels + blockIdx.x * 64 + t] = packed[3 * t + colour];
}

__global__ void broadcast_scale(float const* in, float* out) {
  __shared__ float scale;
  if (threadIdx.x == 0) scale = 1 / (2 * in[blockIdx.x] + 1);
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] * scale;
}

__global__ void count_positive(int const* in, int* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int count = __syncthreads_count(in[i] > 0);
  int any_large = __syncthreads_or(in[i] > 97), all_small = __syncthreads_and(in[i] < 99);
  out[i] = 4 * count + 2 * !!any_large + !!all_small;
}

// Each of 64 threads holds 4 x 4 of a 32 x 32 product in registers.
__global__ void register_tiles(float const* a, float const* b, float* c, int depth) {
  __shared__ float left[8][32], right[8][32];
  int row = threadIdx.x / 8 * 4, column = threadIdx.x % 8 * 4;
  float sums[4][4] = {};
  for (int base = 0; base < depth; base += 8) {
    for (int i = threadIdx.x; i < 256; i += 64) {
      left[i % 8][i / 8] = a[i / 8 * depth + base + i % 8];
      right[i / 32][i % 32] = b[base * 32 + i];
    }
    __syncthreads();
    for (int k = 0; k < 8; ++k)
      for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] += left[k][row + i / 4] * right[k][column + i % 4];
    __syncthreads();
  }
  for (int i = 0; i < 16; ++i) c[(row + i / 4) * 32 + column + i % 4] = sums[i / 4][i % 4];
}
