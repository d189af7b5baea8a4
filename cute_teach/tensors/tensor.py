"""A tensor is a pointer and a layout: element `c` lives at `pointer + layout(c)`.

>>> import numpy as np
>>> matrix = from_numpy(np.arange(6, dtype=np.int32).reshape(2, 3))
>>> matrix[1, None]
gmem_ptr[32b](0xc) o (3):(_1)
>>> int(matrix[1, 2])
5
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from operator import methodcaller
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..algebra.arrays import Array, IntOrArray, Ints
from ..algebra.basis import Basis, Stride, add
from ..algebra.errors import CuteError, UnsoundError
from ..algebra.integers import Dyn, dyn
from ..algebra.layout import (
    Layout,
    Wrapper,
    make_identity_layout,
    make_layout,
)
from ..algebra.listing import list_offsets, require_listable, spread
from ..algebra.modes import cosize, is_static, plain_layout, size, stride
from ..algebra.operation import explained, require_layout, unchecked
from ..algebra.register_layouts import fragment_layout, make_layout_like
from ..algebra.strides import Major
from ..algebra.swizzled_layout import ComposedLayout, LayoutLike
from ..algebra.tuples import (
    Coord,
    IntTuple,
    as_int_tuple,
    has_blank,
    map_leaves,
    product_each,
)
from .conversion import encode
from .element_types import ElementType, from_numpy_type, unsigned
from .memory import (
    Allocation,
    HostOrGpuArray,
    locate,
    original_reads,
    read_values,
    write_encoded,
)
from .pointers import CoordinateOrigin, Pointer

__all__ = [
    "Tensor",
    "coords",
    "from_numpy",
    "make_fragment_like",
    "make_identity_tensor",
    "make_tensor",
    "make_tensor_like",
    "offsets",
]


class Tensor(Wrapper[LayoutLike]):
    """Build one with `make_tensor`, `from_numpy` or `make_identity_tensor`."""

    __slots__ = ("inner", "made_from", "pointer", "shape")
    pointer: Pointer | CoordinateOrigin
    shape: IntTuple

    def __init__(self, pointer: Pointer | CoordinateOrigin, layout: LayoutLike) -> None:
        if not isinstance(pointer, Pointer | CoordinateOrigin):
            raise CuteError(
                f"A tensor starts with a pointer, not the {type(pointer).__name__} "
                f"{pointer!r:.60}.",
                fix="Use make_gmem_ptr(T, array), or tensor.data() for another view of a tensor.",
            )
        if type(layout) is not ComposedLayout:
            require_layout(layout, "What follows a tensor's pointer")
        elif layout.flag:
            pointer, layout = _swizzled_pointer(pointer, layout, layout.flag.bits), layout.inner
        self.pointer, self.inner, self.shape = pointer, layout, layout.shape
        self.made_from: tuple[Tensor, Callable[[Tensor], Tensor]] | None = None  # parent, and cut

    @property
    def layout(self) -> LayoutLike:
        return self.inner

    @property
    def stride(self) -> Stride:
        return stride(self.inner)

    @property
    def array_shape(self) -> tuple[int, ...]:
        """The shape of its logical view in NumPy: the size of each top-level mode."""
        return tuple(int(extent) for extent in product_each(self.shape))

    @property
    def holds_coordinates(self) -> bool:
        return type(self.pointer) is CoordinateOrigin

    @property
    def can_vectorize(self) -> bool:
        return not self.holds_coordinates

    @property
    def memory_pointer(self) -> Pointer:
        """The pointer of a tensor that is known to hold data."""
        assert isinstance(self.pointer, Pointer)
        return self.pointer

    def data(self) -> Pointer | CoordinateOrigin:
        return self.pointer

    def around(self, inner: LayoutLike) -> Tensor:
        return Tensor(self.pointer, inner)

    def changed(self, change: Callable[[LayoutLike], LayoutLike]) -> Tensor:
        result = super().changed(change)
        result.made_from = self, methodcaller("changed", change)
        return result

    def sliced(self, coord: Coord) -> Tensor:
        try:
            layout, offset = self.inner.slice_and_offset(coord)
        except UnsoundError as error:
            with unchecked():
                error.cute_result = self.sliced(coord)  # a tensor, with CuTe's pointer
            raise
        part = Tensor(self.pointer + offset, layout)
        part.made_from = self, methodcaller("sliced", coord)
        return part

    def at(self, coord: Coord) -> Any:
        place = self.pointer + self.inner.at(coord)
        if type(place) is CoordinateOrigin:
            return place.coordinate
        return self.read(place.target)[()]

    def __getitem__(self, coord: Coord) -> Any:
        return self(coord)

    def __setitem__(self, coord: Coord, value: ArrayLike | Dyn) -> None:
        coord = as_int_tuple(coord, "a coordinate", blanks=True)
        require_tensor(self, "What is assigned to", of_data=True)
        values = _as_numbers(value)
        if not has_blank(coord):
            if values.ndim:
                raise CuteError(
                    f"One element takes one number, not {value!r:.60}.",
                    fix="To write several, slice with None, as in tensor[2, None] = values.",
                )
            self.write((self.pointer + self.inner.at(coord)).target, values)
            return
        part = self.sliced(coord)
        extents = part.array_shape
        if values.ndim and values.shape != extents:
            raise CuteError(f"A slice of shape {extents} can't take values of {values.shape}.")
        if isinstance(value, Tensor) and value.pointer.dtype == part.pointer.dtype:
            reads, writes = (addresses(tensor)[:, None] for tensor in (value, part))
            move_bits(value, reads, part, writes, part.pointer.dtype.storage_bits)
            return
        part.write(addresses(part), np.broadcast_to(values, extents).ravel(order="F"))

    def __iter__(self) -> Iterator[object]:
        if self.holds_coordinates:
            require_listable(self)
            return map(self.at, range(int(size(self))))
        return iter(np.asarray(self).ravel(order="F"))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        """The logical view: a new array with one axis for each top-level mode."""
        return np.asarray(self.read(addresses(self)).reshape(self.array_shape, order="F"), dtype)

    def read(self, where: Ints) -> Array:
        allocation, span = self._span(where)
        memory = allocation.on_host(span)
        return read_values(memory, where - 8 * span.start, self.pointer.dtype)

    def write(self, where: Ints, values: ArrayLike) -> None:
        (allocation, span), dtype = self._span(where), self.pointer.dtype
        if not allocation.writable:
            raise CuteError("This tensor's array is read-only.", fix="Use a .copy() of the array.")
        memory = allocation.on_host(span)
        write_encoded(memory, where - 8 * span.start, encode(values, dtype), dtype.storage_bits)
        if allocation.on_gpu:
            allocation.upload(memory, span)

    def _span(self, where: Ints) -> tuple[Allocation, slice]:
        """The bytes from the first of these elements to the last: all that must leave a GPU."""
        allocation = getattr(self.pointer, "allocation", None)
        if allocation is None or allocation.array is None:
            raise CuteError(
                f"{self} has no data to read or write.",
                fix="Put an array behind it: from_numpy(array), or make_gmem_ptr(T, array).",
            )
        bits, reach = self.pointer.dtype.storage_bits, allocation.reach
        first, last = int(where.min()), int(where.max())
        for address in first, last:
            if not reach.start <= address <= reach.stop - bits:
                raise CuteError(
                    f"Element {(address - reach.start) // bits} is outside the "
                    f"{len(reach) // bits} elements of the array behind {self}.",
                    fix="Check the coordinate against the shape, and the array against cosize.",
                )
        return allocation, slice(first // 8, -(-(last + bits) // 8))

    def __reduce__(self) -> tuple[object, ...]:
        return Tensor, (self.pointer, self.inner)  # how it was made can't be pickled

    def __repr__(self) -> str:
        return f"{self.pointer} o {self.inner}"


def _swizzled_pointer(
    pointer: Pointer | CoordinateOrigin, layout: ComposedLayout, bits: int
) -> Pointer:
    if not isinstance(pointer, Pointer) or pointer.space != "smem":
        raise CuteError(
            f"{layout} is a layout for shared memory only.",
            why="Its swizzle acts on the address of a shared pointer.",
            fix="Use make_smem_ptr, or as_position_independent_swizzle_layout(layout).",
            assertion="Expected smem.",
        )
    if pointer.dtype.bits != bits:
        raise CuteError(
            f"{layout} is for elements of {bits} bits, and {pointer.dtype} has "
            f"{pointer.dtype.bits}.",
            why="Its rows have a fixed number of bytes, so its shape depends on the element type.",
            fix=f"Build the layout's atom for {pointer.dtype}.",
            assertion="Expected a B-bit pointer type.",
        )
    if not layout.swizzle.bits:
        return pointer
    if pointer.allocation is not None and pointer.allocation.array is None:  # from shared_memory
        raise CuteError(
            f"A Python kernel can't use {layout}, whose swizzle acts on byte addresses.",
            why="Its order depends on where the tile lies, which only a C++ kernel decides.",
            fix="Outside the kernel, call as_position_independent_swizzle_layout(layout).",
        )
    return replace(pointer, swizzle=layout.swizzle)


def move_bits(src: Tensor, reads: Ints, dst: Tensor, writes: Ints, bits: int) -> None:
    """Move `bits` bits from each of a column of addresses to its partner, in order as C++ does."""
    piece = unsigned(min(bits, 8))
    within = np.arange(0, bits, piece.bits)
    reads, writes = reads + within, writes + within
    source, target = (Tensor(t.pointer.as_type(piece), t.layout) for t in (src, dst))
    (memory, loaded), (other, stored) = source._span(reads), target._span(writes)
    distance = other.start - memory.start
    overlap = loaded.start < stored.stop + distance and stored.start + distance < loaded.stop
    if overlap and memory.on_gpu == other.on_gpu:
        reads = original_reads(reads, writes + 8 * distance)
    target.write(writes, source.read(reads))


def _as_numbers(value: ArrayLike | Dyn) -> Array:
    with suppress(ValueError):  # ragged lists
        values = np.asarray(value.value if isinstance(value, Dyn) else value)
        if values.dtype.kind in "biuf" or all(type(entry) is int for entry in values.flat):
            return values
    raise CuteError(f"A tensor holds numbers, not {value!r:.60}.")


def require_tensor(x: object, role: str, of_data: bool = False) -> Tensor:
    if not isinstance(x, Tensor) or (of_data and x.holds_coordinates):
        fixes: dict[type, str] = {
            Layout: "Put a pointer in front of it: make_tensor(make_gmem_ptr(float32_t), layout).",
            np.ndarray: "Wrap it: from_numpy(array).",
        }
        raise CuteError(
            f"{role} must be a tensor{' of data' * of_data}, not the {type(x).__name__} {x!r:.80}.",
            fix=fixes.get(Layout if type(x) is ComposedLayout else type(x), ""),
        )
    return x


def make_tensor(
    pointer: Pointer | CoordinateOrigin | ElementType, *layout: LayoutLike | Stride | Major
) -> Tensor:
    """A pointer with a layout, or with a shape and stride. An element type makes registers."""
    if len(layout) not in (1, 2):
        raise CuteError("make_tensor takes a pointer, then a layout or a shape and stride.")
    built = layout[0]
    if len(layout) == 2 or not isinstance(built, Layout | ComposedLayout):
        built = make_layout(*layout)
    if isinstance(pointer, ElementType):
        return _registers(pointer, built)
    return Tensor(pointer, built)


def _registers(dtype: ElementType, layout: LayoutLike) -> Tensor:
    if not is_static(layout):
        raise CuteError(
            f"Registers can't have the layout {layout}: part of it is known only at run time.",
            why="The compiler must know how many registers a thread needs, and which is which.",
            fix="Cut a tile of static shape first (local_tile), and make the registers like that.",
            assertion="Dynamic owning tensors not supported",
        )
    require_listable(Layout(cosize(layout)))
    nbytes = (int(cosize(layout)) * dtype.storage_bits + 127) // 128 * 16
    return Tensor(Pointer(dtype, "rmem", Allocation(nbytes, np.zeros(nbytes, np.uint8))), layout)


def from_numpy(array: HostOrGpuArray) -> Tensor:
    """A global tensor over a NumPy or CuPy array. Only a stride of 1 is static."""
    allocation, address = locate(array)
    dtype = from_numpy_type(array.dtype)
    if not array.shape or any(step % array.dtype.itemsize for step in array.strides):
        raise CuteError(
            f"An array of shape {array.shape} and byte strides {array.strides} is no tensor.",
            fix="Use np.ascontiguousarray(array).",
        )
    steps = (step // array.dtype.itemsize for step in array.strides)
    layout = Layout(dyn(array.shape), tuple(1 if step == 1 else dyn(step) for step in steps))
    return Tensor(Pointer(dtype, "gmem", allocation, address), layout)


def make_identity_tensor(shape: IntTuple) -> Tensor:
    """A tensor whose element at each coordinate is that coordinate."""
    layout = make_identity_layout(shape)
    return Tensor(CoordinateOrigin(map_leaves(lambda _: 0, layout.shape)), layout)


@explained
def make_tensor_like(tensor: Tensor) -> Tensor:
    """Registers of the same shape, packed in the order of the tensor's strides."""
    dtype = require_tensor(tensor, "The model", of_data=True).pointer.dtype
    if type(tensor.layout) is ComposedLayout:
        raise CuteError(
            f"make_tensor_like can't follow the strides of {tensor.layout}: a swizzle has none.",
            fix="Use make_fragment_like, which looks under the swizzle.",
        )
    return _registers(dtype, make_layout_like(tensor))


