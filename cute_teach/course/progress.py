"""What a learner has done, kept in their copy of the course.

Each event is an empty file, `.cute-teach/progress-v1/LESSON/EXERCISE.EVENT`. No file is ever
rewritten, so any number of notebooks can record at once, and two folders merge by copying.
"""

import os
from pathlib import Path

from .exercise import Exercise, exercises_of
from .lessons import (
    RECORDS,
    enclosing_course,
    is_course_folder,
    lesson_name,
    lesson_title,
    lessons,
)

_PROGRESS = "progress-v1"


def _store(folder: Path) -> Path:
    """Where a notebook in `folder` records: at the top of its course, if it is in one."""
    chosen = os.environ.get("CUTE_TEACH_PROGRESS")
    return Path(chosen or (enclosing_course(folder) or folder) / RECORDS, _PROGRESS)


def _stores(folder: Path) -> list[Path]:
    """Every folder of records in the course: the one at its top, and any in its subfolders."""
    stores, course = [_store(folder)], enclosing_course(folder)
    if course and not os.environ.get("CUTE_TEACH_PROGRESS"):
        for parent, names, _ in os.walk(course):
            names[:] = [n for n in names if n[0] != "." and not is_course_folder(Path(parent, n))]
            stores += [Path(parent, name, RECORDS, _PROGRESS) for name in names]
    return [store for store in stores if os.path.isdir(store)]


def record(folder: Path, exercise: Exercise, event: str) -> None:
    """Note `tried`, `passed`, `hint1`, `hint2`... or `solution`. Nothing counts after a pass."""
    store = _store(folder)
    if not (store / f"{exercise.name}.passed").exists():
        path = store / f"{exercise.name}.{event}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def _standing(stores: list[Path], exercise: Exercise) -> tuple[str, str]:
    """How far the learner got, and with what help."""
    events = {path.suffix[1:] for store in stores for path in store.glob(f"{exercise.name}.*")}
    state = next((event for event in ("passed", "tried") if event in events), "-")
    hints = sum(event.startswith("hint") for event in events)
    helps = [f"{hints} hint{'s' * (hints > 1)}"] if hints else []
    if "solution" in events:
        helps.append("saw the solution")
    return state, ", ".join(helps)


def summary_text(folder: Path) -> str:
    """Every exercise of each lesson that was started, and one line for each other lesson."""
    lines, passed, total, stores = [], 0, 0, _stores(folder)
    for notebook in lessons():
        exercises = exercises_of(lesson_name(notebook))
        standings = [_standing(stores, exercise) for exercise in exercises]
        passes = sum(state == "passed" for state, _ in standings)
        passed, total = passed + passes, total + len(exercises)
        if exercises:
            lines.append(f"{lesson_title(notebook)}: {passes} of {len(exercises)}")
        if any(standing != ("-", "") for standing in standings):
            for place, (state, helps) in enumerate(standings):
                title = f"{place + 1}. {exercises[place].title}"
                lines.append(f"  {state:6}  {title}" + (helps and f" ({helps})"))
    return "\n".join([f"Exercises passed: {passed} of {total}", "", *lines])
