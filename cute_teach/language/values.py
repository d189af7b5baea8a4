"""The values that a kernel's names can hold, besides the model's own."""

from dataclasses import dataclass
from typing import TypeAlias, TypeGuard

from ..tensors.memory import Allocation
from ..tensors.pointers import Space
from ..tensors.tensor import Tensor

Value: TypeAlias = object  # a kernel is typed as it is evaluated, so each use checks what it got


@dataclass(frozen=True)
class Element:
    """One element of a tensor of data. It can be stored, but never computed with."""

    tensor: Tensor

    def __repr__(self) -> str:
        return f"an element of {self.tensor.pointer.dtype}"


@dataclass(eq=False)
class Storage(Allocation):
    """Memory as the type checker sees it: an argument's, or what one line allocates."""

    name: str = ""
    space: Space = "gmem"


def is_data(x: Value) -> TypeGuard[Tensor]:
    return isinstance(x, Tensor) and not x.holds_coordinates


def is_new_registers(x: Value) -> bool:
    """The model gives registers an array of their own, which a kernel trades for its storage."""
    allocation = x.pointer.allocation if is_data(x) and x.pointer.space == "rmem" else None
    return allocation is not None and allocation.array is not None
