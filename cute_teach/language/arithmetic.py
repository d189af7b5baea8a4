"""A kernel's integer arithmetic. Where Python and C++ would disagree, it is refused."""

import ast
import operator
from collections.abc import Callable

import numpy as np

from ..algebra.arrays import BoolOrArray, Bools
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, Int, ceil_quotient, value_of
from ..tensors.pointers import Pointer
from .refusals import depends_on_data, only_in_cpp
from .values import Element, holds_flags

_OPERATORS: dict[type, Callable[..., Int]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.LShift: operator.lshift,
    ast.RShift: operator.rshift, ast.BitAnd: operator.and_, ast.BitOr: operator.or_,
    ast.BitXor: operator.xor, ast.USub: operator.neg, ast.UAdd: lambda x: x,
    ast.Invert: operator.invert,
}  # fmt: skip
_COMPARISONS: dict[type, Callable[[Int, Int], BoolOrArray]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
INT_MAX = 2**31 - 1


class Truth(Dyn):
    """A run-time condition: 1 or 0 for each lane."""

    __slots__ = ()


def truth(holds: BoolOrArray, static: bool) -> bool | Truth:
    return bool(holds) if static else Truth(np.asarray(holds).astype(np.int64))


def integer(x: object) -> Int:
    if isinstance(x, int | Dyn):
        return int(x) if isinstance(x, bool) else x
    require_no_element(x)
    if isinstance(x, float):
        raise only_in_cpp(f"compute with a float such as {x}", "A constant can be stored as it is.")
    if isinstance(x, Pointer):
        raise only_in_cpp("use a pointer as a number", "To move one, write pointer + (offset).")
    raise CuteError(f"A kernel computes only with integers, not with {x!r:.80}.")


def require_no_element(x: object, use: str = "compute with") -> None:
    if isinstance(x, Element) and holds_flags(x.tensor):
        instead = "Test it with if, and, or or not. 1 if pred[m] else 0 is an integer."
        raise only_in_cpp(f"{use} an element of a predicate", instead)
    if isinstance(x, Element):
        raise depends_on_data(f"{use} an element of a tensor")


def holds(condition: object) -> Bools:
    return np.asarray(value_of(integer(condition)) != 0)


def fitting(x: Int, mask: BoolOrArray, what: str = "The result {}") -> Int:
    """`x`, if it fits a C++ int for every lane that computes it."""
    if isinstance(x, int):
        if not -INT_MAX - 1 <= x <= INT_MAX:
            raise CuteError(f"The static integer {x} doesn't fit in a C++ int.")
    else:
        _refuse((x > INT_MAX) | (x < -INT_MAX - 1), x, mask, what + " overflows a C++ int.")
    return x


def unary(op: ast.unaryop, x: object, mask: Bools) -> Int | float:
    if isinstance(op, ast.Not):
        return truth(~holds(x), isinstance(x, int))
    if isinstance(x, float) and isinstance(op, ast.USub):
        return -x
    return fitting(_OPERATORS[type(op)](integer(x)), mask)


def binary(op: ast.operator, left: object, right: object, running: Bools) -> Int | Pointer:
    if isinstance(left, Pointer) and isinstance(op, ast.Add):
        return left + integer(right)
    a, b = integer(left), integer(right)
    # The compiler sees a static operand, whoever runs the line.
    lanes_of_b = True if type(b) is int else running
    mask = lanes_of_b if type(a) is int else running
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


def ceil_div(a: Int, b: Dyn, mask: Bools) -> Int:
    """With a run-time divisor, which must be positive only in the lanes that are running."""
    _refuse(b <= 0, b, mask, "ceil_div needs a positive divisor, not {}.")
    return ceil_quotient(integer(a), Dyn(np.maximum(b.value, 1)))


def compare(op: ast.cmpop, left: object, right: object) -> bool | Truth:
    a, b = integer(left), integer(right)
    return truth(_COMPARISONS[type(op)](a, b), type(a) is int and type(b) is int)


def _refuse(
    wrong: BoolOrArray, x: Int, mask: BoolOrArray, what: str, why: str = "", fix: str = ""
) -> None:
    if np.any(wrong) and (reached := np.asarray(wrong & mask)).any():
        first = np.broadcast_to(value_of(x), reached.shape)[reached].flat[0]
        raise CuteError(what.format(first), why=why, fix=fix)
