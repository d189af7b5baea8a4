"""What a kernel may be given."""

from collections.abc import Sequence
from dataclasses import replace

from ..algebra.errors import CuteError
from ..algebra.integers import Dyn
from ..algebra.modes import size
from ..algebra.tuples import leaves
from ..tensors.pointers import Pointer
from ..tensors.tensor import Tensor, span_of
from .arithmetic import INT_MAX
from .intrinsics import Axis
from .program import Program
from .refusals import only_in_cpp
from .syntax import as_constant, is_tma
from .values import Storage


def check_arguments(program: Program, args: Sequence[object]) -> dict[str, object]:
    """The arguments by name, as the type checker sees them."""
    names = program.parameters
    if len(args) != len(names):
        raise CuteError(
            f"{program.name} takes {len(names)} arguments ({', '.join(names)}), not {len(args)}.",
            fix="Give the launch's shape by keyword: grid=..., block=...",
        )
    for name, arg in zip(names, args, strict=True):
        if is_tma(arg):
            raise only_in_cpp(f"use TMA, which the argument {name} is made for")
    return {name: check_argument(name, arg) for name, arg in zip(names, args, strict=True)}


def check_argument(name: str, arg: object) -> object:
    if isinstance(arg, Pointer):
        return _in_own_storage(name, arg)
    if isinstance(arg, Tensor) and isinstance(arg.pointer, Pointer):
        if (span := max(span_of(arg), int(size(arg)))) > INT_MAX:
            raise CuteError(
                f"{name} spans {span:,} elements, and the limit is 2**31 - 1.",
                why="The kernel computes its offsets in C++ ints.",
                fix="Launch it on parts of the array.",
            )
        return Tensor(_in_own_storage(name, arg.pointer), arg.layout)
    if isinstance(arg, Tensor):
        raise CuteError(
            f"The argument {name} is a tensor of coordinates, which a kernel can't take.",
            fix="Pass its shape, and call make_identity_tensor in the kernel.",
        )
    value = as_constant(arg)
    if value is NotImplemented or isinstance(value, Axis):
        raise CuteError(
            f"The argument {name} is a {type(arg).__name__}, which a kernel can't take.",
            fix="Wrap an array: cute.from_numpy(array). Integers, tuples, layouts, TiledCopies "
            "and TiledMMAs pass as they are.",
        )
    if any(isinstance(leaf, int | Dyn) and abs(int(leaf)) > INT_MAX for leaf in leaves(value)):
        raise CuteError(f"The argument {name}, {value}, doesn't fit in a C++ int.")
    return value


def _in_own_storage(name: str, pointer: Pointer) -> Pointer:
    if pointer.space != "gmem":
        raise CuteError(
            f"The argument {name} is in {pointer.space}, and a kernel's arguments are in gmem.",
            fix="Make shared memory and registers inside the kernel.",
        )
    if pointer.address % max(pointer.dtype.storage_bits, 8):
        raise CuteError(f"The argument {name} starts partway through a byte or an element.")
    return replace(pointer, allocation=Storage(0, name=name))