@overload
def make_fragment_like(x: Tensor) -> Tensor: ...
@overload
def make_fragment_like(x: LayoutLike | IntTuple) -> Layout: ...
@explained
def make_fragment_like(x: Tensor | LayoutLike | IntTuple) -> Tensor | Layout:
    """Registers of the same shape, with mode 0 contiguous. Of a layout, just their layout."""
    if isinstance(x, Tensor):
        dtype = require_tensor(x, "The model", of_data=True).pointer.dtype
        return _registers(dtype, fragment_layout(x))
    return fragment_layout(x) if isinstance(x, Layout | ComposedLayout) else Layout(x)


def span_of(tensor: Tensor) -> int:
    """How many elements past its pointer a tensor may reach."""
    span = int(cosize(tensor))
    if isinstance(tensor.pointer, Pointer) and tensor.pointer.swizzle:
        return int((offsets(tensor) - _start(tensor)).max()) + 1
    if isinstance(tensor.layout, ComposedLayout):
        period = tensor.layout.swizzle.period
        return -(-(span + int(tensor.layout.offset)) // period) * period
    return span


def addresses(tensor: Tensor) -> Ints:
    """The bit at which each element starts."""
    return offsets(tensor) * tensor.pointer.dtype.storage_bits


def offsets(x: LayoutLike | Tensor) -> Ints:
    """Every offset of a layout, or of a tensor from the start of its memory, in 1-D order.

    >>> offsets(Layout((2, 3), (3, 1))).tolist()
    [0, 3, 1, 4, 2, 5]
    """
    require_listable(x)
    if not isinstance(x, Tensor):
        return list_offsets(x)
    if x.holds_coordinates:
        raise CuteError(f"{x} holds coordinates, not offsets.", fix="Use coords(...).")
    listed, start, bits = list_offsets(x.layout), _start(x), x.pointer.dtype.storage_bits
    missing = max(np.ndim(start) + 1 - listed.ndim, 0)
    listed = listed.reshape(len(listed), *(1,) * missing, *listed.shape[1:])
    return (x.pointer.reached(listed * bits) // bits if x.pointer.swizzle else listed) + start


def _start(tensor: Tensor) -> IntOrArray:
    return tensor.pointer.address // tensor.pointer.dtype.storage_bits


def coords(x: Layout | Tensor) -> Ints:
    """Every value of a coordinate tensor, one row each, with nested entries flattened.

    >>> coords(make_identity_tensor((2, 2))).tolist()
    [[0, 0], [1, 0], [0, 1], [1, 1]]
    """
    require_listable(x)
    if isinstance(x, Tensor) and not x.holds_coordinates:
        raise CuteError(f"{x} holds data, not coordinates.", fix="Use offsets(...).")
    modes = plain_layout(x).modes
    start = x.pointer.coordinate if type(x) is Tensor and type(x.pointer) is CoordinateOrigin else 0
    for _, step in modes:
        start = add(start, step * 0)
    if not isinstance(start, tuple):
        return spread(modes, start)

    def columns(origin: IntTuple, path: tuple[int, ...]) -> list[Ints]:
        if isinstance(origin, tuple):
            return [c for i, mode in enumerate(origin) for c in columns(mode, (*path, i))]
        along = [(n, d.scale if type(d) is Basis and d.path == path else 0) for n, d in modes]
        return [spread(along, origin)]

    listed = columns(start, ())
    lanes = max(column.ndim for column in listed)
    aligned = (c.reshape(len(c), *(1,) * (lanes - c.ndim), *c.shape[1:]) for c in listed)
    return np.stack(np.broadcast_arrays(*aligned), axis=-1)
