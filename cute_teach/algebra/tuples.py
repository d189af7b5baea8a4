"""Nested tuples of integers: shapes, strides and coordinates. Their entries are called *modes*."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, TypeAlias, TypeVar, overload

import numpy as np

from .arrays import BoolOrArray
from .basis import Basis, Stride, StrideEntry, add, basis_like
from .errors import CuteError
from .integers import (
    Int,
    Nested,
    as_integer,
    ceil_quotient,
    is_constant,
    quotient,
    remainder,
    value_of,
)
from .text import counted, to_text

__all__ = ["ceil_div", "crd2idx", "elem_less", "idx2crd", "product_each"]

IntTuple: TypeAlias = Nested[Int]
Coord: TypeAlias = Nested[Int | None]  # `None` is a blank, CuTe's `_`
Tree = TypeVar("Tree", IntTuple, Coord, Stride, object)  # a mode is of its whole's kind


@overload
def leaves(x: IntTuple) -> list[Int]: ...
@overload
def leaves(x: Stride) -> list[StrideEntry]: ...
@overload
def leaves(x: object) -> Sequence[object]: ...
def leaves(x: object) -> Sequence[object]:
    """All the integers in `x`, left to right."""
    if not isinstance(x, tuple):
        return [x]
    found: list[object] = []
    for mode in x:
        if isinstance(mode, tuple):
            found += leaves(mode)
        else:
            found.append(mode)
    return found


def map_leaves(function: Callable[..., Tree], x: object, *others: object) -> Tree:
    """Apply `function` to each integer of `x`, with what the others hold in that place."""
    if type(x) is not tuple:
        return function(x, *others)
    matched = [matching_modes(x, other) for other in others]
    return tuple([map_leaves(function, *modes) for modes in zip(x, *matched, strict=True)])


def nest_like(profile: object, values: Iterator[Tree]) -> Tree:
    return map_leaves(lambda _: next(values), profile)


def wrap(x: Tree) -> tuple[Tree, ...]:
    """The top-level modes of `x`. A bare integer is its own only mode."""
    return x if isinstance(x, tuple) else (x,)


@overload
def as_int_tuple(x: object, role: str, blanks: Literal[False] = False) -> IntTuple: ...
@overload
def as_int_tuple(x: object, role: str, blanks: bool) -> Coord: ...
def as_int_tuple(x: object, role: str, blanks: bool = False) -> Coord:
    """Check a user's tuple. With `blanks` it may hold `None`, which is CuTe's `_`."""
    if isinstance(x, tuple | list):
        return tuple([as_int_tuple(mode, role, blanks) for mode in x])
    return x if blanks and x is None else as_integer(x, f"each entry of {role}")


def as_shape(shape: object) -> IntTuple:
    checked = as_int_tuple(shape, "a shape")
    for extent in leaves(checked):
        if extent < 1 if type(extent) is int else np.any(extent < 1):
            raise CuteError(
                f"The shape {to_text(checked)} has an extent of {np.min(value_of(extent))}"
                + (" for some thread." if np.size(value_of(extent)) > 1 else "."),
                why="An extent counts the coordinates of a mode, so it is at least 1.",
                fix="To run backwards through memory, make the stride negative instead."
                if np.any(extent < 0)
                else "Check for a // whose divisor is the larger number.",
            )
    return checked


def as_stride(
    stride: object, shape: IntTuple, whole: tuple[IntTuple, object] | None = None
) -> Stride:
    """Check a user's stride against its shape. `whole` is the pair that these are modes of."""
    whole = whole or (shape, stride)
    if not isinstance(stride, tuple | list):
        stride = stride if type(stride) is Basis else as_integer(stride, "each entry of a stride")
        if type(shape) is not tuple:
            return stride
    elif type(shape) is tuple and len(stride) == len(shape):
        return tuple([as_stride(d, n, whole) for d, n in zip(stride, shape, strict=True)])
    part = f": {to_text(shape)} stands against {to_text(stride)}" * (shape is not whole[0])
    raise CuteError(
        f"The shape {to_text(whole[0])} and the stride {to_text(whole[1])} don't match{part}.",
        why="Each extent needs one stride, so both must have the same parentheses.",
        fix="Nest the stride like the shape, or leave it out.",
        assertion="Mismatched Ranks",
    )


def product(x: IntTuple) -> Int:
    if not isinstance(x, tuple):
        return x
    result: Int = 1
    for mode in x:
        result = result * (product(mode) if isinstance(mode, tuple) else mode)
    return result


def product_each(shape: IntTuple) -> tuple[Int, ...]:
    """The size of each top-level mode."""
    return tuple(map(product, wrap(as_int_tuple(shape, "a shape"))))


def all_static(x: object) -> bool:
    return all(type(leaf.scale if type(leaf) is Basis else leaf) is int for leaf in leaves(x))


def matching_modes(coord: tuple[object, ...], shape: Tree) -> tuple[Tree, ...]:
    """The modes of `shape`, which must be as many as those of `coord`."""
    if type(shape) is not tuple or len(coord) != len(shape):
        found = f"{len(shape)}" if type(shape) is tuple else "no parentheses: it is one integer"
        raise CuteError(
            f"{to_text(coord)} has {counted(len(coord), 'mode')}, but {to_text(shape)} has "
            f"{found}.",
            why="A tuple is matched with a shape mode by mode, at every level of nesting.",
            fix="Give one entry for each mode. A single integer may stand for a nested mode.",
            assertion="Mismatched Ranks" if type(shape) is tuple else "Invalid parameters",
        )
    return shape


