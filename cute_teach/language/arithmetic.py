"""A kernel's integer arithmetic. Where Python and C++ would disagree, it is refused."""

import ast
import operator
from typing import Any

import numpy as np

from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, ceil_quotient, value_of
from ..tensors.pointers import Pointer
from .values import Element

_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.LShift: operator.lshift,
    ast.RShift: operator.rshift, ast.BitAnd: operator.and_, ast.BitOr: operator.or_,
    ast.BitXor: operator.xor, ast.USub: operator.neg, ast.UAdd: lambda x: x,
    ast.Invert: operator.invert, ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt,
    ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
INT_MAX = 2**31 - 1


class Truth(Dyn):
    """A run-time condition: 1 or 0 for each lane."""

    __slots__ = ()


def truth(holds: Any, static: bool) -> Any:
    return bool(holds) if static else Truth(np.asarray(holds).astype(np.int64))


def integer(x: Any) -> Any:
    if isinstance(x, Element):
        raise CuteError(
            "A kernel can store an element of a tensor, but can't compute with it or test it.",
            why="These are copy kernels: where data goes never depends on the data.",
        )
    if not isinstance(x, int | Dyn):
        fix = "To move a pointer, write pointer + (offset)." if isinstance(x, Pointer) else ""
        raise CuteError(f"A kernel computes only with integers, not with {x!r:.80}.", fix=fix)
    return int(x) if isinstance(x, bool) else x


def holds(condition: Any) -> Any:
    return np.asarray(value_of(integer(condition)) != 0)


def fitting(x: Any, mask: Any) -> Any:
    """`x`, if it fits a C++ int for every lane that computes it."""
    if isinstance(x, int):
        if not -INT_MAX - 1 <= x <= INT_MAX:
            raise CuteError(f"The static integer {x} doesn't fit in a C++ int.")
    else:
        _refuse((x > INT_MAX) | (x < -INT_MAX - 1), x, mask, "The result {} overflows a C++ int.")
    return x


def unary(op: ast.unaryop, x: Any, mask: Any) -> Any:
    if isinstance(op, ast.Not):
        return truth(~holds(x), isinstance(x, int))
    if isinstance(x, float) and isinstance(op, ast.USub):
        return -x
    return fitting(_OPERATORS[type(op)](integer(x)), mask)


def binary(op: ast.operator, a: Any, b: Any, mask: Any) -> Any:
    if isinstance(a, Pointer) and isinstance(op, ast.Add):
        return a + integer(b)
    a, b = integer(a), integer(b)
    # The compiler sees a static operand, whoever runs the line.
    lanes_of_b = np.True_ if type(b) is int else mask
    mask = lanes_of_b if type(a) is int else mask
    if isinstance(op, ast.FloorDiv | ast.Mod):
        _refuse(b == 0, b, lanes_of_b, "This divides by {}.")
        for side in a, b:
            _refuse(
                side < 0,
                side,
                mask,
                "// and % can't take the negative value {}.",
                why="Python rounds the quotient down, and C++ towards zero.",
                fix="Put the line under an if that only non-negative values pass.",
            )
    if isinstance(op, ast.LShift | ast.RShift):
        _refuse((b < 0) | (b > 31), b, lanes_of_b, "C++ can't shift an int by {} places.")
    if isinstance(b, Dyn):
        b = Dyn(np.asarray(b.value))  # so that a zero in an idle lane raises nothing
    return fitting(_OPERATORS[type(op)](a, b), mask)


def ceil_div(a: Any, b: Dyn, mask: Any) -> Any:
    """With a run-time divisor, which must be positive only in the lanes that are running."""
    _refuse(b <= 0, b, mask, "ceil_div needs a positive divisor, not {}.")
    return ceil_quotient(integer(a), Dyn(np.maximum(b.value, 1)))


def compare(op: ast.cmpop, a: Any, b: Any) -> Any:
    a, b = integer(a), integer(b)
    return truth(_OPERATORS[type(op)](a, b), type(a) is int and type(b) is int)


def _refuse(wrong: Any, x: Any, mask: Any, what: str, why: str = "", fix: str = "") -> None:
    if np.any(wrong) and (reached := np.asarray(wrong & mask)).any():
        first = np.broadcast_to(value_of(x), reached.shape)[reached].flat[0]
        raise CuteError(what.format(first), why=why, fix=fix)
