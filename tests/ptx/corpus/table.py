"""Each kernel's launch, and the mistakes to plant in it, with the findings that they must give."""

from functools import partial

import numpy as np

from tests.ptx.corpus.cases import Case, Mistake, numbers

ints, floats, doubles, shorts = (partial(numbers, dtype) for dtype in ("i4", "f4", "f8", "i2"))
octets = partial(numbers, "u1", low=0, high=256)
halves = partial(numbers, "f2", low=-4, high=5)
RACE, UNWRITTEN, UNWAITED = "race", "uninitialized", "unwaited-async"
OUTSIDE, MISALIGNED = "outside-allocation", "misaligned"
SYNC = "__syncthreads();"


def room(count, dtype="i4"):
    return np.zeros(count, dtype)


def hangs(name, old, new, finds):
    return Mistake(name, old, new, finds, might_hang=True)


# fmt: off
tiles = partial(Case, "tiles.cu")
TILES = [
    tiles("transpose_padded", (floats(50 * 70), room(50 * 70, "f4"), 50, 70), (32, 8), (3, 2),
          mistakes=[
        Mistake("no barrier", SYNC, "", {RACE: "tile["}),
        Mistake("unguarded rows", " && y + j < rows", "", {OUTSIDE: "= in["}),
    ]),
    tiles("transpose_swizzled", (doubles(4096), room(4096, "f8"), 64), 128, (2, 2), mistakes=[
        Mistake("a short tile", "32 * 32]", "31 * 32]", {OUTSIDE: "tile["}),
    ]),
    tiles("stencil", (ints(300), room(300), 300), 128, 3, mistakes=[
        Mistake("a narrow halo", "t < radius", "t < radius - 1", {UNWRITTEN: "window[t + k]"}),
        Mistake("before the start", "i >= radius ? in[i - radius] : 0", "in[i - radius]",
                {OUTSIDE: "window[t] ="}),
    ]),
    tiles("matmul", (floats(2304), floats(2304, -5, 5), room(2304, "f4"), 48), (16, 16), (3, 3),
          mistakes=[
        Mistake("no second barrier", f"{SYNC}  // before", "//", {RACE: "left[y]"}),
    ]),
    tiles("double_buffer", (ints(96 * 5), room(96), 5), 96, mistakes=[
        Mistake("fills the stage in use", "stages[now ^ 1][t]", "stages[now][t]",
                {RACE: "stages[now]"}),
    ]),
    tiles("tree_sum", (ints(512), room(2)), 256, 2, 1024, mistakes=[
        hangs("a barrier in a branch", f"    {SYNC}\n  }}",
              f"    if (i < blockDim.x) {SYNC}\n  }}\n  {SYNC}", {"divergent-barrier": SYNC}),
        Mistake("all write the sum", "if (t == 0) out[blockIdx.x] = partial[0]",
                "out[blockIdx.x] = partial[t]", {RACE: "out["}),
    ]),
    tiles("scan_in_place", (ints(128).view("u4"), room(128, "u4")), 128, mistakes=[
        Mistake("writes while others read", f"{SYNC}  // all", "//", {RACE: "sums[t"}),
    ]),
    tiles("bitonic_sort", (shorts(256), room(256, "i2")), 128, 2, mistakes=[
        Mistake("only warps meet", f"      {SYNC}", "__syncwarp();", {RACE: "keys["}),
    ]),
    tiles("reverse_ragged", (ints(300), room(300), 300), 128, 3, mistakes=[
        Mistake("a whole last tile", "tile[count - 1 - t]", "tile[127 - t]", {UNWRITTEN: "out["}),
    ]),
    tiles("planes_of_pixels", (octets(576), room(576, "u1"), 192), 64, 3, mistakes=[
        Mistake("one byte too many", "k < 3 * 64", "k <= 3 * 64", {OUTSIDE: "packed[k]"}),
    ]),
    tiles("broadcast_scale", (floats(192), room(192, "f4")), 96, 2, mistakes=[
        Mistake("no barrier", SYNC, "", {RACE: "scale"}),
    ]),
    tiles("register_tiles", (floats(768), floats(768, -5, 5), room(1024, "f4"), 24), 64, mistakes=[
        Mistake("half a tile", "i < 256", "i < 128", {UNWRITTEN: "+= left[k]"}),
    ]),
    tiles("count_positive", (ints(288), room(288)), 96, 3),
]

