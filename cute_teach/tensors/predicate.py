"""A predicate tensor: for each element of a partition, is it inside the bounds?"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ..algebra.arrays import BoolOrArray
from ..algebra.errors import CuteError
from ..algebra.layout import Wrapper
from ..algebra.swizzled_layout import LayoutLike
from ..algebra.text import to_text
from ..algebra.tuples import Coord, IntTuple, as_int_tuple, elem_less, wrap
from .tensor import Tensor, require_tensor

__all__ = ["in_bounds"]


@dataclass(frozen=True, repr=False)
class Predicate(Wrapper[Tensor]):
    """Build one with `in_bounds`. With no `bounds`, `inner` holds the verdicts themselves."""

    inner: Tensor
    bounds: tuple[IntTuple, ...]

    @property
    def shape(self) -> IntTuple:
        return self.inner.shape

    def around(self, inner: Tensor) -> Predicate:
        return replace(self, inner=inner)

    def sliced(self, coord: Coord) -> Predicate:
        return self.around(self.inner.sliced(coord))

    def at(self, coord: Coord) -> BoolOrArray:
        place = self.inner.at(coord)
        inside: BoolOrArray = True if self.bounds else place != 0
        for bound in self.bounds:
            inside = inside & elem_less(place, bound)
        return inside

    def __getitem__(self, coord: Coord) -> Any:
        return self(coord)

    def __repr__(self) -> str:
        return f"in_bounds({self.inner}, {', '.join(map(to_text, self.bounds))})"


TensorLike = TypeVar("TensorLike", Tensor, Predicate)  # what can be tiled and partitioned


def layout_under(x: Tensor | Predicate, role: str) -> LayoutLike:
    """The layout of a tensor, or of a predicate's coordinates."""
    return require_tensor(x.inner if isinstance(x, Predicate) else x, role).layout


def with_layout_changed(x: TensorLike, change: Callable[[LayoutLike], LayoutLike]) -> TensorLike:
    if isinstance(x, Predicate):
        return x.around(x.inner.changed(change))
    return x.changed(change)


def in_bounds(coordinates: Tensor, *shapes: IntTuple) -> Predicate:
    """True where a coordinate tensor's element is below every one of `shapes`."""
    if not (isinstance(coordinates, Tensor) and coordinates.holds_coordinates and shapes):
        raise CuteError(
            "in_bounds takes a tensor of coordinates, then one or more shapes.",
            fix="Tile and partition make_identity_tensor(shape(A)) as you do A, and pass that.",
        )
    predicate = Predicate(coordinates, wrap(as_int_tuple(shapes, "a bound")))
    predicate.at(0)  # a bound that doesn't fit the coordinates is refused here
    for bound in predicate.bounds:
        if _has_more_modes(coordinates.at(0), bound):
            raise CuteError(
                f"The bound {to_text(bound)} has too few modes for these coordinates.",
                why="elem_less is then false for every element, so nothing would be copied.",
                fix="Give the bound an entry for each mode, as shape(A) does.",
            )
    return predicate


def _has_more_modes(coord: IntTuple, bound: IntTuple) -> bool:
    return type(coord) is tuple and (
        len(coord) > len(wrap(bound)) or any(map(_has_more_modes, coord, wrap(bound)))
    )
