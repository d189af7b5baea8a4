"""Integer literals and operators, as C++ with CuTe's `Int<N>` computes them, or as Python does."""

import operator
import re
from collections.abc import Callable
from typing import Any

from ..algebra import CuteError, dyn, to_text
from ..algebra.basis import Basis
from ..algebra.integers import Dyn, quotient, remainder
from . import paste_limits as limits

_LITERAL = re.compile(r"(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d*)(?:[ul]{0,3}|_c)", re.I | re.A)
_SHARED: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<<": operator.lshift, ">>": operator.rshift},
}
_CPP = _SHARED | {"/": quotient, "%": remainder}
_PYTHON = _SHARED | {"//": operator.floordiv, "%": operator.mod}
_TESTS: dict[str, Callable[[int, int], Any]] = {
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le},
    **{">": operator.gt, ">=": operator.ge, "&&": lambda a, b: a and b, "||": lambda a, b: a or b},
}


def literal(text: str, python: bool) -> Any:
    """A bare number is static in Python, and a run-time integer in C++."""
    found = _LITERAL.fullmatch(text.replace("_" if python else "'", ""))
    if not found:
        raise CuteError(f"{text[:40]} is not a whole number.", fix="Layouts hold only integers.")
    digits = found[1].lower()
    number = limits.integer(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    return number if python or text.endswith("_c") else dyn(number)


def integer(value: Any, role: str) -> int:
    if not isinstance(value, int | Dyn):
        raise CuteError(f"{role} must be an integer, not {to_text(value)[:80]}.")
    return int(value)


def binary(sign: str, a: Any, b: Any, python: bool) -> Any:
    if sign == "*" and (type(a) is Basis) != (type(b) is Basis):
        integer(b if type(a) is Basis else a, "A basis stride's factor")
        return a * b
    left, right = (integer(side, f"Each side of {sign}") for side in (a, b))
    if sign in _TESTS:
        return _like(int(bool(_TESTS[sign](left, right))), a, b)
    compute = (_PYTHON if python else _CPP).get(sign)
    if compute is None:
        raise CuteError("In Python, / gives a float.", fix="Divide with //.")
    if sign in ("/", "//", "%") and right == 0:
        raise CuteError(f"{left} is divided by zero.")
    if sign in ("<<", ">>") and not 0 <= right < 64:
        raise CuteError(f"Can't shift by {right} bits: an integer has 64 at most.")
    result = compute(a, b)
    limits.checked(int(result))
    return result


def unary(sign: str, a: Any) -> Any:
    if sign == "-" and type(a) is Basis:
        return a * -1
    number = integer(a, f"What follows {sign}")
    return _like({"+": number, "-": -number, "~": ~number, "!": int(not number)}[sign], a)


def _like(number: int, *operands: Any) -> Any:
    return number if all(type(operand) is int for operand in operands) else dyn(number)
