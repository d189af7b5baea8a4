"""`mma.sync`: each warp computes D = A B + C from fragments that its lanes hold in registers.

One register of all 32 lanes is a block of 8 rows, with four lanes side by side in each row. A's
registers go down the rows first and then along K. B is held transposed, in the same way. Of each
8 rows of C and D, a lane holds two neighbouring elements.
"""

from collections.abc import Sequence

import numpy as np

from ...algebra.arrays import Array, Bools
from .formats import BYTE_FORMATS, FORMATS, TF32_BITS, Floats, canonical
from .integer_arithmetic import saturate
from .registry import (
    F32,
    F64,
    S32,
    U32,
    Forms,
    Operation,
    instruction,
    integer_type,
    join,
    register_type,
    split,
)

_ELEMENT_BYTES = {"f64": 8, "tf32": 4, "f16": 2, "bf16": 2}  # all others have one


def _elements(words: Array, type_name: str) -> Floats:
    """Singles hold all but f64 exactly, and also any sum of products of 8-bit integers here."""
    match type_name:
        case "f64":
            return words.view(F64)
        case "tf32":
            return (words.view(U32) & TF32_BITS).view(F32)  # tensor cores ignore the low bits
        case "bf16":
            return FORMATS["bf16"].as_carrier(words.view(np.uint16))
        case "f16":
            return words.view(np.float16).astype(F32)
        case "s8" | "u8":
            return words.view(integer_type(type_name)).astype(F32)
    return BYTE_FORMATS[type_name].decode(words.view(np.uint8)).astype(F32)


def _matrices(registers: Sequence[Array], type_name: str, rows: int, k: int) -> Floats:
    """The matrix of each warp: (warps, rows, k)."""
    row_blocks = rows // 8
    k_blocks = len(registers) // row_blocks
    elements = _elements(np.array(registers), type_name)
    blocks = elements.reshape(k_blocks, row_blocks, -1, 8, k // k_blocks)
    return blocks.transpose(2, 1, 3, 0, 4).reshape(-1, rows, k)


def _accumulate(products: Floats, c: Sequence[Array], type_name: str, clamps: bool) -> Array:
    """`products` is (elements of a lane, blocks, warps, 32). Gives D's registers, stacked."""
    if type_name == "f16":
        halves = np.array([half for word in c for half in split(word.view(U32), 2)])
        total = FORMATS["f16"].encode(products + FORMATS["f16"].decode(halves))
        return join(total[::2], total[1::2])
    if type_name == "s32":
        whole = products.astype(np.int64) + np.array(c)
        return saturate(whole, S32) if clamps else whole.astype(S32)
    products += np.array(c)
    return canonical(products) if type_name == "f32" else products


_HEAD = "mma.sync.aligned"
_INTEGER_SHAPE = "(m8n8k16|m16n8k16|m16n8k32)"


@instruction(f"{_HEAD}.(m16n8k8|m16n8k16).row.col().(f16).(f16).(f16).f16()")
@instruction(f"{_HEAD}.(m16n8k8|m16n8k16).row.col().(f32).(f16).(f16).f32()")
@instruction(f"{_HEAD}.(m16n8k8|m16n8k16).row.col().(f32).(bf16).(bf16).f32()")
@instruction(f"{_HEAD}.(m16n8k4|m16n8k8).row.col().(f32).(tf32).(tf32).f32()")
@instruction(f"{_HEAD}.(m16n8k32).row.col().(f32).(e4m3|e5m2).(e4m3|e5m2).f32()")
@instruction(f"{_HEAD}.(m8n8k4|m16n8k4|m16n8k8|m16n8k16).row.col().(f64).(f64).(f64).f64()")
@instruction(f"{_HEAD}.{_INTEGER_SHAPE}.row.col(.satfinite)?.(s32).([su]8).([su]8).s32()")
@instruction(f"{_HEAD}.{_INTEGER_SHAPE}.row.col().(s32).([su]8).([su]8).s32(.satfinite)")
def _multiply_matrices(
    shape: str, clamps: str, c_type: str, a_type: str, b_type: str, clamps_last: str
) -> Forms:
    m, k = map(int, shape[1:].split("n8k"))
    word = F64 if a_type == "f64" else U32
    b_count = k * _ELEMENT_BYTES.get(a_type, 1) // (4 * word.itemsize)
    a_count = b_count * m // 8
    c_words = (U32,) * (m // 8) if c_type == "f16" else (register_type(c_type),) * (m // 4)

    def compute(active: Bools, *registers: Array) -> tuple[Array, ...]:
        a = _matrices(registers[:a_count], a_type, m, k)
        b = _matrices(registers[a_count : a_count + b_count], b_type, 8, k)
        by_lane = (a @ b.swapaxes(1, 2)).reshape(-1, m // 8, 32, 2)
        products = by_lane.transpose(1, 3, 0, 2).reshape(-1, *active.shape)
        c = registers[a_count + b_count :]
        return tuple(_accumulate(products, c, c_type, bool(clamps or clamps_last)))

    sources = (word,) * (a_count + b_count) + c_words
    yield Operation(compute, sources, c_words, is_exact=c_type == "s32", is_warp_wide=True)
