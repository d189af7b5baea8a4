"""What `find_swizzle` found, and its report."""

from dataclasses import dataclass
from functools import cached_property
from textwrap import fill, indent

from ..algebra.layout import Layout
from ..algebra.modes import size
from ..algebra.product import tile_to_shape
from ..algebra.swizzle import Swizzle
from ..algebra.swizzled_layout import LayoutLike
from ..algebra.tuples import IntTuple, product_each
from ..tensors.element_types import ElementType
from ..tensors.source_text import to_cpp, to_python
from ..tensors.tiled_copy import TiledCopy
from .counted_instructions import INSTRUCTIONS

_COLUMNS = {"plain": "unswizzled", "found": "wavefronts", "padded": "padded", "ideal": "ideal"}


@dataclass(frozen=True)
class CopyCost:
    """The wavefronts that one copy takes for one stage, when counted as the instruction `op`."""

    copy: TiledCopy
    writes: bool
    op: str
    unswizzled: int
    wavefronts: int
    padded: int
    ideal: int


@dataclass(frozen=True)
class Padding:
    """`elements` unused ones after each row (or column), which take `extra_bytes` in all stages."""

    elements: int
    layout: Layout
    extra_bytes: int
    wavefronts: int


@dataclass(frozen=True, repr=False)
class SwizzleAnswer:
    """`layout` is ready for make_tensor. Wavefronts are those of all the copies, for one stage."""

    atom: LayoutLike
    tiling: tuple[IntTuple, ...]  # tile_to_shape's arguments after the atom
    dtype: ElementType
    copies: tuple[CopyCost, ...]
    padding: Padding | None  # None if no padding helps
    reason: str  # why the answer is no better than it is
    tried_padding: bool = True
    # Where conflicts remain: the answer for narrower thread layouts, if that has none.
    with_narrower_copies: "SwizzleAnswer | None" = None

    @property
    def swizzle(self) -> Swizzle | None:
        """None if no swizzle is needed, or none helps."""
        return getattr(self.atom, "swizzle", None)

    @cached_property
    def layout(self) -> LayoutLike:
        return tile_to_shape(self.atom, *self.tiling)

    @property
    def wavefronts(self) -> int:
        return sum(cost.wavefronts for cost in self.copies)

    @property
    def unswizzled(self) -> int:
        return sum(cost.unswizzled for cost in self.copies)

    @property
    def ideal(self) -> int:
        return sum(cost.ideal for cost in self.copies)

    @property
    def python(self) -> str:
        tiling = ", ".join(map(to_python, self.tiling))
        return f"atom = {to_python(self.atom)}\nlayout = cute.tile_to_shape(atom, {tiling})"

    @property
    def cpp(self) -> str:
        tiling = ", ".join(map(to_cpp, self.tiling))
        return f"auto atom = {to_cpp(self.atom)};\nauto layout = tile_to_shape(atom, {tiling});"

    def __repr__(self) -> str:
        python, cpp = indent(self.python, "  "), indent(self.cpp, "  ")
        return f"{self.report}\n\nPython:\n{python}\n\nC++:\n{cpp}"

    @property
    def report(self) -> str:
        """The verdict, the table of costs and the notes, without the source text."""
        prose = [
            f"{self._verdict()} {self.reason} {self._advice()}".strip(),
            self._meaning(),
            self._comparison(),
        ]
        if any(cost.copy.atom.op.is_async for cost in self.copies):
            prose.append("cp.async is judged as a store of the same width.")
        prose += dict.fromkeys(map(self._assumption, self.copies))
        verdict, *notes = (fill(text, 92) for text in prose if text)
        return "\n\n".join(filter(None, [verdict, self._table(), "\n".join(notes)]))

    def _verdict(self) -> str:
        if self.wavefronts == self.ideal:
            needed = self.unswizzled > self.ideal
            return f"Use {spelled(self.atom)}." if needed else "No swizzle is needed."
        remain = f"{self.wavefronts} wavefronts, where the ideal is {self.ideal}"
        if self.wavefronts < self.unswizzled:
            return f"Conflicts remain. For these copies the best is {spelled(self.atom)}: {remain}."
        return f"Conflicts remain. For these copies no swizzle that was tried helps: {remain}."

    def _advice(self) -> str:
        if (better := self.with_narrower_copies) is None:
            return ""
        changes = [
            f"give the {'writer' if new.writes else 'reader'} the thread layout "
            f"{new.copy.made_from[0]}, which covers {_extents(new.copy.tile_shape)}"
            for old, new in zip(self.copies, better.copies, strict=True)
            if new.copy is not old.copy and new.copy.made_from
        ]
        return f"To remove them all, {', and '.join(changes)}, and use {spelled(better.atom)}."

    def _table(self) -> str:
        columns = _COLUMNS.copy()
        if self.padding is None:
            del columns["padded"]
        counts = [[getattr(cost, field) for field in columns.values()] for cost in self.copies]
        names = [f"{'write' if cost.writes else 'read':6}{cost.op}" for cost in self.copies]
        rows = [("Wavefronts a stage", list(columns)), *zip(names, counts, strict=True)]
        if len(counts) > 1:
            rows.append(("all", [str(sum(column)) for column in zip(*counts, strict=True)]))
        return "\n".join(f"  {name:22}" + "".join(f"{n:>8}" for n in row) for name, row in rows)

    def _meaning(self) -> str:
        if (swizzle := self.swizzle) is None:
            return ""
        run, read = 1 << swizzle.base, swizzle.base + swizzle.shift
        return (
            f"It XORs {_bits(read, swizzle.bits)} of an offset into "
            f"{_bits(swizzle.base, swizzle.bits)}"
            + f", so runs of {run} elements stay whole" * (run > 1)
            + f". It repeats after {swizzle.period} elements, and takes no extra memory."
        )

    def _comparison(self) -> str:
        if self.padding is None:
            if self.unswizzled == self.ideal:
                return ""
            if self.tried_padding:
                return "No padding by whole vectors helps."
            return (
                "Padding wasn't tried: it needs a matrix whose rows or columns are whole vectors."
            )
        extra, nbytes = (
            self.padding.extra_bytes,
            int(size(self.layout)) * self.dtype.storage_bits // 8,
        )
        better = ", and fewer wavefronts" * (self.padding.wavefronts < self.wavefronts)
        return (
            f"The best padding is {self.padding.elements}, as {self.padding.layout}. It takes "
            f"{extra:,} more bytes ({extra / nbytes:.1%}){better}."
        )

    def _assumption(self, cost: CopyCost) -> str:
        """A copy that chooses its own vectors needs them on its other side too."""
        is_vector = 8 * INSTRUCTIONS[cost.op].width > self.dtype.storage_bits
        if not (cost.copy.atom.op.chooses_width and is_vector):
            return ""
        side = "source" if cost.writes else "destination"
        return (
            f"CuTe chooses {cost.op} itself, assuming that the {side} is laid out as "
            "make_fragment_like of the shared partition. Another layout there can give narrower "
            "accesses, with other conflicts."
        )


def spelled(atom: LayoutLike) -> str:
    """An atom in words, such as "Swizzle(3, 3, 3) on an atom of 8x64"."""
    swizzle = getattr(atom, "swizzle", None)
    extents = _extents(atom.shape)
    if swizzle is None:
        return f"an unswizzled atom of {extents}"
    return f"Swizzle({swizzle.bits}, {swizzle.base}, {swizzle.shift}) on an atom of {extents}"


def _extents(shape: IntTuple) -> str:
    return "x".join(map(str, product_each(shape)))


def _bits(first: int, count: int) -> str:
    return f"bit {first}" if count == 1 else f"bits {first} to {first + count - 1}"
