// Warps that wait for each other: named barriers, mbarriers and bulk copies.

using Barrier = unsigned long long;

__device__ unsigned shared(void const* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void bar_sync(int name, int threads) {
  asm volatile("bar.sync %0, %1;" :: "r"(name), "r"(threads) : "memory");
}

__device__ void bar_arrive(int name, int threads) {
  asm volatile("bar.arrive %0, %1;" :: "r"(name), "r"(threads) : "memory");
}

__device__ void init(Barrier* barrier, int arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" :: "r"(shared(barrier)), "r"(arrivals) : "memory");
}

__device__ void arrive(Barrier* barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(shared(barrier)) : "memory");
}

__device__ void arrive_expecting(Barrier* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
               :: "r"(shared(barrier)), "r"(bytes) : "memory");
}

__device__ void wait(Barrier* barrier, int parity) {
  for (int done = 0; !done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(shared(barrier)), "r"(parity) : "memory");
}

__device__ void proxy_fence() { asm volatile("fence.proxy.async;" ::: "memory"); }

__device__ void bulk_load(void* to, void const* from, int bytes, Barrier* barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
               :: "r"(shared(to)), "l"(from), "r"(bytes), "r"(shared(barrier)) : "memory");
}

__device__ void bulk_store(void* to, void const* from, int bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
               :: "l"(to), "r"(shared(from)), "r"(bytes) : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

__device__ void wait_until_read() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

__global__ void two_teams(int const* in, int* out) {
  __shared__ int tile[128];
  int t = threadIdx.x;
  tile[t] = in[t];
  bar_sync(1 + t / 64, 64);
  out[t] = tile[t ^ 63];
}

__global__ void hand_over(int const* in, int* out) {
  __shared__ int tile[32];
  int lane = threadIdx.x % 32;
  if (threadIdx.x < 32) {
    bar_sync(1, 64);
    out[lane] = tile[31 - lane];
  } else {
    tile[lane] = in[lane];
    bar_arrive(1, 64);
  }
}

__global__ void full_and_empty(int const* in, int* out, int tiles) {
  constexpr int full = 1, empty = 3;
  __shared__ int stages[2][32];
  int lane = threadIdx.x % 32;
  for (int k = 0; k < tiles; ++k) {
    if (threadIdx.x < 32) {
      bar_sync(full + k % 2, 64);
      out[32 * k + lane] = stages[k % 2][31 - lane];
      if (k + 2 < tiles) bar_arrive(empty + k % 2, 64);
    } else {
      if (k >= 2) bar_sync(empty + k % 2, 64);
      stages[k % 2][lane] = in[32 * k + lane];
      bar_arrive(full + k % 2, 64);
    }
  }
}

__global__ void ring(int const* in, int* out, int tiles) {
  __shared__ int stages[3][32];
  __shared__ Barrier full[3], empty[3];
  int lane = threadIdx.x % 32;
  if (threadIdx.x < 3) init(full + threadIdx.x, 32), init(empty + threadIdx.x, 64);
  __syncthreads();
  if (threadIdx.x < 64) {
    for (int k = 0; k < tiles; ++k) {
      wait(full + k % 3, k / 3 % 2);
      out[64 * k + threadIdx.x] = stages[k % 3][31 - lane];
      arrive(empty + k % 3);
    }
  } else {
    for (int k = 0; k < tiles; ++k) {
      wait(empty + k % 3, k / 3 % 2 ^ 1);
      stages[k % 3][lane] = in[32 * k + lane];
      arrive(full + k % 3);
    }
  }
}

__global__ void async_arrival(int const* in, int* out) {
  __shared__ int tile[64];
  __shared__ Barrier landed;
  int t = threadIdx.x;
  if (t == 0) init(&landed, 64);
  __syncthreads();
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(shared(tile + t)), "l"(in + t) : "memory");
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: "r"(shared(&landed)) : "memory");
  wait(&landed, 0);
  out[t] = tile[63 - t];
}

__global__ void bulk_in(int const* in, int* out) {
  __shared__ __align__(128) int tile[256];
  __shared__ Barrier landed;
  if (threadIdx.x == 0) init(&landed, 1), proxy_fence();
  __syncthreads();
  if (threadIdx.x == 0) {
    arrive_expecting(&landed, sizeof(tile));
    bulk_load(tile, in + 256 * blockIdx.x, sizeof(tile), &landed);
  }
  wait(&landed, 0);
  for (int k = threadIdx.x; k < 256; k += 64) out[256 * blockIdx.x + k] = tile[255 - k];
}

__global__ void bulk_out(int const* in, int* out, int tiles) {
  __shared__ __align__(128) int tile[64];
  for (int k = 0; k < tiles; ++k) {
    tile[63 - threadIdx.x] = in[64 * k + threadIdx.x];
    proxy_fence();
    __syncthreads();
    if (threadIdx.x == 0) {
      bulk_store(out + 64 * k, tile, sizeof(tile));
      wait_until_read();
    }
    __syncthreads();
  }
}

__global__ void bulk_ring(int const* in, int* out, int tiles) {
  extern __shared__ __align__(128) int stages[];
  __shared__ Barrier full[2], empty[2];
  if (threadIdx.x < 2) init(full + threadIdx.x, 1), init(empty + threadIdx.x, 64), proxy_fence();
  __syncthreads();
  if (threadIdx.x < 64) {
    int sum = 0;
    for (int k = 0; k < tiles; ++k) {
      wait(full + k % 2, k / 2 % 2);
      sum = 3 * sum + stages[k % 2 * 64 + 63 - threadIdx.x];
      arrive(empty + k % 2);
    }
    out[threadIdx.x] = sum;
  } else if (threadIdx.x == 64) {
    for (int k = 0; k < tiles; ++k) {
      if (k >= 2) wait(empty + k % 2, (k / 2 - 1) % 2);
      arrive_expecting(full + k % 2, 256);
      bulk_load(stages + k % 2 * 64, in + 64 * k, 256, full + k % 2);
    }
  }
}
