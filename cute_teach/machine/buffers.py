"""The memory that a kernel can reach, and which part of it each argument covers."""

from dataclasses import dataclass, field
from math import gcd

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..algebra.arrays import Bools, Bytes
from ..algebra.layout import Layout, integer_modes
from ..tensors.memory import Allocation
from ..tensors.pointers import Pointer, Space
from ..tensors.tensor import Tensor, addresses


@dataclass(eq=False)
class Buffer(Allocation):
    """One run of global memory, one of each block's shared arrays, or some of a thread's registers.

    Arguments that overlap lie in the same buffer.
    """

    name: str = ""
    space: Space = "gmem"
    is_read: bool = False
    is_written: bool = False
    is_dynamic: bool = False  # shared memory whose size the launch gives
    arguments: list["Argument"] = field(default_factory=list)
    skew: int = 0  # the bits by which its start lies past an aligned address
    tensors: dict[str, Tensor] = field(default_factory=dict)  # these name a bare address's element

    @property
    def writable(self) -> bool:
        return not self.arguments or any(argument.writable for argument in self.arguments)

    def note_use(self, writes: bool) -> None:
        self.is_read, self.is_written = self.is_read or not writes, self.is_written or writes

    def argument_at(self, address: int) -> "Argument":
        """The argument that starts last at or before this bit, or else the first."""
        before = [each for each in self.arguments if each.start <= address]
        return max(before or self.arguments[:1], key=lambda each: each.start)


@dataclass(eq=False)
class Argument:
    """A tensor or pointer that was passed to a kernel. It covers what is in all its `bounds`."""

    name: str
    buffer: Buffer
    start: int  # in bits
    element_bits: int
    given: Allocation | None  # the caller's own, which keeps the array alive
    bounds: list[Tensor] = field(default_factory=list)  # the tensor, and the array under it
    is_read: bool = False
    is_written: bool = False
    _covered: dict[int, Bytes | None] = field(default_factory=dict)

    @property
    def writable(self) -> bool:
        return self.given is None or self.given.writable

    def note_use(self, writes: bool) -> None:
        self.is_read, self.is_written = self.is_read or not writes, self.is_written or writes
        self.buffer.note_use(writes)

    def covered_bits(self, unit: int, cells: int) -> Bytes | None:
        """How many bits of each of the buffer's cells it covers, or None if it covers all."""
        if unit not in self._covered:
            self._covered[unit] = _covered_bits(self.bounds, 8 * self.buffer.nbytes, unit, cells)
        return self._covered[unit]


@dataclass(frozen=True, eq=False, repr=False)
class KernelPointer(Pointer):
    """A pointer that remembers the argument, and the tensor, that it was taken from."""

    argument: Argument | None = None
    taken_from: Tensor | None = None

    @classmethod
    def taken_out_of(cls, tensor: Tensor) -> "KernelPointer":
        plain = tensor.pointer
        place = plain.dtype, plain.space, plain.allocation, plain.address
        return cls(*place, argument=argument_of(tensor), taken_from=tensor)


def buffer_of(tensor: Tensor) -> Buffer:
    buffer = tensor.pointer.allocation
    assert isinstance(buffer, Buffer)
    return buffer


def argument_of(tensor: Tensor) -> Argument | None:
    return tensor.pointer.argument if isinstance(tensor.pointer, KernelPointer) else None


@dataclass(frozen=True)
class _Runs:
    """Runs of `length` bits. The first is at `start`, and each (count, step) repeats them."""

    start: int
    length: int
    repeats: list[tuple[int, int]]

    @classmethod
    def of(cls, tensor: Tensor, layout: Layout) -> "_Runs":
        start, bits = int(tensor.pointer.address), tensor.pointer.dtype.storage_bits
        modes = [(int(extent), int(stride) * bits) for extent, stride in integer_modes(layout)]
        start += sum((count - 1) * step for count, step in modes if step < 0)
        length, repeats = bits, []
        for step, count in sorted((abs(step), count) for count, step in modes if count > 1):
            if step <= length:
                length += (count - 1) * step
            else:
                repeats.append((count, step))
        return cls(start, length, repeats)

    @property
    def end(self) -> int:
        return self.start + self.length + sum((count - 1) * step for count, step in self.repeats)

    @property
    def grain(self) -> int:
        return gcd(self.start, self.length, *(step for _, step in self.repeats))

    def marked(self, grain: int, grains: int) -> Bools:
        marks = np.zeros(grains, bool)
        counts, steps = zip(*self.repeats, (self.length // grain, grain), strict=True)
        as_strided(marks[self.start // grain :], counts, [x // grain for x in steps])[...] = True
        return marks


def _covered_bits(bounds: list[Tensor], total: int, unit: int, cells: int) -> Bytes | None:
    swizzled = [tensor for tensor in bounds if not isinstance(tensor.layout, Layout)]
    runs = [
        _Runs.of(tensor, tensor.layout) for tensor in bounds if isinstance(tensor.layout, Layout)
    ]
    # What passes the buffer's ends is another mistake, and what fills the buffer bounds nothing.
    runs = [each for each in runs if each.start >= 0 and each.end <= total and each.length < total]
    if not (runs or swizzled):
        return None
    element_bits = (tensor.pointer.dtype.storage_bits for tensor in swizzled)
    grain = gcd(unit, *(each.grain for each in runs), *element_bits)
    inside = np.ones(cells * unit // grain, bool)
    for each in runs:
        inside &= each.marked(grain, len(inside))
    for tensor in swizzled:
        within = np.arange(tensor.pointer.dtype.storage_bits // grain)
        listed = (addresses(tensor)[:, None] // grain + within).ravel()
        inside &= np.isin(np.arange(len(inside)), listed, kind="table")
    return np.asarray(inside.reshape(cells, -1).sum(axis=1, dtype=np.uint8) * grain, np.uint8)
