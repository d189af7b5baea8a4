"""What a name in pasted code can stand for, besides the model's own values."""

from collections.abc import Callable
from dataclasses import dataclass

from ..algebra import CuteError
from ..tensors.element_types import ElementType


class Unknown(CuteError):
    """Something that the text doesn't tell. It matters only if the result depends on it."""


class OtherType(Unknown):
    """Real CuTe knows what it is, and it is nothing that the model has: a struct, for one."""


class BeyondReader(CuteError):
    """C++ that our own reader doesn't follow, and real CuTe may. No value after it is known."""


class DependsOnLaunch(Unknown):
    """A value such as `threadIdx.x`, or one that is computed from it."""


@dataclass(frozen=True, repr=False)
class RawPointer:
    dtype: ElementType | None

    def __repr__(self) -> str:
        return f"{self.dtype or 'void'}*"


@dataclass(frozen=True, repr=False)
class CallableName:
    """`run` takes the arguments in parentheses, and then the template arguments."""

    name: str
    run: Callable[..., object]
    template: tuple[object, ...] = ()

    def __repr__(self) -> str:
        return f"{self.name}(...)"


@dataclass
class Declared:
    """One thing that a text declares or prints. Its value is an `Unknown` if it has none."""

    name: str
    value: object
    position: int = 0
    const: bool = True  # no C++ statement can change it
    dtype: ElementType | None = None  # a C++ integer's own type, or a printed tensor's elements
    space: str = ""  # "gmem" or "smem", for a printed tensor
    printed_by_dsl: bool = False  # a swizzled layout, which may count bytes or elements
    swizzle_on_pointer: bool = False  # printed as counting bytes. In `value` it counts elements


class Members(dict[str, Declared]):
    """What a struct or a namespace declares."""

    def __repr__(self) -> str:
        return "struct {...}"
