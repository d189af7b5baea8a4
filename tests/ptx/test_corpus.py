"""The corpus's kernels against the findings that its table expects."""

import pytest

import cute_teach as cute
from tests.ptx.corpus.table import REFUSED, RIGHT, WRONG


def for_each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


@for_each(RIGHT)
def test_a_right_kernel_has_no_finding(case):
    run, _ = case.simulate()
    assert not run.findings


@for_each(WRONG)
def test_a_planted_mistake_is_found_on_its_line(case):
    run, _ = case.simulate()
    assert {finding.kind for finding in run.findings} == set(case.planted.finds), run
    for kind, statement in case.planted.finds.items():
        assert any(each.kind == kind and statement in each.statement for each in run.findings), run
    if "deadlock" in case.planted.finds:
        assert run.must_not_launch


@for_each(REFUSED)
def test_an_order_that_rests_on_fences_is_refused_at_the_fence(case):
    with pytest.raises(cute.CuteError, match="__threadfence"):
        case.simulate()
