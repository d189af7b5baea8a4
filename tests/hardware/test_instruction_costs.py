import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from cute_teach.algebra.errors import CuteError
from cute_teach.hardware import costs, is_counted, lane_groups, sectors, wavefronts
from cute_teach.hardware.counted_instructions import INSTRUCTIONS


def recorded(name):
    lines = (Path(__file__).parents[1] / f"cases/h100/{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


RECORDED = defaultdict(list)
for case in recorded("memory_instructions") + recorded("stmatrix"):
    RECORDED[case["op"]].append(case)

ALL = np.ones(32, dtype=bool)


@pytest.mark.parametrize("op", RECORDED)
def test_costs_equal_the_h100s_counters(op):
    for case in RECORDED[op]:
        if "sectors" in case:
            assert sectors(op, case["addresses"]) == case["sectors"], case
        else:
            assert wavefronts(op, case["addresses"]) == case["wavefronts"], case
            groups = lane_groups(op, case["addresses"])
            assert sum(group.wavefronts for group in groups) == case["wavefronts"], case
            assert [lane for g in groups for lane in g.lanes] == [*range(INSTRUCTIONS[op].lanes)]


@pytest.mark.parametrize("op", RECORDED)
def test_array_forms_ignore_what_idle_lanes_hold(op):
    cases = RECORDED[op]
    active = np.array([[a is not None for a in case["addresses"]] for case in cases])
    addresses = np.array([[a or 0 for a in case["addresses"]] for case in cases])
    addresses = np.where(active, addresses, np.random.default_rng(0).integers(-999, 999, 32))
    unit = "sectors" if "sectors" in cases[0] else "wavefronts"
    counted = getattr(costs, f"count_{unit}")(op, addresses[None], active[None])
    ideal = getattr(costs, f"ideal_{unit}")(op, addresses[None], active[None])
    assert counted.tolist() == [[case[unit] for case in cases]]
    assert (ideal >= 1).all() and (ideal <= counted).all()


def test_sectors_of_cp_async_equal_the_h100s_counter():
    for case in recorded("cp_async"):
        assert sectors(case["op"], case["addresses"], case["into"]) == case["sectors"], case
        if ".ca." in case["op"]:
            assert sectors(case["op"], case["addresses"]) == case["sectors"], case


@pytest.mark.parametrize("op", [op for op in INSTRUCTIONS if op.startswith("cp.async")])
def test_shared_side_of_cp_async_is_not_counted(op):
    assert not is_counted(op)
    with pytest.raises(CuteError, match="isn't counted"):
        wavefronts(op, range(0, 512, 16))


def test_cp_async_ca_costs_what_a_store_does_only_from_contiguous_memory():
    agrees = defaultdict(set)
    for case in recorded("cp_async"):
        if ".ca." in case["op"] and "wavefronts" in case:
            width, sources = case["bytes"], case["addresses"]
            contiguous = all(a in (None, lane * width) for lane, a in enumerate(sources))
            store = wavefronts(f"st.shared.b{8 * width}", case["into"])
            agrees[contiguous].add(store == case["wavefronts"])
    assert agrees == {True: {True}, False: {True, False}}


def test_into_is_checked():
    with pytest.raises(CuteError, match="writes no shared memory"):
        sectors("ld.global.b32", [0], into=[0])
    with pytest.raises(CuteError, match="Lane 1 has a global address"):
        sectors("cp.async.ca.b32", [0, 4], into=[0])


@pytest.mark.parametrize(("bits", "ideal"), [(8, 1), (16, 1), (32, 1), (64, 2), (128, 4)])
def test_ideal_is_the_cost_of_neighbouring_addresses(bits, ideal):
    column = 512 * np.arange(32)
    assert costs.ideal_wavefronts(f"st.shared.b{bits}", column, ALL) == ideal
    assert costs.ideal_sectors(f"st.global.b{bits}", column, ALL) == bits // 8


def test_nothing_costs_nothing():
    assert wavefronts("ld.shared.b128", [None] * 32) == sectors("ld.global.b8", []) == 0
    empty = np.zeros((0, 32), dtype=np.int64)
    assert costs.count_wavefronts("ld.shared.b64", empty, ALL).shape == (0,)
    assert costs.count_sectors("ld.global.b64", empty, ALL).shape == (0,)


def test_any_iterable_of_integers_will_do():
    assert wavefronts("ld.shared.b32", range(0, 1024, 128)) == 8
    assert wavefronts("ld.shared.b32", np.arange(32, dtype=np.uint8) * 8) == 2
    assert wavefronts("ldmatrix.x1", (128 * row for row in range(8))) == 8


@pytest.mark.parametrize(
    ("count", "op", "addresses", "says"),
    [
        (wavefronts, "ld.shared", [0], "one of ld.shared.b8"),
        (wavefronts, None, [0], "not a known memory instruction"),
        (wavefronts, "ld.global.b32", [0], r'sectors\("ld.global.b32"'),
        (sectors, "ldmatrix.x4", [0], "does not touch global"),
        (wavefronts, "ld.shared.b32", range(10**12), "more addresses than"),
        (wavefronts, "ld.shared.b32", 4, "one entry for each lane"),
        (wavefronts, "ld.shared.b32", range(32), "Lane 1's address, 1, is misaligned"),
        (sectors, "ld.global.b32", [0, 4.0], "Lane 1's address, 4.0, is not an integer"),
        (sectors, "ld.global.b32", np.zeros((2, 2), int), "is not an integer"),
        (sectors, "ld.global.b32", [-4], "outside memory"),
        (sectors, "ld.global.b32", [2**80], "outside memory"),
        (wavefronts, "ldmatrix.x2", range(0, 128, 16), "Lane 8 gives ldmatrix.x2 no address"),
    ],
)
def test_bad_input_names_the_cause(count, op, addresses, says):
    with pytest.raises(CuteError, match=says):
        count(op, addresses)
