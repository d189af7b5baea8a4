"""A copy atom: one instruction, counted in elements instead of bits."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..algebra.errors import CuteError
from ..algebra.layout import Layout
from ..algebra.modes import size
from ..algebra.operation import unchecked
from ..algebra.recast import upcast
from .copy_ops import CopyOp
from .element_types import ElementType, require_type

__all__ = ["Copy_Atom"]


@dataclass(unsafe_hash=True, repr=False)
class Copy_Atom:
    """`src`, `dst` and `reference` map (thread, value) to an element of what one call moves."""

    op: CopyOp
    dtype: ElementType
    src: Layout = field(init=False, compare=False)
    dst: Layout = field(init=False, compare=False)
    reference: Layout = field(init=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.op, CopyOp):
            raise CuteError(
                f"Copy_Atom starts with an instruction, not {self.op!r:.80}.",
                fix="Write, for one, Copy_Atom(UniversalCopy(uint128_t), float32_t).",
            )
        if self.op.is_tma:
            raise CuteError(
                f"An atom of {self.op} needs more than an element type.",
                why="Its descriptor comes from the global tensor and the shared layout.",
                fix=f"Write make_tma_copy({self.op}, global_tensor, shared_layout).",
            )
        require_type(self.dtype)
        self.src = self._in_elements(self.op.src, "Src")
        self.dst = self._in_elements(self.op.dst, "Dst")
        self.reference = self._in_elements(self.op.reference, "Ref")

    def _in_elements(self, bits: Layout, side: str) -> Layout:
        with unchecked():
            layout = upcast(bits, self.dtype.bits)
        if size(layout, 0) != size(bits, 0):
            raise CuteError(
                f"{self.op} can't move {self.dtype}: it would split each element between threads.",
                why=f"It deals out pieces smaller than the element's {self.dtype.bits} bits.",
                fix="Use a smaller element type, such as half_t, or another instruction.",
                assertion=f"CopyOperation is not valid for {side} of ValType.",
            )
        return layout

    @property
    def src_values(self) -> int:
        """How many elements of the source one thread gives to one call."""
        return int(size(self.src, 1))

    @property
    def dst_values(self) -> int:
        """How many elements of the destination one thread gets from one call."""
        return int(size(self.dst, 1))

    @property
    def brief(self) -> str:
        return f"Copy_Atom({self.op}, {self.dtype})"

    def __repr__(self) -> str:
        return (
            "Copy_Atom\n"
            f"  ThrID:        {Layout(size(self.src, 0))}\n"
            f"  ValLayoutSrc: {self.src}\n"
            f"  ValLayoutDst: {self.dst}\n"
            f"  ValLayoutRef: {self.reference}\n"
            f"  ValueType:    {self.dtype.bits}b\n"
        )
