"""Each kind of finding, and right kernels close to it that have none."""

import itertools
import pickle
import random
import re
from functools import reduce

import numpy as np
import pytest

import cute_teach as cute
from tests.language.random_kernels import define


def mover(op, threads, values, dtype=cute.int32_t):
    return cute.make_tiled_copy(
        cute.Copy_Atom(op, dtype), cute.Layout(threads, cute.LayoutRight), cute.Layout(values)
    )


CONSTANTS = {
    "T": cute.int32_t,
    "wide": mover(cute.UniversalCopy(cute.uint128_t), (8, 4), (1, 4)),
    "narrow": mover(cute.UniversalCopy(cute.int32_t), (2, 16), (1, 1)),
    "fetch": mover(cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint128_t), (8, 4), (1, 4)),
    "halves": mover(cute.DefaultCopy, (8, 4), (1, 4), cute.half_t),
    "rows": cute.Copy_Atom(cute.SM75_U32x1_LDSM_N, cute.int32_t),
}
PRELUDE = """\
def generated(A, B):
    t = cute.threadIdx.x
    gA = cute.local_tile(A, (8, 16), (cute.blockIdx.x, 0))
    gB = cute.local_tile(B, (8, 16), (cute.blockIdx.x, 0))
    sA = cute.make_tensor(cute.shared_memory(T, 128), (8, 16), (16, 1))
    w, n, f = (wide.get_slice(t), narrow.get_slice(t), fetch.get_slice(t))
"""
FIRST = PRELUDE.count("\n") + 1
FETCH = "cute.copy(fetch, f.partition_S(gA), f.partition_D(sA))"
LOAD = "cute.copy(wide, w.partition_S(gA), w.partition_D(sA))"
STORE = "cute.copy(narrow, n.partition_S(sA), n.partition_D(gB))"
DIRECT = "cute.copy(wide, w.partition_S(gA), w.partition_D(gB))"
FENCE, WAIT, SYNC = "cute.cp_async_fence()", "cute.cp_async_wait(0)", "cute.syncthreads()"
WAIT_1, WAIT_2 = "cute.cp_async_wait(1)", "cute.cp_async_wait(2)"
LDMATRIX = "cute.copy(rows, cute.local_tile({}, (1, 4), (t % 8, 0))[0, None], r)"
RESTORE = SYNC, "cute.copy(n.partition_S(sA), n.partition_D(gA))"
REGISTER = "r = cute.make_tensor(T, (1,))"


def simulate(*lines, shape=(8, 16), pitch=16, grid=1, block=32):
    kernel = define(PRELUDE + "".join(f"    {line}\n" for line in lines), **CONSTANTS)
    a = np.arange(1, 1 + shape[0] * pitch, dtype=np.int32).reshape(-1, pitch)[:, : shape[1]]
    b = np.zeros((shape[0], pitch), np.int32)[:, : shape[1]]
    return kernel.simulate(cute.from_numpy(a), cute.from_numpy(b), grid=grid, block=block), a, b


@pytest.mark.parametrize(
    "lines",
    [
        [DIRECT],
        [LOAD, SYNC, STORE],
        [FETCH, WAIT, SYNC, STORE],
        [FETCH, FENCE, FENCE, WAIT_1, SYNC, STORE],
        [FETCH, WAIT, "cute.copy(w.partition_S(sA), w.partition_D(gB))"],
        ["for k in range(3):", *(f"    {line}" for line in (LOAD, SYNC, STORE, SYNC))],
        ["if cute.blockIdx.x > 0:", "    return", LOAD, SYNC, STORE],
        [FETCH, WAIT, "cute.clear(f.partition_S(gA))", SYNC, STORE, *RESTORE],
        [FETCH, WAIT, SYNC, "cute.clear(n.partition_S(gA))", STORE, *RESTORE],
        ["for k in range(t, 128, 32):", "    x = gA[k]", "    gB[k] = x"],
    ],
)
def test_right_kernels_have_no_findings(lines):
    run, a, b = simulate(*lines)
    assert run.findings == []
    assert (a == b).all()


