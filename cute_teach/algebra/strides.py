"""Strides that pack a shape with no gaps."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum

from .basis import Stride
from .integers import Int, is_constant
from .tuples import IntTuple, leaves, map_leaves, nest_like, product

__all__ = ["LayoutLeft", "LayoutRight"]


class Major(Enum):
    """Which end of a shape gets stride 1."""

    LayoutLeft = "column-major"
    LayoutRight = "row-major"

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__


LayoutLeft, LayoutRight = Major.LayoutLeft, Major.LayoutRight


def running_strides(extents: Iterable[Int], stride: Int = 1) -> list[Int]:
    """Each stride is the product of the extents before it. A static extent of 1 gets stride 0."""
    strides = []
    for extent in extents:
        strides.append(0 if is_constant(extent, 1) else stride)
        stride = stride * extent
    return strides


def compact_strides(shape: IntTuple, order: Major | Stride = LayoutLeft) -> IntTuple:
    """Pack `shape` from its left, from its right, or by a tuple that ranks its modes."""
    if order is LayoutLeft:
        return nest_like(shape, iter(running_strides(leaves(shape))))
    if order is LayoutRight:
        return nest_like(shape, reversed(running_strides(reversed(leaves(shape)))))

    # The compiler can't sort run-time ranks, so they go last, from left to right.
    ranks = [
        (False, rank) if type(rank) is int else (True, position)
        for position, rank in enumerate(leaves(order))
    ]
    sizes = leaves(map_leaves(lambda _, mode: product(mode), order, shape))

    def pack(position: int, mode: IntTuple) -> IntTuple:
        before = (size for size, rank in zip(sizes, ranks, strict=True) if rank < ranks[position])
        return nest_like(mode, iter(running_strides(leaves(mode), product(tuple(before)))))

    return map_leaves(pack, nest_like(order, iter(range(len(ranks)))), shape)
