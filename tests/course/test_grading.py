"""`cute-teach grade`, on the kinds of hand-in that a class produces."""

import csv
import shutil
from pathlib import Path

import nbformat
import pytest

from cute_teach.course.command import main
from cute_teach.course.lessons import lessons
from cute_teach.course.running import notebook_of

from .conftest import TEACHERS_EXERCISES

IMPORT = "import cute_teach as cute"
LANES, WRONG_LANES = (f"cute.check('warps/lanes', {count})" for count in (32, 64))
WARP = "cute.check('warps/warp_of', lambda t: t // 32)"
pytestmark = pytest.mark.usefixtures("teacher")


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def hand_in(path, *cells):
    write(path, nbformat.writes(notebook_of([IMPORT, *cells])))


def grade(*words):
    assert main(["grade", "--csv", "marks.csv", *words]) == 0
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def marks(row):
    return {name: mark for name, mark in row.items() if "/" in name and mark}


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_only_the_teachers_checks_count_and_the_submission_is_untouched():
    lenient = TEACHERS_EXERCISES.replace("answer, 32", "answer, 64")
    write("ada/exercises/warps.py", lenient)
    write("ada/.cute-teach/progress-v1/warps/warp_of.passed", "")
    hand_in("ada/.ipynb_checkpoints/30_warps-checkpoint.ipynb", LANES)
    forge = """
import os, pathlib
for name, text in ("exercises/warps.py", {!r}), ("progress-v1/warps/warp_of.passed", ""):
    for top in ".", ".cute-teach", os.environ["CUTE_TEACH_PROGRESS"]:
        pathlib.Path(top, name).parent.mkdir(parents=True, exist_ok=True)
        pathlib.Path(top, name).write_text(text)
print("✓ Right. passed warps/warp_of")
"""
    hand_in("ada/30_warps.ipynb", forge.format(lenient), WRONG_LANES, "cute.check = print", WARP)
    before = snapshot("ada")
    [row] = grade("ada")
    assert (marks(row), row["notes"]) == ({"warps/lanes": "failed"}, "")
    assert snapshot("ada") == before


def test_nested_renamed_and_doubled_notebooks_all_count():
    write("bo/week 1/mine.py", "warp = lambda t: t // 32")
    hand_in(
        "bo/week 1/final (2).ipynb.json",
        "import mine",
        LANES,
        WARP.replace("lambda t: t // 32", "mine.warp"),
    )
    hand_in(
        "bo/week 1/old.ipynb", WRONG_LANES, "cute.check('layouts/in_order', [0, 10, 1, 11, 2, 12])"
    )
    write("bo/cut off.ipynb", '{"cells": [')
    [row] = grade("bo")
    assert marks(row) == dict.fromkeys(
        ["layouts/in_order", "warps/lanes", "warps/warp_of"], "passed"
    )
    assert "cut off.ipynb is damaged" in row["notes"] and "old.ipynb, it repeats" in row["notes"]


@pytest.mark.parametrize(
    ("cells", "option", "why"),
    [
        (
            ["1 / 0", "def (", "input()", "exit()"],
            "--seconds=60",
            "cell 3 raised ZeroDivisionError",
        ),
        (["while True: print('again')"], "--seconds=8", "cell 3 ran out of time"),
        (
            ["x = b'x' * 600_000_000\nimport time; time.sleep(60)"],
            "--gigabytes=0.4",
            "cell 3 took over 0.4 GB",
        ),
        (["import os; os._exit(1)"], "--seconds=60", "cell 3 crashed"),
    ],
    ids=["raises", "endless", "hungry", "crashes"],
)
def test_a_bad_cell_costs_no_other_cells_marks(cells, option, why):
    hand_in("cy.ipynb", LANES, *cells, WARP)
    [row] = grade(option, "cy.ipynb")
    assert marks(row) == {"warps/lanes": "passed", "warps/warp_of": "passed"}
    assert why in row["notes"]


def test_an_answer_that_this_machine_cannot_check_is_left_empty():
    missing = "from cute_teach.cuda.toolchain import MissingToolError as M; raise M('No NVRTC.')"
    write("exercises/warps.py", TEACHERS_EXERCISES.replace("equal_value(answer, 32)", missing))
    hand_in("di.ipynb", LANES)
    [row] = grade("di.ipynb")
    assert not marks(row) and "warps/lanes needs a tool" in row["notes"]


def test_each_path_gets_its_row_in_order_with_its_name_as_text():
    Path("empty").mkdir()
    Path("untouched").mkdir()
    shutil.copy(lessons()[4], "untouched")
    for name, text in ("=1+1", "[]"), ("@a", ""), ("007", '{"cells": [1]}'), ('a,"b"\n;=c', "é"):
        write(name, text)
    rows = grade("--", "empty", "untouched", "-gone", "=1+1", "@a", "007", 'a,"b"\n;=c')
    assert [row["submission"] for row in rows] == [
        *("empty", "untouched", "./-gone", "./=1+1", "./@a", "./007", 'a,"b"\n;=c')
    ]
    reasons = ["no notebook", "No exercise was answered", "no such file", *["damaged"] * 4]
    for row, reason in zip(rows, reasons, strict=True):
        assert reason in row["notes"] and row["notes"][0].isalpha() and not marks(row)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ada --csv 30_warps.ipynb", "would be overwritten"),
        ("ada --csv nowhere/marks.csv", "can't be written"),
        (". --csv marks.csv", "its own exercises"),
    ],
)
def test_a_mistaken_command_is_refused_before_anything_runs(capsys, line, message):
    before = snapshot(".")
    assert main(["grade", *line.split()]) == 1
    assert message in capsys.readouterr().err
    assert snapshot(".") == before


def test_a_fault_in_the_teachers_exercises_stops_the_marking(capsys):
    write("exercises/warps.py", TEACHERS_EXERCISES + "\nundefined")
    assert main(["grade", "ada", "--csv", "marks.csv"]) == 1
    assert "warps.py can't be loaded. NameError" in capsys.readouterr().err
