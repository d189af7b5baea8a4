"""The floating-point formats: their bits as doubles, and doubles rounded to their bits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...algebra.arrays import Array
from .registry import F32, F64, U16, U32, Integers, join, split, unsigned

Floats = NDArray[np.floating]

TO_INTEGER: dict[str, Callable[[Floats], Floats]] = {
    "rn": np.rint,
    "rz": np.trunc,
    "rm": np.floor,
    "rp": np.ceil,
}


@dataclass(frozen=True)
class FloatFormat:
    dtype: np.dtype[np.generic]  # as an operation takes and gives it
    carrier: np.dtype[np.floating]  # a NumPy type whose high bits are this format's bits
    fraction_bits: int

    @property
    def smallest_normal(self) -> float:
        return float(np.finfo(self.carrier).smallest_normal)

    @property
    def largest(self) -> float:
        return (2 - 2.0**-self.fraction_bits) * 2.0 ** (np.finfo(self.carrier).maxexp - 1)

    @property
    def _dropped_bits(self) -> int:
        return 8 * (self.carrier.itemsize - self.dtype.itemsize)

    def as_carrier(self, stored: Array) -> Floats:
        if self._dropped_bits:
            stored = unsigned(stored).astype(f"u{self.carrier.itemsize}") << self._dropped_bits
        return stored.view(self.carrier)

    def decode(self, stored: Array, flush: bool = False) -> Floats:
        """The exact values, as doubles. `flush` turns subnormal numbers into zeros."""
        values = self.as_carrier(stored).astype(F64)
        return self.flushed(values) if flush else values

    def flushed(self, values: Floats) -> Floats:
        return np.where(np.abs(values) < self.smallest_normal, values * 0, values)

    def flushed_result(self, values: Floats, rounding: str) -> Floats:
        """`.ftz` judges a result after rounding it to full precision, as if it were normal."""
        rounded = _round(values, self.fraction_bits, self.smallest_normal / 2, rounding)
        return np.where(np.abs(rounded) < self.smallest_normal, values * 0, values)

    def encode(self, values: Floats, rounding: str = "rn", keeps_nan: bool = False) -> Array:
        """Rounds to this format. A NaN becomes the canonical one, unless it `keeps_nan`'s bits."""
        if self.dtype == F64:
            return values
        if rounding != "rn" or self.dtype != self.carrier:
            rounded = _round(values, self.fraction_bits, self.smallest_normal, rounding)
            # Rounding toward zero never makes an infinity.
            low = -self.largest if rounding in ("rz", "rp") else -np.inf
            high = self.largest if rounding in ("rz", "rm") else np.inf
            values = np.where(np.isfinite(values), np.clip(rounded, low, high), values)
        narrow = values.astype(self.carrier)
        bits = unsigned(narrow if keeps_nan else canonical(narrow)) >> self._dropped_bits
        return bits.astype(f"u{self.dtype.itemsize}", copy=False).view(self.dtype)


FORMATS = {
    "f16": FloatFormat(np.dtype(np.float16), np.dtype(np.float16), 10),
    "bf16": FloatFormat(U16, F32, 7),
    "tf32": FloatFormat(U32, F32, 10),
    "f32": FloatFormat(F32, F32, 23),
    "f64": FloatFormat(F64, F64, 52),
}
TF32_BITS = 0xFFFFE000  # those of a single that a tf32 keeps


@dataclass(frozen=True)
class ByteFormat:
    """An 8-bit float, which is small enough to be a table."""

    fraction_bits: int
    smallest_normal: float
    finite_codes: int  # the magnitudes from this one on are infinity or NaN
    has_infinity: bool

    @cached_property
    def _magnitudes(self) -> Floats:
        exponent, fraction = np.divmod(np.arange(128), 2**self.fraction_bits)
        significand = (exponent > 0) + fraction / 2**self.fraction_bits
        table: Floats = significand * self.smallest_normal * 2.0 ** np.maximum(exponent - 1, 0)
        table[self.finite_codes :] = np.nan
        table[self.finite_codes] = np.inf if self.has_infinity else np.nan
        return table

    def decode(self, codes: Integers) -> Floats:
        return np.concatenate([self._magnitudes, -self._magnitudes])[codes]

    def encode(self, values: Floats) -> Integers:
        """Rounds to the nearest finite value."""
        nearest = _round(np.abs(values), self.fraction_bits, self.smallest_normal, "rn")
        codes = np.searchsorted(self._magnitudes[: self.finite_codes - 1], nearest)
        return np.where(np.isnan(values), 0x7F, codes + 0x80 * np.signbit(values)).astype(np.uint8)


BYTE_FORMATS = {
    "e4m3": ByteFormat(3, 2.0**-6, finite_codes=0x7F, has_infinity=False),
    "e5m2": ByteFormat(2, 2.0**-14, finite_codes=0x7C, has_infinity=True),
}


def _round(values: Floats, fraction_bits: int, smallest: float, mode: str) -> Floats:
    """Rounds to a format whose smallest normal number is `smallest`, and which has no largest."""
    exponent = np.frexp(np.maximum(np.abs(values), smallest))[1] - 1 - fraction_bits
    rounded: Floats = np.ldexp(TO_INTEGER[mode](np.ldexp(values, -exponent)), exponent)
    return rounded


def canonical(result: Floats) -> Floats:
    """Up to 32 bits, a GPU has one NaN: all ones but the sign. This changes `result` in place."""
    is_nan = np.isnan(result)
    if is_nan.any():
        unsigned(result)[is_nan] = (1 << 8 * result.itemsize - 1) - 1
    return result


def with_double_nans(result: Floats, *sources: Floats) -> Floats:
    """A double's NaN is that of the last source that has one, made quiet, or else a new one."""
    is_nan = np.isnan(result)
    if not is_nan.any():
        return result
    bits: Integers = np.array(0xFFF8 << 48, np.uint64)
    for source in sources:
        bits = np.where(np.isnan(source), unsigned(source) | 1 << 51, bits)
    return np.where(is_nan, bits.view(F64), result)


def clamped(values: Floats, modifier: str) -> Floats:
    """`.sat` limits a result to [0, 1] and makes NaN 0, and `.relu` makes negative results 0."""
    if modifier == ".sat":
        return np.where(values > 0, np.minimum(values, 1), 0)
    return np.where(values <= 0, 0, values) if modifier == ".relu" else values


def format_of(type_name: str) -> FloatFormat:
    """For a packed type such as `f16x2`, the format of each half."""
    return FORMATS[type_name.removesuffix("x2")]


def on_both_halves(compute: Callable[..., Array], half: FloatFormat) -> Callable[..., Array]:
    def packed(*words: NDArray[np.uint32]) -> Array:
        halves = zip(*(split(word, 2) for word in words), strict=True)
        return join(*(compute(*(bits.view(half.dtype) for bits in side)) for side in halves))

    return packed
