"""A course of two small lessons, in place of the real one."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from cute_teach.course import learner, lessons

EXERCISES = '''
from cute_teach.course.exercise import Wrong, exercise

@exercise(hints=["Think of <b>pairs</b>.", "Add x to x."],
          solution="def double(x):\\n    return 2 * x", wrong="def double(x):\\n    return x * x")
def double(function):
    """Double a number"""
    if function(3) != 6:
        raise Wrong(f"Given 3, yours returns {function(3)}.")

@exercise(hints=["Count the lanes."], solution="lanes = 32", wrong="lanes = 64")
def lanes(count):
    """Count a warp's lanes"""
    if count != 32:
        raise Wrong("No.")
    return "That is a warp."
'''

TEACHERS_EXERCISES = '''
from cute_teach.course.checks import equal_value, exercise, same_results

@exercise(hints=["Count them."], solution="lanes = 32", wrong="lanes = 64")
def lanes(answer):
    """Count the lanes"""
    equal_value(answer, 32)

@exercise(hints=["Divide."], solution="warp = lambda t: t // 32", wrong="warp = lambda t: t % 32")
def warp_of(answer):
    """Find a thread's warp"""
    same_results(answer, lambda t: t // 32, [0, 33, 70])
'''
TEACHERS_CELLS = [
    "import cute_teach as cute",
    "lanes = ...\ncute.check('warps/lanes', lanes)",
    'def warp(t): ...\ncute.check("warps/warp_of", warp)',
]


@pytest.fixture
def course(tmp_path, monkeypatch):
    """The folder of its originals. The current folder is an empty one, the learner's."""
    originals, home = tmp_path / "originals", tmp_path / "home"
    modules = originals / "exercises"
    for folder in (originals, modules, home):
        folder.mkdir()
    (modules / "sample.py").write_text(EXERCISES)
    picture = new_output("display_data", {"image/png": "AAAA"}, metadata={})
    first = [
        new_markdown_cell("# Sums & <tiles>\n\nOn to [the end](01_last.ipynb#The-end)."),
        new_code_cell("import cute_teach as cute", outputs=[picture]),
        new_code_cell('def double(x):\n    ...\n\ncute.check("sample/double", double)'),
        new_code_cell('lanes = ...\ncute.check("sample/lanes", lanes)'),
    ]
    last = [new_markdown_cell("# The end\n\n[Elsewhere](https://example.org/other.ipynb)")]
    nbformat.write(new_notebook(cells=first), originals / "00_sample.ipynb")
    nbformat.write(new_notebook(cells=last), originals / "01_last.ipynb")
    monkeypatch.setattr(lessons, "ORIGINALS", originals)
    monkeypatch.setattr(learner, "_hints_given", learner.Counter())
    monkeypatch.delenv("CUTE_TEACH_PROGRESS")
    monkeypatch.chdir(home)
    return originals


@pytest.fixture
def teacher(tmp_path, monkeypatch):
    """The current folder: a teacher's, with one lesson of their own beside the real course."""
    folder = tmp_path / "teacher"
    (folder / "exercises").mkdir(parents=True)
    (folder / "exercises/warps.py").write_text(TEACHERS_EXERCISES)
    cells = [new_markdown_cell("# Our warps"), *map(new_code_cell, TEACHERS_CELLS)]
    nbformat.write(new_notebook(cells=cells), folder / "30_warps.ipynb")
    monkeypatch.delenv("CUTE_TEACH_PROGRESS")
    monkeypatch.chdir(folder)
    return folder
