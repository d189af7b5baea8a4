"""The four calls that a learner makes: `check`, `hint`, `solution` and `summary`."""

import inspect
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ..algebra.errors import CuteError
from .exercise import Exercise, Verdict, find_exercise
from .presenting import in_notebook, say, show_code
from .progress import record, summary_text

# Counted afresh in each kernel, so that a notebook prints the same whatever was done before.
_hints_given: Counter[str] = Counter()
listeners: list[Callable[[str, Verdict], None]] = []  # how `cute-teach grade` hears of a verdict


def check(name: str, *answers: object) -> Verdict:
    """Say whether the answer to an exercise is right; if it isn't, show a case that it fails.

    The verdict that it returns is true for a pass.
    """
    exercise = find_exercise(name)
    wanted = list(inspect.signature(exercise.check).parameters)
    if len(answers) != len(wanted):
        raise CuteError(
            f"This exercise's check takes {len(wanted)} after the name, and got {len(answers)}.",
            fix=f'cute.check("{name}", {", ".join(wanted)})',
        )
    verdict = exercise.judge(*answers)
    for listener in listeners:
        listener(name, verdict)
    ask = f'For a hint: cute.hint("{name}")'
    if verdict.outcome == "unanswered":
        print(f"○ Not answered yet. Fill in each ... and run the cell again.\n{ask}")
    elif verdict.outcome == "unchecked":
        say(f"○ Not checked. {verdict.message}")
    elif verdict.outcome == "passed":
        say(f"✓ Right. {verdict.message}".strip())
        _record(exercise, "passed")
    else:
        say(f"✗ Not yet. {verdict.message}\n{ask}")
        _record(exercise, "tried")
        if verdict.picture is not None and in_notebook():
            _draw(verdict.picture)
    return verdict


def hint(name: str) -> None:
    """Print one more hint each time, under those already given."""
    exercise = find_exercise(name)
    count = len(exercise.hints)
    given = _hints_given[name] = min(_hints_given[name] + 1, count)
    for number, text in enumerate(exercise.hints[:given], start=1):
        say(f"Hint {number} of {count}: {text}")
    last = f'For the solution: cute.solution("{name}")'
    print("Run this again for the next hint." if given < count else last)
    _record(exercise, f"hint{given}")


def solution(name: str) -> None:
    """Show one right answer, as code to put in place of the blanks."""
    exercise = find_exercise(name)
    show_code(exercise.solution, "cpp" if exercise.solution.startswith("%%cute") else "python")
    _record(exercise, "solution")


def summary() -> None:
    """Print which exercises were passed in this copy of the course, and with what help."""
    print(summary_text(Path.cwd()))


def _record(exercise: Exercise, event: str) -> None:
    try:
        record(Path.cwd(), exercise, event)
    except OSError as error:
        print(f"Your progress was not saved: {error}", file=sys.stderr)


def _draw(picture: object) -> None:
    from IPython.display import display

    from ..views import show

    try:
        display(show(picture))  # type: ignore[no-untyped-call]
    except CuteError as error:
        print(f"There is no picture of it. {error.what}")