@pytest.mark.parametrize(
    ("kind", "line", "lines", "options"),
    [
        ("race", 1, [LOAD, STORE], {}),
        ("race", 3, [LOAD, SYNC, STORE, LOAD], {}),
        ("race", 3, [FETCH, SYNC, WAIT, STORE], {}),
        ("race", 0, ["gB[0] = t"], {}),
        ("race", 0, ["B[t] = t"], {"grid": 2}),
        ("race", 3, ["x = B[t]", SYNC, "if cute.blockIdx.x == 1:", "    B[t] = x"], {"grid": 2}),
        ("unwaited-async", 3, [FETCH, FENCE, SYNC, STORE], {}),
        ("unwaited-async", 4, [FETCH, FENCE, WAIT_1, SYNC, STORE], {}),
        ("unwaited-async", 3, [FETCH, WAIT_1, SYNC, STORE], {}),
        ("unwaited-async", 1, [FETCH, LOAD], {}),
        ("unwaited-async", 1, [FETCH, "cute.clear(f.partition_S(gA))"], {}),
        ("unwaited-async", 2, [FETCH, SYNC, "cute.clear(n.partition_S(gA))"], {}),
        ("race", 3, [FETCH, SYNC, WAIT, "cute.clear(n.partition_S(gA))"], {}),
        ("uninitialized", 0, [STORE], {}),
        ("uninitialized", 1, [REGISTER, "gB[t] = r[0]"], {}),
        (
            "uninitialized",
            4,
            [
                "for k in range(2):",
                f"    {REGISTER}",
                "    if k == 0:",
                "        r[0] = 1",
                "    gB[t] = r[0]",
            ],
            {},
        ),
        ("outside-tensor", 0, [DIRECT], {"shape": (8, 12)}),
        ("outside-tensor", 1, ["if t == 0:", "    gB[0, 16] = 1"], {"shape": (8, 32), "pitch": 32}),
        ("outside-allocation", 0, ["cute.clear(cute.make_tensor(sA.data() + 128 + t, 1))"], {}),
        ("misaligned", 0, [DIRECT], {"pitch": 18}),
        ("wrong-space", 0, ["cute.copy(fetch, f.partition_S(gA), f.partition_D(gB))"], {}),
        ("wrong-space", 1, [REGISTER, LDMATRIX.format("gA")], {}),
        ("unit-mismatch", 0, [DIRECT.replace("wide", "halves")], {}),
        ("divergent-barrier", 1, ["if t < 16:", f"    {SYNC}"], {}),
        (
            "divergent-barrier",
            4,
            [LOAD, SYNC, REGISTER, "if t < 16:", "    " + LDMATRIX.format("sA")],
            {},
        ),
    ],
)
def test_a_mistake_is_named_with_its_line(kind, line, lines, options):
    run, _, _ = simulate(*lines, **options)
    assert {(found.kind, found.line) for found in run.findings} == {(kind, FIRST + line)}
    message = run.findings[0].message
    assert message.startswith(f"{kind} at line {FIRST + line}: {lines[line].strip()}")
    assert all(part in message for part in ("Thread ", "Why: ", "Try: "))


def test_a_message_has_the_first_thread_its_coordinate_and_the_count():
    run, _, _ = simulate(DIRECT, shape=(16, 16), block=40)
    surplus, outside, *_ = run.findings
    assert (surplus.kind, surplus.thread, surplus.count) == ("surplus-threads", 32, 8)
    assert (outside.thread, outside.coordinate, outside.count) == (32, (8, 0), 32)
    assert (
        "Thread 32 reads gA at (8, 0), outside its shape (8, 16). Likewise 31 more"
        in outside.message
    )


def test_the_right_number_of_threads_with_the_wrong_indices_is_told_to_renumber():
    run, _, _ = simulate("if t >= 32:", f"    {DIRECT}", shape=(16, 16), block=64)
    assert "indices 32 to 63. Number them from 0" in run.findings[0].message


def test_a_race_names_both_threads():
    (race,) = simulate(LOAD, STORE)[0].findings
    assert "Thread 0 reads sA[2, 0], which thread 8 writes at line 7" in race.message


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([FETCH, SYNC, STORE], "line 7's cp.async to it.*has not waited since"),
        ([FETCH, WAIT_1, SYNC, STORE], r"cp_async_wait\(1\) at line 8.*none had closed this one"),
        ([FETCH, FENCE, WAIT_1, SYNC, STORE], "at line 9.*was the newest.*Wait with 0"),
        ([FETCH, SYNC, WAIT, STORE], "no barrier follows that thread's wait at line 9"),
        (["cute.clear(n.partition_D(sA))", FETCH], r"syncthreads\(\) between them\.$"),
        (
            ["for k in range(2):", f"    {LOAD}", f"    {SYNC}", f"    {STORE}"],
            "at line 10 in an earlier round.*after line 10 and any if around it, before the loop",
        ),
        (
            [FETCH, FENCE, "if t < 16:", f"    {WAIT_1}", "else:", f"    {WAIT_2}", SYNC, STORE],
            r"cp_async_wait\(1\) at line 10",
        ),
    ],
)
def test_the_cause_and_the_fix_are_those_of_this_kernel(lines, words):
    (finding,) = simulate(*lines)[0].findings
    assert re.search(words, finding.message, re.DOTALL)


