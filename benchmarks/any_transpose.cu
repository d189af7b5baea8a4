// B = A transposed, for a row-major A of any M x N. The rows of both may start anywhere, yet a
// block loads aligned 16-byte vectors and stores whole 32-byte sectors.
//
// It loads the vectors that cover its part of each row of A. In each row of B it then writes a run
// that starts on a sector, up to a sector before its tile, so it also loads a halo of earlier rows.
// Both shifts follow from M_REST = M % (2 * V) and N_REST = N % V, where a vector has V elements.
// So the offsets at which a thread gathers a vector from shared memory are constants.
//
// A group is V rows, which give one vector of B. A tile is DOWN groups by ACROSS vectors, and
// SPLIT threads share a square of V x V elements.
template <class T, unsigned M_REST, unsigned N_REST, unsigned DOWN, unsigned ACROSS,
          unsigned SPLIT, unsigned BLOCKS>
__global__ void __launch_bounds__(DOWN * ACROSS * SPLIT, BLOCKS)
any_transpose(const T* __restrict__ A, T* __restrict__ B, unsigned M, unsigned N) {
  constexpr unsigned V = 16 / sizeof(T), W = 4 / sizeof(T), THREADS = DOWN * ACROSS * SPLIT;
  constexpr unsigned HALO = (M_REST > 0) + (M_REST % V > 0), GROUPS = HALO + DOWN;
  constexpr unsigned PITCH = 4 * (ACROSS + (N_REST > 0));  // in words
  constexpr unsigned GROUP = V * PITCH + 1;                // odd, so groups differ in their banks
  extern __shared__ unsigned tile[];
  const unsigned t = threadIdx.x, lane = t % 32;
  const int top = (blockIdx.x * DOWN - HALO) * V;
  const unsigned left = (blockIdx.y + blockIdx.z * gridDim.y) * ACROSS * V;

  // A warp loads 8 vectors from the same row of 4 groups. The last vector of each row goes apart.
  struct Spot { unsigned group, row, part; };
  constexpr unsigned JOBS = V * ACROSS / 8 * ((GROUPS + 3) / 4), WARPS = THREADS / 32;
  constexpr unsigned ROUNDS = (JOBS + WARPS - 1) / WARPS;
  constexpr unsigned EXTRA = N_REST ? ((GROUPS + 31) / 32 * V + WARPS - 1) / WARPS : 0;
  auto spot = [&](unsigned round) {
    const unsigned job = round % ROUNDS * WARPS + t / 32 % WARPS, rest = job / V;
    if (round >= ROUNDS) return Spot{rest * 32 + lane, job % V, ACROSS};
    return Spot{rest / (ACROSS / 8) * 4 + lane / 8, job % V, rest % (ACROSS / 8) * 8 + lane % 8};
  };
  uint4 held[ROUNDS + EXTRA] = {};
#pragma unroll
  for (unsigned round = 0; round < ROUNDS + EXTRA; ++round) {
    const auto [group, row, part] = spot(round);
    const unsigned from = ((top + group * V + row) * N + left) / V + part;
    if (group < GROUPS && from < M * N / V) held[round] = reinterpret_cast<const uint4*>(A)[from];
  }
#pragma unroll
  for (unsigned round = 0; round < ROUNDS + EXTRA; ++round) {
    const auto [group, row, part] = spot(round);
    unsigned* to = tile + group * GROUP + row * PITCH + 4 * part;
    const auto [x, y, z, w] = held[round];
    if (group < GROUPS) to[0] = x, to[1] = y, to[2] = z, to[3] = w;
  }
  __syncthreads();

  // The halves of a warp work 16 banks apart. Rows from `loaded` on miss A's last, partial vector.
  const unsigned slot = t / DOWN % ACROSS, share = t / DOWN / ACROSS % SPLIT;
  const unsigned part = DOWN == 32 ? slot : slot / 8 * 8 + slot % 2 * 4 + slot / 2 % 4;
  const int loaded = N >= V ? M - (M * N % V > 0) : M - V;
#pragma unroll
  for (unsigned s = 0; s < SPLIT; ++s) {
    if (s != share) continue;
#pragma unroll
    for (unsigned column = s * V / SPLIT; column < (s + 1) * V / SPLIT; ++column) {
      const unsigned n = left + part * V + column;
      const unsigned group = HALO + t % DOWN - (part * M_REST + column * M_REST / V) % 2;
      const int early = column * M_REST % V, m = top + group * V - early;
      const unsigned* square = tile + group * GROUP + 4 * part;
      unsigned words[4] = {};
#pragma unroll
      for (int i = 0; i < V; ++i) {
        const unsigned row = (i - early) % V;
        const unsigned* start = square + int(row * PITCH - (i < early) * GROUP);
        const unsigned value = reinterpret_cast<const T*>(start)[column + row * N_REST % V];
        // One instruction puts it into its word, where a shift and an OR would take two.
        const unsigned into = W == 2 ? 0x5410 : i % W == 1 ? 0x3240 : i % W == 2 ? 0x3410 : 0x4210;
        words[i / W] = i % W ? __byte_perm(words[i / W], value, into) : value;
      }
      if (n < N && m >= 0 && m + int(V) <= loaded)
        *reinterpret_cast<uint4*>(B + (n * M + m)) = {words[0], words[1], words[2], words[3]};
    }
  }

  // What lies before the first and after the last vector of a row of B goes one by one.
  if (blockIdx.x > 0 || (M_REST % V == 0 && loaded == M)) return;
#pragma unroll 4
  for (unsigned i = t; i < ACROSS * V * 3 * V; i += THREADS) {
    const unsigned n = left + i / (3 * V), k = i % (3 * V);
    const int head = -n * M % V, tail = head + max(loaded - head, 0) / V * V;
    const int m = k < V ? k : tail + k - V;
    if (n < N && m < M && (k >= V || m < head)) B[n * M + m] = A[m * N + n];
  }
}
