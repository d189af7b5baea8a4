"""Ask a layout about its modes, and regroup them. Nothing here changes an offset.

C++ passes a path of modes as template arguments. Here it comes last: `size<1,0>(x)` is
`size(x, 1, 0)`.
"""

from __future__ import annotations

from typing import Protocol, overload

from .basis import Basis, Stride, add
from .errors import CuteError
from .integers import Int, as_integer, as_static
from .layout import Layout, M, Mapping, Wrapper, from_parts, join, split
from .operation import require_layout
from .text import to_text
from .tuples import IntTuple, Tree, all_static, as_int_tuple, leaves, map_leaves, product, wrap

__all__ = [
    "append",
    "cosize",
    "depth",
    "flatten",
    "get",
    "group",
    "group_modes",
    "is_static",
    "prepend",
    "rank",
    "select",
    "shape",
    "size",
    "stride",
    "take",
]

UNIT = Layout(1, 0)


class HasThreads(Protocol):
    """A TiledCopy or a TiledMMA, whose `size` is its number of threads."""

    @property
    def threads(self) -> Int: ...


def _rearrange(x: object, picks: IntTuple) -> object:
    """Put in place of each number in `picks` that mode of `x`."""
    if isinstance(x, Wrapper):
        return x.changed(lambda inner: _rearrange(inner, picks))
    if type(x) is Layout:
        return from_parts(_picked(x.shape, picks), _picked(x.stride, picks))
    return _picked(as_tuple(x), picks)


def as_tuple(x: object) -> object:
    """Check a shape, a stride, a coordinate or a tiler."""
    if isinstance(x, tuple | list):
        return tuple(map(as_tuple, x))
    if x is None or isinstance(x, Mapping | Basis):
        return x
    return as_integer(x, "each entry of a tuple")


def _picked(x: Tree, picks: IntTuple) -> Tree:
    if isinstance(picks, tuple):
        return tuple([_picked(x, index) for index in picks])
    modes = wrap(x)
    if not 0 <= as_static(picks, "a mode's number") < len(modes):
        raise CuteError(
            f"{to_text(x)} has no mode {picks}: its modes are 0 to {len(modes) - 1}.",
            assertion="Index out of range",
        )
    return modes[picks]


@overload
def get(x: M, *path: int) -> M: ...
@overload
def get(x: Tree, *path: int) -> Tree: ...
def get(x: object, *path: int) -> object:
    """One mode of a layout, tensor or tuple."""
    for index in path:
        x = _rearrange(x, as_static(index, "a mode's number"))
    return x


@overload
def select(x: M, *indices: int | tuple[int, ...]) -> M: ...
@overload
def select(x: Tree, *indices: int | tuple[int, ...]) -> Tree: ...
def select(x: object, *indices: int | tuple[int, ...]) -> object:
    """The listed modes, in that order: `select(x, 2, 0)`, or `select(x, (2, 0))`."""
    listed = indices[0] if len(indices) == 1 and isinstance(indices[0], tuple | list) else indices
    return _rearrange(x, tuple(as_static(index, "a mode's number") for index in listed))


@overload
def take(x: M, begin: int, end: int) -> M: ...
@overload
def take(x: Tree, begin: int, end: int) -> Tree: ...
def take(x: object, begin: int, end: int) -> object:
    """Modes `begin` up to, but not including, `end`."""
    return select(x, _span(x, begin, end))


@overload
def group(x: M, begin: int, end: int) -> M: ...
@overload
def group(x: Tree, begin: int, end: int) -> Tree: ...
def group(x: object, begin: int, end: int) -> object:
    """Put parentheses around modes `begin` up to, but not including, `end`."""
    grouped = _span(x, begin, end)
    return _rearrange(x, (*range(begin), grouped, *range(end, rank(x))))


def group_modes(tensor: M, begin: int, end: int) -> M:
    """C++'s name for `group` on a tensor."""
    return group(tensor, begin, end)


