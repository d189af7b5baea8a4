import json
from pathlib import Path

import numpy as np
import pytest

import cute_teach as cute
from tests.hardware.counted_kernels import CASES, pipelined
from tests.hardware.swizzle_problems import gemm_tile

LINES = (Path(__file__).parents[1] / "cases/h100/kernels.jsonl").read_text().splitlines()
RECORDED = {record.pop("kernel"): record for record in map(json.loads, LINES)}


def simulate(case):
    a, b = case.arrays()
    run = case.kernel.simulate(cute.from_numpy(a), cute.from_numpy(b), **case.launch)
    assert not run.findings
    np.testing.assert_array_equal(b, a)
    return run


@pytest.mark.parametrize("name", RECORDED)
def test_totals_equal_the_h100s_counters(name):
    assert CASES[name].totals() == RECORDED[name]


@pytest.mark.parametrize("name", CASES)
def test_each_kernel_copies_its_matrix_at_no_less_than_the_ideal(name):
    for cost in simulate(CASES[name]).costs:
        if cost.op.startswith("cp.async") and cost.writes:
            assert cost.count is None
        else:
            assert cost.count >= cost.ideal >= cost.instructions > 0


def test_a_padded_tile_makes_cp_async_cg_ask_for_more_sectors():
    costs = simulate(CASES["cp.async.cg, padded"]).costs
    assert (costs[0].count, costs[0].ideal) == (576, 512)
    assert "not counted" in str(costs)


@pytest.mark.parametrize("width", [128, 384])
def test_a_run_costs_what_find_swizzle_says(width):
    shape, dtype, write, _ = gemm_tile(width)
    atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), dtype)
    read = cute.make_tiled_copy(atom, cute.Layout((32, 4)), cute.Layout((1, 8)))
    found = cute.find_swizzle(shape, dtype, write, read, stages=3)
    run = simulate(pipelined(found.layout, write, read, (32, 4 * width)))
    assert run.costs.wavefronts == 4 * found.copies[1].wavefronts


@cute.kernel
def on_one_line(A, B, dtype):
    t = cute.threadIdx.x
    sA = cute.make_tensor(cute.shared_memory(dtype, 256), cute.Layout((32, 8)))
    cute.copy(A[t, None], sA[t, None]); cute.copy(sA[t, None], B[t, None])  # noqa: E702  # fmt: skip


def costs_of(dtype):
    def tensor():
        return cute.make_tensor(cute.make_gmem_ptr(dtype, np.zeros(256, np.int32)), (32, 8))

    return on_one_line.simulate(tensor(), tensor(), dtype, block=32).costs


def test_statements_on_one_line_are_counted_apart():
    assert [(cost.op, cost.count) for cost in costs_of(cute.int32_t)] == [
        ("ld.global.b32", 32),
        ("st.shared.b32", 8),
        ("ld.shared.b32", 8),
        ("st.global.b32", 32),
    ]


def test_accesses_of_less_than_a_byte_are_not_counted():
    assert [cost.count for cost in costs_of(cute.uint4_t)] == [None] * 4
