"""Seeded, varied copy kernels, some with a planted bug. `build(seed)` always gives the same one."""

import linecache
import random
from dataclasses import dataclass

import numpy as np

import cute_teach as cute

TYPES = [
    cute.uint1_t, cute.uint4_t, cute.uint8_t, cute.int8_t, cute.half_t, cute.half_t,
    cute.bfloat16_t, cute.float32_t, cute.float32_t, cute.int32_t, cute.float64_t, cute.uint64_t,
]  # fmt: skip
BUGS = [
    "no barrier", "no wait", "no predicate", "extra threads", "run-time unit stride",
    "values across the stride", "odd start", "three stages", "small swizzle base", "skipped load",
    "overlapping blocks",
]  # fmt: skip
MATRIX_ATOMS = [
    ("SM75_U32x1_LDSM_N", "SM90_U32x1_STSM_N", 1), ("SM75_U32x2_LDSM_N", "SM90_U32x2_STSM_N", 2),
    ("SM75_U32x4_LDSM_N", "SM90_U32x4_STSM_N", 4), ("SM75_U16x2_LDSM_T", "SM90_U16x2_STSM_T", 1),
    ("SM75_U16x4_LDSM_T", "SM90_U16x4_STSM_T", 2), ("SM75_U16x8_LDSM_T", "SM90_U16x8_STSM_T", 4),
]  # fmt: skip


@dataclass
class Case:
    kernel: object
    text: str
    args: tuple
    grid: tuple
    block: int
    output: np.ndarray  # the destination's bytes
    bug: str


def define(text, **constants):
    """A kernel from text, filed where `inspect` will find it."""
    name = f"<kernel {hash(text)}>"
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    names = {"cute": cute, **constants}
    exec(compile(text, name, "exec"), names)
    return cute.kernel(names["generated"])


