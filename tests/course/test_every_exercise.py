"""Each lesson's exercises, tried in the lesson's own cells. Pick one with `-k 01_layouts`."""

import re

import nbformat
import numpy as np
import pytest

from cute_teach.course.exercise import exercises_of
from cute_teach.course.lessons import exercise_files, lesson_name, lessons
from cute_teach.course.proving import prove

from .cells import new_namespace
from .other_answers import other_answers


@pytest.mark.parametrize("notebook", lessons(), ids=lambda path: path.stem)
def test_solutions_pass_while_stubs_and_wrong_answers_fail(notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, faults = prove(notebook, new_namespace() | {"np": np}, other_answers)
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