addresses = partial(Case, "addresses.cu")
STARTS = np.cumsum(ints(65, 0, 6), dtype="i4")
ADDRESSES = [
    addresses("gather_rows", (floats(20 * 50), ints(12, 0, 20) | 1, room(600, "f4"), 50), 32, 12,
              mistakes=[
        Mistake("rows count from 1", "rows[blockIdx.x]", "rows[blockIdx.x] + 20",
                {OUTSIDE: "table["}),
    ]),
    addresses("scatter", (ints(128), np.arange(128, dtype="i4") * 37 % 128, room(128)), 64, 2,
              mistakes=[
        Mistake("blocks share places", "places[i]", "places[threadIdx.x]", {RACE: "out["}),
    ]),
    addresses("look_up", (octets(192), floats(256), room(192, "f4")), 96, 2, mistakes=[
        Mistake("a signed index", "cached[codes[i]]", "cached[(signed char)codes[i]]",
                {OUTSIDE: "cached["}),
    ]),
    addresses("sparse_rows", (STARTS, ints(STARTS[-1], 0, 200), floats(200), room(64, "f4")), 64,
              mistakes=[
        Mistake("one entry too many", "k < starts", "k <= starts", {OUTSIDE: "columns[k]"}),
    ]),
    addresses("masked_copy", (shorts(256), ints(256) > 0, room(256, "i2")), 64, mistakes=[
        Mistake("another's predicate", "keep[255 - i] ?", "keep[i] ?", {UNWRITTEN: "out[i]"}),
    ]),
    addresses("vectors_and_tail", (floats(1003), room(1003, "f4"), 1003), 64, 2, mistakes=[
        Mistake("an odd start", "const*>(in)", "const*>(in + 1)", {MISALIGNED: "float4"}),
        Mistake("a vector over the end", "v < n / 4", "v < (n + 3) / 4", {OUTSIDE: "float4"}),
    ]),
    addresses("padded_vectors", (floats(512), room(512, "f4")), 128, mistakes=[
        Mistake("padded by one", "32 + 4", "32 + 1", {MISALIGNED: "float4"}),
    ]),
    addresses("carve_dynamic", (octets(45), doubles(45), room(45, "f8"), 45), 64, shared=48 + 360,
              mistakes=[
        Mistake("not rounded up", "(n + 7) / 8 * 8", "n", {MISALIGNED: "values["}),
        Mistake("more than was asked for", "(n + 7) / 8 * 8", "8 * n", {OUTSIDE: "values["}),
    ]),
    addresses("odd_arrays", (ints(64), room(64, "i8")), 64, shared=256, mistakes=[
        Mistake("into the next array", "t < 19", "t < 24", {OUTSIDE: "counts[t]"}),
    ]),
    addresses("places_in_order", (room(8),), 1, shared=4),
    addresses("places_out_of_order", (room(6),), 1, shared=4),
    addresses("through_a_call", (ints(100), room(100), 100), 64, mistakes=[
        Mistake("no barrier", SYNC, "", {RACE: "to[k] = from["}),
    ]),
    addresses("local_counts", (octets(512), room(256)), 32, mistakes=[
        Mistake("past a local array", "k] % 8]", "k] % 80]", {OUTSIDE: "++counts"}),
    ]),
    addresses("padded_structs", (ints(64), room(64)), 64),
    addresses("volume", (ints(210), room(210), 7), (5, 3, 4), (1, 2, 2), mistakes=[
        Mistake("one plane too many", "z < depth", "z <= depth", {OUTSIDE: "out[i]"}),
    ]),
]

warps = partial(Case, "warps.cu")
WARPS = [
    warps("block_sum", (ints(320), room(2)), 160, 2, mistakes=[
        Mistake("warps that aren't there", "lane < blockDim.x / 32 ? of_warp[lane] : 0",
                "of_warp[lane]", {UNWRITTEN: "of_warp[lane]"}),
        Mistake("only warps meet", SYNC, "__syncwarp();", {RACE: "of_warp["}),
    ]),
    warps("warp_transpose", (ints(128), room(128)), 128, mistakes=[
        Mistake("no __syncwarp", "__syncwarp();", "", {RACE: "tiles[warp]"}),
    ]),
    warps("last_warp_sum", (ints(64), room(1)), 32, mistakes=[
        Mistake("trusts lockstep", "__syncwarp();  // all", "//", {RACE: "sums[t"}),
    ]),
    warps("half_warps", (ints(32), room(32)), 32, mistakes=[
        Mistake("reads the other half", "t ^ 15", "t ^ 31", {RACE: "tile[t"}),
        hangs("the other half's mask", "t < 16 ?", "t >= 16 ?",
              {"divergent-barrier": "syncwarp", "deadlock": "syncwarp"}),
    ]),
    warps("segmented_scan", (floats(64), room(64, "f4")), 64, mistakes=[
        hangs("lanes that have returned", "  for (", "  if (threadIdx.x > 59) return;\n  for (",
              {UNWRITTEN: "shfl"}),
    ]),
    warps("compact", (ints(96), room(96)), 96, mistakes=[
        Mistake("warps share the output", "threadIdx.x - lane + rank", "rank", {RACE: "out["}),
    ]),
    warps("peers", (ints(64), room(64, "u4")), 64),
    warps("histogram", (octets(1000), room(16), 1000), 96, 3, mistakes=[
        Mistake("not atomic", "atomicAdd(&bins[in[i] % 16], 1)", "++bins[in[i] % 16]",
                {RACE: "++bins"}),
        Mistake("never cleared", "if (threadIdx.x < 16) bins[threadIdx.x] = 0;", "",
                {UNWRITTEN: "bins["}),
        Mistake("read while counting", f"{SYNC}  // all", "//", {RACE: "bins["}),
    ]),
    warps("extremes", (ints(128), room(4)), 64, 2),
    warps("tickets", (ints(64), room(1)), 64, mistakes=[
        Mistake("cleared too late", SYNC, "", {RACE: "length"}),
    ]),
]
REFUSED = [warps("last_block_sums", (ints(160), room(5), room(1, "u4"), room(1)), 32, 5)]

