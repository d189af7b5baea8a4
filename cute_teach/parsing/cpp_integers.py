"""Integer literals, conversions and operators, as C++ with CuTe's `Int<N>` computes them."""

import operator
import re
from collections.abc import Callable

from ..algebra import CuteError, to_text
from ..algebra.basis import Basis
from ..algebra.integers import Dyn, Int, quotient, remainder
from ..tensors.element_types import ElementType, bool_t, int32_t, int64_t, uint32_t, uint64_t
from . import paste_limits as limits
from .code_values import BeyondReader, Unknown

_LITERAL = re.compile(r"(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d*)([ul]{0,3}|_c)", re.I | re.A)
_RANKS = [int32_t, uint32_t, int64_t, uint64_t]  # of two operands, the later type wins
_ARITHMETIC: dict[str, Callable[[Int, Int], Int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": quotient, "%": remainder},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<<": operator.lshift, ">>": operator.rshift},
}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le},
    **{">": operator.gt, ">=": operator.ge},
}


class TypedInteger(Dyn):
    """A run-time integer with its C++ type, which decides how it wraps and compares."""

    __slots__ = ("dtype",)

    def __init__(self, number: int, dtype: ElementType) -> None:
        super().__init__(limits.checked(number))
        self.dtype = dtype


def untyped(value: object) -> object:
    """The same value as the model takes it."""
    if type(value) is tuple:
        return tuple(map(untyped, value))
    return Dyn(int(value)) if isinstance(value, TypedInteger) else value


def type_of(value: Int) -> ElementType:
    if isinstance(value, TypedInteger):
        return value.dtype
    return int32_t if int(value) in _range(int32_t) else int64_t


def is_integer_type(dtype: ElementType) -> bool:
    return bool(re.match(r"u?int\d|bool", dtype.name))


def require_integer(value: object, role: str) -> Int:
    if not isinstance(value, int | Dyn):
        raise BeyondReader(f"{role} must be an integer, not {to_text(value)[:80]}.")
    return value


def literal(text: str) -> Int:
    """A bare number is a run-time integer, of the first type that its suffix allows and it fits."""
    found = _LITERAL.fullmatch(text.replace("'", ""))
    if not found:
        raise Unknown(f"{text[:40]} is not a whole number.", fix="Layouts hold only integers.")
    digits, suffix = found[1].lower(), found[2].lower()
    number = limits.integer(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    if suffix == "_c":
        return number
    types = _RANKS[2:] if "l" in suffix else _RANKS
    types = types[1::2] if "u" in suffix else types if digits[0] == "0" else types[::2]
    return TypedInteger(number, next(dtype for dtype in types if number in _range(dtype)))


def converted(value: object, dtype: ElementType) -> TypedInteger:
    """`int(value)`: a run-time integer, even if `value` was static."""
    number = int(require_integer(value, f"A value of type {dtype.cpp}"))
    if dtype == bool_t:
        return TypedInteger(int(number != 0), dtype)
    if number not in _range(dtype):
        raise CuteError(f"{number} doesn't fit the type {dtype.cpp}.", fix="Use a wider type.")
    return TypedInteger(number, dtype)


def common_type(*operands: Int) -> ElementType:
    """The type in which C++ computes. Those narrower than `int` are promoted to it."""
    return max((t for t in (int32_t, *map(type_of, operands)) if t in _RANKS), key=_RANKS.index)


def wrapped(number: int, dtype: ElementType) -> int:
    """Unsigned integers wrap around. A signed one that overflows has no value."""
    if dtype.name.startswith("u"):
        return number % (1 << dtype.bits)
    if number not in _range(dtype):
        raise CuteError(
            f"{number} is past the limit of {dtype.cpp}, so C++ would overflow.",
            fix="Compute it in a wider type.",
        )
    return number


def binary(sign: str, first: object, second: object) -> object:
    if sign == "*" and isinstance(second, Basis):
        first, second = second, first
    if sign == "*" and isinstance(first, Basis):
        return first * require_integer(untyped(second), "A basis stride's factor")
    a, b = (require_integer(side, f"Each side of {sign}") for side in (first, second))
    if sign in ("&&", "||"):
        holds = bool(a or b) if sign == "||" else bool(a and b)
        # One static operand that settles the answer makes it static.
        settled = any(type(side) is int and bool(side) == (sign == "||") for side in (a, b))
        return int(holds) if settled else _like(int(holds), bool_t, a, b)
    shifts = sign in ("<<", ">>")
    dtype = common_type(a) if shifts else common_type(a, b)
    left, right = wrapped(int(a), dtype), int(b) if shifts else wrapped(int(b), dtype)
    if sign in _COMPARISONS:
        return _like(int(_COMPARISONS[sign](left, right)), bool_t, a, b)
    if sign in ("/", "%") and right == 0:
        raise CuteError(f"{left} is divided by zero.")
    if shifts and not 0 <= right < dtype.bits:
        raise CuteError(f"Can't shift by {right} bits: the type {dtype.cpp} has {dtype.bits}.")
    if sign == "<<" and left < 0:
        raise CuteError(f"C++17 gives no value for a negative number shifted left, here {left}.")
    number = wrapped(int(_ARITHMETIC[sign](left, right)), dtype)
    # The model knows which results are static, such as that of `n * _0{}`.
    return number if type(_ARITHMETIC[sign](a, b)) is int else TypedInteger(number, dtype)


def unary(sign: str, operand: object) -> object:
    if sign == "-" and isinstance(operand, Basis):
        return operand * -1
    a = require_integer(operand, f"What follows {sign}")
    if sign == "!":
        return _like(int(not a), bool_t, a)
    number, dtype = {"+": int(a), "-": -int(a), "~": ~int(a)}[sign], common_type(a)
    return _like(wrapped(number, dtype), dtype, a)


def _like(number: int, dtype: ElementType, *operands: Int) -> Int:
    """Static if all the operands are."""
    return number if all(type(x) is int for x in operands) else TypedInteger(number, dtype)


def _range(dtype: ElementType) -> range:
    lowest = 0 if dtype.name.startswith("u") else -(1 << dtype.bits - 1)
    return range(lowest, lowest + (1 << dtype.bits))
