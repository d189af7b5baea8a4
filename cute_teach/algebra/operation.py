"""The decorators on the algebra's functions.

`@explained` records a function's steps for `explain`, and names the call in its errors.
`@operation` does that too, and applies a function of layouts to tensors and swizzled layouts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from .errors import CuteError, UnsoundError
from .layout import Layout, M, Wrapper
from .steps import Explanation, brief, listener, listening, note

P = ParamSpec("P")
R = TypeVar("R")

# Whether operations look for answers that CuTe gets wrong, and raise UnsoundError.
checking: ContextVar[bool] = ContextVar("checking", default=True)


@contextmanager
def unchecked() -> Iterator[None]:
    """Answer exactly as CuTe does, even where that is wrong. No steps are recorded."""
    token = checking.set(False)
    try:
        with listening(None):
            yield
    finally:
        checking.reset(token)


def explained(function: Callable[P, R]) -> Callable[P, R]:
    """Record each call as a step for `explain`, and name it in any error that it raises."""
    return _decorate(function, on_layouts=False, grows=False)


def operation(function: Callable[Concatenate[Layout, P], Layout]) -> Callable[Concatenate[M, P], M]:
    """As `explained`. Given a tensor or a swizzled layout, `function` acts on the layout inside."""
    return _decorate(function, on_layouts=True, grows=False)


def product_operation(
    function: Callable[Concatenate[Layout, P], Layout],
) -> Callable[Concatenate[M, P], M]:
    """As `operation`, but the result has new elements, so it is no part of the tensor given."""
    return _decorate(function, on_layouts=True, grows=True)


def _decorate(function: Callable[..., object], on_layouts: bool, grows: bool) -> Callable[..., Any]:
    @wraps(function)
    def public(*args: object, **options: object) -> object:
        try:
            if on_layouts and not (args and type(args[0]) is Layout):
                return _apply_inside(public, args, options, grows)
            if explanation := listener.get():
                return _narrate(explanation, function, args, options)
            return function(*args, **options) if options else function(*args)  # a little quicker
        except UnsoundError as error:
            with unchecked():
                error.cute_result = public(*args, **options)
            error.call = _describe(function, args)
            raise error.with_traceback(None) from None
        except CuteError as error:
            error.call = _describe(function, args)
            raise error.with_traceback(None) from None

    return public


def require_layout(x: object, role: str) -> Layout:
    if type(x) is not Layout:
        raise CuteError(
            f"{role} must be a plain layout, not {x!r:.80}.",
            fix=f"Write Layout({x!r:.80})." if isinstance(x, int | tuple) else "",
        )
    return x


def _apply_inside(
    public: Callable[..., object], args: tuple[object, ...], options: dict[str, object], grows: bool
) -> object:
    if not args:
        raise CuteError(f"{public.__name__} takes its layout first, by position.")
    subject = args[0]
    if not isinstance(subject, Wrapper):
        return require_layout(subject, f"The first argument of {public.__name__}")
    if grows:
        return subject.around(public(subject.inner, *args[1:], **options))
    return subject.changed(lambda inner: public(inner, *args[1:], **options))


def _narrate(
    explanation: Explanation,
    function: Callable[..., object],
    args: tuple[object, ...],
    options: dict[str, object],
) -> object:
    kind = function.__name__.rpartition("_")[2]  # all divides are of one kind, and all products
    explanation.subject = explanation.subject or kind
    steps, first, call = explanation.steps, len(explanation.steps), _describe(function, args)
    note("{}", call)
    explanation.depth += 1
    try:
        result = function(*args, **options)
        note("= {}", result)
    finally:
        explanation.depth -= 1
    if explanation.depth and (kind != explanation.subject or len(steps) == first + 2):
        del steps[first:]
        note("{} = {}", call, result)
    return result


def _describe(function: Callable[..., object], args: tuple[object, ...]) -> str:
    return f"{function.__name__}({', '.join(brief(arg)[:300] for arg in args)})"
