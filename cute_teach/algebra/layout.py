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

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeAlias, TypeGuard, TypeVar, final

from .basis import Basis, Stride, StrideEntry, basis_like
from .display import Drawable
from .errors import CuteError
from .integers import Int, Nested
from .strides import LayoutLeft, Major, compact_strides
from .text import to_text
from .tuples import (
    Coord,
    IntTuple,
    as_int_tuple,
    as_shape,
    as_stride,
    has_blank,
    leaves,
    offset_of,
    pick,
    wrap,
)

__all__ = ["Layout", "make_identity_layout", "make_layout", "make_ordered_layout"]

Mode: TypeAlias = tuple[Int, StrideEntry]  # (extent, stride)
IntMode: TypeAlias = tuple[Int, Int]  # a mode that steps through offsets, not coordinates


class Mapping(Drawable):
    """What layouts, swizzled layouts and tensors share: a shape, and calls by coordinate."""

    __slots__ = ()

    @property
    def shape(self) -> IntTuple:
        raise NotImplementedError

    def __call__(self, *coord: Coord) -> Any:
        """The value at a coordinate, or a slice if the coordinate has a blank (`None`)."""
        checked = as_int_tuple(coord[0] if len(coord) == 1 else coord, "a coordinate", blanks=True)
        return self.sliced(checked) if has_blank(checked) else self.at(checked)

    def at(self, coord: Coord) -> Any:
        raise NotImplementedError

    def sliced(self, coord: Coord) -> Mapping:
        raise NotImplementedError

    def compose(self, *tiler: Tiler) -> Self:
        """`composition(self, tiler)`."""
        # The algebra's only import circle: CuTe makes this a method, and composition needs Layout.
        from .composition import composition

        return composition(self, tiler[0] if len(tiler) == 1 else tiler)

    def with_shape(self, *shape: IntTuple) -> Self:
        """The same sequence of values, addressed by coordinates of another shape."""
        return self.compose(Layout(shape[0] if len(shape) == 1 else shape))


M = TypeVar("M", bound=Mapping)  # a layout in gives a layout out, and a tensor in a tensor out
Inner = TypeVar("Inner", bound=Mapping)


class Wrapper(Mapping, Generic[Inner]):
    """A swizzled layout, tensor or predicate. The algebra acts on `inner` and keeps the rest."""

    __slots__ = ()
    inner: Inner

    def around(self, inner: Inner) -> Self:
        """The same swizzle, pointer or bounds, around another `inner`."""
        raise NotImplementedError

    def changed(self, change: Callable[[Inner], Inner]) -> Self:
        """Apply to `inner` a `change` that only picks or regroups its elements."""
        return self.around(change(self.inner))


@final
class Layout(Mapping):
    """`Layout(shape, stride)`. The stride may be `LayoutLeft` (the default) or `LayoutRight`.

    `modes` lists the (extent, stride) pairs with the nesting removed. Nesting changes which
    coordinates a layout accepts but not its values, so most of the algebra reads only `modes`.
    """

    __slots__ = ("modes", "shape", "stride")
    shape: IntTuple
    stride: Stride
    modes: Sequence[Mode]

    def __init__(self, shape: IntTuple, stride: Stride | Major = LayoutLeft) -> None:
        self.shape = as_shape(shape)
        if isinstance(stride, Major):
            self.stride = compact_strides(self.shape, stride)
        else:
            self.stride = as_stride(stride, self.shape)
        self.modes = list(zip(leaves(self.shape), leaves(self.stride), strict=True))

    def at(self, coord: Coord) -> Any:
        return offset_of(coord, self.shape, self.stride)

    def sliced(self, coord: Coord, blank: bool = True) -> Layout:
        return from_parts(pick(coord, self.shape, blank), pick(coord, self.stride, blank))

    def slice_and_offset(self, coord: Coord) -> tuple[Layout, Any]:
        return self.sliced(coord), self.at(coord)

    def __eq__(self, other: object) -> bool:
        return type(other) is Layout and (self.shape, self.stride) == (other.shape, other.stride)

    def __hash__(self) -> int:
        return hash((self.shape, self.stride))

    def __repr__(self) -> str:
        return f"{to_text(self.shape)}:{to_text(self.stride)}"


Tiler: TypeAlias = Nested[Int | Layout | None]  # tilers.py says what each form means


def has_integer_strides(modes: Sequence[Mode]) -> TypeGuard[Sequence[IntMode]]:
    """Do these modes give offsets? With a basis stride they give coordinates."""
    return Basis not in [type(mode[1]) for mode in modes]


def integer_modes(layout: Layout) -> Sequence[IntMode]:
    """The modes of a layout that must give offsets."""
    if not has_integer_strides(layout.modes):
        raise CuteError(f"{layout} gives coordinates, not offsets.", fix="Use coords(...).")
    return layout.modes


def from_parts(shape: IntTuple, stride: Stride, modes: Sequence[Mode] | None = None) -> Layout:
    """Build a layout from parts that the algebra made, and so need no checking."""
    layout = object.__new__(Layout)
    layout.shape, layout.stride = shape, stride
    layout.modes = list(zip(leaves(shape), leaves(stride), strict=True)) if modes is None else modes
    return layout


def from_modes(modes: Sequence[Mode]) -> Layout:
    """A flat layout. One mode needs no parentheses, and none at all is `_1:_0`."""
    layout = object.__new__(Layout)  # not through from_parts: every operation ends here
    layout.modes = modes = modes or [(1, 0)]
    if len(modes) == 1:
        layout.shape, layout.stride = modes[0]
    else:
        layout.shape, layout.stride = zip(*modes, strict=True)
    return layout


def join(layouts: Sequence[Layout]) -> Layout:
    """A layout whose top-level modes are these layouts."""
    shape, stride = [], []
    modes: list[Mode] = []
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
    return list(map(from_parts, layout.shape, wrap(layout.stride)))


def make_layout(*parts: Mapping | Stride | Major) -> Layout:
    """`make_layout(shape)`, `make_layout(shape, stride)`, or layouts to join as modes."""
    layouts = [part for part in parts if type(part) is Layout]
    if parts and len(layouts) == len(parts):
        return join(layouts)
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
    shape, stride = as_shape(parts[0]), parts[1] if len(parts) == 2 else LayoutLeft
    if isinstance(stride, Major):
        return from_parts(shape, compact_strides(shape, stride))
    return from_parts(shape, as_stride(stride, shape))


def make_ordered_layout(shape: IntTuple, order: Stride | Major) -> Layout:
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
