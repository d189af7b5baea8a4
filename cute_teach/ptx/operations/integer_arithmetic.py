"""Integer arithmetic. It wraps around, in PTX as in NumPy."""

import numpy as np

from ...algebra.arrays import Bools
from .registry import (
    BOOL,
    S32,
    Forms,
    Integers,
    Operation,
    instruction,
    integer_type,
    split,
    unsigned,
)

_TYPE = "([su](?:16|32|64))"


@instruction(f"(add|sub|min|max|div|rem).{_TYPE}")
def _binary(name: str, type_name: str) -> Forms:
    dtype = integer_type(type_name)
    plain = {"add": np.add, "sub": np.subtract, "min": np.minimum, "max": np.maximum}
    compute = plain.get(name) or (_quotient if name == "div" else _remainder)
    yield Operation(compute, (dtype, dtype), (dtype,))


def _quotient(a: Integers, b: Integers) -> Integers:
    """Rounds toward zero. Dividing by zero sets all bits, as it does on a GPU."""
    multiple = a - np.fmod(a, b) if a.dtype.kind == "i" else a
    return _ones_where_zero(b, multiple // b)


def _remainder(a: Integers, b: Integers) -> Integers:
    return _ones_where_zero(b, np.fmod(a, b))


def _ones_where_zero(divisor: Integers, result: Integers) -> Integers:
    return result if divisor.all() else np.where(divisor == 0, ~np.zeros_like(result), result)


@instruction("(abs|neg).(s16|s32|s64)")
def _unary(name: str, type_name: str) -> Forms:
    dtype = integer_type(type_name)
    yield Operation(np.abs if name == "abs" else np.negative, (dtype,), (dtype,))


@instruction("(add|sub).sat.s32")
def _saturating(name: str) -> Forms:
    combine = np.add if name == "add" else np.subtract
    yield Operation(lambda a, b: saturate(combine(a, b, dtype=np.int64), S32), (S32, S32), (S32,))


def saturate(values: Integers, dtype: np.dtype[np.integer]) -> Integers:
    """The nearest values that the type can hold."""
    have, want = np.iinfo(values.dtype), np.iinfo(dtype)
    return np.clip(values, max(have.min, want.min), min(have.max, want.max)).astype(dtype)


@instruction("(min|max).relu.s32")
def _extreme_or_zero(name: str) -> Forms:
    choose = np.minimum if name == "min" else np.maximum
    yield Operation(lambda a, b: np.maximum(choose(a, b), 0), (S32, S32), (S32,))


@instruction(f"(mul|mad).(lo|hi).{_TYPE}")
@instruction("(mul|mad).(wide).([su](?:16|32))")
def _multiply(name: str, part: str, type_name: str) -> Forms:
    dtype = integer_type(type_name)
    result = _twice_as_wide(dtype) if part == "wide" else dtype
    product = np.multiply if part == "lo" else _high_product if part == "hi" else _wide_product
    if name == "mul":
        yield Operation(product, (dtype, dtype), (result,))
    else:
        yield Operation(lambda a, b, c: product(a, b) + c, (dtype, dtype, result), (result,))


def _twice_as_wide(dtype: np.dtype[np.integer]) -> np.dtype[np.integer]:
    return np.dtype(f"{dtype.kind}{2 * dtype.itemsize}")


def _wide_product(a: Integers, b: Integers) -> Integers:
    product: Integers = np.multiply(a, b, dtype=_twice_as_wide(a.dtype))
    return product


def _high_product(a: Integers, b: Integers) -> Integers:
    if a.itemsize < 8:
        return (_wide_product(a, b) >> 8 * a.itemsize).astype(a.dtype)
    # Long multiplication, with digits of 32 bits. Only the high digits have a sign.
    a_low, a_high, b_low, b_high = a & 0xFFFFFFFF, a >> 32, b & 0xFFFFFFFF, b >> 32
    first = a_high * b_low + (unsigned(a_low * b_low) >> 32).view(a.dtype)
    second = a_low * b_high + (first & 0xFFFFFFFF)
    high: Integers = a_high * b_high + (first >> 32) + (second >> 32)
    return high


@instruction("(mul|mad)24.(lo|hi).([su]32)")
def _multiply_24_bits(name: str, part: str, type_name: str) -> Forms:
    dtype = integer_type(type_name)

    def product(a: Integers, b: Integers) -> Integers:
        whole = _wide_product(a << 8 >> 8, b << 8 >> 8)
        return (whole >> 16 if part == "hi" else whole).astype(dtype)

    if name == "mul":
        yield Operation(product, (dtype, dtype), (dtype,))
    else:
        yield Operation(lambda a, b, c: product(a, b) + c, (dtype,) * 3, (dtype,))


@instruction(f"sad.{_TYPE}")
def _add_distance(type_name: str) -> Forms:
    dtype = integer_type(type_name)
    yield Operation(lambda a, b, c: np.maximum(a, b) - np.minimum(a, b) + c, (dtype,) * 3, (dtype,))


@instruction("(add|sub)(c?)()(.cc)?.([su](?:32|64))")
@instruction("(mad)(c?).(lo|hi)(.cc)?.([su](?:32|64))")
def _with_carry(name: str, reads: str, part: str, writes: str, type_name: str) -> Forms:
    if not reads and not writes:
        return
    dtype = integer_type(type_name)
    count = 3 if name == "mad" else 2

    def compute(*sources: Integers) -> Integers | tuple[Integers, Bools]:
        a, b = sources[0], sources[count - 1]
        if name == "mad":
            a = _high_product(a, sources[1]) if part == "hi" else a * sources[1]
        a, b, carry = unsigned(a), unsigned(b), sources[-1] if reads else False
        if name == "sub":
            total, carried = a - b - carry, (a < b) | (a - b < carry)
        else:
            total, carried = a + b + carry, (a + b < a) | (a + b + carry < carry)
        return (total.view(dtype), carried) if writes else total.view(dtype)

    yield Operation(
        compute,
        (dtype,) * count + (BOOL,) * bool(reads),
        (dtype, BOOL) if writes else (dtype,),
        reads_carry=bool(reads),
        writes_carry=bool(writes),
    )


@instruction("dp(4)a().([su]32).([su]32)")
@instruction("dp(2)a.(lo|hi).([su]32).([su]32)")
def _dot_product(terms: str, half: str, a_type: str, b_type: str) -> Forms:
    count, first = int(terms), 2 if half == "hi" else 0
    result = integer_type("u32" if a_type == b_type == "u32" else "s32")

    def fields(word: Integers, count: int) -> list[Integers]:
        narrow = f"{word.dtype.kind}{4 // count}"
        return [field.view(narrow).astype(result) for field in split(unsigned(word), count)]

    def compute(a: Integers, b: Integers, total: Integers) -> Integers:
        for x, y in zip(fields(a, count), fields(b, 4)[first : first + count], strict=True):
            total = total + x * y
        return total

    yield Operation(compute, (integer_type(a_type), integer_type(b_type), result), (result,))
