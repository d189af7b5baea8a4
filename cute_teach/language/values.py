"""The values that a kernel's names can hold, besides the model's own."""

from dataclasses import dataclass
from typing import TypeGuard

from ..tensors.element_types import bool_t
from ..tensors.memory import Allocation
from ..tensors.pointers import Space
from ..tensors.tensor import Tensor


@dataclass(frozen=True)
class Element:
    """One element of a tensor of data. It can be stored, or tested if it is a predicate's."""

    tensor: Tensor

    def __repr__(self) -> str:
        return f"an element of {self.tensor.pointer.dtype}"


@dataclass(eq=False)
class Storage(Allocation):
    """Memory as the type checker sees it: an argument's, or what one line allocates."""

    name: str = ""
    space: Space = "gmem"


def is_data(x: object) -> TypeGuard[Tensor]:
    return isinstance(x, Tensor) and not x.holds_coordinates


def holds_flags(tensor: Tensor) -> bool:
    """Registers of bools, which alone can be a predicate."""
    return tensor.pointer.space == "rmem" and tensor.pointer.dtype == bool_t


def is_new_registers(x: object) -> bool:
    """The model gives registers an array of their own, which a kernel trades for its storage."""
    allocation = x.pointer.allocation if is_data(x) and x.pointer.space == "rmem" else None
    return allocation is not None and allocation.array is not None
