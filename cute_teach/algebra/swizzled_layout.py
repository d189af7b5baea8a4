"""A swizzled layout: `swizzle(offset + inner(coord))`, printed `Sw<B,M,S> o offset o inner`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias, final, overload

from .composition import composition as compose_layouts
from .errors import CuteError, UnsoundError
from .integers import Int, as_integer, as_static, is_constant, lowest_bit
from .layout import Layout, M, Mapping, Tiler, Wrapper, has_integer_strides
from .operation import checking, require_layout, unchecked
from .soundness import first_difference, indices_to_try
from .swizzle import Swizzle
from .swizzled_slice import UnderSwizzle, slice_swizzled
from .text import to_text
from .tilers import as_tiler
from .tuples import Coord, IntTuple, idx2crd, leaves

__all__ = ["ComposedLayout", "composition", "smem_ptr_flag_bits"]


@final
@dataclass(frozen=True, repr=False)
class smem_ptr_flag_bits:
    """In place of an offset: the swizzle waits for a shared pointer to elements of `bits` bits.

    `make_tensor` then moves the swizzle onto that pointer, where it acts on byte addresses.
    """

    bits: int

    def __post_init__(self) -> None:
        if as_static(self.bits, "the width of an element") < 1:
            raise CuteError(f"An element has 1 bit or more, not {self.bits}.")

    def __repr__(self) -> str:
        return f"smem_ptr[{self.bits}b](unset)"


@final
@dataclass(frozen=True, repr=False)
class ComposedLayout(UnderSwizzle):
    """`swizzle(offset + inner(coord))`. Build one with `composition(swizzle, layout)`."""

    swizzle: Swizzle
    offset: Int
    inner: Layout
    flag: smem_ptr_flag_bits | None = None  # in Hopper's layouts, whose offset is then 0

    def __post_init__(self) -> None:
        if type(self.swizzle) is not Swizzle:
            raise CuteError(
                f"A ComposedLayout starts with a Swizzle, not {self.swizzle!r:.80}.",
                fix="Write composition(Swizzle(B, M, S), layout).",
            )
        given: object = self.offset
        if type(given) is smem_ptr_flag_bits:  # C++ writes it where the offset goes
            object.__setattr__(self, "flag", given)
            object.__setattr__(self, "offset", 0)
        object.__setattr__(self, "offset", as_integer(self.offset, "the offset"))
        require_layout(self.inner, "What a swizzle is applied to")
        if not has_integer_strides(self.inner.modes):
            raise CuteError(f"A swizzle permutes offsets, and {self.inner} gives coordinates.")

    @property
    def shape(self) -> IntTuple:
        return self.inner.shape

    def around(self, inner: Layout) -> ComposedLayout:
        return ComposedLayout(self.swizzle, self.offset, inner, self.flag)

    def moved_to(self, offset: Int, inner: Layout) -> ComposedLayout:
        return ComposedLayout(self.swizzle, offset, inner)

    def at(self, coord: Coord) -> Int:
        offset: Int = self.offset + self.inner.at(coord)
        return self.swizzle(offset)

    def sliced(self, coord: Coord) -> LayoutLike:
        return self.slice_and_offset(coord)[0]

    def slice_and_offset(self, coord: Coord) -> tuple[LayoutLike, Int]:
        if all(leaf is None for leaf in leaves(coord)):
            return self.around(self.inner.sliced(coord)), 0
        return slice_swizzled(self, coord)

    def __repr__(self) -> str:
        return f"{self.swizzle} o {to_text(self.flag or self.offset)} o {self.inner}"


LayoutLike: TypeAlias = Layout | ComposedLayout


def swizzled(swizzle: Swizzle, offset: Int, inner: Layout) -> LayoutLike:
    """A swizzle of no bits changes nothing, and CuTe leaves it out."""
    if swizzle.bits == 0 and is_constant(offset, 0):
        return inner
    return ComposedLayout(swizzle, offset, inner)


def swizzle_from_masks(read: object, flip: object) -> Swizzle:
    """The swizzle that XORs the bits of `read` into those of `flip`."""
    if type(read) is int and type(flip) is int:
        if read == flip == 0:
            return Swizzle(0, 0, 0)
        low_read, low_flip = (lowest_bit(mask).bit_length() - 1 for mask in (read, flip))
        if min(read, flip) > 0 and read.bit_count() == flip.bit_count():
            swizzle = Swizzle(read.bit_count(), min(low_read, low_flip), low_read - low_flip)
            if (swizzle.read_mask, swizzle.flip_mask) == (read, flip):
                return swizzle
    uneven = type(read) is int and type(flip) is int and read.bit_count() != flip.bit_count()
    raise CuteError(
        f"No swizzle reads the bits of {to_text(read)} and flips those of {to_text(flip)}.",
        why="A swizzle needs two separate, unbroken, static fields of the same width.",
        fix="Apply the swizzle last: composition(swizzle, layout).",
        assertion="Number of bits in Y and Z don't match" if uneven else "Something went wrong.",
    )


def _swizzle_first(layout: Layout, swizzle: Swizzle) -> LayoutLike:
    """`layout(swizzle(i))`. CuTe moves the swizzle outside, to where the layout sends its bits."""
    moved = swizzle_from_masks(layout.at(swizzle.read_mask), layout.at(swizzle.flip_mask))
    result = swizzled(moved, 0, layout)
    indices = indices_to_try([int(extent) for extent, _ in layout.modes])
    wrong = checking.get() and first_difference(result.at, lambda i: layout.at(swizzle(i)), indices)
    if wrong:
        index, got, wanted = wrong
        raise UnsoundError(
            f"CuTe compiles {layout} after {swizzle}, but its answer {result} is wrong: at index "
            f"{index} it gives {got}, where the layout at {swizzle(index)} is {wanted}.",
            why="That works only if the layout moves each of the swizzle's bits, in order, to a "
            "bit that no other mode adds to.",
            fix="Apply the swizzle last: composition(swizzle, layout).",
            coordinate=idx2crd(index, layout.shape),
            cute_result=result,
        )
    return result


@overload
def composition(a: M, b: Tiler) -> M: ...
@overload
def composition(a: Layout, b: Swizzle | ComposedLayout) -> LayoutLike: ...
@overload
def composition(a: Swizzle, b: Layout) -> LayoutLike: ...
@overload
def composition(a: Swizzle, b: Int | smem_ptr_flag_bits, layout: Layout, /) -> LayoutLike: ...
@overload
def composition(a: Swizzle, b: Swizzle) -> Swizzle: ...
@overload
def composition(a: M, b: ComposedLayout) -> M: ...
def composition(
    a: Mapping | Swizzle, b: Tiler | Swizzle | ComposedLayout | smem_ptr_flag_bits, *more: Layout
) -> Mapping | Swizzle:
    """`a` after `b`: a layout, tensor or swizzle after a layout or tiler.

    A swizzle may take an offset too: `composition(swizzle, offset, layout)`.

    >>> composition(Swizzle(1, 1, 1), Layout((8, 8)))
    Sw<1,1,1> o _0 o (_8,_8):(_1,_8)
    """
    if more and not (len(more) == 1 and type(a) is Swizzle):
        raise CuteError(
            f"composition takes two arguments, not {len(more) + 2}.",
            fix="To go mode by mode, pass one tuple: composition(A, (B0, B1)).",
        )
    offset: object = 0
    if more:
        offset, b = b, more[0]
    if type(b) is Swizzle:
        if type(a) is Swizzle:
            if a.shift != b.shift:
                raise CuteError(
                    f"{a} and {b} make no single swizzle.",
                    why=f"A swizzle has one shift, and theirs are {a.shift} and {b.shift}.",
                    fix="Give both the same S.",
                    assertion="Can only merge swizzles of the same shift.",
                )
            return swizzle_from_masks(a.read_mask ^ b.read_mask, a.flip_mask ^ b.flip_mask)
        return _swizzle_first(require_layout(a, "What comes after a swizzle"), b)
    if type(a) is Swizzle:
        inner = require_layout(b, "What a swizzle is applied to")
        if type(offset) is smem_ptr_flag_bits:
            return ComposedLayout(a, 0, inner, offset)
        return swizzled(a, as_integer(offset, "the offset"), inner)
    if type(b) is ComposedLayout:
        if not is_constant(b.offset, 0):
            raise CuteError(
                f"Can't compose with {b}: its offset is not _0.",
                why="CuTe moves the swizzle to the outside, which works only with no offset.",
                fix="Compose before you slice the swizzled layout.",
            )
        if isinstance(a, Wrapper):
            return a.changed(lambda inner: composition(inner, b))
        outer = require_layout(a, "What comes after a swizzle")
        try:
            return composition(composition(outer, b.swizzle), b.inner)
        except UnsoundError as error:
            with unchecked():
                error.cute_result = composition(a, b)
            raise
    return compose_layouts(a, as_tiler(b) if isinstance(b, smem_ptr_flag_bits) else b)
