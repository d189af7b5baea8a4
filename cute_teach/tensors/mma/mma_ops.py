"""The instructions that multiply matrices, and which elements each of their threads holds.

One call adds A (M x K) times B to C (M x N). As everywhere in CuTe, B is written N x K.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ...algebra.errors import CuteError
from ...algebra.layout import Layout, from_modes, join
from ...algebra.modes import size
from ...algebra.text import to_text
from .. import element_types as types
from ..element_types import ElementType, require_type
from ..source_text import SelfWritten, to_python

__all__ = [
    "MMA_Atom",
    "SM75_16x8x8_F32F16F16F32_TN",
    "SM80_8x8x4_F64F64F64F64_TN",
    "SM80_8x8x16_S32S8S8S32_TN",
    "SM80_8x8x16_S32S8U8S32_TN",
    "SM80_8x8x16_S32U8S8S32_TN",
    "SM80_8x8x16_S32U8U8S32_TN",
    "SM80_16x8x4_F32TF32TF32F32_TN",
    "SM80_16x8x8_F16F16F16F16_TN",
    "SM80_16x8x8_F32BF16BF16F32_TN",
    "SM80_16x8x8_F32F16F16F32_TN",
    "SM80_16x8x8_F32TF32TF32F32_TN",
    "SM80_16x8x16_F16F16F16F16_TN",
    "SM80_16x8x16_F32BF16BF16F32_TN",
    "SM80_16x8x16_F32F16F16F32_TN",
    "SM80_16x8x16_S32S8S8S32_TN",
    "SM80_16x8x16_S32S8U8S32_TN",
    "SM80_16x8x16_S32U8S8S32_TN",
    "SM80_16x8x16_S32U8U8S32_TN",
    "SM80_16x8x32_S32S8S8S32_TN",
    "SM80_16x8x32_S32S8U8S32_TN",
    "SM80_16x8x32_S32U8S8S32_TN",
    "SM80_16x8x32_S32U8U8S32_TN",
    "UniversalFMA",
]

Matrix: TypeAlias = Literal["A", "B", "C"]

# Which of M, N and K count the rows and the columns of each matrix.
MODES_OF: dict[Matrix, tuple[int, int]] = {"A": (0, 2), "B": (1, 2), "C": (0, 1)}

_TYPE_CODES = {
    "F16": types.half_t,
    "BF16": types.bfloat16_t,
    "TF32": types.tfloat32_t,
    "F32": types.float32_t,
    "F64": types.float64_t,
    "S8": types.int8_t,
    "U8": types.uint8_t,
    "S32": types.int32_t,
}


@dataclass(frozen=True, repr=False)
class MmaOp(SelfWritten):
    """`layouts` map (thread, value) to an element of A, B and C, counted down the columns."""

    name: str
    shape: tuple[int, ...]  # (M, N, K)
    types: tuple[ElementType, ...]  # of A, B and C
    layouts: tuple[Layout, ...]
    arguments: tuple[ElementType, ...] = ()  # if it is a template

    def layout_of(self, matrix: Matrix) -> Layout:
        return self.layouts["ABC".index(matrix)]

    def type_of(self, matrix: Matrix) -> ElementType:
        return self.types["ABC".index(matrix)]

    @property
    def thread_ids(self) -> Layout:
        return Layout(size(self.layouts[0], 0))

    @property
    def cpp_type(self) -> str:
        listed = ", ".join(dtype.cpp for dtype in self.arguments)
        return f"{self.name}<{listed}>" if listed else self.name

    def as_cpp(self) -> str:
        return self.cpp_type + "{}"

    def as_python(self) -> str:
        listed = ", ".join(map(to_python, self.arguments))
        return f"cute.{self.name}({listed})" if listed else f"cute.{self.name}"

    def __repr__(self) -> str:
        return self.as_python().replace("cute.", "")


@dataclass(frozen=True, repr=False)
class MMA_Atom(SelfWritten):
    """One call of an instruction. `make_tiled_mma` takes this, or the bare instruction."""

    op: MmaOp

    def __post_init__(self) -> None:
        if not isinstance(self.op, MmaOp):
            raise CuteError(
                f"An MMA starts with an instruction that multiplies, not {self.op!r:.80}.",
                fix="Write, for one, SM80_16x8x16_F32F16F16F32_TN or UniversalFMA(float32_t).",
            )

    def as_cpp(self) -> str:
        return f"MMA_Atom<{self.op.cpp_type}>{{}}"

    def as_python(self) -> str:
        return f"cute.MMA_Atom({self.op.as_python()})"

    @property
    def brief(self) -> str:
        return f"MMA_Atom({self.op})"

    def __repr__(self) -> str:
        return (
            "MMA_Atom\n"
            f"  ThrID:      {self.op.thread_ids}\n"
            f"  Shape_MNK:  {to_text(self.op.shape)}\n"
        ) + "".join(f"  Layout{name}_TV: {self.op.layout_of(name)}\n" for name in MODES_OF)


def UniversalFMA(
    d: ElementType,
    a: ElementType | None = None,
    b: ElementType | None = None,
    c: ElementType | None = None,
) -> MmaOp:
    """One thread's `d = a * b + c`. As in C++, `a` and `c` default to `d`, and `b` to `a`."""
    a = d if a is None else a
    given = tuple(map(require_type, (d, a, a if b is None else b, d if c is None else c)))
    written = given[:1] if len(set(given)) == 1 else given
    return MmaOp("UniversalFMA", (1, 1, 1), given[1:], (Layout((1, 1)),) * 3, written)


