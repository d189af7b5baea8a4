"""Which element of the original tensor is this? An address can't tell: past a row lies the next.

So whatever a kernel does to cut a tensor, we also do to a tensor of its coordinates.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..algebra.arrays import Bools, Ints
from ..algebra.basis import Basis, add
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, Int, value_of
from ..algebra.layout import Layout, integer_modes
from ..algebra.listing import list_offsets
from ..algebra.modes import plain_layout, size
from ..algebra.swizzle import MixedBits
from ..algebra.swizzled_layout import ComposedLayout
from ..algebra.tuples import Coord, IntTuple, crd2idx, leaves, map_leaves, product, product_each
from ..tensors.pointers import CoordinateOrigin
from ..tensors.tensor import Tensor, make_identity_tensor
from .lanes import Place, at_place

MAX_EARLIER_CUTS = 32  # how far back an argument is followed
MAX_MATCHED = 1 << 20  # elements of a tensor among which an address is looked up


@dataclass(frozen=True)
class Share:
    """One thread's part of a partition that was made for `threads`."""

    thread: Int
    threads: int
    sliced: str = ""  # "TiledCopy" or "TiledMMA", whose extra threads don't wrap around


@dataclass(frozen=True)
class Cut:
    """Element i of a tensor is the element of `parent` at `coordinates(i)`, within `extents`."""

    parent: Tensor
    extents: IntTuple
    coordinates: Tensor
    share: Share | None = None

    @property
    def corner(self) -> IntTuple:
        """The coordinate from which the cut's layout steps."""
        assert isinstance(self.coordinates.pointer, CoordinateOrigin)
        return self.coordinates.pointer.coordinate


@dataclass(frozen=True)
class Reinterpretation:
    """A tensor over the memory of `parent`, with other elements or another layout.

    Its element i ends in the parent's element `index_in_parent(i)`, or in none if that is -1.
    """

    parent: Tensor
    index_in_parent: Callable[[Ints], Ints]


class TracedTensor(Tensor):
    """A tensor that knows its name in the kernel, and what it was made from."""

    __slots__ = ("descent", "name")

    def __init__(self, tensor: Tensor, descent: Cut | Reinterpretation | None, name: str = ""):
        super().__init__(tensor.pointer, tensor.layout)
        self.descent, self.name = descent, name


def named(tensor: Tensor, name: str) -> Tensor:
    return TracedTensor(tensor, tensor.descent if isinstance(tensor, TracedTensor) else None, name)


def has_name(tensor: Tensor) -> bool:
    return isinstance(tensor, TracedTensor) and bool(tensor.name)


def name_of(tensor: Tensor) -> str:
    if isinstance(tensor, TracedTensor) and tensor.name:
        return tensor.name
    if descent := next(ancestry(tensor), None):
        part = "a tile of " if isinstance(descent, Cut) else "a view of "
        return part + name_of(descent.parent).removeprefix(part)
    return "the tensor"


def trace_cut(
    parent: Tensor, part: Tensor, cut: Callable[[Tensor], Tensor], share: Share | None = None
) -> Tensor:
    """`part`, which is `cut(parent)`, with its descent."""
    # Coordinates never coalesce, so a cut that suits the data may need them grouped otherwise.
    for extents in product_each(parent.shape), parent.shape, size(parent):
        try:
            coordinates = cut(make_identity_tensor(extents))
        except CuteError:
            continue
        if int(size(coordinates)) == int(size(part)):
            return TracedTensor(part, Cut(parent, extents, coordinates, share))
    return trace_view(parent, part)


def trace_index(parent: Tensor, part: Tensor, coord: Coord) -> Tensor:
    """`part`, which is `parent[coord]`, with its descent."""
    extents = map_leaves(lambda _, mode: product(mode), coord, parent.shape)
    found = make_identity_tensor(extents)(coord)
    if not isinstance(found, Tensor):
        found = Tensor(CoordinateOrigin(found), Layout(1, 0))
    return TracedTensor(part, Cut(parent, extents, found))


def trace_view(parent: Tensor, view: Tensor) -> Tensor:
    """`view`, which is made from the parent's pointer in any way, with its descent."""

    def index_in_parent(index: Ints) -> Ints:
        last_bit = _address(view, index) + view.pointer.dtype.storage_bits - 1
        guess = _same_place(view, parent, index)
        distance = last_bit - _address(parent, guess)
        is_right = (distance >= 0) & (distance < parent.pointer.dtype.storage_bits)
        return guess if is_right.all() else np.where(is_right, guess, _look_up(parent, last_bit))

    return TracedTensor(view, Reinterpretation(parent, index_in_parent))


def _address(tensor: Tensor, index: Ints) -> Ints:
    return np.asarray((tensor.pointer + tensor.layout.at(Dyn(index))).address + 0 * index)


def _same_place(view: Tensor, parent: Tensor, index: Ints) -> Ints:
    """The parent's index, if the view has the same modes with other extents, as after a recast."""
    ours, theirs = (integer_modes(plain_layout(tensor)) for tensor in (view, parent))
    if len(ours) != len(theirs):
        return np.minimum(index, value_of(size(parent)) - 1)
    found, step = 0 * index, np.ones((), np.int64)
    for (extent, _), (whole, stride) in zip(ours, theirs, strict=True):
        index, entry = np.divmod(index, value_of(extent))
        last = ((entry + 1) * value_of(whole) - 1) // value_of(extent)
        found, step = found + step * last * (value_of(stride) != 0), step * value_of(whole)
    return found