@pytest.mark.parametrize("seed", range(20))
def test_the_advised_count_is_the_largest_that_works(seed):
    rng = random.Random(seed)
    fences = rng.randint(1, 4)

    def findings(count):
        lines = FETCH, *[FENCE] * fences, f"cute.cp_async_wait({count})", SYNC, STORE
        return simulate(*lines)[0].findings

    (finding,) = findings(rng.randint(fences, 6))
    advised = int(re.search(r"Wait with (\d)", finding.message)[1])
    assert not findings(advised) and findings(advised + 1)


def test_what_an_overwritten_source_gives_is_left_open():
    run, _, _ = simulate(FETCH, "if t == 0:", "    gA[0, 0] = 0", WAIT, SYNC, STORE)
    assert [np.flatnonzero(x).tolist() for x in run.open_bytes().values()] == [[0, 1, 2, 3]] * 2


def test_a_block_too_small_for_its_tiled_copy_is_named():
    unwritten, missing = simulate(LOAD, SYNC, STORE, block=16)[0].findings
    assert (unwritten.kind, missing.kind) == ("uninitialized", "missing-threads")
    assert "Line 7 deals its tile out to 32 threads, and the block has only 16" in unwritten.message


def test_a_small_block_that_does_all_shares_is_not_blamed():
    twice = "for h in range(1, -1, -1):", "    v = wide.get_slice(t + 16 * h)"
    half = "    cute.clear(v.partition_D(sA)[0, None, None])"
    (finding,) = simulate(*twice, half, SYNC, "x = sA[0, t]", block=16)[0].findings
    assert "start with leftovers" in finding.message


@pytest.mark.parametrize(
    ("element", "words"),
    [("gA[8, 0]", "gA[8, 0] at"), ("A[None, None][8, 0]", "element (8, 0) of a tile of A at")],
)
def test_an_element_past_a_tile_is_not_taken_for_another(element, words):
    outside_tensor, outside_allocation = simulate(f"x = {element}")[0].findings
    assert outside_tensor.coordinate == outside_allocation.coordinate == (8, 0)
    assert words in outside_allocation.message


@cute.kernel
def wipe(B):
    for k in range(cute.threadIdx.x, cute.size(B), 32):
        B[k] = 0


def tiles(x):
    return cute.zipped_divide(x, (8, 16))


EARLIER_CUTS = {
    "zipped_divide": tiles,
    "tiled_divide": lambda x: cute.tiled_divide(x, (8, 16)),
    "flatten": lambda x: cute.flatten(tiles(x)),
    "group_modes": lambda x: cute.group_modes(tiles(x), 0, 2),
    "select": lambda x: cute.select(tiles(x), (1, 0)),
    "filter_zeros": lambda x: cute.filter_zeros(tiles(x)),
    "local_tile": lambda x: cute.local_tile(x, (8, 16), (0, 1)),
    "partition": lambda x: mover(cute.DefaultCopy, (1, 1), (8, 16)).get_slice(0).partition_D(x),
}


@pytest.mark.parametrize("cut", EARLIER_CUTS)
@pytest.mark.parametrize("columns", [24, 32])
def test_a_tensor_that_was_tiled_before_the_call_keeps_its_bounds(cut, columns):
    batch = cute.from_numpy(np.ones((2, 8, 32), np.int32)[..., :columns])
    argument = EARLIER_CUTS[cut](batch[1, None, None])
    found = [(f.kind, f.count) for f in wipe.simulate(argument, block=32).findings]
    assert found == [("outside-tensor", 64)] * (columns == 24)
    assert str(pickle.loads(pickle.dumps(argument))) == str(argument)


@pytest.mark.parametrize(
    "grow",
    [
        lambda x: cute.logical_product(x, cute.Layout(4)),
        lambda x: cute.tile_to_shape(x, (32,)),
        lambda x: cute.append(x, cute.Layout(4, 8)),
        lambda x: reduce(
            lambda y, _: cute.coalesce(y), range(1000), cute.make_tensor(x.data(), 32)
        ),
    ],
)
def test_a_tensor_that_was_grown_before_the_call_has_its_new_bounds(grow):
    array = np.ones(32, np.int32)
    argument = grow(cute.make_tensor(cute.make_gmem_ptr(cute.int32_t, array), 8))
    assert not wipe.simulate(argument, block=32).findings and not array.any()


