"""A swizzle permutes offsets by XORing one field of their bits into another.

    offset = ...YYY..ZZZ...      `Swizzle(3, 3, 5)`: ZZZ becomes ZZZ ^ YYY.
                     |  `-M bits that never change
                     `-B bits, with the Y field S places above them

>>> [Swizzle(1, 1, 1)(offset) for offset in range(8)]
[0, 1, 2, 3, 6, 7, 4, 5]
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import final, overload

import numpy as np

from .arrays import IntOrArray, Ints
from .display import Drawable
from .errors import CuteError
from .integers import Dyn, Int, as_integer, as_static, value_of

__all__ = ["Swizzle"]

MAX_BITS = 31  # CuTe keeps a swizzle's masks in an `int`


@final
@dataclass(frozen=True, repr=False)
class Swizzle(Drawable):
    """`Swizzle(B, M, S)`. With a negative S, the low field is XORed into the high one."""

    bits: int
    base: int
    shift: int

    def __post_init__(self) -> None:
        for name, letter in ("bits", "B"), ("base", "M"), ("shift", "S"):
            object.__setattr__(self, name, as_static(getattr(self, name), f"a swizzle's {letter}"))
        for value, letter, name in (self.base, "M", "MBase"), (self.bits, "B", "BBits"):
            if value < 0:
                raise CuteError(
                    f"{self} is impossible: {letter} is {value}.",
                    why=f"{letter} counts bits of the offset.",
                    fix=f"Make {letter} 0 or more. Only S may be negative.",
                    assertion=f"{name} must be positive.",
                )
        if abs(self.shift) < self.bits:
            raise CuteError(
                f"{self} is impossible: its two fields of {self.bits} bits are only "
                f"{abs(self.shift)} apart.",
                why="The bits that are read would overlap those that change, and applying the "
                "swizzle twice would no longer undo it.",
                fix=f"Make S at least {self.bits}, or B at most {abs(self.shift)}.",
                assertion="abs(SShift) must be more than BBits.",
            )
        if (width := self.bits + self.base + abs(self.shift)) > MAX_BITS:
            raise CuteError(
                f"{self} reaches bit {width - 1} of an offset, and an int has {MAX_BITS}.",
                fix="B, M and S count bits, not elements: for runs of 8 elements, M is 3.",
            )

    @property
    def period(self) -> int:
        """The pattern repeats after this many offsets."""
        return 1 << (self.base + abs(self.shift) + self.bits)

    @property
    def read_mask(self) -> int:
        return ((1 << self.bits) - 1) << (self.base + max(self.shift, 0))

    @property
    def flip_mask(self) -> int:
        return ((1 << self.bits) - 1) << (self.base - min(self.shift, 0))

    @overload
    def __call__(self, offset: int) -> int: ...
    @overload
    def __call__(self, offset: Dyn) -> Dyn: ...
    @overload
    def __call__(self, offset: Ints) -> Ints: ...
    def __call__(self, offset: Int | Ints) -> Int | Ints:
        if isinstance(offset, Dyn):
            return Dyn(self(offset.value))
        if not (isinstance(offset, np.ndarray) and offset.dtype.kind in "iu"):
            offset = int(as_integer(offset, "an offset"))
        flips = offset & self.read_mask
        if self.shift >= 0:
            flips >>= self.shift
        else:
            flips <<= -self.shift
        flips ^= offset
        return flips

    def __repr__(self) -> str:
        return f"Sw<{self.bits},{self.base},{self.shift}>"


class MixedBits(Dyn):
    """An integer of which only the bits in `mask` wait for run time. `fixed` holds the others."""

    __slots__ = ("fixed", "mask")

    def __init__(self, value: IntOrArray, mask: int, fixed: int = 0) -> None:
        super().__init__(value)
        self.mask, self.fixed = mask, fixed

    def __repr__(self) -> str:
        value = int(np.ravel(self.value)[0])
        return f"M_{self.fixed}|({value & self.mask}&{self.mask})={value}"


def mixed_bits(value: IntOrArray, mask: int, fixed: int = 0) -> Int:
    return MixedBits(value, mask, fixed & ~mask) if mask else fixed


def known_bits(x: Int) -> tuple[int, int]:
    """(mask of the run-time bits, value of the static bits)"""
    if type(x) is MixedBits:
        return x.mask, x.fixed
    return (0, x) if type(x) is int else (-1, 0)


def xor_bits(a: Int, b: Int) -> Int:
    """XOR, keeping track of which bits stay static."""
    (mask_a, fixed_a), (mask_b, fixed_b) = known_bits(a), known_bits(b)
    value, mask = value_of(a) ^ value_of(b), mask_a | mask_b
    return Dyn(value) if mask == -1 else mixed_bits(value, mask, fixed_a ^ fixed_b)
