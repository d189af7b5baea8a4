"""What every operation of the algebra does besides its own job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

from .errors import CuteError, UnsoundError
from .layout import Layout, Wrapper
from .steps import Explanation, brief, listener, listening, note

checking: ContextVar[bool] = ContextVar("checking", default=True)


@contextmanager
def unchecked() -> Iterator[None]:
    """Answer exactly as CuTe does, even where that is wrong. `explain` doesn't hear of it."""
    token = checking.set(False)
    try:
        with listening(None):
            yield
    finally:
        checking.reset(token)


def operation(
    function: Callable[..., Any], on_layouts: bool = True, grows: bool = False
) -> Callable[..., Any]:
    """Apply `function` to the layout inside a tensor or a swizzle, and report it as one step."""

    @wraps(function)
    def public(*args: Any, **options: Any) -> Any:
        try:
            if on_layouts and not (args and type(args[0]) is Layout):
                return _apply_inside(public, args, options, grows)
            if explanation := listener.get():
                return _narrate(explanation, function, args, options)
            return function(*args, **options)
        except UnsoundError as error:
            with unchecked():
                error.cute_result = public(*args, **options)
            error.call = _describe(function, args)
            raise error.with_traceback(None) from None
        except CuteError as error:
            error.call = _describe(function, args)
            raise error.with_traceback(None) from None

    return public


def procedure(function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation that takes its first argument as it comes."""
    return operation(function, on_layouts=False)


def growing(function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation whose result is meant to reach past its first argument."""
    return operation(function, grows=True)


def require_layout(x: Any, role: str) -> Layout:
    if type(x) is not Layout:
        raise CuteError(
            f"{role} must be a plain layout, not {x!r:.80}.",
            fix=f"Write Layout({x!r:.80})." if isinstance(x, int | tuple) else "",
        )
    return x


def _apply_inside(
    public: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any], grows: bool
) -> Any:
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
    function: Callable[..., Any],
    args: tuple[Any, ...],
    options: dict[str, Any],
) -> Any:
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


def _describe(function: Callable[..., Any], args: tuple[Any, ...]) -> str:
    return f"{function.__name__}({', '.join(brief(arg)[:300] for arg in args)})"
