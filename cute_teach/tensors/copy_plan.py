"""The loads and stores that one call of `copy` turns into."""

from __future__ import annotations

from dataclasses import dataclass

from ..algebra.arrays import BoolOrArray, Ints
from .copy_ops import CopyOp


@dataclass(frozen=True)
class Operand:
    """One side of a copy. `offsets[call, register]` counts bits from the tensor's pointer.

    Two more axes follow, for blocks and threads; they have length 1 unless threads differ.
    """

    bits: int
    offsets: Ints


@dataclass(frozen=True)
class CopyPlan:
    """`op` is None where CuTe chose ordinary loads and stores by itself."""

    op: CopyOp | None
    src: Operand
    dst: Operand
    counted_bits: int  # the size that CuTe took an element to have
    enabled: BoolOrArray = True  # the predicate, by (call, block, thread)
    uneven_stride: int | None = None  # a run-time stride that breaks the assumed alignment

    @property
    def calls(self) -> int:
        return len(self.src.offsets)
