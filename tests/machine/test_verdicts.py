"""Mistakes that leave no trace in an address or a race, and right kernels that look like them."""

import numpy as np
import pytest

import cute_teach as cute
from tests.language.random_kernels import define

F = cute.float32_t
ROWS = cute.make_tiled_copy(cute.Copy_Atom(cute.UniversalCopy(F), F), cute.Layout((4, 8), (8, 1)))
TILES = [
    "where = cute.local_tile(cute.make_identity_tensor(A.shape), (8, 8), (x, y))",
    "gA = cute.local_tile(A, (8, 8), (x, y))",
    "gB = cute.local_tile(B, (8, 8), (x, y))",
    "mine = rows.get_slice(t)",
]
PLAIN = [*TILES, "cute.copy(rows, mine.partition_S(gA), mine.partition_D(gB))"]
GUARDED = [
    *TILES,
    "inside = cute.in_bounds(mine.partition_S(where), A.shape)",
    "cute.copy_if(rows, inside, mine.partition_S(gA), mine.partition_D(gB))",
]
PARTITIONED = [*TILES, "cute.clear(cute.local_partition(gB, cute.Layout((4, 8)), t))"]


def simulate(lines, *args, grid=1, block=1, **constants):
    head = "t, x, y = cute.threadIdx.x, cute.blockIdx.x, cute.blockIdx.y"
    text = f"def generated({', '.join('AB'[-len(args) :])}):\n"
    text += "".join(f"    {line}\n" for line in (head, *lines))
    tensors = (cute.from_numpy(x) if isinstance(x, np.ndarray) else x for x in args)
    return define(text, F=F, rows=ROWS, **constants).simulate(*tensors, grid=grid, block=block)


def kinds(*args, **options):
    return [finding.kind for finding in simulate(*args, **options).findings]


def pair(shape):
    return np.ones(shape, np.float32), np.zeros(shape, np.float32)


@pytest.mark.parametrize(
    ("lines", "shape", "grid", "block", "expected", "written"),
    [
        (GUARDED, (12, 20), (2, 3), 32, [], None),
        (GUARDED, (2, 8), 1, 16, [], None),  # the missing threads would have had nothing to do
        (GUARDED, (12, 20), (2, 3), 16, ["missing-threads"], 120),
        (GUARDED, (12, 20), (3, 2), 32, ["missing-blocks"], 192),
        (GUARDED, (12, 20), 1, 8, ["missing-threads", "missing-blocks"], 16),
        (PLAIN, (12, 16), (1, 2), 32, ["missing-blocks"], 128),  # rounded down
        (PARTITIONED, (8, 8), 1, 24, ["missing-threads"], 48),
        (
            ["if 8 * x + t < cute.size(B):", "    B[8 * x + t] = 1"],
            (20,),
            2,
            8,
            ["missing-blocks"],
            16,
        ),
        (["B[8 * x + t, 8 * x + t] = 1"], (16, 16), 2, 8, [], 16),
        (["cute.fill(cute.local_tile(B, (8, 8), (x, x)), 1)"], (16, 16), 2, 1, [], 128),
        (["cute.fill(cute.local_tile(B, (8, 8), (0, x)), 1)"], (16, 16), 2, 1, [], 128),
        (["if x >= y:", *(f"    {line}" for line in PLAIN)], (16, 16), (2, 2), 32, [], 192),
        (["if x == 0:", "    B[cute.gridDim.x] = 1"], (8,), 2, 1, [], 1),
        (["cute.clear(rows.get_slice(5).partition_D(B))"], (8, 8), 1, 1, [], 2),
        (["if t > 99:", "    B[0] = 1"], (8,), 1, 1, [], 0),
    ],
)
def test_missing_work_is_told_from_a_part_by_design(lines, shape, grid, block, expected, written):
    run = simulate(lines, *pair(shape), grid=grid, block=block)
    assert [finding.kind for finding in run.findings] == expected
    parts = [(part.name, part.written, part.elements) for part in run.partly_written]
    assert parts == ([] if written is None else [("B", written, np.prod(shape))])
    assert all(str(part) in str(run) for part in run.partly_written)


@pytest.mark.parametrize("larger", [(24, 16), (16, 24)])
def test_no_block_is_missed_where_the_input_is_used_up(larger):
    source, roomy = np.ones((16, 16), np.float32), np.zeros(larger, np.float32)
    assert kinds(PLAIN, source, roomy, grid=(2, 2), block=32) == []


def test_swapped_block_indices_are_named_before_any_guard():
    *strays, missing = simulate(PLAIN, *pair((16, 24)), grid=(3, 2), block=32).findings
    assert strays and all("swapped" in finding.diagnosis.fix for finding in strays)
    assert missing.kind == "missing-blocks" and "(2, 3, 1)" in missing.diagnosis.fix


VIEWS = [
    "g",
    "cute.recast(g, cute.uint64_t)",
    "cute.recast(g, cute.uint8_t)",
    "cute.make_tensor(g.data(), g.layout)",
    "cute.make_tensor(g.data(), (8, 4), (g.stride[0], 2))",
    "cute.filter_zeros(g)",
    "cute.filter_zeros(cute.composition(g, cute.Layout((64, 2), (1, 0))))",
    "cute.recast(cute.make_tensor(g.data(), g.layout), cute.uint128_t)[1, None]",
]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("pitch", [12, 16])
@pytest.mark.parametrize("tile", [0, 1])
def test_bounds_survive_every_view(view, pitch, tile):
    matrix = np.zeros((9, pitch), np.float32)[:, :12]
    lines = [f"g = cute.local_tile(B, (8, 8), (0, {tile}))", f"cute.clear({view})"]
    assert kinds(lines, matrix) == ["outside-tensor"] * tile


