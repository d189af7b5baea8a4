"""Which element of the original tensor is this? An address can't tell: past a row lies the next.

So whatever a kernel does to cut a tensor, we also do to a tensor of its coordinates.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..algebra.basis import Basis, add
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, value_of
from ..algebra.layout import Layout
from ..algebra.modes import plain_layout, size
from ..algebra.swizzle import MixedBits
from ..algebra.swizzled_layout import ComposedLayout
from ..algebra.tuples import IntTuple, crd2idx, leaves, map_leaves, product, product_each
from ..tensors.pointers import CoordinateOrigin
from ..tensors.tensor import Tensor, make_identity_tensor

MAX_EARLIER_CUTS = 32  # how far back an argument is followed


@dataclass(frozen=True)
class Origin:
    """Element i of the tensor is the element of `parent` at `coordinates(i)`, within `extents`."""

    name: str = ""
    parent: Tensor | None = None
    extents: IntTuple = None
    coordinates: Any = None
    slicer: Any = None  # the ThrCopy that made the cut, if one did


def named(tensor: Tensor, name: str) -> Tensor:
    renamed = Tensor(tensor.pointer, tensor.layout)
    renamed.origin = replace(tensor.origin or Origin(), name=name)
    return renamed


def name_of(tensor: Tensor) -> str:
    origin = tensor.origin or Origin()
    if origin.name:
        return str(origin.name)
    if origin.parent is None:
        return "the tensor"
    return "a tile of " + name_of(origin.parent).removeprefix("a tile of ")


def record_cut(parent: Tensor, part: Tensor, cut: Callable[[Tensor], Any], slicer: Any) -> None:
    # Coordinates never coalesce, so a cut that suits the data may need them grouped otherwise.
    for extents in product_each(parent.shape), parent.shape, size(parent):
        try:
            coordinates = cut(make_identity_tensor(extents))
        except CuteError:
            continue
        if int(size(coordinates)) == int(size(part)):
            part.origin = Origin("", parent, extents, coordinates, slicer)
            return


def record_earlier_cuts(argument: Tensor, name: str) -> Tensor:
    """A tensor that was tiled before the call keeps the old bounds, if its tiles overhang them."""

    def traced(tensor: Tensor, depth: int = 0) -> Tensor:
        if not tensor.made_from or depth == MAX_EARLIER_CUTS:
            return named(tensor, f"the uncut {name}")
        (parent, cut), part = tensor.made_from, Tensor(tensor.pointer, tensor.layout)
        record_cut(traced(parent, depth + 1), part, cut, None)
        return part

    found = traced(argument)
    overhangs = any(np.any(may_stick_out(origin)) for origin in ancestry(found))
    return found if overhangs else Tensor(argument.pointer, argument.layout)


def record_index(parent: Tensor, part: Tensor, coord: IntTuple) -> None:
    extents = map_leaves(lambda _, mode: product(mode), coord, parent.shape)
    found = make_identity_tensor(extents)(coord)
    if not isinstance(found, Tensor):
        found = Tensor(CoordinateOrigin(found), Layout(1, 0))
    part.origin = Origin("", parent, extents, found)


def ancestry(tensor: Tensor) -> Iterator[Origin]:
    origin = tensor.origin
    while origin and origin.parent is not None:
        yield origin
        origin = origin.parent.origin


def may_stick_out(origin: Origin) -> Any:
    """The lanes for which some element of the cut lies outside its parent."""
    if type(origin.coordinates.layout) is ComposedLayout:  # a swizzle's extremes are anywhere
        return np.True_
    low = high = origin.coordinates.pointer.coordinate
    for extent, step in origin.coordinates.layout.modes:
        backwards = value_of(step.scale if type(step) is Basis else step) < 0
        reach = (extent - 1) * step
        low, high = (add(low, reach), high) if np.any(backwards) else (low, add(high, reach))
    return _outside(low, origin.extents) | _outside(high, origin.extents)


def trace_back(tensor: Tensor, index: Any) -> Iterator[tuple[Origin, IntTuple, Any]]:
    """For each ancestor, nearest first: the elements' coordinates in it, and which lie outside."""
    position = Dyn(index)
    for origin in ancestry(tensor):
        coordinate = origin.coordinates.at(position)
        yield origin, coordinate, _outside(coordinate, origin.extents)
        position = crd2idx(coordinate, origin.extents)


def _outside(coordinate: IntTuple, extents: IntTuple) -> Any:
    outside = np.False_
    for entry, extent in zip(leaves(coordinate), leaves(extents), strict=True):
        outside = outside | (value_of(entry) < 0) | (value_of(entry) >= value_of(extent))
    return outside


def at_place(x: Any, place: tuple[int, ...]) -> Any:
    """One lane's, or one access's, entry of an array that may lack axes. Tuples keep their form."""
    if type(x) is tuple:
        return tuple(at_place(entry, place) for entry in x)
    array = np.asarray(value_of(x))
    last = place[len(place) - array.ndim :]
    return array[tuple(i if n > 1 else 0 for i, n in zip(last, array.shape, strict=True))].item()


def one_lane(tensor: Tensor, lane: tuple[int, int]) -> Tensor:
    """The tensor as one thread holds it."""

    def mine(x: Any) -> Any:
        if type(x) is MixedBits:
            return MixedBits(at_place(x, lane), x.mask, x.fixed)
        return Dyn(at_place(x, lane)) if isinstance(x, Dyn) else x

    plain = plain_layout(tensor)
    layout: Any = Layout(map_leaves(mine, plain.shape), map_leaves(mine, plain.stride))
    if isinstance(tensor.layout, ComposedLayout):
        layout = ComposedLayout(tensor.layout.swizzle, mine(tensor.layout.offset), layout)
    return Tensor(replace(tensor.pointer, address=at_place(tensor.pointer.address, lane)), layout)


def is_common(tensor: Tensor) -> bool:
    """Do all threads of a block hold the same tensor?"""
    parts = [tensor.pointer.address, getattr(tensor.layout, "offset", 0)]
    parts += [stride for _, stride in plain_layout(tensor).modes]
    return all(np.shape(value_of(part))[-1:] in ((), (1,)) for part in parts)