def _span(x: object, begin: int, end: int) -> tuple[int, ...]:
    if not 0 <= as_static(begin, "the first mode") < as_static(end, "the end mode") <= rank(x):
        raise CuteError(
            f"Modes {begin} up to {end} are no range within the {rank(x)} of {to_text(shape(x))}.",
            fix=f"Choose 0 <= begin < end <= {rank(x)}.",
        )
    return tuple(range(begin, end))


@overload
def flatten(x: M) -> M: ...
@overload
def flatten(x: Tree) -> Tree: ...
def flatten(x: object) -> object:
    """Remove all inner parentheses."""
    if isinstance(x, Wrapper):
        return x.changed(flatten)
    if type(x) is Layout:
        return from_parts(flatten(x.shape), flatten(x.stride))
    checked = as_tuple(x)
    return tuple(leaves(checked)) if type(checked) is tuple else checked


@overload
def append(x: M, mode: Layout = UNIT) -> M: ...
@overload
def append(x: Tree, mode: Tree) -> Tree: ...
def append(x: object, mode: object = UNIT) -> object:
    """Add a last mode."""
    if isinstance(x, Wrapper):
        return x.around(append(x.inner, mode))
    if type(x) is Layout:
        return join([*split(x), require_layout(mode, "The new mode")])
    return (*wrap(as_tuple(x)), as_tuple(mode))


@overload
def prepend(x: M, mode: Layout = UNIT) -> M: ...
@overload
def prepend(x: Tree, mode: Tree) -> Tree: ...
def prepend(x: object, mode: object = UNIT) -> object:
    """Add a first mode."""
    longer = append(x, mode)
    return select(longer, (rank(x), *range(rank(x))))


def pad_to_rank(layout: Layout, count: int) -> Layout:
    modes = split(layout)
    return layout if len(modes) == count else join(modes + [UNIT] * (count - len(modes)))


def shape(x: object, *path: int) -> IntTuple:
    """The shape of a layout or tensor, or of one of its modes."""
    return get(x.shape if isinstance(x, Mapping) else as_int_tuple(x, "a shape"), *path)


def stride(x: Mapping, *path: int) -> Stride:
    """The stride of a layout or tensor, or of one of its modes."""
    if not hasattr(x, "stride"):
        raise CuteError(
            f"{x!r:.200} has no stride.",
            why="Only a plain layout has one: under a swizzle, neighbours aren't evenly spaced.",
            fix="For the stride under a swizzle, ask for stride(layout.inner).",
        )
    steps: Stride = x.stride
    return get(steps, *path)


def size(x: Mapping | IntTuple | HasThreads, *path: int) -> Int:
    """How many coordinates `x` has. Of a TiledCopy or a TiledMMA, how many threads."""
    if hasattr(x, "threads"):
        return size(getattr(x, "thread_layout", x.threads), *path)
    return product(shape(x, *path))


def rank(x: object, *path: int) -> int:
    """How many top-level modes `x` has."""
    return len(wrap(get(as_tuple(x), *path) if type(x) is tuple else shape(x, *path)))


def depth(x: Mapping | IntTuple, *path: int) -> int:
    """How deep the parentheses of `x` go."""
    extents = shape(x, *path)
    return 1 + max(map(depth, extents), default=0) if type(extents) is tuple else 0


def plain_layout(x: object) -> Layout:
    """The layout inside any tensor or swizzle."""
    return plain_layout(x.inner) if isinstance(x, Wrapper) else require_layout(x, "The argument")


def cosize(x: Mapping, *path: int) -> Int:
    """How many elements lie from the first offset to the last. As in CuTe, a swizzle is ignored."""
    last: IntTuple = 0
    for extent, step in get(plain_layout(x), *path).modes:
        last = add(last, (extent - 1) * step.__abs__())
    return product(map_leaves(lambda coordinate: coordinate + 1, last))


def is_static(x: object) -> bool:
    """Does the compiler know every integer in this integer, tuple, layout or tensor's layout?"""
    if isinstance(x, Wrapper):
        return is_static(x.inner) and is_static(getattr(x, "offset", 0))
    return all_static((x.shape, x.stride) if type(x) is Layout else as_tuple(x))
