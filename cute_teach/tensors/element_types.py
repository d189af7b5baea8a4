"""The types of a tensor's elements."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..algebra.errors import CuteError

__all__ = [
    "bfloat16_t",
    "bool_t",
    "float32_t",
    "float64_t",
    "half_t",
    "int4_t",
    "int8_t",
    "int16_t",
    "int32_t",
    "int64_t",
    "tfloat32_t",
    "uint1_t",
    "uint2_t",
    "uint4_t",
    "uint8_t",
    "uint16_t",
    "uint32_t",
    "uint64_t",
    "uint128_t",
]


@dataclass(frozen=True, repr=False)
class ElementType:
    """A C++ type that a tensor can hold, such as `half_t`."""

    name: str
    cpp: str
    bits: int  # CuTe's `sizeof_bits`, which atoms and recasts count by
    numpy: str  # the NumPy type that holds a value, perhaps with room to spare

    @property
    def storage_bits(self) -> int:
        """How far a pointer steps. Only for `bool` is this not `bits`."""
        return 8 if self.name == "bool_t" else self.bits

    @property
    def is_float(self) -> bool:
        return self.numpy.startswith("float")

    def __repr__(self) -> str:
        return self.name


bool_t = ElementType("bool_t", "bool", 1, "bool")
uint1_t = ElementType("uint1_t", "cute::uint1_t", 1, "uint8")
uint2_t = ElementType("uint2_t", "cute::uint2_t", 2, "uint8")
uint4_t = ElementType("uint4_t", "cute::uint4_t", 4, "uint8")
int4_t = ElementType("int4_t", "cute::int4_t", 4, "int8")
uint8_t = ElementType("uint8_t", "cute::uint8_t", 8, "uint8")
int8_t = ElementType("int8_t", "cute::int8_t", 8, "int8")
uint16_t = ElementType("uint16_t", "cute::uint16_t", 16, "uint16")
int16_t = ElementType("int16_t", "cute::int16_t", 16, "int16")
half_t = ElementType("half_t", "cute::half_t", 16, "float16")
bfloat16_t = ElementType("bfloat16_t", "cute::bfloat16_t", 16, "float32")
uint32_t = ElementType("uint32_t", "cute::uint32_t", 32, "uint32")
int32_t = ElementType("int32_t", "cute::int32_t", 32, "int32")
tfloat32_t = ElementType("tfloat32_t", "cute::tfloat32_t", 32, "float32")
float32_t = ElementType("float32_t", "float", 32, "float32")
uint64_t = ElementType("uint64_t", "cute::uint64_t", 64, "uint64")
int64_t = ElementType("int64_t", "cute::int64_t", 64, "int64")
float64_t = ElementType("float64_t", "double", 64, "float64")
uint128_t = ElementType("uint128_t", "cute::uint128_t", 128, "object")

ELEMENT_TYPES = {t.name: t for t in list(globals().values()) if isinstance(t, ElementType)}
_BY_NUMPY = {
    t.numpy: t for t in ELEMENT_TYPES.values() if np.dtype(t.numpy).itemsize * 8 == t.storage_bits
} | {"bfloat16": bfloat16_t}


def unsigned(bits: int) -> ElementType:
    return ELEMENT_TYPES[f"uint{bits}_t"]


def require_type(x: object) -> ElementType:
    if not isinstance(x, ElementType):
        raise CuteError(
            f"Expected an element type, not {x!r:.80}.",
            fix="Use one of cute." + ", cute.".join(ELEMENT_TYPES) + ".",
        )
    return x


def from_numpy_type(dtype: np.dtype[np.generic]) -> ElementType:
    if dtype.name not in _BY_NUMPY or not dtype.isnative:
        raise CuteError(
            f"CuTe has no element type here for an array of {dtype}.",
            fix=f"Convert it with .astype(...) to one of {', '.join(_BY_NUMPY)}.",
        )
    return _BY_NUMPY[dtype.name]


def require_fitting_array(dtype: ElementType, held: np.dtype[np.generic]) -> None:
    """An array behind a pointer holds the pointer's own type, or plainly holds raw bits."""
    bits = 8 * held.itemsize
    if dtype.storage_bits < 8 or dtype.bits == 128:  # NumPy has no such type: any integers will do
        is_raw = held.kind in "biu"
    elif bits == 8:
        is_raw = held.kind == "u" or (dtype.storage_bits == 8 and held.kind == "b")
    else:
        kinds = {bfloat16_t: "iu", tfloat32_t: "fu"}.get(dtype, "u")
        is_raw = bits == dtype.bits and held.kind in kinds
    if not held.isnative:
        raise CuteError(
            f"The array's type {held.str} has another byte order than this machine and the GPU.",
            why="A pointer reads the bytes as they lie, so every value would come out scrambled.",
            fix=f"Convert it with .astype(np.{held.name}).",
        )
    if not (is_raw or _BY_NUMPY.get(held.name) == dtype):
        numpy_has_it = _BY_NUMPY.get(dtype.numpy) == dtype
        raise CuteError(
            f"A pointer to {dtype} doesn't fit an array of {held}.",
            why="A pointer converts nothing: it would read the array's bytes as other numbers.",
            fix=f"Convert the array with .astype(np.{dtype.numpy}). " * numpy_has_it
            + "If you do mean its bytes, pass array.view(np.uint8), or recast a tensor.",
        )
