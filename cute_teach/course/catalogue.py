"""Lists a course's exercises from the text of their files, and runs none of it.

A course is the package's own exercises, and those in the `exercises/` of a course folder. One of
the folder's takes the place of the package's exercise of the same name.
"""

import ast
import os
from functools import cache
from pathlib import Path

from ..algebra.errors import CuteError
from .lessons import enclosing_course, exercise_files, lesson_name, lessons

# A grader names the teacher's folder here. It is read once, so that no cell changes it later.
_PINNED = os.environ.get("CUTE_TEACH_COURSE")


def course_at(folder: Path) -> Path | None:
    """The course folder that a notebook in `folder` belongs to, if any."""
    if _PINNED:
        return Path(_PINNED)
    return folder if exercise_files(folder) else enclosing_course(folder)


def files_of(lesson: str, course: Path | None) -> list[Path]:
    """The package's file of that name, and then the folder's."""
    found = (exercise_files(folder).get(lesson) for folder in (None, course))
    return [path for path in dict.fromkeys(found) if path]


def titles_by_lesson(course: Path | None) -> dict[str, dict[str, str]]:
    """The name and title of each exercise, in reading order."""
    notebooks = sorted([*lessons(), *lessons(course)], key=lambda path: path.name)
    names = [*map(lesson_name, notebooks), *exercise_files(), *exercise_files(course)]
    found: dict[str, dict[str, str]] = {}
    for lesson in dict.fromkeys(names):
        for path in files_of(lesson, course):
            if titles := _titles(path, path.read_bytes()):
                found[lesson] = found.get(lesson, {}) | titles
    return found


def exercise_names(course: Path | None) -> list[str]:
    return [name for titles in titles_by_lesson(course).values() for name in titles]


@cache
def _titles(path: Path, source: bytes) -> dict[str, str]:
    try:
        statements = ast.parse(source, path).body
    except (SyntaxError, ValueError) as error:
        raise CuteError(f"{path} is not valid Python: {error}") from None
    return {
        f"{path.stem}/{node.name}": (ast.get_docstring(node) or node.name).partition("\n")[0]
        for node in statements
        if isinstance(node, ast.FunctionDef)
        and any("exercise(" in ast.unparse(decorator) for decorator in node.decorator_list)
    }
