"""Arithmetic that rounds only once, which NumPy has neither for fma nor for directed rounding.

Formats narrower than a double are computed in doubles that are *rounded to odd*: an inexact
result gets a last bit of one. It then is never mistaken for a tie or for an exact value, so
rounding it again, in any direction, gives what rounding the true result would (Boldo and
Melquiond, "Emulation of FMA and correctly rounded sums", 2008).
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from .formats import Floats, canonical
from .registry import F32, F64, Integers, unsigned

FORMULAS: dict[str, Callable[..., Floats]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "fma": lambda a, b, c: a * b + c,
    "div": lambda a, b: a / b,
    "rcp": lambda a: 1 / a,
    "sqrt": np.sqrt,
}


def _sum_and_error(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def odd_sum(a: Floats, b: Floats, rounding: str = "rn") -> Floats:
    """a + b, rounded to odd. `rounding` only decides the sign of a zero."""
    if rounding == "rm":  # here alone, x - x is -0
        return -odd_sum(-a, -b)
    total, error = _sum_and_error(a, b)
    inexact = np.abs(error) > 0
    truncated = unsigned(total) - (inexact & (np.signbit(error) != np.signbit(total)))
    odd: Integers = truncated | inexact
    return odd.view(F64)


def narrow_result(name: str, rounding: str, *values: Floats) -> Floats:
    """A double that rounds as the true result does, for operands of at most 24 bits."""
    match name, values:
        case "add", (a, b):
            return odd_sum(a, b, rounding)
        case "sub", (a, b):
            return odd_sum(a, -b, rounding)
        case "fma", (a, b, c):
            return odd_sum(a * b, c, rounding)
    # A product is exact. An inexact quotient or root is never within 2^-53 of a 25-bit number.
    return FORMULAS[name](*values)


def single_fma(a: Floats, b: Floats, c: Floats) -> Floats:
    """fma.rn.f32, which is most of a GEMM, so it rounds to odd only where that can matter."""
    total = np.multiply(a, b, dtype=F64) + c
    result: Floats = total.astype(F32)
    # Rounding twice goes wrong only from a tie, whose low bits are zeros. A NaN's are too.
    doubtful = (unsigned(total).astype(np.uint32) << 4 == 0) & (result != total)
    if doubtful.any():
        a, b, c = (x[doubtful].astype(F64) for x in np.broadcast_arrays(a, b, c))
        result[doubtful] = canonical(odd_sum(a * b, c).astype(F32))
    return result


def double_fma(a: Floats, b: Floats, c: Floats) -> Floats:
    """fma.rn.f64: the product and its error are two doubles, and the two errors round to odd."""
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    total, sum_error = _sum_and_error(product, c)
    rest = odd_sum(sum_error, error)
    result = np.where(rest == 0, total, total + rest)
    # The errors aren't exact if a step overflowed or underflowed.
    extreme = ~np.isfinite(result) | ((np.abs(product) < 2.0**-900) & (a != 0) & (b != 0))
    if extreme.any():
        operands = (x[extreme] for x in np.broadcast_arrays(a, b, c))
        result[extreme] = double_result("fma", "rn", *operands)
    return result


def _halves(x: Floats) -> tuple[Floats, Floats]:
    """Two numbers of 26 bits whose sum is x, so that products of them are exact."""
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def double_result(name: str, rounding: str, *values: Floats) -> Floats:
    """Any operation on doubles in any rounding, slowly, through exact fractions."""
    values = np.broadcast_arrays(*values)
    result = FORMULAS[name](*values)  # right for zeros, infinities and NaN, with two exceptions
    if rounding == "rm" and name in ("add", "sub", "fma"):  # here alone, x - x is -0
        result = -FORMULAS[name](-values[0], *values[1:-1], -values[-1])
    finite = np.isfinite(values).all(axis=0)
    if name == "fma":  # a product that only overflows doesn't cancel an infinity
        result = np.where(np.isfinite(values[:2]).all(axis=0) & ~finite, values[2], result)
    elif name in ("div", "rcp", "sqrt"):
        finite &= values[0] > 0 if name == "sqrt" else values[-1] != 0
    formula = _root if name == "sqrt" else FORMULAS[name]
    for index in zip(*np.nonzero(finite), strict=True):
        exact = formula(*(Fraction(float(x[index])) for x in values))
        if isinstance(exact, Fraction) and exact != 0:
            result[index] = _nearby_double(exact, rounding)
    return result


def _root(x: Fraction) -> Fraction:
    """The square root, to far more bits than a double has, rounded to odd."""
    scaled = int(x * 4**640)
    root = math.isqrt(scaled)
    return Fraction(root | (root * root != scaled), 2**640)


def _nearby_double(exact: Fraction, rounding: str) -> float:
    try:
        nearest = float(exact)
    except OverflowError:
        nearest = math.inf if exact > 0 else -math.inf
    goal = {"rn": nearest, "rz": 0.0, "rm": -math.inf, "rp": math.inf}[rounding]
    overshot = goal <= exact < nearest or nearest < exact <= goal
    return math.nextafter(nearest, goal) if overshot else nearest
