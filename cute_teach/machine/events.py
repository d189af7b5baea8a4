"""What the threads do, one statement at a time. A walk yields these, and others act on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..tensors.copy_plan import CopyPlan
from ..tensors.memory import Allocation
from ..tensors.tensor import Tensor


@dataclass(eq=False)
class Buffer(Allocation):
    """Memory that a kernel can reach: an argument's, a block's or a thread's."""

    name: str = ""
    space: str = "gmem"
    is_read: bool = False
    is_written: bool = False


@dataclass(frozen=True)
class Access:
    """The loads, or the stores, of one statement.

    `offsets` counts bits from the tensor's pointer, by (call, register, block, thread). `active`
    says which are made, by (call, block, thread). Any of these axes may have length 1.
    """

    tensor: Tensor
    writes: bool
    instruction: str  # as `hardware` names it
    bits: int
    offsets: Any
    active: Any

    @property
    def buffer(self) -> Buffer:
        buffer: Buffer = self.tensor.pointer.allocation
        return buffer

    @cached_property
    def addresses(self) -> Any:
        """Bits from the start of the buffer."""
        return self.offsets + self.tensor.pointer.address

    @property
    def made(self) -> Any:
        """`active`, with the axes of `offsets`."""
        return self.active[:, None]

    def count(self, lanes: tuple[int, int]) -> int:
        """How many loads or stores all lanes make together."""
        everywhere = self.offsets.shape[0] * self.offsets.shape[1] * lanes[0] * lanes[1]
        return int(int(np.count_nonzero(self.active)) * everywhere // self.active.size)


@dataclass(frozen=True)
class Event:
    line: int
    mask: Any  # the lanes that reach the statement


@dataclass(frozen=True)
class Move(Event):
    """A copy. Without `src`, a store of `constant`. Without `dst`, a print."""

    src: Access | None
    dst: Access | None
    plan: CopyPlan | None = None
    constant: Any = None

    @property
    def accesses(self) -> list[Access]:
        return [access for access in (self.src, self.dst) if access]

    @property
    def kind(self) -> str:
        return self.plan.op.kind if self.plan and self.plan.op else "plain"


@dataclass(frozen=True)
class Sync(Event):
    kind: Literal["barrier", "fence", "wait"]
    pending: int = 0


@dataclass(frozen=True)
class Naming(Event):
    """A tensor of data gets a name. If `fresh`, it is new registers, which hold nothing yet."""

    name: str
    tensor: Tensor
    fresh: bool
