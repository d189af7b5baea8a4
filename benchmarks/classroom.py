"""A class runs one lesson at the same moment on one machine, starting from empty compile caches.

python -m benchmarks.classroom [LESSON] [--learners 20] [--caches shared separate]
python -m benchmarks.classroom [LESSON] --learners 60 --grade

A learner's result is right if its text, but for the "GPU:" lines, equals the lesson's saved text.
Memory is the peak resident size of a learner's kernel and its children, without their Lab server.

With --grade it times `cute-teach grade` on that many hand-ins, after one that fills the cache.
"""

import argparse
import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
from nbclient.exceptions import CellExecutionError, DeadKernelError

from cute_teach.course.exercise import exercises_of
from cute_teach.course.lessons import lesson_name, lessons
from cute_teach.course.running import LessonRun, run_lesson


def texts(notebook: nbformat.NotebookNode) -> list[str]:
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "\n".join(output.get("text") or output.data.get("text/plain", "") for output in outputs)
    return [line for line in text.splitlines() if not line.startswith("GPU:")]


def attend(lesson: Path, cache: Path) -> LessonRun | None:
    try:
        return run_lesson(lesson, {"CUTE_TEACH_CACHE": str(cache)})
    except (CellExecutionError, DeadKernelError) as error:
        print(error)
        return None


def hold_class(label: str, lesson: Path, caches: list[Path]) -> bool:
    with ThreadPoolExecutor(len(caches)) as room:
        runs = [run for run in room.map(attend, [lesson] * len(caches), caches) if run]
    saved = texts(nbformat.read(lesson, as_version=4))
    right = sum(texts(run.notebook) == saved for run in runs)
    seconds = [run.seconds for run in runs] or [0]
    megabytes = [run.peak_bytes / 1e6 for run in runs] or [0]
    files = [path for cache in set(caches) for path in cache.rglob("*") if path.is_file()]
    print(
        f"{label:22} {right:2} of {len(caches):2} right | "
        f"median {statistics.median(seconds):5.1f} s, last {max(seconds):5.1f} s | "
        f"each {statistics.median(megabytes):4.0f} MB, most {max(megabytes):4.0f} MB | "
        f"caches {sum(path.stat().st_size for path in files) / 1e6:.1f} MB",
        flush=True,
    )
    return right == len(caches)


def hand_in(lesson: Path, path: Path) -> dict[str, str]:
    """Answer each exercise rightly, wrongly or not at all. Returns the marks that this earns."""
    notebook, earned, chance = nbformat.read(lesson, as_version=4), {}, random.Random(path.name)
    for exercise in exercises_of(lesson_name(lesson)):
        answers = {"passed": exercise.solution, "failed": exercise.wrong, "": ""}
        [earned[exercise.name]] = chance.choices([*answers], weights=(7, 2, 1))
        call = f'cute.check("{exercise.name}"'
        [(place, cell)] = [(n, x) for n, x in enumerate(notebook.cells) if call in x.source]
        stub, _, rest = cell.source.partition(call)
        cells = stub, answers[earned[exercise.name]], call + rest
        notebook.cells[place : place + 1] = map(nbformat.v4.new_code_cell, cells)
    nbformat.write(notebook, path)
    return earned


def mark_class(lesson: Path, learners: int) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"learner{number}.ipynb") for number in range(learners)]
        earned, table = [hand_in(lesson, path) for path in paths], Path(scratch, "marks.csv")
        command = [sys.executable, "-m", "cute_teach.course", "grade", "--csv", table]
        subprocess.run([*command, paths[0]], check=True)
        before = os.times()
        subprocess.run([*command, *paths], check=True)
        *_, user, system, wall = (now - then for now, then in zip(os.times(), before, strict=True))
        rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    right = sum(marks.items() <= row.items() for marks, row in zip(earned, rows, strict=True))
    print(f"{right} of {learners} rows right | {wall:.0f} s, {user + system:.0f} s of CPU time")
    return right == learners


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("lesson", nargs="?", default="04", help="part of a lesson's name")
    parser.add_argument("--learners", type=int, default=20)
    kinds = ["shared", "separate"]
    parser.add_argument("--caches", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--grade", action="store_true", help="time the marking of the class")
    options = parser.parse_args()
    lesson = next((path for path in lessons() if options.lesson in path.stem), None)
    if lesson is None:
        parser.error(f"no lesson's name contains {options.lesson!r}")
    print(lesson.stem)
    if options.grade:
        return 0 if mark_class(lesson, options.learners) else 1
    with tempfile.TemporaryDirectory() as scratch:
        shared = [Path(scratch, "shared")] * options.learners
        separate = [Path(scratch, str(learner)) for learner in range(options.learners)]
        classes = {
            "shared": [("shared cache, empty", shared), ("shared cache, filled", shared)],
            "separate": [("separate caches, empty", separate)],
        }
        sittings = [sitting for kind in options.caches for sitting in classes[kind]]
        results = [hold_class(label, lesson, caches) for label, caches in sittings]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
