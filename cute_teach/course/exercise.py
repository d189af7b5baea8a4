"""What an exercise is, how one is found by name, and how an answer to it is judged."""

import inspect
import linecache
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from textwrap import dedent
from types import ModuleType
from typing import Literal

from ..algebra.errors import CuteError
from ..cuda.toolchain import MissingToolError
from .blanks import has_blank
from .catalogue import course_at, exercise_names, files_of


class Wrong(Exception):
    """A check raises this: the counterexample in words, and a value for `show` to draw."""

    def __init__(self, message: str, picture: object = None) -> None:
        super().__init__(message)
        self.picture = picture


@dataclass(frozen=True)
class Verdict:
    """True for a pass. `unusable` means that the answer made Python itself raise an error.

    `unchecked` means that this machine lacks the compiler or the DSL that the check needs.
    """

    outcome: Literal["passed", "wrong", "unusable", "unanswered", "unchecked"]
    message: str = ""
    picture: object = field(default=None, repr=False)

    def __bool__(self) -> bool:
        return self.outcome == "passed"

    def _ipython_display_(self) -> None:
        """At the end of a cell it shows nothing, since `check` has just said it all."""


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
            remark = self.check(*answers)
        except Wrong as wrong:
            return Verdict("wrong", str(wrong), wrong.picture)
        except MissingToolError as missing:
            return Verdict("unchecked", str(missing))
        except CuteError as refusal:
            return Verdict("wrong", _with_notes(refusal))
        except Exception as error:
            raised = f"{type(error).__name__}: {_with_notes(error)}"
            return Verdict("unusable", f"Trying your answer raised {raised}")
        if not isinstance(remark, str | None):  # `return answer == 32` would pass any answer
            raise CuteError(
                f"The check of {self.name} returns {remark!r}.",
                fix="refuse by raising Wrong, and pass by returning nothing or a remark",
            )
        return Verdict("passed", remark or "")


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
            title=(inspect.getdoc(check) or check.__name__).partition("\n")[0],
            check=check,
            hints=tuple(dedent(hint).strip() for hint in hints),
            solution=dedent(solution).strip(),
            wrong=dedent(wrong).strip(),
        )

    return decorate


def exercises_of(lesson: str, course: Path | None = None) -> list[Exercise]:
    """A lesson's exercises, in the order of their files. By default, in the current course."""
    paths = files_of(lesson, course or course_at(Path.cwd()))
    found = {each.name: each for path in paths for each in _load(path, path.read_bytes())}
    return list(found.values())


@cache
def _load(path: Path, source: bytes) -> tuple[Exercise, ...]:
    """Run a file of exercises, and again when its author has changed it."""
    module = ModuleType(f"cute_teach_exercises.{path.stem}")
    sys.modules[module.__name__], module.__file__ = module, str(path.absolute())
    linecache.checkcache(module.__file__)
    try:
        exec(compile(source, module.__file__, "exec"), vars(module))
    except Exception as error:
        raise CuteError(f"{path} can't be loaded. {type(error).__name__}: {error}") from error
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
    nearest = get_close_matches(name, exercise_names(course_at(Path.cwd())), n=1, cutoff=0.5)
    raise CuteError(
        f"There is no exercise called {name!r}.",
        fix=repr(nearest[0]) if nearest else "cute.summary() lists them all",
    )
