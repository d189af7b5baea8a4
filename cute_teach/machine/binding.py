"""Finds the buffers behind a kernel's arguments. Arguments that overlap get the same one."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

from ..algebra.errors import CuteError
from ..algebra.layout import Layout
from ..tensors.element_types import uint8_t
from ..tensors.pointers import Pointer
from ..tensors.tensor import Tensor, span_of
from .buffers import Argument, Buffer, KernelPointer


@dataclass(frozen=True)
class _Extent:
    """The bytes behind one argument, among all those of a device or of a pointer with no data."""

    name: str
    pointer: Pointer
    memory: Hashable
    start: int
    end: int


def bind(values: Mapping[str, Tensor | Pointer]) -> tuple[list[Buffer], dict[str, KernelPointer]]:
    """The buffers, in the order of their first arguments, and each argument's pointer into one."""
    extents = [_extent(name, value) for name, value in values.items()]
    pointers: dict[str, KernelPointer] = {}
    buffers = []
    for extent in extents:
        if extent.name not in pointers:
            group = _overlapping(extent, extents)
            lowest = min(group, key=lambda each: each.start)
            given = lowest.pointer.allocation
            nbytes = max(each.end for each in group) - lowest.start
            buffers.append(Buffer(nbytes, given.array if given else None, name=extent.name))
            for each in group:
                shift = 8 * (each.start - lowest.start)
                pointers[each.name] = _bound(each, values[each.name], buffers[-1], shift)
    return buffers, pointers


def _extent(name: str, value: Tensor | Pointer) -> _Extent:
    pointer = value.memory_pointer if isinstance(value, Tensor) else value
    if given := pointer.allocation:
        return _Extent(name, pointer, given.on_gpu, given.start, given.start + given.nbytes)
    if not isinstance(value, Tensor):
        raise CuteError(
            f"The argument {name} is a pointer with no array behind it, so its size is unknown.",
            fix="Pass make_gmem_ptr(T, array), or a tensor.",
        )
    bits = int(pointer.address) + span_of(value) * pointer.dtype.storage_bits
    return _Extent(name, pointer, pointer.identity, 0, -(-bits // 8))


def _overlapping(first: _Extent, extents: list[_Extent]) -> list[_Extent]:
    """All that overlap `first`, or one that does."""
    start, end = first.start, first.end
    while True:
        group = [x for x in extents if x.memory == first.memory and x.start < end and x.end > start]
        reach = min(x.start for x in group), max(x.end for x in group)
        if reach == (start, end):
            return group
        start, end = reach


def _bound(extent: _Extent, value: Tensor | Pointer, buffer: Buffer, shift: int) -> KernelPointer:
    given = extent.pointer.allocation
    address = int(extent.pointer.address) + shift
    argument = Argument(extent.name, buffer, address, extent.pointer.dtype.storage_bits, given)
    buffer.arguments.append(argument)
    pointer = KernelPointer(extent.pointer.dtype, "gmem", buffer, address, argument=argument)
    if isinstance(value, Tensor):
        argument.bounds.append(Tensor(pointer, value.layout))
    if given and given.view is not None:
        view = given.view
        first_byte = replace(pointer, dtype=uint8_t, address=given.view_address + shift)
        in_bytes = Layout((view.dtype.itemsize, *view.shape), (1, *view.strides))
        argument.bounds.append(Tensor(first_byte, in_bytes))
    return pointer
