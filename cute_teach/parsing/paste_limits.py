"""How much `parse` takes on. Real pastes are far below every limit; past one, it stops at once."""

from collections.abc import Iterator

from ..algebra import ComposedLayout, CuteError, Layout
from ..algebra.basis import Basis
from ..algebra.integers import Dyn
from ..algebra.layout import Wrapper

MAX_CHARACTERS = 200_000  # room for the table that print_layout draws of a 128x128 layout
MAX_TOKENS = 5_000
MAX_DEPTH = 32
MAX_PARTS = 256  # the integers and tuples in one value
MAX_INTEGER = 2**63 - 1
MAX_WORK = 300_000  # an operation on values of n parts counts as n * n


def too_many_tokens() -> CuteError:
    return CuteError(
        f"The text has more than {MAX_TOKENS:,} names, numbers and signs, the limit.",
        fix="Paste only what the layout needs.",
    )


def measure(value: object) -> int:
    """The parts of `value`. A few declarations can double a value's size, or square an integer."""
    return sum(1 for _ in all_parts(value))


def all_parts(value: object) -> Iterator[object]:
    """`value`, and every tuple and integer in it, as long as they stay within the limits."""
    waiting, parts = [(value, 0)], 0
    while waiting:
        value, depth = waiting.pop()
        parts += 1
        if parts > MAX_PARTS:
            raise CuteError(f"This value has more than {MAX_PARTS} integers and tuples, the limit.")
        if depth > MAX_DEPTH:
            raise CuteError(f"This value nests deeper than the limit, {MAX_DEPTH}.")
        if isinstance(value, int | Dyn):
            checked(int(value))
        yield value
        waiting += [(part, depth + isinstance(value, tuple | list)) for part in _parts(value)]


def checked(number: int) -> int:
    if abs(number) > MAX_INTEGER:
        raise CuteError("This integer is past the limit, 2^63 - 1, where C++ would overflow.")
    return number


def integer(digits: str, base: int = 10) -> int:
    """Python itself refuses to convert thousands of digits, so count them first."""
    return checked(int(digits, base) if len(digits) <= 70 else MAX_INTEGER + 1)


def _parts(value: object) -> tuple[object, ...]:
    match value:
        case tuple() | list():
            return tuple(value)
        case Layout():
            return value.shape, value.stride
        case Basis():
            return value.scale, *value.path
        case ComposedLayout():
            return value.offset, value.inner
        case Wrapper():
            return (value.inner,)
    return ()