def _held_by_a_warp(rows: int, columns: int, run: int) -> Layout:
    """Four lanes share a row, each with `run` neighbours, so a warp covers 8 rows at a time.

    A lane's further values lie 8 rows down, and then `4 * run` columns to the right.
    """
    lanes = Layout((4, 8), (run * rows, 1))
    values = [(run, rows), (rows // 8, 8), (columns // (4 * run), 4 * run * rows)]
    return join([lanes, from_modes([mode for mode in values if mode[0] > 1])])


def _warp_op(name: str) -> MmaOp:
    """The name gives M x N x K, and then the types of D, A, B and C."""
    _, shape, codes, _ = name.split("_")
    m, n, k = map(int, shape.split("x"))
    _, a, b, c = (_TYPE_CODES[code] for code in re.findall(r"\D+\d+", codes))
    run = max(32 // a.bits, 1)  # one register's worth
    layouts = _held_by_a_warp(m, k, run), _held_by_a_warp(n, k, run), _held_by_a_warp(m, n, 2)
    return MmaOp(name, (m, n, k), (a, b, c), layouts)


SM75_16x8x8_F32F16F16F32_TN = _warp_op("SM75_16x8x8_F32F16F16F32_TN")
SM80_16x8x8_F16F16F16F16_TN = _warp_op("SM80_16x8x8_F16F16F16F16_TN")
SM80_16x8x16_F16F16F16F16_TN = _warp_op("SM80_16x8x16_F16F16F16F16_TN")
SM80_16x8x8_F32F16F16F32_TN = _warp_op("SM80_16x8x8_F32F16F16F32_TN")
SM80_16x8x16_F32F16F16F32_TN = _warp_op("SM80_16x8x16_F32F16F16F32_TN")
SM80_16x8x8_F32BF16BF16F32_TN = _warp_op("SM80_16x8x8_F32BF16BF16F32_TN")
SM80_16x8x16_F32BF16BF16F32_TN = _warp_op("SM80_16x8x16_F32BF16BF16F32_TN")
SM80_16x8x4_F32TF32TF32F32_TN = _warp_op("SM80_16x8x4_F32TF32TF32F32_TN")
SM80_16x8x8_F32TF32TF32F32_TN = _warp_op("SM80_16x8x8_F32TF32TF32F32_TN")
SM80_8x8x4_F64F64F64F64_TN = _warp_op("SM80_8x8x4_F64F64F64F64_TN")
SM80_8x8x16_S32S8S8S32_TN = _warp_op("SM80_8x8x16_S32S8S8S32_TN")
SM80_8x8x16_S32S8U8S32_TN = _warp_op("SM80_8x8x16_S32S8U8S32_TN")
SM80_8x8x16_S32U8S8S32_TN = _warp_op("SM80_8x8x16_S32U8S8S32_TN")
SM80_8x8x16_S32U8U8S32_TN = _warp_op("SM80_8x8x16_S32U8U8S32_TN")
SM80_16x8x16_S32S8S8S32_TN = _warp_op("SM80_16x8x16_S32S8S8S32_TN")
SM80_16x8x16_S32S8U8S32_TN = _warp_op("SM80_16x8x16_S32S8U8S32_TN")
SM80_16x8x16_S32U8S8S32_TN = _warp_op("SM80_16x8x16_S32U8S8S32_TN")
SM80_16x8x16_S32U8U8S32_TN = _warp_op("SM80_16x8x16_S32U8U8S32_TN")
SM80_16x8x32_S32S8S8S32_TN = _warp_op("SM80_16x8x32_S32S8S8S32_TN")
SM80_16x8x32_S32S8U8S32_TN = _warp_op("SM80_16x8x32_S32S8U8S32_TN")
SM80_16x8x32_S32U8S8S32_TN = _warp_op("SM80_16x8x32_S32U8S8S32_TN")
SM80_16x8x32_S32U8U8S32_TN = _warp_op("SM80_16x8x32_S32U8U8S32_TN")
