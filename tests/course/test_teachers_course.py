"""A teacher adds a lesson, proves it, hands it out and exports it."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell

import cute_teach as cute
from cute_teach.course.catalogue import titles_by_lesson
from cute_teach.course.command import main
from cute_teach.course.exercise import exercises_of
from cute_teach.course.lessons import exercise_files, lessons
from cute_teach.course.progress import summary_text
from cute_teach.course.proving import prove

pytestmark = pytest.mark.usefixtures("teacher")
LESSON, EXERCISES = Path("30_warps.ipynb"), Path("exercises/warps.py")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_four_calls_treat_the_teachers_exercises_like_the_courses_own(capsys):
    cute.hint("warps/lanes")
    cute.solution("warps/warp_of")
    verdicts = [cute.check("warps/lanes", answer) for answer in (..., 64, 32)]
    assert list(map(bool, verdicts)) == [False, False, True]
    assert "Hint 1 of 1: Count them." in capsys.readouterr().out
    assert summary_text(Path.cwd()).splitlines()[-3:] == [
        "Our warps: 1 of 2",
        "  passed  1. Count the lanes (1 hint)",
        "  -       2. Find a thread's warp (saw the solution)",
    ]


def test_an_edit_to_an_exercise_counts_at_once():
    assert cute.check("warps/lanes", 32)
    edit(EXERCISES, "answer, 32", "answer, 16")
    assert not cute.check("warps/lanes", 32)


def test_a_file_named_as_a_lessons_adds_to_its_exercises_or_replaces_one():
    before = [exercise.name for exercise in exercises_of("layouts")]
    edit(EXERCISES, "def lanes", "def in_order")
    EXERCISES.rename("exercises/layouts.py")
    assert [exercise.name for exercise in exercises_of("layouts")] == [*before, "layouts/warp_of"]
    assert cute.check("layouts/in_order", 32)


def test_reading_a_file_lists_what_running_it_defines(teacher):
    listed = titles_by_lesson(teacher)
    assert listed.keys() == {*exercise_files(), "warps"}
    for lesson, titles in listed.items():
        assert [*titles.items()] == [(each.name, each.title) for each in exercises_of(lesson)]


def test_the_summary_runs_nothing_and_outlives_a_damaged_notebook(capsys):
    cute.check("warps/lanes", 32)
    edit(EXERCISES, "\nfrom", "\nopen('ran', 'w').close()\nfrom")
    LESSON.write_text("{")
    assert main(["summary"]) == main(["summary", "."]) == 0
    assert "warps: 1 of 2" in capsys.readouterr().out
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"lanes = 32"', '"lanes = 31"', "the solution should be passed"),
        ('"lanes = 32"', '"lanes = width"', "the solution raises NameError"),
        ('"lanes = 64"', '"lanes = 32.0"', "the wrong answer should be wrong"),
        ("equal_value(answer, 32)", "equal_value(answer + 0, 32)", "should refuse None"),
        ("equal_value(answer, 32)", "return answer == 32", "returns True"),
        ('["Count them."]', "[]", "no hint"),
        ("lanes = ...", "lanes = 32", "the stub should be unanswered"),
    ],
)
def test_the_proof_finds_each_kind_of_fault(old, new, fault):
    edit(LESSON if "..." in old else EXERCISES, old, new)
    names, faults = prove(LESSON, {})
    assert names == ["warps/lanes", "warps/warp_of"]
    assert len(faults) == 1
    assert faults[0].startswith("warps/lanes") and fault in faults[0]


def test_refresh_saves_and_proves_only_the_teachers_lessons(capsys):
    main(["copy", "."])
    notebook = nbformat.read(LESSON, as_version=4)
    notebook.cells.insert(1, new_code_cell("%xmode Plain", metadata={"nbgrader": {"points": 2}}))
    nbformat.write(notebook, LESSON)
    assert main(["refresh"]) == 0
    printed = capsys.readouterr().out
    assert printed.count(" kB ") == 1 and printed.count("is proved") == 2
    cells = nbformat.read(LESSON, as_version=4).cells
    assert cells[1].metadata == {"nbgrader": {"points": 2}}
    assert [output.output_type for output in cells[3].outputs] == ["stream"]  # and no verdict
    assert not Path(".cute-teach/progress-v1").exists()


def test_refresh_names_an_exercise_that_no_lesson_sets(capsys):
    LESSON.unlink()
    assert main(["refresh"]) == 1
    assert "No lesson sets warps/lanes" in capsys.readouterr().out


def test_a_learner_gets_the_teachers_course_and_keeps_their_edits(teacher, monkeypatch):
    main(["copy", "."])
    first, second, dropped = (path.name for path in lessons()[:3])
    edit(Path(first), '"# ', '"# Week 1: ')
    Path(dropped).unlink()
    Path("marks.csv").touch()
    monkeypatch.chdir(teacher.parent)
    assert main(["copy", "--from", "teacher", "mine"]) == 0
    monkeypatch.chdir("mine")
    assert cute.check("warps/lanes", 32)

    LESSON.write_text("my work")
    edit(teacher / LESSON, "Our warps", "Warps")
    edit(teacher / EXERCISES, "Count them", "Count again")
    edit(teacher / second, '"# ', '"# Week 2: ')
    assert main(["copy"]) == 0  # as each start of `cute-teach` does
    assert "Count again" in EXERCISES.read_text() and "Week 2" in Path(second).read_text()
    shutil.rmtree(teacher)
    assert main(["copy"]) == 0
    assert LESSON.read_text() == "my work" and "Week 1" in Path(first).read_text()
    assert not Path(dropped).exists() and not Path("marks.csv").exists()


@pytest.mark.parametrize("words", [["nowhere", "mine"], [".", "."]])
def test_a_bad_source_is_refused_before_anything_is_written(words):
    assert main(["copy", "--from", *words]) == 1
    assert sorted(path.name for path in Path.cwd().iterdir()) == ["30_warps.ipynb", "exercises"]


def test_export_in_a_course_folder_exports_that_course():
    LESSON.rename("week #2.ipynb")
    assert main(["export"]) == 0
    assert 'href="week%20%232.html">Our warps' in Path("cute-html/index.html").read_text("utf-8")
    assert Path("cute-html/week #2.html").read_text("utf-8").count("<summary>Solution") == 2
