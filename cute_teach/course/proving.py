"""Tries a lesson's exercises in its own cells: the stub, the solution, wrong answers, nonsense."""

import ast
import io
import itertools
import linecache
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
from IPython.core.inputtransformer2 import TransformerManager

from ..algebra import Layout
from ..real_code.magic import define_kernels
from ..tensors import Copy_Atom, DefaultCopy, float32_t, make_identity_tensor, make_tiled_copy
from .exercise import Exercise, find_exercise
from .lessons import cell_sources

Namespace = dict[str, object]
Trial = tuple[str, str, str]  # an answer's source, its outcome, and some words of the reason

_VALUES = [
    None,
    "nonsense",
    -12345,
    1.5,
    object(),
    (7, 7),
    [(None, "x")],
    np.ones((3, 3)),
    Layout(7, 3),
    Layout((2**20, 2**20)),
    make_identity_tensor((7, 7)),
    make_tiled_copy(Copy_Atom(DefaultCopy, float32_t), Layout(7)),
]
_NONSENSE = [(repr(value), value) for value in _VALUES]
_NONSENSE += [(f"a function that returns {x!r}", lambda *_, x=x: x) for x in _VALUES]
_cell_numbers = itertools.count()


def prove(
    notebook: Path,
    namespace: Namespace,
    more_trials: Callable[[Exercise], Iterable[Trial]] = lambda _: (),
) -> tuple[list[str], list[str]]:
    """Run a lesson in this process. Returns the exercises that it sets, and their faults."""
    names, faults = [], []
    for source in cell_sources(notebook, "code").values():
        run_cell(source, namespace)
        for name, answers in _check_calls(source):
            exercise, attempt = find_exercise(name), partial(_attempt, namespace, answers)
            faults += [f"{name}: {x}" for x in _faults(exercise, attempt, more_trials(exercise))]
            names.append(name)
    return names, faults


def run_cell(source: str, namespace: Namespace) -> str:
    """Run source as a cell runs, so that its functions can find their text. Returns its prints."""
    filename = f"<cell {next(_cell_numbers)}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    with redirect_stdout(io.StringIO()) as printed:
        if magic := re.match(r"\s*%%cute\b(.*)\n", source):
            define_kernels(magic[1], source[magic.end() :], namespace)
        else:
            blank_lines = re.findall(r"\A(?:[ \t]*\n)*", source)[0]  # IPython drops them
            exec(compile(blank_lines + _as_python(source), filename, "exec"), namespace)
    return printed.getvalue()


def _as_python(source: str) -> str:
    return TransformerManager().transform_cell(source)  # type: ignore[no-untyped-call]


def _check_calls(source: str) -> Iterator[tuple[str, str]]:
    """For each `cute.check("lesson/exercise", a, b)` in a cell, the name and the text `[a, b]`."""
    for node in ast.walk(ast.parse(_as_python(source))):
        match node:
            case ast.Call(
                ast.Attribute(attr="check") | ast.Name("check"), [ast.Constant(str(name)), *answers]
            ) if "/" in name:
                yield name, ast.unparse(ast.List(answers, ast.Load()))


def _attempt(namespace: Namespace, answers: str, source: str) -> list[object]:
    """What the check is given once `source` has run after the stub."""
    answered = dict(namespace)
    run_cell(source, answered)
    return list(eval(answers, answered))


def _faults(
    exercise: Exercise, attempt: Callable[[str], list[object]], more_trials: Iterable[Trial]
) -> Iterator[str]:
    trials = [
        ("the stub", "", "unanswered", ""),
        ("the solution", exercise.solution, "passed", ""),
        ("the wrong answer", exercise.wrong, "wrong", ""),
        *[(f"\n{trial[0]}\n", *trial) for trial in more_trials],
    ]
    for label, source, outcome, reason in trials:
        try:
            verdict = exercise.judge(*attempt(source))
        except Exception as error:
            yield f"{label} raises {type(error).__name__}: {error}"
            return
        if verdict.outcome != outcome or reason not in verdict.message:
            wanted = f"{outcome} ({reason})" if reason else outcome
            yield f"{label} should be {wanted}, and is {verdict.outcome}. {verdict.message}".strip()
        if re.search(r"line \d+ of _|own kernel", verdict.message):
            yield f"it cites a kernel that the learner never saw: {verdict.message}"
    right = attempt(exercise.solution)
    for place in range(len(right)):
        for shown, value in _NONSENSE:
            verdict = exercise.judge(*right[:place], value, *right[place + 1 :])
            if verdict.outcome != "wrong":
                yield f"the check should refuse {shown} by raising Wrong. {verdict.message}".strip()
                break
    if not exercise.hints:
        yield "it has no hint"
