"""Allocations, and the values in them. Addresses count bits."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..algebra.errors import CuteError
from .element_types import ElementType, bfloat16_t


@dataclass(eq=False)
class Allocation:
    """A block of memory. Its start counts as aligned, as it is when CUDA allocates it."""

    nbytes: int
    array: Any = field(default=None, repr=False)  # a NumPy or CuPy array, if there is data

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

    def as_bytes(self) -> Any:
        """All of the array's memory as a flat array of bytes, in place."""
        if self.on_gpu:
            return type(self.array)((self.nbytes,), "uint8", self.array.data)
        interface = {
            "data": (self.start, not self.writable),
            "shape": (self.nbytes,),
            "typestr": "|u1",
        }
        return np.asarray(_Exposed(interface | {"version": 3}, self.array))

    def on_host(self, span: slice) -> Any:
        """Some of the bytes: in place, or a copy if they lie on a GPU."""
        return self.as_bytes()[span].get() if self.on_gpu else self.as_bytes()[span]

    def download(self) -> Any:
        """A copy of the bytes, on the host."""
        return self.as_bytes().get() if self.on_gpu else self.as_bytes().copy()

    def upload(self, contents: Any, span: slice = slice(None)) -> None:
        if self.on_gpu:
            self.as_bytes()[span].set(contents)
        else:
            self.as_bytes()[span] = contents


@dataclass
class _Exposed:
    __array_interface__: dict[str, Any]
    owner: Any  # kept alive while the bytes are in use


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
        return Allocation(owner.nbytes, owner), 8 * (array.data.ptr - owner.data.ptr)
    if not array.flags.writeable:  # a read-only view must stay so, whatever it is a view of
        owner = owner.view()
        owner.flags.writeable = False
    start, end = np.lib.array_utils.byte_bounds(owner)
    return Allocation(end - start, owner), 8 * (array.ctypes.data - start)


def read_values(memory: Any, addresses: Any, dtype: ElementType) -> Any:
    """The elements that start at these bits of an array of bytes."""
    bits, first = dtype.storage_bits, addresses >> 3
    if bits < 8:
        values = (memory[first] >> (addresses & 7)) & ((1 << bits) - 1)
        if dtype.numpy == "int8":
            values = values - ((values >> (bits - 1)) << bits)
        return values.astype(dtype.numpy)
    raw = np.ascontiguousarray(memory[first[..., None] + np.arange(bits // 8)])
    if dtype == bfloat16_t:
        return (raw.view(np.uint16).astype(np.uint32) << 16).view(np.float32)[..., 0]
    if bits == 128:
        halves = raw.view(np.uint64).astype(object)
        return halves[..., 0] + (halves[..., 1] << 64)
    return raw.view(dtype.numpy)[..., 0]


def encode(values: Any, dtype: ElementType) -> Any:
    """The bytes of each value after a C++ cast, along a new last axis."""
    values = np.asarray(values)
    if values.dtype.kind not in "biufO":
        raise CuteError(f"A tensor holds numbers, not {values.ravel()[0]!r:.60}.")
    if dtype.bits == 128:
        values = values.astype(object)
        low, high = (np.asarray((values >> k) & (2**64 - 1)).astype(np.uint64) for k in (0, 64))
        return np.stack([low, high], axis=-1).view(np.uint8)
    with np.errstate(over="ignore"):
        cast = np.ascontiguousarray(values.astype(dtype.numpy)[..., None])
    if dtype == bfloat16_t:
        word = cast.view(np.uint32)
        cast = ((word + 0x7FFF + ((word >> 16) & 1)) >> 16).astype(np.uint16)  # to nearest even
    raw = cast.view(np.uint8)
    return raw & ((1 << dtype.storage_bits) - 1) if dtype.storage_bits < 8 else raw


def write_encoded(memory: Any, addresses: Any, raw: Any, bits: int) -> None:
    first = addresses >> 3
    if bits >= 8:
        memory[first[..., None] + np.arange(bits // 8)] = raw
        return
    shift = (addresses & 7).astype(np.uint8)
    np.bitwise_and.at(memory, first, ~(np.uint8((1 << bits) - 1) << shift))
    np.bitwise_or.at(memory, first, raw[..., 0] << shift)
