"""Moves, logic, shifts and bit fields.

NumPy's shifts agree with PTX's past the width: only zeros, or copies of the sign, are left.
"""

from functools import partial

import numpy as np

from .registry import (
    BOOL,
    U32,
    Forms,
    Integers,
    Operation,
    instruction,
    integer_type,
    join,
    register_type,
    split,
    unsigned,
)

_BitMove = partial(Operation, moves_bits=True)
_ANY_TYPE = "[bsu](?:16|32|64)|f32|f64"


@instruction(f"mov.(pred|{_ANY_TYPE})")
def _move(type_name: str) -> Forms:
    dtype = register_type(type_name)
    yield _BitMove(lambda a: a, (dtype,), (dtype,))
    for count in (2, 4):
        if type_name[0] == "b" and count <= dtype.itemsize:
            fields = (np.dtype(f"u{dtype.itemsize // count}"),) * count
            yield _BitMove(join, fields, (dtype,))
            yield _BitMove(partial(split, count=count), (dtype,), fields)


@instruction(f"selp.({_ANY_TYPE})")
def _select(type_name: str) -> Forms:
    dtype = register_type(type_name)
    yield _BitMove(lambda a, b, first: np.where(first, a, b), (dtype, dtype, BOOL), (dtype,))


LOGIC = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


@instruction("(and|or|xor|not).(pred|b16|b32|b64)")
def _logic(name: str, type_name: str) -> Forms:
    dtype = register_type(type_name)
    if name == "not":
        yield _BitMove(np.invert, (dtype,), (dtype,))
    else:
        yield _BitMove(LOGIC[name], (dtype, dtype), (dtype,))


@instruction("cnot.(b16|b32|b64)")
def _logical_not(type_name: str) -> Forms:
    dtype = integer_type(type_name)
    yield Operation(lambda a: (a == 0).astype(dtype), (dtype,), (dtype,))


@instruction("lop3.b32")
def _truth_table() -> Forms:
    def compute(a: Integers, b: Integers, c: Integers, table: Integers) -> Integers:
        rows = [-(table >> row & 1) for row in range(8)]
        for bit in (c, b, a):  # each input chooses between the rows that differ only in it
            rows = [no ^ (no ^ yes) & bit for no, yes in zip(rows[::2], rows[1::2], strict=True)]
        return rows[0]

    yield _BitMove(compute, (U32,) * 4, (U32,))


@instruction("(shl).(b16|b32|b64)")
@instruction("(shr).([bsu](?:16|32|64))")
def _shift(name: str, type_name: str) -> Forms:
    dtype = integer_type(type_name)
    shift = np.left_shift if name == "shl" else np.right_shift
    yield _BitMove(lambda a, n: shift(a, np.minimum(n, 64).astype(dtype)), (dtype, U32), (dtype,))


def _amount(n: Integers, mode: str) -> Integers:
    return np.minimum(n, 32) if mode == "clamp" else n & 31


@instruction("shf.(l|r).(clamp|wrap).b32")
def _funnel_shift(direction: str, mode: str) -> Forms:
    def compute(low: Integers, high: Integers, n: Integers) -> Integers:
        right = _amount(n, mode) if direction == "r" else 32 - _amount(n, mode)
        return low >> right | high << 32 - right

    yield _BitMove(compute, (U32,) * 3, (U32,))


# Each mode of prmt is a choice of four selectors.
_PERMUTATIONS = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


@instruction(f"prmt.b32(?:.({'|'.join(_PERMUTATIONS)}))?")
def _permute_bytes(mode: str) -> Forms:
    def compute(a: Integers, b: Integers, selector: Integers) -> Integers:
        if mode:
            selector = np.array(_PERMUTATIONS[mode], U32)[selector & 3]
        pool, chosen = join(a, b), []
        for digit in (selector, selector >> 4, selector >> 8, selector >> 12):
            byte = (pool >> 8 * (digit & 7)).astype(np.int8)
            chosen.append(np.where(digit & 8, byte >> 7, byte))  # bit 3 asks for the byte's sign
        return join(*chosen)

    yield _BitMove(compute, (U32,) * 3, (U32,))


