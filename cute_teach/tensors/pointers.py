"""Where a tensor starts: a pointer into memory, or a coordinate."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, NoReturn, TypeAlias, final

import numpy as np

from ..algebra.arrays import IntOrArray, Ints
from ..algebra.basis import Stride, add
from ..algebra.errors import CuteError
from ..algebra.integers import Int, as_integer, value_of
from ..algebra.swizzle import Swizzle
from ..algebra.text import to_text
from ..algebra.tuples import IntTuple
from .element_types import ElementType, require_fitting_array, require_type
from .memory import Allocation, HostOrGpuArray, locate

__all__ = ["make_gmem_ptr", "make_smem_ptr"]

Space: TypeAlias = Literal["gmem", "smem", "rmem"]


@dataclass(frozen=True, eq=False, repr=False)
class Pointer:
    """`address` counts bits from the start of the allocation, and that is the address printed."""

    dtype: ElementType
    space: Space
    allocation: Allocation | None = None
    address: IntOrArray = 0  # an int, or an array with one for each thread
    identity: object = field(default_factory=object)  # with no data, tells one memory from another
    swizzle: Swizzle | None = field(default=None, kw_only=True)  # acts on each byte address

    def __add__(self, elements: Int) -> Pointer:
        step = value_of(as_integer(elements, "what is added to a pointer"))
        return self.moved_to(self.address + step * self.dtype.storage_bits)

    def moved_to(self, address: IntOrArray) -> Pointer:
        return replace(self, address=address)

    def as_type(self, dtype: ElementType) -> Pointer:
        return replace(self, dtype=dtype)

    def reached(self, distances: Ints) -> Ints:
        """How far away the bits that are nominally at these distances lie, after the swizzle."""
        if self.swizzle is None:
            return distances
        nominal = distances + self.address
        return (self.swizzle(nominal >> 3) << 3 | nominal & 7) - self.address

    @property
    def target(self) -> Ints:
        """The bit at which the element that it points at starts."""
        return np.asarray(self.address + (self.reached(np.array(0)) if self.swizzle else 0))

    @property
    def packed(self) -> bool:
        """Are elements reached through a proxy that picks bits out of a byte?"""
        return (self.dtype.bits if self.space == "rmem" else self.dtype.storage_bits) < 8

    def __repr__(self) -> str:
        byte, bit = divmod(int(np.ravel(self.address)[0]), 8)
        place = hex(byte % 2**64) if byte else "(nil)"
        prefix = "" if self.space == "rmem" else f"{self.space}_"
        if self.swizzle:
            prefix = f"{self.swizzle}_{prefix}"
        if self.packed:
            return f"{prefix}subptr[{self.dtype.bits}b]({place}.{bit})"
        return f"{prefix}ptr[{self.dtype.bits}b]({place})"


@final
@dataclass(frozen=True, eq=False, repr=False)
class CoordinateOrigin:
    """Stands in for the pointer of a tensor whose elements are coordinates."""

    coordinate: IntTuple

    def __add__(self, step: Stride) -> CoordinateOrigin:
        return CoordinateOrigin(add(self.coordinate, step))

    def __getattr__(self, name: str) -> NoReturn:
        # This also lets a type checker accept `tensor.pointer.dtype` for a tensor of data.
        raise AttributeError(f"A tensor of coordinates lies in no memory, so it has no {name}.")

    def __repr__(self) -> str:
        return f"ArithTuple{to_text(self.coordinate)}"


def make_gmem_ptr(dtype: ElementType, array: HostOrGpuArray | None = None) -> Pointer:
    """A pointer to global memory: over an array, or with no data at all.

    The array holds `dtype`, or raw bits: `uint8`, or unsigned integers as wide as `dtype`.
    Sub-byte types and `uint128_t` may lie over any integers.
    """
    return _pointer(dtype, "gmem", array)


def make_smem_ptr(dtype: ElementType, array: HostOrGpuArray | None = None) -> Pointer:
    """A pointer to shared memory, to try partitions on. A kernel calls `shared_memory` instead."""
    return _pointer(dtype, "smem", array)


def _pointer(dtype: ElementType, space: Space, array: HostOrGpuArray | None) -> Pointer:
    if array is None:
        return Pointer(require_type(dtype), space)
    pointer = Pointer(require_type(dtype), space, *locate(array))
    require_fitting_array(dtype, array.dtype)
    if not (array.flags.c_contiguous or array.flags.f_contiguous):
        raise CuteError(
            f"A pointer sees one run of bytes, and this array (strides {array.strides}) has gaps.",
            fix="Use from_numpy(array), which keeps the strides, or pass array.copy().",
        )
    return pointer
