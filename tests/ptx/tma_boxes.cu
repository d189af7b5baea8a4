// Moves boxes through a ring of stages, by bare descriptors of any rank, and keeps a copy of all
// its shared memory after each. So one compilation serves every case.
#include <cuda.h>

#define PTX(...) asm volatile(__VA_ARGS__ : "memory")
#define CORNER "r"(c[0]), "r"(c[1]), "r"(c[2]), "r"(c[3]), "r"(c[4])
#define LOAD(rank, corner) PTX("cp.async.bulk.tensor." #rank "d.shared::cluster.global." \
  "mbarrier::complete_tx::bytes [%0], [%1, {" corner "}], [%2];" \
  :: "r"(tile), "l"(&map), "r"(barrier), CORNER)
#define STORE(rank, corner) PTX("cp.async.bulk.tensor." #rank "d.global.shared::cta.bulk_group " \
  "[%1, {" corner "}], [%0];" :: "r"(tile), "l"(&map), "n"(0), CORNER)
#define BY_RANK(COPY) switch (rank) { \
  case 1: COPY(1, "%3"); break; \
  case 2: COPY(2, "%3, %4"); break; \
  case 3: COPY(3, "%3, %4, %5"); break; \
  case 4: COPY(4, "%3, %4, %5, %6"); break; \
  case 5: COPY(5, "%3, %4, %5, %6, %7"); }

__device__ unsigned at(const void* p) { return unsigned(__cvta_generic_to_shared(p)); }

__device__ void load(const CUtensorMap& map, int rank, const int* c, unsigned tile, unsigned barrier) {
  BY_RANK(LOAD)
}

__device__ void store(const CUtensorMap& map, int rank, const int* c, unsigned tile) {
  BY_RANK(STORE)
}

// It gives up in the end, so that a fault in the model can't hang the GPU that checks it.
__device__ void wait(unsigned barrier, int parity) {
  int done = 0;
#pragma unroll 1
  for (int tries = 0; !done && tries < 1 << 20; ++tries)
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; "
                 "selp.b32 %0, 1, 0, p; }" : "=r"(done) : "r"(barrier), "r"(parity) : "memory");
}

__global__ void boxes(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to,
                      const int* corners, uint4* seen, int rank, int blocks, int steps, int stages,
                      int box_bytes, int stage_bytes, int skew) {
  extern __shared__ __align__(1024) uint4 shared[];
  __shared__ unsigned long long full[4];
  const int vectors = stage_bytes / 16, t = threadIdx.x;
  if (blockIdx.x >= blocks) return;
  uint4* ring = shared + (-at(shared) % 1024 + skew) / 16;
  corners += blockIdx.x * steps * 10;
  seen += blockIdx.x * steps * vectors;

  for (int i = t; i < stages * vectors; i += blockDim.x) ring[i] = make_uint4(~i, i, 0xabcdef12, i * i);
  if (t < stages) PTX("mbarrier.init.shared.b64 [%0], 1;" :: "r"(at(full + t)));
  PTX("fence.proxy.async;" ::);
  __syncthreads();

  for (int step = 1 - stages; step < steps; ++step) {
    if (int ahead = step + stages - 1; t == 0 && ahead < steps) {
      unsigned barrier = at(full + ahead % stages);
      PTX("cp.async.bulk.wait_group.read 0;" ::);
      PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(barrier), "r"(box_bytes));
      load(from, rank, corners + 10 * ahead, at(ring + ahead % stages * vectors), barrier);
    }
    if (step < 0) continue;
    uint4* tile = ring + step % stages * vectors;
    __syncthreads();
    wait(at(full + step % stages), step / stages % 2);
    for (int i = t; i < vectors; i += blockDim.x) {
      uint4 held = seen[step * vectors + i] = tile[i];
      tile[i] = make_uint4(held.x + i, held.y, ~held.z, held.w ^ step);
    }
    PTX("fence.proxy.async;" ::);
    __syncthreads();
    if (t == 0) {
      store(to, rank, corners + 10 * step + 5, at(tile));
      PTX("cp.async.bulk.commit_group;" ::);
    }
  }
  PTX("cp.async.bulk.wait_group 0;" ::);
}
