"""What an exercise is, how one is found by name, and how an answer to it is judged."""

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from textwrap import dedent
from typing import Literal

from ..algebra.errors import CuteError
from .blanks import has_blank
from .lessons import exercise_files


class Wrong(Exception):
    """A check raises this: the counterexample in words, and a value for `show` to draw."""

    def __init__(self, message: str, picture: object = None) -> None:
        super().__init__(message)
        self.picture = picture


@dataclass(frozen=True)
class Verdict:
    """`unusable` means that the answer made Python itself raise an error."""

    outcome: Literal["passed", "wrong", "unusable", "unanswered"]
    message: str = ""
    picture: object = None


@dataclass(frozen=True)
class Exercise:
    name: str
    title: str
    check: Callable[..., str | None]
    hints: tuple[str, ...]
    solution: str
    wrong: str

    def judge(self, *answers: object) -> Verdict:
        if has_blank(answers):
            return Verdict("unanswered")
        try:
            return Verdict("passed", self.check(*answers) or "")
        except Wrong as wrong:
            return Verdict("wrong", str(wrong), wrong.picture)
        except CuteError as refusal:
            return Verdict("wrong", _with_notes(refusal))
        except Exception as error:
            raised = f"{type(error).__name__}: {_with_notes(error)}"
            return Verdict("unusable", f"Trying your answer raised {raised}")


def _with_notes(error: Exception) -> str:
    return "\n".join([str(error), *getattr(error, "__notes__", ())])


def exercise(
    *, hints: Sequence[str], solution: str, wrong: str
) -> Callable[[Callable[..., str | None]], Exercise]:
    """Make an exercise of a check, which gives it its name and, by its docstring, its title.

    The check takes the learner's answers and raises `Wrong`, or returns: nothing, or a remark
    to show with the pass. `solution` and `wrong` are source text that fills the stub's blanks.
    """

    def decorate(check: Callable[..., str | None]) -> Exercise:
        return Exercise(
            name=f"{check.__module__.rpartition('.')[2]}/{check.__name__}",
            title=(inspect.getdoc(check) or "").partition("\n")[0],
            check=check,
            hints=tuple(dedent(hint).strip() for hint in hints),
            solution=dedent(solution).strip(),
            wrong=dedent(wrong).strip(),
        )

    return decorate


def exercises_of(lesson: str) -> list[Exercise]:
    """A lesson's exercises, in the order of their file."""
    path = exercise_files().get(lesson)
    return list(_load(path)) if path else []


@cache
def _load(path: Path) -> tuple[Exercise, ...]:
    """Run a file of exercises. It is loaded by its path, so it can lie in any folder."""
    spec = spec_from_file_location(f"cute_teach_exercises.{path.stem}", path)
    assert spec is not None and spec.loader is not None  # true of every .py file
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return tuple(member for member in vars(module).values() if isinstance(member, Exercise))


def find_exercise(name: str) -> Exercise:
    if not isinstance(name, str):
        raise CuteError(
            f"An exercise's name is a string, not {type(name).__name__}.",
            fix='put the name first, as in cute.check("lesson/exercise", answer)',
        )
    for candidate in exercises_of(name.partition("/")[0]):
        if candidate.name == name:
            return candidate
    known = [each.name for lesson in exercise_files() for each in exercises_of(lesson)]
    nearest = get_close_matches(name, known, n=1, cutoff=0.5)
    raise CuteError(
        f"There is no exercise called {name!r}.",
        fix=repr(nearest[0]) if nearest else "cute.summary() lists them all",
    )