def build(seed):
    rng = random.Random(seed)
    bug = rng.choice(BUGS) if rng.random() < 0.4 else ""
    path = rng.choice(["direct", "registers", "shared", "shared", "async", "async", "matrix"])
    dtype = cute.half_t if path == "matrix" else rng.choice(TYPES)
    width = 128 if path == "matrix" else rng.choice([32, 64, 128] + [8, 16] * (path != "async"))
    vector = max(width, dtype.bits) // dtype.bits
    ragged = path != "matrix" and (rng.random() < 0.4 or bug == "no predicate")

    # Shapes are (slow, fast) in memory, and `turn` makes them column-major half of the time.
    row_major = path == "matrix" or rng.random() < 0.5
    turn = (lambda pair: pair) if row_major else (lambda pair: pair[::-1])
    threads = rng.choice(
        [(8, 4), (16, 4), (8, 8)] + [(4, 8), (32, 1), (12, 4)] * (path != "matrix")
    )
    values = (rng.choice([1, 1, 2]), vector * rng.choice([1, 1, 2]))
    tile = (
        threads[0] * values[0] * rng.choice([1, 2]),
        threads[1] * values[1] * rng.choice([1, 2]),
    )
    if path == "matrix":
        tile = (max(tile[0], 32), tile[1])
    grid = (rng.randint(1, 3), rng.randint(1, 2))
    shape = (tile[0] * grid[0], tile[1] * grid[1])
    if ragged:
        shape = (
            shape[0] - rng.randrange(1, tile[0]),
            shape[1] - vector * rng.randrange(threads[1]),
        )
    order = cute.LayoutRight if row_major == (rng.random() < 0.8) else cute.LayoutLeft
    inward = cute.LayoutRight if row_major else cute.LayoutLeft

    word = getattr(cute, f"uint{vector * dtype.bits}_t")
    plain = cute.Copy_Atom(cute.UniversalCopy(word), dtype)
    atom = plain
    if path == "async":
        cache = "CACHEGLOBAL" if word.bits == 128 and rng.random() < 0.5 else "CACHEALWAYS"
        op = getattr(cute, f"SM80_CP_ASYNC_{cache}" + "_ZFILL" * (rng.random() < 0.5))
        atom = cute.Copy_Atom(op(word), dtype)
    elif not ragged and rng.random() < 0.25:
        atom = cute.Copy_Atom(rng.choice([cute.DefaultCopy, cute.AutoVectorizingCopy]), dtype)
    thread_layout = cute.Layout(turn(threads), order)
    if bug == "values across the stride":
        values = values[::-1]
    value_layout = cute.Layout(turn(values), inward)
    if bug == "values across the stride":
        value_layout = cute.Layout(turn(values), cute.LayoutLeft if row_major else cute.LayoutRight)
    constants = {
        "T": dtype,
        "tile": turn(tile),
        "load": cute.make_tiled_copy(atom, thread_layout, value_layout),
        "store": cute.make_tiled_copy(plain, thread_layout, value_layout),
    }
    stages = 3 if bug == "three stages" else rng.choice([1, 1, 2])
    constants["staged"] = _shared_layout(rng, turn, tile, vector, stages, bug)
    if path == "matrix":
        constants |= _matrix_copies(rng)

    text = _body(rng, path, ragged, bug, stages)
    pitch = -(-shape[1] * dtype.bits // 128) * 128 // dtype.bits + rng.choice(
        [0, 0, 128 // dtype.bits]
    )
    unit = cute.dyn(1) if bug == "run-time unit stride" else 1
    lift = cute.dyn if rng.random() < 0.7 else int
    layout = cute.Layout(turn((lift(shape[0]), lift(shape[1]))), turn((lift(pitch), unit)))
    # Room behind the matrix, so that most overruns can run on a GPU and be compared.
    nbytes = (shape[0] + 3 * tile[0] + 64) * (pitch + tile[1]) * dtype.bits // 8
    source = np.frombuffer(rng.randbytes(nbytes), np.uint8).copy()
    output = np.full(nbytes, 0xA5, np.uint8)
    start = max(dtype.bits, 8) // dtype.bits * (bug == "odd start")
    args = tuple(
        cute.make_tensor(cute.make_gmem_ptr(dtype, array) + start, layout)
        for array in (source, output)
    )
    block = threads[0] * threads[1] + 32 * (bug == "extra threads")
    return Case(define(text, **constants), text, args, turn(grid), block, output, bug)


def _shared_layout(rng, turn, tile, vector, stages, bug):
    style = "swizzled" if bug in ("three stages", "small swizzle base") else rng.choice(
        ["plain", "padded", "swizzled", "swizzled"]
    )  # fmt: skip
    pitch = tile[1] + vector * (style == "padded")
    layout = cute.Layout((*turn(tile), stages), (*turn((pitch, 1)), pitch * tile[0]))
    if style != "swizzled":
        return layout
    base = max(vector.bit_length() - 1 - (bug == "small swizzle base"), 0)
    bits = rng.randint(1, 3)
    shift = rng.randint(bits, 3) + 3 * (bug == "three stages")
    return cute.composition(cute.Swizzle(bits, base, shift), layout)


def _matrix_copies(rng):
    """One warp reads fragments with ldmatrix and writes them back with stmatrix."""
    load, store, _ = rng.choice(MATRIX_ATOMS)
    across = load.endswith("_N")
    lanes, pair = ((4, 8), (64, 1)), (2, 32)
    if not across:
        lanes, pair = ((4, 8), (2, 32)), (2, 1)
    layout_tv = cute.Layout((lanes[0], (pair[0], 4)), (lanes[1], (pair[1], 8)))
    return {
        name: cute.make_tiled_copy_impl(
            cute.Copy_Atom(getattr(cute, op), cute.half_t), layout_tv, (32, 8)
        )
        for name, op in (("unpack", load), ("pack", store))
    }


def _body(rng, path, ragged, bug, stages):
    guarded = ragged and bug != "no predicate"

    def copy(tiled, src, dst):
        if guarded:
            return f"cute.copy_if({tiled}, inside, {src}, {dst})"
        forms = [f"copy({tiled}, "] + ["copy(", "copy_aligned("] * (tiled == "store")
        return f"cute.{rng.choice(forms)}{src}, {dst})"

    target = "(0, cute.blockIdx.y)" if bug == "overlapping blocks" else "block"
    lines = [
        "block = (cute.blockIdx.x, cute.blockIdx.y)",
        "mine = load.get_slice(cute.threadIdx.x)",
        "ours = store.get_slice(cute.blockDim.x - 1 - cute.threadIdx.x)"
        if path in ("shared", "async", "matrix")
        else "ours = store.get_slice(cute.threadIdx.x)",
        "src = mine.partition_S(cute.local_tile(A, tile, block))",
        f"dst = ours.partition_D(cute.local_tile(B, tile, {target}))",
    ]
    if guarded:
        lines += [
            "where = cute.local_tile(cute.make_identity_tensor(cute.shape(A)), tile, block)",
            "inside = cute.in_bounds(mine.partition_S(where), cute.shape(A))",
            "inside_too = cute.in_bounds(ours.partition_S(where), cute.shape(A))",
        ]
    first = "if cute.threadIdx.x != 3: " * (bug == "skipped load")
    if path == "direct":
        lines += [first + copy("load", "src", "dst")]
    elif path == "registers":
        lines += ["held = cute.make_fragment_like(src)", first + copy("load", "src", "held")]
        lines += [copy("store", "held", "dst")]
    else:
        lines += [
            "sA = cute.make_tensor(cute.shared_memory(T, 2 * cute.cosize(staged) + 4096), staged)",
            f"stage = {rng.choice([str(stages - 1), f'cute.blockIdx.x % {stages}'])}",
            first + copy("load", "src", "mine.partition_D(sA)[None, None, None, stage]"),
        ]
        if path == "async":
            lines += ["cute.cp_async_fence()"] * rng.randint(0, 1)
            lines += ["cute.cp_async_wait(0)"] * (bug != "no wait")
        lines += ["cute.syncthreads()"] * (bug != "no barrier")
        if path == "matrix":
            lines += _matrix_round_trip()
        shared = "sB" if path == "matrix" else "sA"
        last = copy("store", f"ours.partition_S({shared})[None, None, None, stage]", "dst")
        lines += [last.replace("inside", "inside_too")]
    return "def generated(A, B):\n" + "".join(f"    {line}\n" for line in lines)


def _matrix_round_trip():
    return [
        "sB = cute.make_tensor(cute.shared_memory(T, 2 * cute.cosize(staged) + 4096), staged)",
        "if cute.threadIdx.x < 32:",
        "    lane = unpack.get_slice(cute.threadIdx.x)",
        "    held = cute.make_fragment_like(lane.partition_D(cute.local_tile(A, tile, block)))",
        "    cute.copy(unpack, lane.partition_S(sA)[None, None, None, stage], held)",
        "    back = pack.get_slice(cute.threadIdx.x).partition_D(sB)",
        "    cute.copy(pack, held, back[None, None, None, stage])",
        "cute.syncthreads()",
    ]
