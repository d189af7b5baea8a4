"""Check a kernel's arguments, and find the buffers behind them."""

from dataclasses import replace
from typing import Any

from ..algebra.errors import CuteError
from ..algebra.integers import Dyn
from ..algebra.modes import cosize, size
from ..algebra.swizzled_layout import ComposedLayout
from ..algebra.tuples import leaves
from ..machine.events import Buffer
from ..tensors.pointers import Pointer
from ..tensors.tensor import Tensor
from . import lineage
from .arithmetic import INT_MAX
from .intrinsics import Axis
from .program import Program
from .syntax import as_constant


def bind_arguments(
    program: Program, args: tuple[Any, ...]
) -> tuple[dict[str, Any], dict[Any, Buffer]]:
    """Arguments that view the same array share one buffer, as they would on the GPU."""
    names = program.parameters
    if len(args) != len(names):
        raise CuteError(
            f"{program.name} takes {len(names)} arguments ({', '.join(names)}), not {len(args)}.",
            fix="Give the launch's shape by keyword: grid=..., block=...",
        )
    buffers: dict[Any, Buffer] = {}
    return {name: _bind(name, arg, buffers) for name, arg in zip(names, args, strict=True)}, buffers


def _bind(name: str, arg: Any, buffers: dict[Any, Buffer]) -> Any:
    if isinstance(arg, Pointer) and arg.allocation:
        return _global_pointer(name, arg, 0, buffers)
    if isinstance(arg, Tensor) and not arg.holds_coordinates:
        span = int(cosize(arg))
        if isinstance(arg.layout, ComposedLayout):
            period = arg.layout.swizzle.period
            span = -(-(span + int(arg.layout.offset)) // period) * period
        if max(span, int(size(arg))) > INT_MAX:
            raise CuteError(
                f"{name} spans {max(span, int(size(arg))):,} elements, and the limit is 2**31 - 1.",
                why="The kernel computes its offsets in C++ ints.",
                fix="Launch it on parts of the array.",
            )
        bound = lineage.named(lineage.record_earlier_cuts(arg, name), name)
        bound.pointer = _global_pointer(name, arg.pointer, span, buffers)
        return bound
    if isinstance(arg, Tensor):
        raise CuteError(
            f"The argument {name} is a tensor of coordinates, which a kernel can't take.",
            fix="Pass its shape, and call make_identity_tensor in the kernel.",
        )
    value = as_constant(arg)
    if value is NotImplemented or any(isinstance(leaf, Axis) for leaf in leaves(value)):
        raise CuteError(
            f"The argument {name} is a {type(arg).__name__}, which a kernel can't take.",
            fix="Wrap an array: cute.from_numpy(array). Integers, tuples, layouts and TiledCopies "
            "pass as they are.",
        )
    if any(isinstance(leaf, int | Dyn) and abs(int(leaf)) > INT_MAX for leaf in leaves(value)):
        raise CuteError(f"The argument {name}, {value}, doesn't fit in a C++ int.")
    return value


def _global_pointer(name: str, pointer: Pointer, span: int, buffers: dict[Any, Buffer]) -> Any:
    if pointer.space != "gmem":
        raise CuteError(
            f"The argument {name} is in {pointer.space}, and a kernel's arguments are in gmem.",
            fix="Make shared memory and registers inside the kernel.",
        )
    if pointer.address % max(pointer.dtype.storage_bits, 8):
        raise CuteError(f"The argument {name} starts partway through a byte or an element.")
    if given := pointer.allocation:
        key = given.on_gpu, given.start, given.nbytes
        buffer = buffers.setdefault(key, Buffer(given.nbytes, given.array, name))
        buffer.array = given.array if given.writable else buffer.array
    else:
        nbytes = -(-(pointer.address + span * pointer.dtype.storage_bits) // 8)
        buffer = buffers[name] = Buffer(nbytes, None, name)
    return replace(pointer, allocation=buffer)
