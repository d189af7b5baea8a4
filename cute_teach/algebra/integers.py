"""CuTe has two kinds of integer, and so do we.

A Python `int` is *static*: C++ holds it in a type, and prints it as `_8`. A `Dyn` is known only at
*run time*, and prints as `8`. The algebra can simplify and check only what is static.

>>> from cute_teach import dyn, to_text
>>> to_text((4 * 2, dyn(4) * 2, dyn(4) * 0))
'(_8,8,_0)'
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from .arrays import BoolOrArray, IntOrArray, Ints
from .errors import CuteError

__all__ = ["dyn"]


@overload
def _truncated(a: int, b: int) -> int: ...
@overload
def _truncated(a: IntOrArray, b: IntOrArray) -> IntOrArray: ...
def _truncated(a: IntOrArray, b: IntOrArray) -> IntOrArray:
    """C++ rounds a quotient towards zero, where Python rounds it down."""
    if type(a) is int and type(b) is int:
        if b == 0:
            raise CuteError(
                f"{a} is divided by zero.",
                why="CuTe can't see that a run-time integer is 0, so its C++ would crash here.",
                fix="Where a stride is 0, make it a static 0.",
            )
        return a // b if (a < 0) == (b < 0) else -(-a // b)
    if np.min(a) >= 0 and np.min(b) > 0:
        return a // b
    # A lane that divides by zero is an idle one: the simulator refuses the others.
    sizes: Ints = np.abs(a) // np.maximum(np.abs(b), 1)
    return np.where((a < 0) == (b < 0), sizes, -sizes) * (b != 0)


def _arithmetic(
    compute: Callable[[IntOrArray, IntOrArray], IntOrArray], zero_if: tuple[int, ...] = ()
) -> Callable[[Dyn, Int], Int]:
    """An operator whose result is run-time, or a static 0 if the other side is in `zero_if`."""

    def method(self: Dyn, other: Int) -> Int:
        if isinstance(other, Dyn):
            return Dyn(compute(self.value, other.value))
        if not isinstance(other, int | np.integer):
            return NotImplemented
        return 0 if other in zero_if else Dyn(compute(self.value, int(other)))

    return method


def _comparison(
    compare: Callable[[IntOrArray, IntOrArray], BoolOrArray],
) -> Callable[[Dyn, Int], BoolOrArray]:
    return lambda self, other: compare(self.value, value_of(other))


class Dyn:
    """A run-time integer. In the simulator `value` is an array, with one entry for each thread."""

    __slots__ = ("value",)
    __array_ufunc__ = None  # NumPy's integers then leave the arithmetic to us

    def __init__(self, value: IntOrArray) -> None:
        self.value = value

    __add__ = __radd__ = _arithmetic(operator.add)
    __sub__ = _arithmetic(operator.sub)
    __rsub__ = _arithmetic(lambda a, b: b - a)
    __mul__ = __rmul__ = _arithmetic(operator.mul, zero_if=(0,))
    __floordiv__ = _arithmetic(_truncated)
    __rfloordiv__ = _arithmetic(lambda a, b: _truncated(b, a), zero_if=(0,))
    __mod__ = _arithmetic(lambda a, b: a - b * _truncated(a, b), zero_if=(1, -1))
    __rmod__ = _arithmetic(lambda a, b: b - a * _truncated(b, a), zero_if=(0,))
    __and__ = __rand__ = _arithmetic(operator.and_, zero_if=(0,))
    __or__ = __ror__ = _arithmetic(operator.or_)
    __xor__ = __rxor__ = _arithmetic(operator.xor)
    __lshift__ = _arithmetic(operator.lshift)
    __rlshift__ = _arithmetic(lambda a, b: b << a)
    __rshift__ = _arithmetic(operator.rshift)
    __rrshift__ = _arithmetic(lambda a, b: b >> a)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)

    def __eq__(self, other: object) -> Any:
        return self.value == value_of(other)

    def __ne__(self, other: object) -> Any:
        return self.value != value_of(other)

    def __hash__(self) -> int:
        return hash(self.value)

    def __neg__(self) -> Dyn:
        return Dyn(-self.value)

    def __invert__(self) -> Dyn:
        return Dyn(~self.value)

    def __abs__(self) -> Dyn:
        return Dyn(self.value.__abs__())

    def __bool__(self) -> bool:
        return bool(np.any(self.value))

    def __index__(self) -> int:
        if type(self.value) is int:
            return self.value
        values = np.unique(self.value)
        if len(values) > 1:
            raise CuteError(
                f"This integer must be the same for all threads, but is {values[0]} for one "
                f"and {values[1]} for another."
            )
        return int(values[0])

    def __repr__(self) -> str:
        return str(np.ravel(self.value)[0])  # of many threads' values, the first thread's


T = TypeVar("T")
Nested: TypeAlias = T | tuple["Nested[T]", ...]  # a T, or a tuple of them, nested to any depth
Int: TypeAlias = int | Dyn


@overload
def dyn(value: Int | np.integer | NDArray[np.integer]) -> Dyn: ...
@overload
def dyn(value: Sequence[Nested[Int]]) -> tuple[Nested[Int], ...]: ...
def dyn(value: object) -> Nested[Int]:
    """`value` as a run-time integer, or a tuple of them: a plain `int` in C++."""
    if isinstance(value, tuple | list):
        return tuple(dyn(entry) for entry in value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu":
        return Dyn(value.astype(np.int64))
    return Dyn(value_of(as_integer(value, "dyn's argument")))


def as_integer(value: object, role: str) -> Int:
    """Accept a Python, NumPy or run-time integer. `role` names the argument in the error."""
    if type(value) is int or isinstance(value, Dyn):
        return value
    if isinstance(value, np.integer):
        return int(value)
    hints = {
        float: "Write a whole number, and divide with // rather than /.",
        slice: "Write None to keep a whole mode, as in t[2, None]. For a range, use local_tile.",
    }
    raise CuteError(
        f"{role[0].upper()}{role[1:]} must be an integer, not the {type(value).__name__} "
        f"{value!r:.60}.",
        fix=hints.get(float if isinstance(value, np.floating) else type(value), ""),
    )


def as_static(value: object, role: str) -> int:
    """A template argument: an integer that the compiler must know."""
    integer = as_integer(value, role)
    if isinstance(integer, Dyn):
        raise CuteError(
            f"{role[0].upper()}{role[1:]} must be static, but {integer} is a run-time integer.",
            why="In C++ it is a template argument.",
            fix="Pass a plain Python int.",
        )
    return integer


def value_of(integer: Dyn | T) -> IntOrArray | T:
    return integer.value if isinstance(integer, Dyn) else integer


def is_constant(integer: object, value: int) -> bool:
    """Does the compiler know that `integer` is `value`?"""
    return type(integer) is int and integer == value


def lowest_bit(number: int) -> int:
    """The largest power of two that divides `number`."""
    return number & -number


def is_power_of_two(n: int) -> bool:
    return n > 0 and n & (n - 1) == 0


def quotient(a: Int, b: Int) -> Int:
    """`a / b` as C++ computes it."""
    return _truncated(a, b) if type(a) is int and type(b) is int else a // b


def remainder(a: Int, b: Int) -> Int:
    """`a % b` as C++ computes it."""
    return a - b * _truncated(a, b) if type(a) is int and type(b) is int else a % b


def ceil_quotient(a: Int, b: Int) -> Int:
    if type(a) is int and type(b) is int and a >= 0 and b > 0:
        return (a + b - 1) // b
    return quotient(a + b - 1, b)


def minimum(a: Int, b: Int) -> Int:
    if type(a) is int and type(b) is int:
        return a if a < b else b
    return choose(a < b, a, b)


def maximum(a: Int, b: Int) -> Int:
    return max(a, b) if type(a) is int and type(b) is int else choose(a > b, a, b)


def sign(a: Int) -> Int:
    return (a > 0) - (a < 0) if type(a) is int else choose(a < 0, -1, choose(a > 0, 1, 0))


def choose(condition: BoolOrArray | IntOrArray, if_true: Int, if_false: Int) -> Dyn:
    """A choice made at run time gives a run-time integer, whatever it chose from."""
    if type(condition) is bool:
        return Dyn(value_of(if_true if condition else if_false))
    chosen = np.where(condition, value_of(if_true), value_of(if_false))
    return Dyn(chosen if chosen.ndim else int(chosen))
