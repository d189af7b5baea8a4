"""Floating-point arithmetic."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...algebra.arrays import Array
from .formats import Floats, canonical, clamped, format_of, on_both_halves, with_double_nans
from .registry import F64, U32, Forms, Operation, instruction, unsigned
from .rounding import FORMULAS, double_fma, double_result, narrow_result, single_fma

_ROUNDING = "(r[nzmp])"
_OPERAND_COUNTS = {"rcp": 1, "sqrt": 1, "fma": 3}


def _elementwise(
    compute: Callable[..., Array], count: int, type_name: str, is_exact: bool = True
) -> Operation:
    """The operation whose sources and result all have one type, which may be a packed pair."""
    number = format_of(type_name)
    if type_name.endswith("x2"):
        return Operation(on_both_halves(compute, number), (U32,) * count, (U32,), is_exact=is_exact)
    return Operation(compute, (number.dtype,) * count, (number.dtype,), is_exact=is_exact)


def _through_doubles(
    formula: Callable[..., Floats], type_name: str, ftz: str, rounding: str = "rn", clamp: str = ""
) -> Callable[..., Array]:
    number = format_of(type_name)

    def compute(*sources: Array) -> Array:
        result = formula(*(number.decode(source, bool(ftz)) for source in sources))
        if ftz:
            result = number.flushed_result(result, rounding)
        return number.encode(clamped(result, clamp), rounding)

    return compute


@instruction(f"(add|sub|mul)(?:.{_ROUNDING})?(.ftz)?(.sat)?.(f32)")
@instruction(f"(fma|mad).{_ROUNDING}(.ftz)?(.sat)?.(f32)")
@instruction(f"(div|rcp|sqrt).{_ROUNDING}(.ftz)?().(f32)")
@instruction("(add|sub|mul)(?:.(rn))?(.ftz)?(.sat)?.(f16|f16x2)")
@instruction("(fma).(rn)(.ftz)?(.sat|.relu)?.(f16|f16x2)")
@instruction("(add|sub|mul)(?:.(rn))?()().(bf16|bf16x2)")
@instruction("(fma).(rn)()(.relu)?.(bf16|bf16x2)")
def _arithmetic(name: str, rounding: str, ftz: str, clamp: str, type_name: str) -> Forms:
    name, rounding = name.replace("mad", "fma"), rounding or "rn"
    count, formula = _OPERAND_COUNTS.get(name, 2), FORMULAS[name]
    is_plain = (rounding, ftz, clamp) == ("rn", "", "")
    if is_plain and name != "fma" and not type_name.startswith("bf16"):
        yield _elementwise(lambda *sources: canonical(formula(*sources)), count, type_name)
    elif is_plain and type_name == "f32":
        yield _elementwise(single_fma, count, type_name)
    else:
        exact = partial(narrow_result, name, rounding)
        compute = _through_doubles(exact, type_name, ftz, rounding, clamp)
        yield _elementwise(compute, count, type_name)


@instruction(f"(add|sub|mul)(?:.{_ROUNDING})?.f64")
@instruction(f"(fma|mad|div|rcp|sqrt).{_ROUNDING}.f64")
def _double_arithmetic(name: str, rounding: str) -> Forms:
    name = name.replace("mad", "fma")
    formula = double_fma if name == "fma" else FORMULAS[name]
    if rounding not in ("", "rn"):
        formula = partial(double_result, name, rounding)
    count = _OPERAND_COUNTS.get(name, 2)
    nan_order = {"fma": (0, 2, 1), "div": (1, 0)}.get(name, range(count))  # the last one wins

    def compute(*sources: Floats) -> Floats:
        return with_double_nans(formula(*sources), *(sources[i] for i in nan_order))

    yield _elementwise(compute, count, "f64")


def _without_rounding(
    formula: Callable[..., Floats], count: int, type_name: str, ftz: str
) -> Operation:
    """For a formula that gives a new array of its sources' values, with any signs."""
    if type_name == "f64":
        return _elementwise(lambda *xs: with_double_nans(formula(*xs), *xs), count, type_name)
    if type_name == "f32" and not ftz:
        return _elementwise(lambda *xs: canonical(formula(*xs)), count, type_name)
    return _elementwise(_through_doubles(formula, type_name, ftz), count, type_name)


@instruction("(abs|neg)(.ftz)?.(f16|f16x2|f32)")
@instruction("(abs|neg)().(bf16|bf16x2|f64)")
def _change_sign(name: str, ftz: str, type_name: str) -> Forms:
    yield _without_rounding(np.abs if name == "abs" else np.negative, 1, type_name, ftz)


@instruction("copysign.(f32|f64)")
def _copy_sign(type_name: str) -> Forms:
    yield _elementwise(lambda sign, magnitude: np.copysign(magnitude, sign), 2, type_name)


@instruction("(min|max)(.ftz)?(.NaN)?.(f16|f16x2|f32)")
@instruction("(min|max)()(.NaN)?.(bf16|bf16x2)")
@instruction("(min|max)()().(f64)")
def _extreme(name: str, ftz: str, keeps_nan: str, type_name: str) -> Forms:
    def formula(a: Floats, b: Floats) -> Floats:
        low, high = (a, b) if name == "min" else (b, a)
        a_wins = (low < high) | ((low == high) & np.signbit(low))  # -0 is less than +0
        return np.where(a_wins | np.isnan(a if keeps_nan else b), a, b)

    yield _without_rounding(formula, 2, type_name, ftz)


_APPROXIMATED: dict[str, Callable[..., Floats]] = {
    **FORMULAS,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "ex2": np.exp2,
    "lg2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
}


@instruction("(rcp|sqrt|rsqrt|ex2|lg2|sin|cos).approx(.ftz)?.(f32)")
@instruction("(div).full(.ftz)?.(f32)")
@instruction("(tanh).approx().(f32|f16|f16x2|bf16|bf16x2)")
@instruction("(ex2).approx().(f16|f16x2)")
@instruction("(ex2).approx(.ftz).(bf16|bf16x2)")
@instruction("(rsqrt).approx().(f64)")
def _approximation(name: str, ftz: str, type_name: str) -> Forms:
    """The nearest value to the true one. A GPU's is within the error that the manual allows."""
    compute = _through_doubles(_APPROXIMATED[name], type_name, ftz)
    yield _elementwise(compute, 2 if name == "div" else 1, type_name, is_exact=False)


@instruction("(rcp|rsqrt).approx.ftz.f64")
def _rough_approximation(name: str) -> Forms:
    """A first guess for Newton's method, from the high 32 bits to the high 32 bits."""

    def high_word(x: Floats) -> Floats:
        return (unsigned(x) >> 32 << 32).view(F64)

    compute = _through_doubles(
        lambda a: high_word(_APPROXIMATED[name](high_word(a))), "f64", ".ftz"
    )
    yield _elementwise(compute, 1, "f64", is_exact=False)


@instruction("div.approx(.ftz)?.f32")
def _fast_division(ftz: str) -> Forms:
    def formula(a: Floats, b: Floats) -> Floats:
        return a * format_of("f32").flushed(1 / b)  # so a divisor past 2^126 gives zero

    yield _elementwise(_through_doubles(formula, "f32", ftz), 2, "f32", is_exact=False)