def _look_up(tensor: Tensor, bits: Ints) -> Ints:
    """The index of the only element that holds each bit, or -1."""
    parts = [part for mode in integer_modes(plain_layout(tensor)) for part in mode]
    parts.append(getattr(tensor.layout, "offset", 0))
    if any(np.size(value_of(part)) > 1 for part in parts) or int(size(tensor)) > MAX_MATCHED:
        return np.full_like(bits, -1)
    known, index, times = np.unique(
        list_offsets(tensor.layout), return_index=True, return_counts=True
    )
    wanted = (bits - tensor.pointer.address) // tensor.pointer.dtype.storage_bits
    at = np.searchsorted(known, wanted).clip(max=len(known) - 1)
    return np.where((known[at] == wanted) & (times[at] == 1), index[at], -1)


def with_earlier_cuts(argument: Tensor, name: str) -> Tensor:
    """A tensor that was tiled before the call keeps the old bounds, if its tiles overhang them."""

    def traced(tensor: Tensor, depth: int = 0) -> Tensor:
        if not tensor.made_from or depth == MAX_EARLIER_CUTS:
            return named(tensor, f"the uncut {name}")
        parent, cut = tensor.made_from
        return trace_cut(traced(parent, depth + 1), tensor, cut)

    found = traced(argument)
    return found if any(np.any(may_stick_out(cut)) for cut in cuts(found)) else argument


def ancestry(tensor: Tensor) -> Iterator[Cut | Reinterpretation]:
    """How the tensor was made, then how its parent was, and so on."""
    while isinstance(tensor, TracedTensor) and tensor.descent:
        yield tensor.descent
        tensor = tensor.descent.parent


def cuts(tensor: Tensor) -> list[Cut]:
    return [descent for descent in ancestry(tensor) if isinstance(descent, Cut)]


def may_stick_out(cut: Cut) -> Bools:
    """The lanes for which some element of the cut lies outside its parent."""
    if type(cut.coordinates.layout) is ComposedLayout:  # a swizzle's extremes are anywhere
        return np.ones((), bool)
    low = high = cut.corner
    for extent, step in cut.coordinates.layout.modes:
        backwards = value_of(step.scale if type(step) is Basis else step) < 0
        reach = (extent - 1) * step
        low, high = (add(low, reach), high) if np.any(backwards) else (low, add(high, reach))
    return is_outside(low, cut.extents) | is_outside(high, cut.extents)


def trace_back(
    tensor: Tensor, index: Ints, same_elements: bool = False
) -> Iterator[tuple[Cut, IntTuple, Bools]]:
    """For each cut, nearest first: the elements' coordinates in its parent, and which lie outside.

    With `same_elements`, it stops where the memory was reinterpreted.
    """
    has_parent = np.ones((), bool)
    for descent in ancestry(tensor):
        if isinstance(descent, Cut):
            coordinate = descent.coordinates.at(Dyn(index))
            yield descent, coordinate, is_outside(coordinate, descent.extents) & has_parent
            index = np.asarray(value_of(crd2idx(coordinate, descent.extents)))
        elif same_elements:
            return
        else:
            index = descent.index_in_parent(index)
            has_parent = has_parent & (index >= 0)


def root_of(tensor: Tensor) -> Tensor:
    """The tensor whose elements these are, before any cut."""
    for descent in ancestry(tensor):
        if not isinstance(descent, Cut):
            break
        tensor = descent.parent
    return tensor


def is_outside(coordinate: IntTuple, extents: IntTuple) -> Bools:
    outside = np.zeros((), bool)
    for entry, extent in zip(leaves(coordinate), leaves(extents), strict=True):
        outside = outside | (value_of(entry) < 0) | (value_of(entry) >= value_of(extent))
    return outside


def tuple_at(x: IntTuple, place: Place) -> IntTuple:
    """A coordinate or a shape as one lane, or one access, has it."""
    return map_leaves(lambda entry: at_place(entry, place), x)


def one_lane(tensor: Tensor, lane: Place) -> Tensor:
    """The tensor as one thread holds it."""

    def mine(x: Int) -> Int:
        if type(x) is MixedBits:
            return MixedBits(at_place(x, lane), x.mask, x.fixed)
        return Dyn(at_place(x, lane)) if isinstance(x, Dyn) else x

    plain = plain_layout(tensor)
    layout = Layout(map_leaves(mine, plain.shape), map_leaves(mine, plain.stride))
    pointer = tensor.pointer.moved_to(at_place(tensor.pointer.address, lane))
    if isinstance(swizzled := tensor.layout, ComposedLayout):
        return Tensor(pointer, ComposedLayout(swizzled.swizzle, mine(swizzled.offset), layout))
    return Tensor(pointer, layout)


def is_common(tensor: Tensor) -> bool:
    """Do all threads of a block hold the same tensor?"""
    parts = [tensor.pointer.address, getattr(tensor.layout, "offset", 0)]
    parts += [stride for _, stride in plain_layout(tensor).modes]
    return all(np.shape(value_of(part))[-1:] in ((), (1,)) for part in parts)