def _low_ones(count: Integers, dtype: np.dtype[np.integer]) -> Integers:
    return ~(~np.zeros((), dtype) << count.astype(dtype))


def _field_operand(n: Integers, dtype: np.dtype[np.integer]) -> Integers:
    """The manual allows 0 to 255. Past that, a GPU takes the low byte, but only for 32 bits."""
    return (n & 255 if dtype.itemsize == 4 else n).astype(dtype)


@instruction("bfe.([su](?:32|64))")
def _extract_field(type_name: str) -> Forms:
    dtype = integer_type(type_name)

    def compute(a: Integers, start: Integers, length: Integers) -> Integers:
        shifted, length = a >> _field_operand(start, dtype), _field_operand(length, dtype)
        mask = _low_ones(length, dtype)
        if dtype.kind == "u":
            return shifted & mask
        sign = np.where(length > 0, -(shifted >> length - 1 & 1), 0)
        return shifted & mask | sign & ~mask

    yield _BitMove(compute, (dtype, U32, U32), (dtype,))


@instruction("bfi.(b32|b64)")
def _insert_field(type_name: str) -> Forms:
    dtype = integer_type(type_name)

    def compute(field: Integers, base: Integers, start: Integers, length: Integers) -> Integers:
        start = _field_operand(start, dtype)
        mask = _low_ones(_field_operand(length, dtype), dtype) << start
        return base & ~mask | field << start & mask

    yield _BitMove(compute, (dtype, dtype, U32, U32), (dtype,))


@instruction("bmsk.(clamp|wrap).b32")
def _bit_mask(mode: str) -> Forms:
    def compute(start: Integers, length: Integers) -> Integers:
        return _low_ones(_amount(length, mode), U32) << _amount(start, mode)

    yield Operation(compute, (U32, U32), (U32,))


@instruction("szext.(clamp|wrap).([su]32)")
def _extend_low_bits(mode: str, type_name: str) -> Forms:
    dtype = integer_type(type_name)

    def compute(a: Integers, length: Integers) -> Integers:
        dropped: Integers = (32 - _amount(length, mode)).view(dtype)
        return a << dropped >> dropped

    yield _BitMove(compute, (dtype, U32), (dtype,))


def _bit_length(a: Integers) -> Integers:
    """For unsigned integers: copies the highest one into every bit below it, and counts."""
    for step in (1, 2, 4, 8, 16, 32):
        a = a | a >> step
    return np.bitwise_count(a).astype(U32)


@instruction("(popc|clz).(b32|b64)")
def _count_bits(name: str, type_name: str) -> Forms:
    dtype = integer_type(type_name)
    if name == "popc":
        yield Operation(lambda a: np.bitwise_count(a).astype(U32), (dtype,), (U32,))
    else:
        yield Operation(lambda a: 8 * dtype.itemsize - _bit_length(a), (dtype,), (U32,))


@instruction("bfind(.shiftamt)?.([su](?:32|64))")
def _find_highest_bit(as_shift: str, type_name: str) -> Forms:
    def compute(a: Integers) -> Integers:
        length = _bit_length(unsigned(np.where(a < 0, ~a, a)))
        return np.where(length > 0, 8 * a.itemsize - length, length - 1) if as_shift else length - 1

    yield Operation(compute, (integer_type(type_name),), (U32,))


@instruction("brev.(b32|b64)")
def _reverse_bits(type_name: str) -> Forms:
    dtype = integer_type(type_name)

    def compute(a: Integers) -> Integers:
        bits = np.unpackbits(a.byteswap()[..., None].view(np.uint8), axis=-1)
        return np.packbits(bits, axis=-1, bitorder="little").view(dtype)[..., 0]

    yield _BitMove(compute, (dtype,), (dtype,))
