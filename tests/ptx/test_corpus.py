"""The corpus against its table, and against an H100 with compute-sanitizer and Nsight Compute.

tools/measure_corpus.py makes the record.
"""

import json
from pathlib import Path

import pytest

import cute_teach as cute
from tests.ptx.corpus.cases import digest, predicted_counters
from tests.ptx.corpus.disagreements import DISAGREEMENTS
from tests.ptx.corpus.table import REFUSED, RIGHT, WRONG

RECORD = Path(__file__).parents[1] / "cases" / "h100" / "corpus.jsonl"
RECORDED = {each["case"]: each for each in map(json.loads, RECORD.read_text().splitlines())}
# A part of a report of the sanitizer's, and the findings that say the same.
SAME_AS = {
    "is out of bounds": {"outside-allocation"},
    "is misaligned": {"misaligned"},
    "Race reported": {"race", "unwaited-async"},
}


def for_each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def disagreements(case, run):
    """Where the run and the record differ: a tool of the sanitizer's, or a counter."""
    record, kinds = RECORDED[case.name], {finding.kind for finding in run.findings}
    differing = {
        report["tool"]
        for report in record["sanitizer"]
        if not any(words in report["says"] and kinds & same for words, same in SAME_AS.items())
    }
    if kinds and not record["sanitizer"]:
        differing.add("unreported")
    if "counters" in record:
        predicted = predicted_counters(run)
        differing |= {name for name in predicted if predicted[name] != record["counters"][name]}
    return differing


@for_each(RIGHT)
def test_a_right_kernel_has_no_finding_and_the_gpus_bytes_and_costs(case):
    run, arrays = case.simulate()
    assert not run.findings
    assert digest(arrays) == RECORDED[case.name]["output"]
    assert disagreements(case, run) == set(DISAGREEMENTS.get(case.name, ()))


@for_each(WRONG)
def test_a_planted_mistake_is_found_on_its_line_with_all_that_the_sanitizer_finds(case):
    run, _ = case.simulate()
    assert {finding.kind for finding in run.findings} == set(case.planted.finds), run
    for kind, statement in case.planted.finds.items():
        assert any(each.kind == kind and statement in each.statement for each in run.findings), run
    if "deadlock" in case.planted.finds:
        assert run.must_not_launch
    if RECORDED[case.name].get("launched", True):
        assert disagreements(case, run) == set(DISAGREEMENTS.get(case.name, ()))


@for_each(REFUSED)
def test_an_order_that_rests_on_fences_is_refused_at_the_fence(case):
    with pytest.raises(cute.CuteError, match="__threadfence"):
        case.simulate()


def test_the_record_is_of_these_kernels():
    assert list(RECORDED) == [case.name for case in RIGHT + WRONG]
    assert DISAGREEMENTS.keys() <= RECORDED.keys()
