"""Strides that step through coordinates instead of memory.

`_2@1` means "two steps along mode 1". A layout with such strides maps a coordinate to a coordinate,
which is how a thread learns *where* in the matrix its elements are.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeAlias, final

from .errors import CuteError
from .integers import Int, Nested, as_static, is_constant
from .text import to_text

__all__ = ["E"]


@final
@dataclass(frozen=True, slots=True, repr=False)
class Basis:
    """`scale` steps along the mode that `path` leads to, outermost index first."""

    scale: Int
    path: tuple[int, ...]

    def __mul__(self, factor: Int) -> Basis:
        return Basis(self.scale * factor, self.path)

    __rmul__ = __mul__

    def __abs__(self) -> Basis:
        return Basis(self.scale.__abs__(), self.path)

    def __repr__(self) -> str:
        return to_text(self.scale) + "".join(f"@{index}" for index in reversed(self.path))

    def as_coordinate(self) -> Nested[Int]:
        coordinate: Nested[Int] = self.scale
        for index in reversed(self.path):
            coordinate = (0,) * index + (coordinate,)
        return coordinate


StrideEntry: TypeAlias = Int | Basis
Stride: TypeAlias = Nested[StrideEntry]


def E(*path: int) -> StrideEntry:
    """CuTe's `E<1,0>{}`: one step along mode 1, sub-mode 0.

    >>> 2 * E(1, 0)
    _2@0@1
    """
    path = tuple(as_static(index, "a mode's number") for index in path)
    if not all(0 <= index < 64 for index in path):
        raise CuteError(f"A basis stride names modes from 0 to 63, not {path}.")
    return Basis(1, path) if path else 1


def add(a: Stride, b: Stride) -> Nested[Int]:
    """Add offsets, or coordinates entry by entry. A missing entry counts as a static 0."""
    if type(a) is int and type(b) is int:
        return a + b
    a = a.as_coordinate() if type(a) is Basis else a
    b = b.as_coordinate() if type(b) is Basis else b
    if isinstance(a, tuple) and isinstance(b, tuple):
        return tuple(add(x, y) for x, y in zip_longest(a, b, fillvalue=0))
    if not isinstance(a, tuple) and not isinstance(b, tuple):
        return a + b
    if is_constant(a, 0) or is_constant(b, 0):
        return add(a, ()) if isinstance(a, tuple) else add((), b)
    raise CuteError(
        f"Can't add {to_text(a)} and {to_text(b)}: one is an offset and the other a coordinate.",
        fix="Give a layout either integer strides or basis strides, not both.",
    )


def basis_like(shape: Nested[Int], path: tuple[int, ...] = ()) -> Stride:
    """The strides that send each coordinate of `shape` to itself."""
    if type(shape) is tuple:
        return tuple(basis_like(mode, (*path, index)) for index, mode in enumerate(shape))
    return Basis(1, path) if path else 1
