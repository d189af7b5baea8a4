"""`cvt`: conversions between integers and floats of every width."""

import numpy as np

from ...algebra.arrays import Array
from .formats import (
    BYTE_FORMATS,
    FORMATS,
    TF32_BITS,
    TO_INTEGER,
    Floats,
    canonical,
    clamped,
    format_of,
    with_double_nans,
)
from .integer_arithmetic import saturate
from .registry import (
    F32,
    F64,
    S32,
    U16,
    U32,
    Forms,
    Integers,
    Operation,
    instruction,
    integer_type,
    join,
    split,
    unsigned,
)
from .rounding import double_result, odd_sum

_INTEGER = "([su](?:8|16|32|64))"
_FLOAT = "(f16|bf16|f32|f64)"


@instruction(f"cvt(.sat)?.{_INTEGER}.{_INTEGER}")
def _integer_to_integer(sat: str, result_name: str, source_name: str) -> Forms:
    result, source = integer_type(result_name), integer_type(source_name)
    if not sat:
        yield Operation(lambda a: a.astype(result), (source,), (result,), moves_bits=True)
    elif not np.can_cast(source, result):
        yield Operation(lambda a: saturate(a, result), (source,), (result,))


@instruction(f"cvt.(r[nzmp])(?:.ftz)?(.sat)?.(f32).{_INTEGER}")
@instruction(f"cvt.(r[nzmp])(.sat)?.(f16|f64).{_INTEGER}")
@instruction(f"cvt.(r[nzmp])().(bf16).{_INTEGER}")
def _integer_to_float(rounding: str, sat: str, result_name: str, source_name: str) -> Forms:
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


@instruction(f"cvt.(r[nzmp])i(.ftz)?(?:.sat)?.{_INTEGER}.(f32)")
@instruction(f"cvt.(r[nzmp])i()(?:.sat)?.{_INTEGER}.(f16|f64)")
@instruction(f"cvt.(r[nzmp])i().{_INTEGER}.(bf16)")
def _float_to_integer(rounding: str, ftz: str, result_name: str, source_name: str) -> Forms:
    """A value out of range becomes the nearest one in range."""
    result, source = integer_type(result_name), FORMATS[source_name]
    limits = np.iinfo(result)
    # A NaN becomes zero, unless either type has 64 bits: then only the highest bit is set.
    has_64_bits = "64" in result_name + source_name
    from_nan = np.array(has_64_bits << limits.bits - 1, np.uint64).astype(result)

    def compute(a: Array) -> Integers:
        whole = TO_INTEGER[rounding](source.decode(a, bool(ftz)))
        converted = np.maximum(whole, limits.min).astype(result)
        converted = np.where(whole >= float(limits.max), result.type(limits.max), converted)
        return np.where(np.isnan(whole), from_nan, converted)

    yield Operation(compute, (source.dtype,), (result,))


@instruction("cvt.(f32).(f32|bf16)")
@instruction("cvt.(f64).(f64)")
def _copy_float(result_name: str, source_name: str) -> Forms:
    """These only move bits, so even a NaN stays as it is."""
    result, source = FORMATS[result_name], FORMATS[source_name]
    yield Operation(source.as_carrier, (source.dtype,), (result.dtype,))