def test_a_recast_that_no_thread_reaches_is_no_mistake():
    lines = ["if B.stride[0] % 4 == 0:", "    cute.clear(cute.recast(B, cute.uint128_t))"]
    assert kinds(lines, np.zeros((4, 10), np.float32)[:, :8]) == []


def test_a_tile_that_was_recast_before_the_call_keeps_its_bounds():
    tile = cute.local_tile(cute.from_numpy(np.zeros((9, 12), np.float32)), (8, 8), (0, 1))
    assert kinds(["cute.clear(B)"], cute.recast(tile, cute.uint64_t)) == ["outside-tensor"]


@pytest.mark.parametrize(("start", "count"), [(0, 16), (1, 16), (-1, 2), (0, 32)])
@pytest.mark.parametrize("as_tensor", [False, True])
def test_a_pointer_covers_only_the_array_it_was_made_from(start, count, as_tensor):
    pointer = cute.make_gmem_ptr(F, np.zeros(64, np.float32)[8:24])
    if as_tensor:
        run = simulate(["cute.clear(B)"], cute.make_tensor(pointer + start, count))
    else:
        run = simulate([f"cute.clear(cute.make_tensor(B + {start}, {count}))"], pointer)
    strays = max(-start, start + count - 16)
    assert [(f.kind, f.count) for f in run.findings] == [("outside-tensor", strays)] * (strays > 0)


def test_outside_a_kernel_too_a_pointer_stays_in_its_array():
    tensor = cute.make_tensor(cute.make_gmem_ptr(F, np.zeros(32, np.float32)[:16]), 32)
    with pytest.raises(cute.CuteError, match="Element 16 is outside the 16"):
        tensor[16] = 1


def test_one_argument_may_not_run_into_another():
    both = np.zeros((2, 8), np.float32)
    assert kinds(["cute.clear(cute.make_tensor(A.data(), 9))"], *both) == ["outside-tensor"]


def shifted_pairs():
    array, raw = np.zeros(33, np.float32), bytearray(4 * 33)
    no_data = cute.make_gmem_ptr(F)
    return {
        "views": (array[:32], array[1:]),
        "dlpack": (np.from_dlpack(array[:32]), array[1:]),
        "frombuffer": tuple(np.frombuffer(raw, np.float32, 32, byte) for byte in (4, 0)),
        "no data": (cute.make_tensor(no_data, 32), cute.make_tensor(no_data + 1, 32)),
    }


@pytest.mark.parametrize("how", shifted_pairs())
def test_arguments_that_overlap_are_one_memory(how):
    assert kinds(["B[t] = A[31 - t]"], *shifted_pairs()[how], block=32) == ["race"]


def test_writes_through_overlapping_arguments_all_arrive():
    raw = bytearray(4 * 48)
    first, second = (np.frombuffer(raw, np.float32, 32, byte) for byte in (0, 64))
    assert kinds(["A[t] = 1", "B[24 + t] = 2"], first, second, block=8) == []
    assert np.frombuffer(raw, np.float32).tolist() == [1] * 8 + [0] * 32 + [2] * 8


def test_tensors_with_no_data_and_pointers_of_their_own_are_apart():
    A, B = (cute.make_tensor(cute.make_gmem_ptr(F), 32) for _ in "AB")
    assert kinds(["B[t] = A[31 - t]"], A, B, block=32) == []


@pytest.mark.parametrize("barrier", ["pass", "cute.syncthreads()"])
@pytest.mark.parametrize(("stride", "overlaps"), [(32, False), (16, True), (4, True), (0, True)])
def test_stages_that_share_an_address_are_no_race(barrier, stride, overlaps):
    lines = [
        f"s = cute.make_tensor(cute.shared_memory(F, 64), (4, 8, 2), (8, 1, {stride}))",
        "for n in range(2):",
        "    cute.clear(rows.get_slice(t).partition_D(s)[None, None, None, n])",
        f"    {barrier}",
    ]
    assert kinds(lines, np.zeros(1), block=32) == ["overlapping-layout"] * overlaps


def test_a_layout_that_repeats_addresses_may_be_read():
    lines = ["window = cute.make_tensor(A.data(), (4, 4), (1, 1))", "cute.copy(window, B)"]
    assert kinds(lines, *pair((4, 4))) == []


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["if t >= 32:", "    return", "cute.syncthreads()"], []),
        (["if t >= 5:", "    return", "cute.syncthreads()"], []),
        (["if t < 32:", "    cute.syncthreads()", "else:", "    return"], []),
        (
            [
                "for k in range(3):",
                "    if t > 40 - k:",
                "        return",
                "    cute.syncthreads()",
            ],
            [],
        ),
        (
            ["if t >= 48:", "    return", "if t < 32:", "    cute.syncthreads()"],
            ["divergent-barrier"],
        ),
    ],
)
def test_threads_that_have_returned_hold_up_no_barrier(lines, expected):
    assert kinds(lines, np.zeros(1), block=64) == expected


def test_a_zero_filling_atom_is_named_as_the_cause():
    atom = cute.Copy_Atom(cute.SM80_CP_ASYNC_CACHEALWAYS_ZFILL(F), F)
    lines = [
        "s = cute.make_tensor(cute.shared_memory(F, 20), (20,))",
        "mine = fetch.get_slice(t)",
        "inside = cute.in_bounds(mine.partition_S(cute.make_identity_tensor((20,))), (20,))",
        "cute.copy_if(fetch, inside, mine.partition_S(B), mine.partition_D(s))",
    ]
    fetch = cute.make_tiled_copy(atom, cute.Layout(32))
    findings = simulate(lines, np.ones(20, np.float32), block=32, fetch=fetch).findings
    assert len(findings) == 2 and all("_ZFILL" in each.diagnosis.fix for each in findings)
