"""What only a running thread has: its place in the grid, shared memory, barriers."""

from dataclasses import dataclass
from typing import NoReturn

from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, Int
from ..tensors.element_types import ElementType
from ..tensors.pointers import Pointer


@dataclass(frozen=True, repr=False)
class Axis(Dyn):
    """One of `threadIdx.x`, `blockDim.y` and so on: a run-time integer that only a kernel has."""

    variable: str
    index: int

    def __getattr__(self, name: str) -> NoReturn:
        if name == "value":
            _only_in_kernels(repr(self))
        raise AttributeError(f"{self!r} is an integer, and has no {name}.")

    def __repr__(self) -> str:
        return f"{self.variable}.{'xyz'[self.index]}"


@dataclass(frozen=True)
class Dim3:
    x: Dyn
    y: Dyn
    z: Dyn


threadIdx, blockIdx, blockDim, gridDim = (
    Dim3(Axis(name, 0), Axis(name, 1), Axis(name, 2))
    for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")
)


def _only_in_kernels(name: str) -> NoReturn:
    raise CuteError(
        f"{name} works only in the body of a kernel.",
        fix="Put @cute.kernel above the function, and call its .run(...) or .simulate(...).",
    )


def shared_memory(dtype: ElementType, count: Int) -> Pointer:
    """A pointer to `count` new elements that all threads of a block share. `count` is static."""
    _only_in_kernels("shared_memory")


def syncthreads() -> None:
    """Wait for all threads of the block. What they wrote before is then visible to all."""
    _only_in_kernels("syncthreads")


def cp_async_fence() -> None:
    """Close a group: this thread's cp.async copies since the last fence."""
    _only_in_kernels("cp_async_fence")


def cp_async_wait(pending: Int) -> None:
    """Wait until at most `pending` of this thread's newest groups are still on their way."""
    _only_in_kernels("cp_async_wait")


def thread0() -> bool:
    """True for the first thread of the first block."""
    _only_in_kernels("thread0")