ampere = partial(Case, "ampere.cu")
AMPERE = [
    ampere("async_tile", (ints(512), room(512)), 64, 2, mistakes=[
        Mistake("no commit", "commit();", "", {UNWAITED: "tile[255 - k]"}),
        Mistake("waits after the barrier", f"wait<0>();\n  {SYNC}", f"{SYNC}\n  wait<0>();",
                {RACE: "tile"}),
        Mistake("an odd source", "256 + 4 * t)", "256 + 2 * t)", {MISALIGNED: "copy16"}),
    ]),
    ampere("three_stages", (ints(256 * 7), room(256 * 7), 7), 64, mistakes=[
        Mistake("one group too many", "wait<1>", "wait<2>", {UNWAITED: "stages[read]"}),
        Mistake("no empty groups", "+ 4 * t);\n    commit();\n    for",
                "+ 4 * t), commit();\n\n    for", {UNWAITED: "stages[read]"}),
        Mistake("fetches past the end", "if (k + 2 < tiles) ", "", {OUTSIDE: "copy16"}),
    ]),
    ampere("own_prefetch", (floats(64 * 5), room(64, "f4"), 5), 64, mistakes=[
        Mistake("reads the slot in flight", "slots[k % 2]", "slots[(k + 1) % 2]",
                {UNWAITED: "sum +="}),
    ]),
    ampere("zero_fill", (floats(201), room(256, "f4"), 201), 32, 2, mistakes=[
        Mistake("a whole last vector", "in, bytes)", "in, bytes ? 16 : 0)", {OUTSIDE: "copy16"}),
    ]),
    ampere("swizzled_fragments", (shorts(1024).view("u2"), room(512, "u4")), 32, mistakes=[
        Mistake("no wait", "wait<0>();", "", {UNWAITED: "load_matrices"}),
    ]),
    ampere("transpose_matrices", (shorts(128).view("u2"), room(128, "u2")), 32, mistakes=[
        Mistake("rows of 24 bytes", "8 + 8", "8 + 4", {MISALIGNED: "load_transposed"}),
    ]),
    ampere("one_mma", (halves(256).view("u2"), halves(128).view("u2"), room(128, "f4")), 32,
           mistakes=[
        Mistake("half of B", "lane < 16", "lane < 8", {UNWRITTEN: "load_transposed"}),
    ]),
]

