from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.algebra.errors import CuteError
from cute_teach.course import presenting
from cute_teach.course.blanks import has_blank
from cute_teach.course.exercise import find_exercise
from cute_teach.course.lessons import deliver
from cute_teach.course.progress import record, summary_text

pytestmark = pytest.mark.usefixtures("course")


def printed(capsys, call, *arguments):
    call(*arguments)
    return capsys.readouterr().out


def unwritten(x):
    """A docstring, then a blank."""
    ...


def half_written(x):
    return (x, ...)


@np.errstate()
def decorated(x): ...


def uses_numpy_ellipsis(x):
    out = np.zeros(1)
    out[...] = 2 * x
    return out[..., 0]


@pytest.mark.parametrize(
    "answer",
    [
        ...,
        [1, (2, ...)],
        unwritten,
        half_written,
        decorated,
        lambda x: ...,
        SimpleNamespace(unfinished=True),
    ],
)
def test_a_blank_is_unanswered_and_leaves_no_record(answer, capsys):
    assert "Not answered yet" in printed(capsys, cute.check, "sample/double", answer)
    assert list(Path.cwd().iterdir()) == []


def test_numpys_ellipsis_and_functions_without_source_are_not_blanks():
    assert not has_blank([uses_numpy_ellipsis, eval("lambda x: x"), abs, np.zeros(3)])


def test_any_right_answer_passes(capsys):
    for answer in (lambda x: x + x, lambda x: x << 1, uses_numpy_ellipsis):
        assert printed(capsys, cute.check, "sample/double", answer) == "✓ Right.\n"
    assert printed(capsys, cute.check, "sample/lanes", 32) == "✓ Right. That is a warp.\n"


def test_a_wrong_answer_gets_its_counterexample(capsys):
    text = printed(capsys, cute.check, "sample/double", lambda x: x * x)
    assert text.startswith("✗ Not yet. Given 3, yours returns 9.\n")


def test_an_answer_that_raises_does_not_stop_the_notebook(capsys):
    assert "ZeroDivisionError" in printed(capsys, cute.check, "sample/double", lambda x: x / 0)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("sample/duoble", 1), "'sample/double'"),
        (("lanes", 1), "'sample/lanes'"),
        (("../../os/x", 1), "lists them all"),
        ((32, "sample/lanes"), "put the name first"),
        (("sample/lanes",), 'cute.check("sample/lanes", count)'),
    ],
)
def test_a_mistaken_call_is_told_the_right_one(arguments, advice):
    with pytest.raises(CuteError) as caught:
        cute.check(*arguments)
    assert advice in caught.value.fix


def test_hints_come_one_at_a_time_and_then_point_to_the_solution(capsys):
    first, second, third = (printed(capsys, cute.hint, "sample/double") for _ in range(3))
    assert "pairs" in first
    assert "Add x" not in first
    assert "pairs" in second
    assert "Hint 2 of 2: Add x" in second
    assert 'cute.solution("sample/double")' in second
    assert third == second
    assert printed(capsys, cute.solution, "sample/double") == "def double(x):\n    return 2 * x\n"


def test_the_summary_counts_only_help_taken_before_the_pass(capsys):
    cute.hint("sample/double")
    cute.check("sample/double", lambda x: 2 * x)
    cute.solution("sample/double")
    cute.check("sample/double", lambda x: 0)
    cute.check("sample/lanes", 64)
    cute.solution("sample/lanes")
    capsys.readouterr()
    assert printed(capsys, cute.summary).splitlines() == [
        "Exercises passed: 1 of 2",
        "",
        "Sums & <tiles>: 1 of 2",
        "  passed  1. Double a number (1 hint)",
        "  tried   2. Count a warp's lanes (saw the solution)",
    ]


def test_the_stored_format():
    cute.check("sample/lanes", 32)
    assert Path(".cute-teach/progress-v1/sample/lanes.passed").read_bytes() == b""


def test_a_check_in_a_subfolder_counts_for_its_course(monkeypatch):
    top = Path.cwd()
    deliver(top)
    (top / "mine/deeper").mkdir(parents=True)
    monkeypatch.chdir("mine/deeper")
    cute.check("sample/lanes", 32)
    assert (top / ".cute-teach/progress-v1/sample/lanes.passed").exists()
    assert summary_text(top) == summary_text(Path.cwd())
    assert summary_text(top).startswith("Exercises passed: 1 of 2")


def test_records_in_a_subfolder_count_unless_it_is_another_copy():
    deliver(Path.cwd())
    deliver(Path("friend"))
    for folder, event in ("mine/old", "lanes.passed"), ("friend", "double.passed"):
        path = Path(folder, ".cute-teach/progress-v1/sample", event)
        path.parent.mkdir(parents=True)
        path.touch()
    assert summary_text(Path.cwd()).splitlines()[-2:] == [
        "  -       1. Double a number",
        "  passed  2. Count a warp's lanes",
    ]


def test_progress_goes_where_the_environment_says(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTE_TEACH_PROGRESS", str(tmp_path / "elsewhere"))
    cute.check("sample/lanes", 32)
    assert list(Path.cwd().iterdir()) == []
    assert (tmp_path / "elsewhere/progress-v1/sample/lanes.passed").exists()


def test_a_folder_that_cannot_be_written_still_gives_the_verdict(capsys):
    Path(".cute-teach").write_text("a file in the way")
    cute.check("sample/lanes", 32)
    out, err = capsys.readouterr()
    assert "Right" in out
    assert "progress was not saved" in err


def test_notebooks_that_record_at_once_lose_nothing():
    exercise = find_exercise("sample/double")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: record(Path.cwd(), exercise, f"hint{n}"), range(1, 65)))
    assert "(64 hints)" in summary_text(Path.cwd())


def test_expect_error_fails_without_an_error_and_hides_no_other_kind():
    with pytest.raises(CuteError, match="expected to fail"), cute.expect_error():
        pass
    with pytest.raises(NameError), cute.expect_error():
        raise NameError


def test_a_cured_fault_does_not_stop_a_notebook(capsys, monkeypatch):
    monkeypatch.setattr(presenting, "in_notebook", lambda: True)
    with cute.expect_error():
        pass
    assert capsys.readouterr().out.startswith("No error")
