"""Each lesson's exercises, tried in the lesson's own cells. Pick one with `-k 01_layouts`."""

import ast
import re

import nbformat
import numpy as np
import pytest

import cute_teach as cute
from cute_teach.course.exercise import exercises_of, find_exercise
from cute_teach.course.lessons import exercise_files, lesson_name, lessons

from .cells import code_cells, new_namespace, run
from .other_answers import other_answers

ATOM = cute.Copy_Atom(cute.DefaultCopy, cute.float32_t)
VALUES = [
    None,
    "nonsense",
    -12345,
    1.5,
    object(),
    (7, 7),
    [(None, "x")],
    np.ones((3, 3)),
    cute.Layout(7, 3),
    cute.Layout((2**20, 2**20)),
    cute.make_identity_tensor((7, 7)),
    cute.make_tiled_copy(ATOM, cute.Layout(7)),
]
NONSENSE = [*VALUES, *[lambda *_, value=value: value for value in VALUES]]


def check_call(source):
    """The `cute.check(...)` that ends an exercise's cell."""
    if source.startswith("%%"):  # a stub in C++ has its check in the next cell
        return None
    last = ast.unparse(ast.parse(source).body[-1:])
    return last if last.startswith("cute.check(") else None


def faults_of(exercise, attempt):
    """`attempt` runs an answer after the stub, and returns the values that it gives the check."""
    expected = [("", "unanswered", ""), (exercise.solution, "passed", "")]
    expected += [(exercise.wrong, "wrong", ""), *other_answers(exercise)]
    for source, outcome, reason in expected:
        verdict = exercise.judge(*attempt(source))
        if verdict.outcome != outcome or reason not in verdict.message:
            yield f"{source}\nshould be {outcome} ({reason}), and is {verdict}"
        if re.search(r"line \d+ of _|own kernel", verdict.message):
            yield f"it cites a kernel that the learner never saw: {verdict.message}"
    right = attempt(exercise.solution)
    for place in range(len(right)):
        for value in NONSENSE:
            verdict = exercise.judge(*right[:place], value, *right[place + 1 :])
            if verdict.outcome != "wrong":
                yield f"{value!r} is {verdict.outcome}: {verdict.message}"
    if not exercise.hints:
        yield "it has no hint"


def try_lesson(notebook):
    """Run a lesson; return the exercises that it sets, and what is wrong with them."""
    calls, names, faults, namespace = [], [], [], new_namespace()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cute, "check", lambda *arguments: calls.append(arguments))
        for cell in code_cells(notebook):
            run(cell, namespace)
            if call := check_call(cell):

                def attempt(answer, call=call):
                    answered = {**namespace, "np": np}
                    run(answer, answered)
                    run(call, answered)
                    return calls[-1][1:]

                names.append(name := calls[-1][0])
                faults += [f"{name}: {x}" for x in faults_of(find_exercise(name), attempt)]
    return names, faults


@pytest.mark.parametrize("notebook", lessons(), ids=lambda path: path.stem)
def test_solutions_pass_while_stubs_and_wrong_answers_fail(notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, faults = try_lesson(notebook)
    assert not faults, "\n".join(faults)
    assert names == [exercise.name for exercise in exercises_of(lesson_name(notebook))]


@pytest.mark.parametrize("notebook", lessons(), ids=lambda path: path.stem)
def test_a_saved_lesson_is_run_and_compared_in_full(notebook):
    for cell in nbformat.read(notebook, as_version=4).cells:
        if cell.cell_type == "code" and cell.source.strip():
            assert cell.execution_count, "nbval compares no unrun cell: refresh the notebook"
            assert not re.search("nbval|raises-exception", str(cell), re.IGNORECASE)


@pytest.mark.parametrize("notebook", lessons(), ids=lambda path: path.stem)
def test_the_summary_has_the_lessons_own_numbers_and_titles(notebook):
    cells = nbformat.read(notebook, as_version=4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    headings = re.findall(r"^\*\*(\d+\. .+?)\*\*", prose, re.MULTILINE)
    assert [re.sub('[`"]', "", heading).rstrip(".") for heading in headings] == [
        f"{number}. {exercise.title}"
        for number, exercise in enumerate(exercises_of(lesson_name(notebook)), 1)
    ]


def test_every_exercise_module_belongs_to_a_lesson():
    assert set(exercise_files()) <= set(map(lesson_name, lessons()))
