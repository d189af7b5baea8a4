"""What the threads do, one statement or instruction at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ..algebra.arrays import Bools, Bytes, Ints
from ..tensors.copy_ops import CopyOp
from ..tensors.copy_plan import CopyPlan
from ..tensors.tensor import Tensor
from .buffers import Argument, Buffer


@dataclass(frozen=True)
class Access:
    """The loads, or the stores, of one statement.

    `start` counts bits from the buffer's own, by (block, thread). `offsets` counts on from there,
    by (call, register, block, thread). `active` says which are made, by (call, block, thread).
    Any of these axes may have length 1.
    """

    buffer: Buffer
    writes: bool
    instruction: str  # as `hardware` names it
    bits: int
    start: Ints | int
    offsets: Ints
    active: Bools
    argument: Argument | None = None  # the one that the pointer came from, where that is known
    tensor: Tensor | None = None  # likewise; it gives findings their names and coordinates
    zeroed: Bools | None = None  # the calls of a zero-filling atom whose predicate is false

    @cached_property
    def addresses(self) -> Ints:
        """Bits from the start of the buffer."""
        return self.offsets + self.start

    @property
    def made(self) -> Bools:
        """`active`, with the axes of `offsets`."""
        return self.active[:, None]

    @property
    def reached(self) -> Bools:
        """The lanes that make any of these accesses."""
        return np.asarray(self.active.any(axis=0))

    @property
    def name(self) -> str:
        return (self.argument or self.buffer).name

    @property
    def verb(self) -> str:
        return "writes" if self.writes else "reads"

    def count(self, lanes: tuple[int, int]) -> int:
        """How many loads or stores all lanes make together."""
        everywhere = self.offsets.shape[0] * self.offsets.shape[1] * lanes[0] * lanes[1]
        return int(int(np.count_nonzero(self.active)) * everywhere // self.active.size)


@dataclass(frozen=True)
class Event:
    line: int
    mask: Bools  # the lanes that reach the statement


@dataclass(frozen=True)
class Move(Event):
    """A copy. Without `src` it stores `data`, and without `dst` it only loads."""

    src: Access | None
    dst: Access | None
    op: CopyOp | None = None
    plan: CopyPlan | None = None  # of a copy between tensors
    data: Bytes | None = None  # by (block, thread, byte)

    @property
    def accesses(self) -> list[Access]:
        return [access for access in (self.src, self.dst) if access]


@dataclass(frozen=True)
class Print(Move):
    """`print_tensor` of the tensor that `src` reads."""


@dataclass(frozen=True)
class Sync(Event):
    """A barrier of the whole block, or a cp.async's fence or wait."""

    kind: Literal["barrier", "fence", "wait"]
    pending: int = 0  # the groups that a wait leaves under way
    expected: Bools | None = None  # the lanes that a barrier waits for: all that haven't returned


@dataclass(frozen=True)
class Naming(Event):
    """A tensor of data gets a name. If `fresh`, it is new registers, which hold nothing yet."""

    name: str
    tensor: Tensor
    fresh: bool
