"""`explain`: each operation reports its steps through `note`, and this module collects them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple, ParamSpec

from .errors import CuteError
from .layout import from_modes
from .text import to_text

__all__ = ["explain"]

P = ParamSpec("P")


class ExplainedStep(NamedTuple):
    depth: int
    text: str
    values: tuple[object, ...]


@dataclass(repr=False)
class Explanation:
    """The steps of one operation, and its `result` or the `error` that ended it."""

    steps: list[ExplainedStep] = field(default_factory=list)
    result: object = None
    error: CuteError | None = None
    depth: int = 0
    subject: str = ""  # the kind of operation that was asked about

    def __repr__(self) -> str:
        lines = ["  " * step.depth + step.text for step in self.steps]
        if self.error:
            lines.append(f"{type(self.error).__name__}: {self.error}")
        elif hasattr(self.result, "brief"):
            lines.append(str(self.result).rstrip())
        return "\n".join(lines)


listener: ContextVar[Explanation | None] = ContextVar("listener", default=None)


def note(template: str, *values: object) -> None:
    """Report a step. It costs almost nothing unless `explain` is listening."""
    if explanation := listener.get():
        values = tuple(from_modes(v.copy()) if type(v) is list else v for v in values)
        # A count reads best as a plain number, and a mode as CuTe prints it.
        places = re.finditer(r"(:)?\{\}(?=(:\{)?)", template)
        texts = (
            value if type(value) is int and not any(place.groups()) else brief(value)
            for place, value in zip(places, values, strict=True)
        )
        explanation.steps.append(ExplainedStep(explanation.depth, template.format(*texts), values))


def brief(value: object) -> str:
    """A value as one line. Atoms and tiled copies print as several, so they have a `brief`."""
    return getattr(value, "brief", None) or to_text(value)


@contextmanager
def listening(explanation: Explanation | None) -> Iterator[None]:
    token = listener.set(explanation)
    try:
        yield
    finally:
        listener.reset(token)


def explain(operation: Callable[P, object], *args: P.args, **options: P.kwargs) -> Explanation:
    """The steps that `operation(*args)` takes, with their values, up to a refusal if there is one.

    An operation of another kind that it calls is one line. Explain that one to see inside it.

    >>> from cute_teach import Layout, coalesce
    >>> explain(coalesce, Layout((2, 4), (1, 2)))
    coalesce((_2,_4):(_1,_2))
      _2:_1 runs up to offset 2, just where _4:_2 takes its first step: merge into _8:_1
      = _8:_1
    """
    explanation = Explanation()
    if callable(operation):
        with listening(explanation):
            try:
                explanation.result = operation(*args, **options)
            except CuteError as error:
                explanation.error = error
            except TypeError as error:
                raise CuteError(f"explain can't make that call: {error}.") from error
    if not explanation.steps:
        raise explanation.error or CuteError(
            f"{getattr(operation, '__name__', operation)!s:.60} has no steps to explain.",
            fix="Pass an operation and its arguments apart: explain(composition, A, B).",
        )
    return explanation
