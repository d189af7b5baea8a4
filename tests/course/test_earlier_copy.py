"""A learner's folder as commit 715479e left it: its records, and two of its lessons.

Lesson 1 has been answered, and lesson 14 is untouched.
"""

import shutil
from pathlib import Path

from cute_teach.course.command import main
from cute_teach.course.lessons import is_original


def test_its_progress_and_its_edited_lesson_open_whole(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("CUTE_TEACH_PROGRESS")
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(Path(__file__).with_name("copy_from_715479e.zip"), "mine")
    edited = Path("mine/01_layouts.ipynb")
    answers = edited.read_bytes()

    assert main(["copy", "mine"]) == main(["summary", "mine"]) == 0
    assert edited.read_bytes() == answers
    assert is_original(Path("mine/14_capstone_transpose.ipynb"))
    rows = [line.strip() for line in capsys.readouterr().out.splitlines() if line.endswith(")")]
    assert [(row.split()[0], row.rpartition("(")[2]) for row in rows] == [
        ("passed", "1 hint)"),
        ("tried", "saw the solution)"),
    ]

    assert main(["grade", "mine", "--csv", "marks.csv"]) == 0
    row = Path("marks.csv").read_text("utf-8").splitlines()[1]
    assert row.count('"passed"') == 7 and row.endswith(',""')