def offset_of(coord: Coord, shape: IntTuple, stride: Stride) -> Stride:
    """The sum of coordinate times stride. A blank counts as 0."""
    if not isinstance(coord, tuple):
        index = 0 if coord is None else coord
        if not isinstance(stride, tuple):
            return index * stride
        coord = split_index(index, wrap(shape))
    total: IntTuple = 0
    for mode in zip(coord, matching_modes(coord, shape), wrap(stride), strict=True):
        total = add(total, offset_of(*mode))
    return total


def split_index(index: Int, shape: tuple[IntTuple, ...]) -> tuple[Int, ...]:
    """Count through the modes, leftmost fastest. The last mode never wraps around."""
    digits = []
    for mode in shape[:-1]:
        extent = product(mode)
        rest = quotient(index, extent)
        digits.append(0 if is_constant(extent, 1) else index - rest * extent)
        index = rest
    return (*digits, index) if shape else ()


def _natural_coordinate(index: Int, shape: IntTuple) -> IntTuple:
    return add(0, offset_of(index, shape, basis_like(shape)))


def idx2crd(index: IntTuple, shape: IntTuple, stride: Stride | None = None) -> IntTuple:
    """The coordinate in `shape` of a 1-D index; with `stride`, of an offset of a compact layout.

    >>> idx2crd(14, (4, 4))
    (2, 3)
    """
    index, shape = as_int_tuple(index, "the index"), as_shape(shape)
    if stride is None:
        return map_leaves(_natural_coordinate, index, shape)
    stride = as_stride(stride, shape)
    if isinstance(index, tuple):
        return map_leaves(idx2crd, index, shape, stride)

    def digit(extent: Int, step: Stride) -> Int:
        if is_constant(extent, 1):
            return 0
        if is_constant(step, 0):
            raise CuteError(
                f"Offset {index} has no single coordinate in {to_text(shape)}:{to_text(stride)}.",
                why=f"A mode of {extent} coordinates has stride 0, so they share every offset.",
                fix="Use a layout that gives each coordinate an offset of its own.",
            )
        return remainder(quotient(index, as_integer(step, "each stride here")), extent)

    return map_leaves(digit, shape, stride)


@overload
def crd2idx(coord: Coord, shape: IntTuple, stride: IntTuple | None = None) -> Int: ...
@overload
def crd2idx(coord: Coord, shape: IntTuple, stride: Stride) -> Stride: ...
def crd2idx(coord: Coord, shape: IntTuple, stride: Stride | None = None) -> Stride:
    """The 1-D index of a coordinate in `shape`; with `stride`, its offset.

    >>> crd2idx((2, 3), (4, 4))
    14
    """
    if stride is not None:
        coord, shape = as_int_tuple(coord, "the coordinate", blanks=True), as_shape(shape)
        return offset_of(coord, shape, as_stride(stride, shape))
    coord, shape = as_int_tuple(coord, "the coordinate"), as_shape(shape)
    extents = leaves(map_leaves(lambda _, mode: product(mode), coord, shape))
    index: Int = 0
    for digit, extent in zip(reversed(leaves(coord)), reversed(extents), strict=True):
        index = digit + extent * index
    return index


@overload
def ceil_div(a: Int, b: IntTuple) -> Int: ...
@overload
def ceil_div(a: tuple[IntTuple, ...], b: IntTuple) -> tuple[IntTuple, ...]: ...
def ceil_div(a: IntTuple, b: IntTuple) -> IntTuple:
    """How many tiles of shape `b` it takes to cover `a`.

    >>> ceil_div((100, 64), (32, 32))
    (4, 2)
    """
    a, b = as_int_tuple(a, "the dividend"), as_int_tuple(b, "the divisor")
    if any((leaf <= 0) is True for leaf in leaves(b)):
        raise CuteError(f"ceil_div needs a positive divisor, not {to_text(b)}.")
    if not isinstance(a, tuple):
        return quotient(a + product(b) - 1, product(b))
    if isinstance(b, tuple):
        padded = b + (1,) * (len(a) - len(b))
        return tuple(map(ceil_div, matching_modes(padded, a), padded))
    counts = []
    for mode in a:  # an integer divisor is used up from the left
        counts.append(ceil_div(mode, b))
        b = ceil_quotient(b, product(mode))
    return tuple(counts)


def elem_less(a: IntTuple, b: IntTuple) -> BoolOrArray:
    """Is each entry of the coordinate `a` below the matching entry of `b`?"""
    a, b = as_int_tuple(a, "the coordinate"), as_int_tuple(b, "the bound")
    if not isinstance(a, tuple) and not isinstance(b, tuple):
        return a < b
    if type(a) is not tuple or type(b) is not tuple:
        raise CuteError(f"elem_less needs two nested alike, not {to_text(a)} and {to_text(b)}.")
    inside: BoolOrArray = len(a) <= len(b)
    for pair in zip(a, b, strict=False):
        inside = inside & elem_less(*pair)
    return inside


def has_blank(coord: Coord) -> bool:
    return any(leaf is None for leaf in leaves(coord))


def pick(coord: Coord, x: Tree, blank: bool) -> Tree:
    """The modes of `x` where `coord` is blank (CuTe's `slice`) or is not (its `dice`)."""
    if type(coord) is not tuple:
        return x if (coord is None) == blank else ()
    kept: list[Tree] = []
    for entry, mode in zip(coord, matching_modes(coord, x), strict=True):
        if type(entry) is tuple:
            kept += wrap(pick(entry, mode, blank))
        elif (entry is None) == blank:
            kept.append(mode)
    return tuple(kept)