@pytest.mark.parametrize("count", [40, 64])
def test_a_tensor_composed_with_a_swizzled_layout_keeps_its_bounds(count):
    shuffled = cute.composition(cute.Swizzle(1, 0, 1), cute.Layout(64))

    @cute.kernel
    def number(B):
        cute.composition(B, shuffled)[cute.threadIdx.x] = cute.threadIdx.x

    array = np.zeros(64, np.int32)
    B = cute.make_tensor(cute.make_gmem_ptr(cute.int32_t, array), count)
    found = [(f.kind, f.count) for f in number.simulate(B, block=64).findings]
    assert found == [("outside-tensor", 24)] * (count == 40)
    assert array[:4].tolist() == [0, 1, 3, 2]


def test_a_run_prints_only_its_first_findings():
    run, _, _ = simulate(*(f"x{k} = sA[t]" for k in range(13)))
    assert len(run.findings) == 13 and str(run).count("uninitialized at") == 10
    assert ".findings has 3 more" in str(run)


def test_a_vector_that_crosses_the_edge_is_told_from_a_missing_bound():
    where = "cute.local_tile(cute.make_identity_tensor(A.shape), (8, 16), (0, 0))"
    guarded = f"cute.copy_if(wide, cute.in_bounds(w.partition_S({where}), {{}}), " + DIRECT[16:]
    assert (
        "first element" in simulate(guarded.format("A.shape"), shape=(8, 14))[0].findings[0].message
    )
    assert (
        "one more bound"
        in simulate(guarded.format("(8, 16)"), shape=(8, 12))[0].findings[0].message
    )


def test_threads_that_share_a_byte_race():
    @cute.kernel
    def bits(B, step):
        B[cute.threadIdx.x * step] = 1

    b = np.zeros(32, np.uint8)
    B = cute.make_tensor(cute.make_gmem_ptr(cute.uint1_t, b), 256)
    assert not bits.simulate(B, 8, block=32).findings and (b == 1).all()
    assert "rewrites all of it" in bits.simulate(B, 4, block=32).findings[0].message


def test_a_copy_onto_itself_goes_element_by_element():
    @cute.kernel
    def smear(A, B):
        cute.copy(A, B)

    a = np.arange(5, dtype=np.int32)
    smear.simulate(cute.from_numpy(a[:-1]), cute.from_numpy(a[1:]), block=1)
    assert a.tolist() == [0] * 5


def test_the_first_thread_races_in_the_first_step_after_a_barrier():
    run, _, _ = simulate(SYNC, "if t == 0:", "    B[0] = 1", "if t == 1:", "    B[0] = 2")
    assert [found.kind for found in run.findings] == ["race"]


def test_a_race_found_late_leaves_the_earlier_read_open():
    run, _, _ = simulate(LOAD, SYNC, STORE, "if t == 5:", "    sA[0, 0] = 0")
    (unsure,) = run.open_bytes().values()
    assert np.flatnonzero(unsure).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(300))
def test_races_are_exactly_those_of_the_definition(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr("cute_teach.machine.limits.BATCH", rng.choice([1, 1 << 18]))
    lines, touches, barriers = [], [], 0
    for step in range(rng.randint(2, 6)):
        if rng.random() < 0.3:
            lines.append(SYNC)
            barriers += 1
            continue
        writes = rng.random() < 0.35
        blocks, threads, stride = (
            rng.choice([(0,), (1,), (0, 1)]),
            rng.randint(1, 3),
            rng.randint(0, 2),
        )
        start, test = rng.randint(0, 2), " or ".join(f"cute.blockIdx.x == {b}" for b in blocks)
        element = f"B[{start} + {stride} * t]"
        lines.append(f"if ({test}) and t < {threads}:")
        lines.append(f"    {element} = 1" if writes else f"    x{step} = {element}")
        touches += [
            (start + stride * t, writes, b, t, barriers) for b in blocks for t in range(threads)
        ]
    expected = any(
        x[0] == y[0] and (x[1] or y[1]) and (x[2] != y[2] or (x[3] != y[3] and x[4] == y[4]))
        for x, y in itertools.combinations(touches, 2)
    )
    assert bool(simulate(*lines, grid=2)[0].findings) == expected
