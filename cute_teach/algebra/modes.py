"""Ask a layout about its modes, and regroup them. Nothing here changes an offset.

C++ passes a path of modes as template arguments. Here it comes last: `size<1,0>(x)` is
`size(x, 1, 0)`.
"""

from collections.abc import Callable
from typing import Any

from .basis import Basis, add
from .errors import CuteError
from .integers import as_integer, as_static
from .layout import Layout, Mapping, Wrapper, from_parts, join, split
from .operation import require_layout
from .text import to_text
from .tuples import IntTuple, all_static, as_int_tuple, leaves, map_leaves, product, wrap

UNIT = Layout(1, 0)


def _rearrange(x: Any, change: Callable[[IntTuple], IntTuple]) -> Any:
    """Make the same change to a shape and to its stride."""
    if isinstance(x, Wrapper):
        return x.changed(lambda inner: _rearrange(inner, change))
    if type(x) is Layout:
        return from_parts(change(x.shape), change(x.stride))
    return change(as_tuple(x))


def as_tuple(x: Any) -> Any:
    """Check a shape, a stride, a coordinate or a tiler."""
    if isinstance(x, tuple | list):
        return tuple(map(as_tuple, x))
    if x is None or isinstance(x, Mapping | Basis):
        return x
    return as_integer(x, "each entry of a tuple")


def _mode(x: IntTuple, index: Any) -> IntTuple:
    if not 0 <= as_static(index, "a mode's number") < len(wrap(x)):
        raise CuteError(
            f"{to_text(x)} has no mode {index}: its modes are 0 to {len(wrap(x)) - 1}.",
            assertion="Index out of range",
        )
    return wrap(x)[index]


def get(x: Any, *path: int) -> Any:
    """One mode of a layout, tensor or tuple."""
    return get(_rearrange(x, lambda t: _mode(t, path[0])), *path[1:]) if path else x


def select(x: Any, indices: tuple[int, ...]) -> Any:
    """The listed modes, in that order."""
    indices = wrap(as_int_tuple(indices, "the modes to select"))
    return _rearrange(x, lambda t: tuple(_mode(t, index) for index in indices))


def take(x: Any, begin: int, end: int) -> Any:
    """Modes `begin` up to, but not including, `end`."""
    return select(x, _span(x, begin, end))


def group(x: Any, begin: int, end: int) -> Any:
    """Put parentheses around modes `begin` up to, but not including, `end`."""
    _span(x, begin, end)
    return _rearrange(x, lambda t: (*wrap(t)[:begin], wrap(t)[begin:end], *wrap(t)[end:]))


def group_modes(tensor: Any, begin: int, end: int) -> Any:
    """C++'s name for `group` on a tensor."""
    return group(tensor, begin, end)


def _span(x: Any, begin: int, end: int) -> tuple[int, ...]:
    if not 0 <= as_static(begin, "the first mode") < as_static(end, "the end mode") <= rank(x):
        raise CuteError(
            f"Modes {begin} up to {end} are no range within the {rank(x)} of {to_text(shape(x))}.",
            fix=f"Choose 0 <= begin < end <= {rank(x)}.",
        )
    return tuple(range(begin, end))


def flatten(x: Any) -> Any:
    """Remove all inner parentheses."""
    return _rearrange(x, lambda t: tuple(leaves(t)) if type(t) is tuple else t)


def append(x: Any, mode: Any = UNIT) -> Any:
    """Add a last mode."""
    if isinstance(x, Wrapper):
        return x.around(append(x.inner, mode))
    if type(x) is Layout:
        return join([*split(x), require_layout(mode, "The new mode")])
    return (*wrap(as_tuple(x)), as_tuple(mode))


def prepend(x: Any, mode: Any = UNIT) -> Any:
    """Add a first mode."""
    longer = append(x, mode)
    return select(longer, (rank(x), *range(rank(x))))


def pad_to_rank(layout: Layout, count: int) -> Layout:
    modes = split(layout)
    return layout if len(modes) == count else join(modes + [UNIT] * (count - len(modes)))


def shape(x: Any, *path: int) -> IntTuple:
    """The shape of a layout or tensor, or of one of its modes."""
    return get(x.shape if isinstance(x, Mapping) else as_int_tuple(x, "a shape"), *path)


def stride(x: Any, *path: int) -> IntTuple:
    """The stride of a layout or tensor, or of one of its modes."""
    if type(x) is not Layout and not hasattr(x, "stride"):
        raise CuteError(
            f"{x!r:.200} has no stride.",
            why="Only a plain layout has one: under a swizzle, neighbours aren't evenly spaced.",
            fix="For the stride under a swizzle, ask for stride(layout.inner).",
        )
    return get(x.stride, *path)


def size(x: Any, *path: int) -> Any:
    """How many coordinates `x` has. Of a TiledCopy, how many threads."""
    return x.threads if hasattr(x, "threads") else product(shape(x, *path))


def rank(x: Any, *path: int) -> int:
    """How many top-level modes `x` has."""
    return len(wrap(get(as_tuple(x), *path) if type(x) is tuple else shape(x, *path)))


def depth(x: Any, *path: int) -> int:
    """How deep the parentheses of `x` go."""
    extents = shape(x, *path)
    return 1 + max(map(depth, extents), default=0) if type(extents) is tuple else 0


def plain_layout(x: Any) -> Layout:
    """The layout inside any tensor or swizzle."""
    return plain_layout(x.inner) if isinstance(x, Wrapper) else require_layout(x, "The argument")


def cosize(x: Any, *path: int) -> Any:
    """How many elements lie from the first offset to the last. As in CuTe, a swizzle is ignored."""
    last = 0
    for extent, step in get(plain_layout(x), *path).modes:
        last = add(last, (extent - 1) * abs(step))
    return product(map_leaves(lambda coordinate: coordinate + 1, last))


def is_static(x: Any) -> bool:
    """Does the compiler know every integer in this integer, tuple, layout or tensor's layout?"""
    if isinstance(x, Wrapper):
        return is_static(x.inner) and is_static(getattr(x, "offset", 0))
    return all_static((x.shape, x.stride) if type(x) is Layout else as_tuple(x))
