"""A layout is a function from coordinates to offsets, written `shape:stride`.

>>> from cute_teach import Layout
>>> matrix = Layout((4, 8), (8, 1))
>>> matrix
(_4,_8):(_8,_1)
>>> matrix(2, 3), matrix(14)  # by row and column, or by one index that runs down the columns
(19, 19)
>>> matrix(2, None)  # a blank keeps its mode
(_8):(_1)
"""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

from .basis import basis_like
from .display import Drawable
from .errors import CuteError
from .strides import LayoutLeft, Major, compact_strides
from .text import to_text
from .tuples import IntTuple, as_int_tuple, as_shape, as_stride, has_blank, leaves, offset_of, pick

Mode: TypeAlias = tuple[Any, Any]  # (extent, stride)


class Mapping(Drawable):
    """What layouts, swizzled layouts and tensors share: a shape, and calls by coordinate."""

    __slots__ = ()
    shape: IntTuple

    def __call__(self, *coord: Any) -> Any:
        """The value at a coordinate, or a slice if the coordinate has a blank (`None`)."""
        checked = as_int_tuple(coord[0] if len(coord) == 1 else coord, "a coordinate", blanks=True)
        return self.sliced(checked) if has_blank(checked) else self.at(checked)

    def at(self, coord: IntTuple) -> Any:
        raise NotImplementedError

    def sliced(self, coord: IntTuple) -> Any:
        raise NotImplementedError

    def compose(self, *tiler: Any) -> Any:
        from .composition import composition  # which is built on this module

        return composition(self, tiler[0] if len(tiler) == 1 else tiler)

    def with_shape(self, *shape: IntTuple) -> Any:
        """The same sequence of values, addressed by coordinates of another shape."""
        return self.compose(Layout(shape[0] if len(shape) == 1 else shape))


class Wrapper(Mapping):
    """A layout with something in front of it. The algebra acts on the layout and keeps the rest."""

    __slots__ = ()
    inner: Any

    def around(self, inner: Any) -> Self:
        raise NotImplementedError

    def changed(self, change: Callable[[Any], Any]) -> Self:
        """For a `change` that picks or regroups elements, and makes no new ones."""
        return self.around(change(self.inner))


class Layout(Mapping):
    """`Layout(shape, stride)`. The stride may be `LayoutLeft` (the default) or `LayoutRight`.

    `modes` lists the (extent, stride) pairs with the nesting removed. Nesting changes which
    coordinates a layout accepts but not its values, so most of the algebra reads only `modes`.
    """

    __slots__ = ("modes", "shape", "stride")
    stride: IntTuple
    modes: list[Mode]

    def __init__(self, shape: IntTuple, stride: IntTuple = LayoutLeft) -> None:
        self.shape = as_shape(shape)
        if isinstance(stride, Major):
            self.stride = compact_strides(self.shape, stride)
        else:
            self.stride = as_stride(stride, self.shape)
        self.modes = list(zip(leaves(self.shape), leaves(self.stride), strict=True))

    def at(self, coord: IntTuple) -> Any:
        return offset_of(coord, self.shape, self.stride)

    def sliced(self, coord: IntTuple, blank: bool = True) -> "Layout":
        return from_parts(pick(coord, self.shape, blank), pick(coord, self.stride, blank))

    def slice_and_offset(self, coord: IntTuple) -> tuple[Any, Any]:
        return self.sliced(coord), self.at(coord)

    def __eq__(self, other: object) -> bool:
        return type(other) is Layout and (self.shape, self.stride) == (other.shape, other.stride)

    def __hash__(self) -> int:
        return hash((self.shape, self.stride))

    def __repr__(self) -> str:
        return f"{to_text(self.shape)}:{to_text(self.stride)}"


def from_parts(shape: IntTuple, stride: IntTuple, modes: list[Mode] | None = None) -> Layout:
    """Build a layout from parts that the algebra made, and so need no checking."""
    layout = object.__new__(Layout)
    layout.shape, layout.stride = shape, stride
    layout.modes = list(zip(leaves(shape), leaves(stride), strict=True)) if modes is None else modes
    return layout


def from_modes(modes: list[Mode]) -> Layout:
    """A flat layout. One mode needs no parentheses, and none at all is `_1:_0`."""
    if len(modes) > 1:
        shape, stride = zip(*modes, strict=True)
        return from_parts(shape, stride, modes)
    modes = modes or [(1, 0)]
    return from_parts(modes[0][0], modes[0][1], modes)


def join(layouts: Sequence[Layout]) -> Layout:
    """A layout whose top-level modes are these layouts."""
    shape, stride, modes = [], [], []
    for layout in layouts:
        shape.append(layout.shape)
        stride.append(layout.stride)
        modes += layout.modes
    return from_parts(tuple(shape), tuple(stride), modes)


def split(layout: Layout) -> list[Layout]:
    """The top-level modes, each as a layout."""
    if type(layout.shape) is not tuple:
        return [layout]
    if len(layout.shape) == len(layout.modes) and tuple not in map(type, layout.shape):
        return [from_parts(mode[0], mode[1], [mode]) for mode in layout.modes]
    return list(map(from_parts, layout.shape, layout.stride))


def make_layout(*parts: Any) -> Layout:
    """`make_layout(shape)`, `make_layout(shape, stride)`, or layouts to join as modes."""
    if parts and all(type(part) is Layout for part in parts):
        return join(parts)
    if any(isinstance(part, Mapping) for part in parts):
        raise CuteError(
            f"make_layout joins plain layouts, but got {to_text(parts):.300}.",
            fix="Pass only layouts, or a shape and a stride. A tensor's layout is its .layout.",
        )
    if len(parts) not in (1, 2):
        raise CuteError(
            f"make_layout takes a shape and a stride, but got {len(parts)} arguments.",
            fix="Put the extents in one tuple: make_layout((2, 3, 4)).",
        )
    return Layout(*parts)


def make_ordered_layout(shape: IntTuple, order: Any) -> Layout:
    """A compact layout whose strides grow in the given order of modes.

    >>> make_ordered_layout((2, 3, 4), (2, 0, 1))
    (_2,_3,_4):(_12,_1,_3)
    """
    shape = as_shape(shape)
    order = order if isinstance(order, Major) else as_int_tuple(order, "the order")
    return from_parts(shape, compact_strides(shape, order))


def make_identity_layout(shape: IntTuple) -> Layout:
    """The layout that maps each coordinate to itself."""
    shape = as_shape(shape)
    return from_parts(shape, basis_like(shape))