@instruction(f"cvt.(r[nzmp])(i?)(.ftz)?(.sat)?.{_FLOAT}.{_FLOAT}")
@instruction(f"cvt()()(.ftz)?(.sat)?.{_FLOAT}.{_FLOAT}")
def _float_to_float(
    rounding: str, to_whole: str, ftz: str, sat: str, result_name: str, source_name: str
) -> Forms:
    result, source = FORMATS[result_name], FORMATS[source_name]
    names, narrows = {result_name, source_name}, result.dtype.itemsize < source.dtype.itemsize
    if to_whole:
        rounds_legally = len(names) == 1
    else:
        rounds_legally = bool(rounding) == narrows or names == {"f16", "bf16"}
    if not rounds_legally or (ftz and "f32" not in names) or (sat and "bf16" in names):
        return
    rounding = rounding or "rn"

    def compute(a: Array) -> Array:
        if ftz and source_name == "f32" and result_name != "f16":  # as measured
            a = canonical(source.flushed(a.view(F32)))
        values = source.decode(a)
        if "f64" in names:
            values = with_double_nans(values, values)
        if to_whole:
            values = TO_INTEGER[rounding](values)
        if ftz and result_name == "f32":
            values = result.flushed_result(values, rounding)
        return result.encode(clamped(values, sat), rounding, keeps_nan="f64" in names)

    if names == {"f16", "f32"} and (rounding, ftz, sat) == ("rn", "", ""):
        yield Operation(
            lambda a: canonical(a.astype(result.dtype)), (source.dtype,), (result.dtype,)
        )
    else:
        yield Operation(compute, (source.dtype,), (result.dtype,))


@instruction("cvt.(rn|rz)(.relu)?(.satfinite)?.(f16|f16x2|bf16|bf16x2).f32")
def _narrow_single(rounding: str, relu: str, finite: str, result_name: str) -> Forms:
    result = format_of(result_name)

    def compute(a: Floats) -> Array:
        values = clamped(a, relu)
        if finite:
            values = np.clip(values, -result.largest, result.largest)
        return result.encode(values, rounding)

    if result_name.endswith("x2"):
        yield Operation(lambda high, low: join(compute(low), compute(high)), (F32, F32), (U32,))
    else:
        yield Operation(compute, (F32,), (result.dtype,))


@instruction("cvt.(rn|rz)(.relu)?.tf32.f32")
def _to_tf32(rounding: str, relu: str) -> Forms:
    def compute(a: Floats) -> Integers:
        return unsigned(FORMATS["tf32"].encode(clamped(a, relu), rounding)) & TF32_BITS

    yield Operation(compute, (F32,), (U32,))


@instruction("cvt.rna(.satfinite)?.tf32.f32")
def _to_tf32_away_from_zero(finite: str) -> Forms:
    """A GPU does this one with integer instructions, which treat a NaN as they do an infinity."""

    def compute(a: Floats) -> Integers:
        bits = np.where(np.isfinite(a), unsigned(a) + 0x1000, unsigned(a))  # half of a last place
        if finite:
            bits = np.where(np.isfinite(bits.view(F32)), bits, bits - 0x2000)
        return unsigned(bits) & TF32_BITS

    yield Operation(compute, (F32,), (U32,))


@instruction("cvt.rn.satfinite(.relu)?.(e4m3|e5m2)x2.(f32|f16x2)")
def _to_byte_floats(relu: str, result_name: str, source_name: str) -> Forms:
    def pack(*low_first: Floats) -> Integers:
        return join(*(BYTE_FORMATS[result_name].encode(clamped(x, relu)) for x in low_first))

    if source_name == "f32":
        yield Operation(lambda high, low: pack(low, high), (F32, F32), (U16,))
    else:
        yield Operation(lambda a: pack(*map(FORMATS["f16"].decode, split(a, 2))), (U32,), (U16,))


@instruction("cvt.rn(.relu)?.f16x2.(e4m3|e5m2)x2")
def _from_byte_floats(relu: str, source_name: str) -> Forms:
    def widen(codes: Integers) -> Array:
        return FORMATS["f16"].encode(clamped(BYTE_FORMATS[source_name].decode(codes), relu))

    yield Operation(lambda a: join(*map(widen, split(a, 2))), (U16,), (U32,))


@instruction("cvt.pack.sat.([su]16).s32")
@instruction("cvt.pack.sat.([su]8).s32.b32")
def _pack_integers(field_name: str) -> Forms:
    field = integer_type(field_name)

    def pack(high: Integers, low: Integers) -> Integers:
        return join(saturate(low, field), saturate(high, field))

    if field.itemsize == 2:
        yield Operation(pack, (S32, S32), (U32,))
    else:
        yield Operation(lambda a, b, rest: rest << 16 | pack(a, b), (S32, S32, U32), (U32,))
