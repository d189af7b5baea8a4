"""What a kernel's statements do besides naming values."""

from dataclasses import dataclass
from typing import Literal

from ..algebra.arrays import Bools, Bytes
from ..algebra.modes import size
from ..tensors.copy_plan import CopyPlan
from ..tensors.tensor import Tensor


@dataclass(frozen=True)
class Action:
    line: int
    mask: Bools  # the lanes that reach the statement


@dataclass(frozen=True)
class Transfer(Action):
    """A copy by `plan`. Without `src` it fills `dst` with `data`, and without `dst` it prints."""

    src: Tensor | None
    dst: Tensor | None
    plan: CopyPlan | None = None
    data: Bytes | None = None  # by (block, thread, byte)

    @property
    def widths(self) -> list[tuple[int, int]]:
        """For each side, the bits of one access and how many each thread makes."""
        if self.plan:
            sides = self.plan.src, self.plan.dst
            return [(x.bits, x.offsets.shape[0] * x.offsets.shape[1]) for x in sides]
        return [(x.pointer.dtype.storage_bits, int(size(x))) for x in (self.src, self.dst) if x]


@dataclass(frozen=True)
class Pause(Action):
    """`syncthreads`, `cp_async_fence` or `cp_async_wait`."""

    kind: Literal["barrier", "fence", "wait"]
    pending: int = 0


@dataclass(frozen=True)
class Declaration(Action):
    """A tensor of data gets a name. If `fresh`, it is new registers."""

    name: str
    tensor: Tensor
    fresh: bool
