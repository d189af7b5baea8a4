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