producers = partial(Case, "producers.cu")
CONSUME = "out[64 * k + threadIdx.x] = stages[k % 3][31 - lane];"
RELEASE = "arrive(empty + k % 3);"
PRODUCERS = [
    producers("two_teams", (ints(128), room(128)), 128, mistakes=[
        Mistake("reads the other team's", "t ^ 63", "t ^ 127", {RACE: "tile[t"}),
    ]),
    producers("hand_over", (ints(32), room(32)), 64, mistakes=[
        Mistake("arrives too soon", "tile[lane] = in[lane];\n    bar_arrive(1, 64);",
                "bar_arrive(1, 64);\n    tile[lane] = in[lane];", {RACE: "tile["}),
    ]),
    producers("full_and_empty", (ints(192), room(192), 6), 64, mistakes=[
        hangs("one barrier for two stages", "bar_arrive(empty + k % 2", "bar_arrive(empty",
              {"deadlock": "bar_sync", "divergent-barrier": "bar_"}),
    ]),
    producers("ring", (ints(32 * 8), room(64 * 8), 8), 96, mistakes=[
        hangs("the producer's parity", "k / 3 % 2 ^ 1", "k / 3 % 2", {"deadlock": "wait("}),
        hangs("too many arrivals", "threadIdx.x, 64)", "threadIdx.x, 96)", {"deadlock": "wait("}),
        hangs("releases before reading", f"{CONSUME}\n      {RELEASE}", f"{RELEASE}\n{CONSUME}",
              {RACE: "stages[k % 3]"}),
    ]),
    producers("async_arrival", (ints(64), room(64)), 64, mistakes=[
        hangs("no wait", "wait(&landed, 0);", "", {UNWAITED: "tile[63 - t]"}),
    ]),
    producers("bulk_in", (ints(512), room(512)), 64, 2, mistakes=[
        hangs("expects too much", "&landed, sizeof(tile))", "&landed, 2 * sizeof(tile))",
              {"deadlock": "wait("}),
        hangs("the wrong phase", "wait(&landed, 0)", "wait(&landed, 1)",
              {RACE: "wait(", UNWAITED: "tile[255 - k]"}),
    ]),
    producers("bulk_out", (ints(192), room(192), 3), 64, mistakes=[
        Mistake("no proxy fence", "proxy_fence();", "", {"missing-fence": "bulk_store"}),
        Mistake("refills too soon", "wait_until_read();", "if (k == tiles - 1) wait_until_read();",
                {UNWAITED: "tile[63"}),
    ]),
    producers("bulk_ring", (ints(64 * 7), room(64), 7), 96, shared=512, mistakes=[
        hangs("one parity for ever", "wait(full + k % 2, k / 2 % 2)", "wait(full + k % 2, 0)",
              {RACE: "wait(", UNWAITED: "sum = 3"}),
    ]),
]

WITH_LIBRARIES = [
    Case("libraries.cu", "groups_of_16", (ints(64), room(64)), 64, mistakes=[
        Mistake("reads another group's", "^ 7", "^ 23", {RACE: "tile["}),
    ]),
    Case("libraries.cu", "arrive_then_wait", (ints(64), room(64)), 64),
    Case("cute_transpose.cu", "cute_transpose", (floats(4096), room(4096, "f4"), 64), 128, (2, 2),
         mistakes=[
        Mistake("no barrier", SYNC, "", {RACE: "local_partition(S"}),
    ]),
    Case("cute_ragged.cu", "cute_ragged", (floats(75 * 16), room(75 * 16, "f4"), 75), 64, 3,
         mistakes=[
        Mistake("tests the column", "get<0>(where", "get<1>(where", {OUTSIDE: "copy(mover"}),
    ]),
    Case("cute_stages.cu", "cute_stages", (halves(4096), room(4096, "f2"), 4), 64, shared=4096,
         mistakes=[
        Mistake("no second barrier", f"{SYNC}  // before", "//", {RACE: "copy("}),
    ]),
]
# fmt: on


def neighbours(kernel, *more, dtype="i4", shared=0):
    args = numbers(dtype, 1024), room(1024, dtype), *more
    return Case("neighbours.cu", kernel, args, 64, shared=shared)


NEIGHBOURS = [
    neighbours("read_run<int, 4, 4, 0>"),
    neighbours("read_run<int, 4, 6, 0>"),
    neighbours("read_run<int, 4, 5, 0>"),
    neighbours("read_run<int, 4, 4, 1>"),
    neighbours("read_run<int, 3, 4, 0>"),
    neighbours("read_run<double, 2, 2, 0>", dtype="f8"),
    neighbours("read_run<short, 8, 8, 0>", dtype="i2"),
    neighbours("read_run<unsigned char, 4, 4, 0>", dtype="u1"),
    neighbours("write_run<int, 8, 8, 0>"),
    neighbours("write_run<int, 3, 4, 0>"),
    neighbours("write_run<int, 4, 8, 2>"),
    neighbours("write_run<short, 4, 4, 0>", dtype="i2"),
    neighbours("write_run<short, 8, 8, 0>", dtype="i2"),
    neighbours("widen_shorts", dtype="i2"),
    neighbours("read_with_a_gap"),
    neighbours("run_time_stride", 4),
    neighbours("read_dynamic", shared=1024),
    neighbours("behind_an_odd_array"),
    neighbours("read_volatile"),
    neighbours("rows_in_a_loop", 5),
    neighbours("branches_differ"),
    neighbours("guarded_one_by_one", 201),
    neighbours("swizzled_vectors"),
    neighbours("update_in_place"),
    neighbours("two_arrays_by_turns"),
    neighbours("stores_between_reads"),
]

RIGHT = [*TILES, *ADDRESSES, *WARPS, *AMPERE, *PRODUCERS, *WITH_LIBRARIES, *NEIGHBOURS]
WRONG = [wrong for case in RIGHT for wrong in case.with_each_mistake()]
