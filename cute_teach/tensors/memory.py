"""Allocations, and the values in them. Addresses count bits."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ..algebra.arrays import Array, Bytes, Ints
from ..algebra.errors import CuteError
from .element_types import ElementType, bfloat16_t, tfloat32_t


class ArrayFlags(Protocol):
    @property
    def c_contiguous(self) -> bool: ...
    @property
    def f_contiguous(self) -> bool: ...


class HostOrGpuArray(Protocol):
    """What NumPy's and CuPy's arrays have in common."""

    @property
    def dtype(self) -> np.dtype[np.generic]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def flags(self) -> ArrayFlags: ...


@dataclass(eq=False)
class Allocation:
    """A block of memory. Its start counts as aligned, as it is when CUDA allocates it."""

    nbytes: int
    array: Any = field(default=None, repr=False)  # a NumPy or CuPy array, if there is data
    view: HostOrGpuArray | None = field(default=None, repr=False)  # the part that was given
    view_address: int = 0  # the bit at which that starts

    @property
    def on_gpu(self) -> bool:
        return hasattr(self.array, "__cuda_array_interface__")

    @property
    def start(self) -> int:
        """Where the array's memory really lies, which tells whether two arrays are one."""
        return int(
            self.array.data.ptr if self.on_gpu else np.lib.array_utils.byte_bounds(self.array)[0]
        )

    @property
    def writable(self) -> bool:
        return self.array is None or self.on_gpu or bool(self.array.flags.writeable)

    @property
    def reach(self) -> range:
        """The bits from the first element of the given array to the end of its last."""
        if (view := self.view) is None:
            return range(8 * self.nbytes)
        spans = [8 * (n - 1) * step for n, step in zip(view.shape, view.strides, strict=True)]
        first = self.view_address + sum(span for span in spans if span < 0)
        return range(first, first + sum(map(abs, spans)) + 8 * view.dtype.itemsize)

    def as_bytes(self) -> Any:
        """All of the array's memory as a flat array of bytes, in place."""
        if self.on_gpu:
            return type(self.array)((self.nbytes,), "uint8", self.array.data)
        interface = {
            "data": (self.start, not self.writable),
            "shape": (self.nbytes,),
            "typestr": "|u1",
        }
        return np.asarray(_ArrayInterface(interface | {"version": 3}, self.array))

    def on_host(self, span: slice) -> Bytes:
        """Some of the bytes: in place, or a copy if they lie on a GPU."""
        return np.asarray(self.as_bytes()[span].get() if self.on_gpu else self.as_bytes()[span])

    def download(self) -> Bytes:
        """A copy of the bytes, on the host."""
        contents = self.on_host(slice(None))
        return contents if self.on_gpu else contents.copy()

    def upload(self, contents: Bytes, span: slice = slice(None)) -> None:
        if self.on_gpu:
            self.as_bytes()[span].set(contents)
        else:
            self.as_bytes()[span] = contents


@dataclass
class _ArrayInterface:
    __array_interface__: dict[str, object]
    owner: object  # kept alive while the bytes are in use


def locate(array: Any) -> tuple[Allocation, int]:
    """The allocation that `array` is a view of, and the bit at which the view starts."""
    on_gpu = hasattr(array, "__cuda_array_interface__") and hasattr(array, "get")
    if not (on_gpu or isinstance(array, np.ndarray)) or array.dtype.hasobject:
        raise CuteError(
            f"Expected a NumPy or CuPy array of numbers, not the {type(array).__name__} "
            f"{array!r:.60}.",
            fix="Make one with np.array(..., dtype=np.float32).",
        )
    if array.size == 0:
        raise CuteError(f"The array of shape {array.shape} is empty, and a tensor never is.")
    owner = parent = array
    while (parent := getattr(parent, "base", None)) is not None:
        owner = parent if hasattr(parent, "dtype") else owner
    if on_gpu:
        address = 8 * (array.data.ptr - owner.data.ptr)
        return Allocation(owner.nbytes, owner, array, address), address
    if not array.flags.writeable:  # a read-only view must stay so, whatever it is a view of
        owner = owner.view()
        owner.flags.writeable = False
    start, end = np.lib.array_utils.byte_bounds(owner)
    address = 8 * (array.ctypes.data - start)
    return Allocation(end - start, owner, array, address), address


def read_values(memory: Bytes, addresses: Ints, dtype: ElementType) -> Array:
    """The elements that start at these bits of an array of bytes."""
    bits, first = dtype.storage_bits, addresses >> 3
    if bits < 8:
        values = (memory[first] >> (addresses & 7)) & ((1 << bits) - 1)
        if dtype.numpy == "int8":
            values = values - ((values >> (bits - 1)) << bits)
        return np.asarray(values, dtype.numpy)
    raw = np.ascontiguousarray(memory[first[..., None] + np.arange(bits // 8)])
    if dtype == bfloat16_t:
        return (raw.view(np.uint16).astype(np.uint32) << 16).view(np.float32)[..., 0]
    if dtype == tfloat32_t:  # its 13 lowest bits don't count
        return (raw.view(np.uint32) >> 13 << 13).view(np.float32)[..., 0]
    if bits == 128:
        halves = raw.view(np.uint64).astype(object)
        return np.asarray(halves[..., 0] + (halves[..., 1] << 64), object)
    return raw.view(dtype.numpy)[..., 0]


def write_encoded(memory: Bytes, addresses: Ints, raw: Bytes, bits: int) -> None:
    """Store what `encode` gave. Where an address comes twice, the later value stays."""
    if bits >= 8:
        memory[(addresses >> 3)[..., None] + np.arange(bits // 8)] = raw
        return
    values = np.broadcast_to(raw[..., 0], addresses.shape).ravel()
    addresses, last = np.unique(addresses.ravel()[::-1], return_index=True)
    first = addresses >> 3
    shift = (addresses & 7).astype(np.uint8)
    np.bitwise_and.at(memory, first, ~(np.uint8((1 << bits) - 1) << shift))
    np.bitwise_or.at(memory, first, values[::-1][last] << shift)


def original_reads(reads: Ints, writes: Ints) -> Ints:
    """For a copy within one memory, the address at which each moved piece lay before the copy.

    Row k of `reads` is loaded and then stored to row k of `writes`, so a later row may load what
    an earlier one stored.
    """
    calls, width = reads.shape
    call = np.arange(calls)[:, None]
    lowest = min(reads.min(), writes.min())
    stores = ((writes - lowest) * calls + call).ravel()  # these sort by address, then by time
    order = np.argsort(stores, kind="stable")
    before = np.searchsorted(stores[order], ((reads - lowest) * calls + call).ravel()) - 1
    last_store = order[before]
    overwritten = (before >= 0) & (writes.ravel()[last_store] == reads.ravel())
    origin = np.where(overwritten, last_store, np.arange(calls * width))
    while not np.array_equal(further := origin[origin], origin):  # follow chains of such stores
        origin = further
    return reads.ravel()[origin].reshape(calls, width)
