"""Checks for exercises to build on. Each raises `Wrong` with a counterexample, or returns.

A check that takes `mistakes` looks at them only once the answer is known to be wrong, to say why.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from types import FrameType
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..algebra import ComposedLayout, CuteError, Layout, rank, size
from ..algebra.integers import Dyn
from ..kernel import BaseKernel
from ..machine.lanes import Extents
from ..machine.run import Run
from ..tensors import offsets
from .exercise import Wrong, exercise

__all__ = [
    "Wrong",
    "equal_value",
    "exercise",
    "in_case",
    "kernel_writes",
    "mode_sizes",
    "plain",
    "require",
    "require_function",
    "require_integer",
    "require_integers",
    "require_layout",
    "require_output",
    "require_type",
    "same_function",
    "same_results",
    "unaided",
]

T = TypeVar("T")
AnyLayout = TypeVar("AnyLayout", bound=Layout | ComposedLayout)
Function: TypeAlias = Callable[..., object]
Array: TypeAlias = NDArray[np.generic]


def require(condition: object, message: str, picture: object = None) -> None:
    if not condition:
        raise Wrong(message, picture)


@contextmanager
def in_case(case: str) -> Iterator[None]:
    """Start each refusal in the block with the case being tried: "On a matrix of 8 x 72"."""
    try:
        yield
    except Wrong as wrong:
        raise Wrong(f"{case}:\n{wrong}", wrong.picture) from None
    except Exception as error:
        error.add_note(f"{case}.")
        raise


def plain(value: object) -> object:
    """A value in one spelling: sequences as tuples, all integers as `int`, words in lower case.

    >>> plain([np.int64(1), Dyn(2), np.arange(2), " Race"])
    (1, 2, (0, 1), 'race')
    """
    if isinstance(value, Dyn):
        value = value.value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, tuple | list | range):
        return tuple(map(plain, value))
    if isinstance(value, str):
        return value.strip().lower()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def require_type(answer: object, kind: type[T] | tuple[type[T], ...], wanted: str) -> T:
    """Returns the answer. `wanted` names the kind as the message should: "a TiledCopy"."""
    if not isinstance(answer, kind):
        raise _needs(wanted, answer)
    return answer


def require_integer(answer: object) -> int:
    """Returns it as an `int`, whether it came from Python, NumPy or `dyn`."""
    return require_type(plain(answer), int, "a whole number")


def require_integers(answer: object, count: int | None = None) -> tuple[int, ...]:
    """Returns them as a tuple of `int`. Without a `count` there may be any number, or a set."""
    items = plain([*answer] if count is None and isinstance(answer, set | frozenset) else answer)
    if not isinstance(items, tuple) or not all(isinstance(item, int) for item in items):
        raise _needs(f"a tuple or list of {count or 'some'} whole numbers", answer)
    require(count in (None, len(items)), f"This needs {count} numbers, not {len(items)}.")
    return items


def require_function(answer: object) -> Function:
    if not callable(answer):
        raise _needs("a function", answer)
    return answer


def require_layout(answer: object, sizes: Sequence[int] | None = None) -> Layout | ComposedLayout:
    """A layout, swizzled or not. If `sizes` are given, its modes must have them."""
    if not isinstance(answer, Layout | ComposedLayout):
        raise _needs("a layout", answer)
    if sizes is not None:
        _require_sizes(answer, mode_sizes(answer), sizes)
    return answer


def mode_sizes(layout: Layout | ComposedLayout) -> tuple[int, ...]:
    return tuple(int(size(layout, mode)) for mode in range(rank(layout)))


def equal_value(
    answer: object,
    expected: object,
    mistakes: Mapping[T, str] | None = None,
    *,
    name: str = "It",
    advice: str = "",
) -> None:
    """A number, a word or a sequence of them. The message never holds `expected`.

    `mistakes` explains the usual wrong values, and `advice` any other. In an exercise with
    several answers, `name` says which this is: "The shape".
    """
    yours, right = plain(answer), plain(expected)
    if yours == right:
        return
    verdict = f"{name} isn't {_brief(yours)}."
    for mistake, reason in (mistakes or {}).items():
        require(yours != plain(mistake), f"{verdict} {reason}")
    if isinstance(right, tuple):
        if not isinstance(yours, tuple) or len(yours) != len(right):
            raise Wrong(f"{verdict} This needs a tuple or list of {len(right)}. {advice}".strip())
        place = next(i for i in range(len(right)) if yours[i] != right[i])
        verdict += f" The first wrong item is [{place}]."
    raise Wrong(f"{verdict} {advice}".strip())


def same_function(
    answer: object,
    expected: Layout | ComposedLayout,
    mistakes: Mapping[AnyLayout, str] | None = None,
    *,
    modes: bool = True,
) -> None:
    """A layout, swizzled or not, that sends every coordinate where `expected` does.

    Nesting is free. With `modes=False` so are the sizes of the modes: only the 1-D index counts.
    """
    layout = require_layout(answer)
    try:
        _compare_layouts(layout, expected, modes)
    except Wrong as wrong:
        reasons = [why for other, why in (mistakes or {}).items() if _agree(layout, other)]
        raise Wrong("\n".join([str(wrong), *reasons[:1]]), wrong.picture) from None


def same_results(
    answer: object,
    reference: Function,
    cases: Iterable[object],
    mistakes: Mapping[Function, str] | None = None,
) -> None:
    """A function that agrees with `reference` on each case: a tuple of arguments, or just one.

    Layouts that it returns are compared by `same_function`. `mistakes` maps wrong functions to
    the reason to give if the answer agrees with one of them on every case.
    """
    function = require_function(answer)
    calls = [case if isinstance(case, tuple) else (case,) for case in cases]
    try:
        for arguments in calls:
            with in_case(f"Given {', '.join(map(repr, arguments))}"):
                _compare_results(function(*arguments), reference(*arguments))
    except Wrong as wrong:
        reasons = []
        for mistake, reason in (mistakes or {}).items():
            with suppress(Exception):  # a later case may break the answer, or the mistake
                if all(_agree(function(*each), mistake(*each)) for each in calls):
                    reasons.append(reason)
        raise Wrong("\n".join([str(wrong), *reasons[:1]]), wrong.picture) from None


def unaided(answer: object, reason: str, barred: Function | None = None) -> Function:
    """The answer, as a function that is refused with `reason` if it calls on this package.

    With `barred`, only a call that reaches that function of the package is refused.
    """
    function, code = require_function(answer), getattr(barred, "__code__", None)

    def watched(*arguments: object) -> object:
        helped = False

        def notice(frame: FrameType, event: str, _: object) -> None:
            nonlocal helped
            ours = frame.f_globals.get("__name__", "").startswith("cute_teach.")
            helped |= event == "call" and (frame.f_code is code if code else ours)

        profiler = sys.getprofile()
        sys.setprofile(notice)
        try:
            result = function(*arguments)
        finally:
            sys.setprofile(profiler if callable(profiler) else None)
        require(not helped, reason)
        return result

    return watched


def kernel_writes(
    kernel: object,
    *args: object,
    grid: Extents | None = None,
    block: Extents | None = None,
    shared: int = 0,
    output: Array,
    expected: Array,
    unchanged: Sequence[Array] = (),
    mistakes: Mapping[str, str] | None = None,
) -> Run:
    """A kernel that, simulated on `args`, has no findings and leaves `output` equal to `expected`.

    `output` is the array under one of the arguments, and `unchanged` are those under its inputs.
    `mistakes` gives a reason for a kind of finding, or under "output" for a wrong result with no
    finding. Returns the run, for checks of its cost.
    """
    kernel = require_type(kernel, BaseKernel, "a kernel, such as a function under @cute.kernel")
    mistakes = mistakes or {}
    expected = expected.copy()  # it may be a view of an input, which a wrong kernel may write
    before, inputs = output.copy(), [array.copy() for array in unchanged]
    run = kernel.simulate(*args, grid=grid, block=block, shared=shared)
    if run.findings:
        finding = min(run.findings, key=lambda each: each.kind not in mistakes)
        _, what, *_, fix = map(str.strip, finding.message.splitlines())
        reason = mistakes.get(finding.kind, fix)
        found = f"The simulator found a mistake ({finding.kind}) at line {finding.line}."
        raise Wrong(f"{found} {what}\n{reason}", run)
    require_output(output, expected, before, mistakes.get("output", ""), run)
    require(
        all(map(np.array_equal, unchanged, inputs)),
        "The output is right, but your kernel also changed its input.",
        run,
    )
    return run


def require_output(
    output: Array, expected: Array, before: Array, reason: str = "", picture: object = None
) -> None:
    """`before` is what the output held at the start."""
    wrong = np.argwhere(output != expected)
    for place in map(tuple, wrong[:1].tolist()):
        holds = "still holds" if output[place] == before[place] else "holds"
        raise Wrong(
            f"The output {holds} {output[place]} at {list(place)}, where {expected[place]} "
            f"belongs.\n{len(wrong)} of its {output.size} elements are wrong. {reason}".strip(),
            picture,
        )


def _compare_results(yours: object, right: object) -> None:
    require(yours is not None or right is None, "Yours returns None. Is a `return` missing?")
    if isinstance(right, Layout | ComposedLayout):
        same_function(yours, right)
    else:
        yours, right = plain(yours), plain(right)
        require(yours == right, f"Yours returns {yours!r}, and it should be {right!r}.")


def _agree(first: object, second: object) -> bool:
    try:
        _compare_results(first, second)
    except (Wrong, CuteError):
        return False
    return True


def _compare_layouts(
    answer: Layout | ComposedLayout, expected: Layout | ComposedLayout, modes: bool
) -> None:
    yours, right = (mode_sizes(x) if modes else (int(size(x)),) for x in (answer, expected))
    _require_sizes(answer, yours, right)
    got, wanted = offsets(answer), offsets(expected)
    for index in np.flatnonzero(got != wanted)[:1]:
        place = ", ".join(map(str, np.unravel_index(index, right, order="F")))
        raise Wrong(
            f"Your layout {answer} sends ({place}) to {got[index]}, and it should go to "
            f"{wanted[index]}.\n{np.count_nonzero(got != wanted)} of {got.size} offsets differ.",
            answer,
        )


def _require_sizes(layout: object, yours: Sequence[int], right: Sequence[int]) -> None:
    has, needs = (" x ".join(map(str, sizes)) for sizes in (yours, right))
    require(
        has == needs, f"Your layout {layout} has {has} coordinates, and it needs {needs}.", layout
    )


def _needs(wanted: str, answer: object) -> Wrong:
    kind = "" if answer is None else f", of type {type(answer).__name__}"
    shown = "something else" if " at 0x" in repr(answer) else _brief(answer)
    return Wrong(f"This needs {wanted}, and yours is {shown}{kind}.")


def _brief(value: object) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 60 else f"{text[:57]}..."
