"""What an operation is, and how one is found by its opcode."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...algebra.arrays import Array

Integers = NDArray[np.integer]
Compute = Callable[..., Array | tuple[Array, ...]]

BOOL = np.dtype(np.bool_)
U16, U32, U64 = np.dtype(np.uint16), np.dtype(np.uint32), np.dtype(np.uint64)
S32 = np.dtype(np.int32)
F32, F64 = np.dtype(np.float32), np.dtype(np.float64)


@dataclass(frozen=True)
class Operation:
    """`compute` takes an array for each source, and returns a tuple if there are several results.

    The arrays broadcast against each other, and none is changed. A result may be a view of a
    source. Idle lanes hold garbage, so call it under `np.errstate(all="ignore")`.
    """

    compute: Compute
    sources: tuple[np.dtype[np.generic], ...]  # bf16 and packed types are unsigned bits
    results: tuple[np.dtype[np.generic], ...]
    moves_bits: bool = False  # each bit of a result depends on few bits of the sources
    is_exact: bool = True  # False where a GPU's bits may differ
    # `compute` first takes the mask of active lanes, and all shapes are (blocks, warps, 32).
    is_warp_wide: bool = False
    reads_carry: bool = False  # the carry flag is the last of `sources`
    writes_carry: bool = False  # the carry flag is the last of `results`


Forms = Iterator[Operation]  # what an opcode means, for each number of operands that it may have
_Builder = Callable[..., Forms]
BUILDERS: list[tuple[str, _Builder]] = []


def instruction(pattern: str) -> Callable[[_Builder], _Builder]:
    """Registers a function for the opcodes that match a regular expression.

    A dot in the pattern is a plain dot, and nothing repeats, so that its opcodes can be listed and
    measured on a GPU. The function gets the groups, with "" for an absent one.
    """

    def register(builder: _Builder) -> _Builder:
        BUILDERS.append((pattern.replace(".", r"\."), builder))
        return builder

    return register


@cache
def find_operation(opcode: str, results: int, sources: int) -> Operation | None:
    """The operation with this many operands, not counting the carry, or None if there is none."""
    for pattern, builder in BUILDERS:
        if match := re.fullmatch(pattern, opcode):
            for form in builder(*match.groups("")):
                counts = len(form.results) - form.writes_carry, len(form.sources) - form.reads_carry
                if counts == (results, sources):
                    return form
    return None


def integer_type(name: str) -> np.dtype[np.integer]:
    """The NumPy type of PTX's `s32`, `u8` or `b64`."""
    return np.dtype(f"{'i' if name[0] == 's' else 'u'}{int(name[1:]) // 8}")


def register_type(name: str) -> np.dtype[np.generic]:
    return {"pred": BOOL, "f32": F32, "f64": F64}.get(name) or integer_type(name)


def unsigned(values: Array) -> Integers:
    """The same bits, as unsigned integers."""
    return values.view(f"u{values.itemsize}")


def split(whole: Integers, count: int) -> tuple[Integers, ...]:
    """The `count` equal fields of each unsigned integer, the lowest first."""
    width = 8 * whole.itemsize // count
    return tuple((whole >> width * i).astype(f"u{width // 8}") for i in range(count))


def join(*fields: Array) -> Integers:
    """One unsigned integer of the bits of all fields, with the first one lowest."""
    size = fields[0].itemsize
    whole: Integers = unsigned(fields[0]).astype(f"u{size * len(fields)}")
    for i, field in enumerate(fields[1:], 1):
        whole = whole | np.left_shift(unsigned(field), 8 * size * i, dtype=whole.dtype)
    return whole
