"""`cvt`: conversions between integers and floats of every width."""

import numpy as np

from ...algebra.arrays import Array
from .formats import FORMATS, TO_INTEGER, Floats, clamped
from .integers import saturate
from .registry import (
    F32,
    F64,
    U32,
    Forms,
    Integers,
    Operation,
    instruction,
    integer_type,
    join,
)
from .rounding import double_result, odd_sum

_INTEGER = "([su](?:8|16|32|64))"
_FLOAT = "(f16|bf16|f32|f64)"


@instruction(f"cvt(.sat)?.{_INTEGER}.{_INTEGER}")
def _integer_to_integer(sat: str, result_name: str, source_name: str) -> Forms:
    result, source = integer_type(result_name), integer_type(source_name)
    if sat:
        yield Operation(lambda a: saturate(a, result), (source,), (result,))
    else:
        yield Operation(lambda a: a.astype(result), (source,), (result,), moves_bits=True)


@instruction(f"cvt.(r[nzmp])(.ftz)?(.sat)?.{_FLOAT}.{_INTEGER}")
def _integer_to_float(
    rounding: str, _ftz: str, sat: str, result_name: str, source_name: str
) -> Forms:
    result, source = FORMATS[result_name], integer_type(source_name)

    def as_double(a: Integers) -> Floats:
        if a.itemsize < 8:
            return a.astype(F64)
        high, low = (a >> 32).astype(F64) * 2.0**32, (a & 0xFFFFFFFF).astype(F64)
        if result_name != "f64":
            return odd_sum(high, low)
        return double_result("add", rounding, high, low) + 0.0 if rounding != "rn" else high + low

    def compute(a: Integers) -> Array:
        return result.encode(clamped(as_double(a), sat), rounding)

    if rounding == "rn" and not sat and result_name in ("f32", "f64"):
        yield Operation(lambda a: a.astype(result.dtype), (source,), (result.dtype,))
    else:
        yield Operation(compute, (source,), (result.dtype,))


@instruction(f"cvt.(r[nzmp])i(.ftz)?(?:.sat)?.{_INTEGER}.{_FLOAT}")
def _float_to_integer(rounding: str, ftz: str, result_name: str, source_name: str) -> Forms:
    """A value out of range becomes the nearest one in range."""
    result, source = integer_type(result_name), FORMATS[source_name]
    limits = np.iinfo(result)
    # A NaN becomes zero, unless either type has 64 bits: then only the highest bit is set.
    has_64_bits = "64" in result_name + source_name
    from_nan = np.array(has_64_bits << limits.bits - 1, np.uint64).astype(result)

    def compute(a: Array) -> Integers:
        whole = TO_INTEGER[rounding](source.decode(a, bool(ftz) and source_name == "f32"))
        converted = np.maximum(whole, limits.min).astype(result)
        converted = np.where(whole >= float(limits.max), result.type(limits.max), converted)
        return np.where(np.isnan(whole), from_nan, converted)

    yield Operation(compute, (source.dtype,), (result,))


@instruction(f"cvt(?:.(r[nzmp])(i?))?(.ftz)?(.sat)?.{_FLOAT}.{_FLOAT}")
def _float_to_float(
    rounding: str, to_whole: str, ftz: str, sat: str, result_name: str, source_name: str
) -> Forms:
    result, source = FORMATS[result_name], FORMATS[source_name]

    def compute(a: Array) -> Array:
        values = source.decode(a, bool(ftz) and source_name == "f32")
        if to_whole:
            values = TO_INTEGER[rounding](values)
        if ftz and result_name == "f32":
            values = result.flushed(result.rounded(values, rounding or "rn"))
        return result.encode(clamped(values, sat), rounding or "rn")

    yield Operation(compute, (source.dtype,), (result.dtype,))


@instruction("cvt.(rn|rz)(.relu)?(.satfinite)?.(f16|f16x2|bf16|bf16x2|tf32).f32")
@instruction("cvt.(rna)()(.satfinite)?.(tf32).f32")
def _narrow_single(rounding: str, relu: str, finite: str, result_name: str) -> Forms:
    result = FORMATS[result_name.removesuffix("x2")]

    def compute(a: Floats) -> Array:
        values = clamped(a.astype(F64), relu)
        if finite:
            values = np.clip(values, -result.largest, result.largest)
        return result.encode(values, rounding)

    if result_name.endswith("x2"):
        yield Operation(lambda high, low: join(compute(low), compute(high)), (F32, F32), (U32,))
    else:
        yield Operation(compute, (F32,), (result.dtype,))
