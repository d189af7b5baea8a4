"""The calls that write to a tensor. Outside a kernel they act at once, as one thread.

On tensors with no data they move nothing, but still refuse what CuTe refuses.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..algebra.errors import CuteError, UnsoundError
from ..algebra.integers import Int
from .atom import Copy_Atom
from .copy_ops import CopyOp
from .copy_plan import CopyPlan
from .copying import plan_copy
from .predicate import Predicate
from .tensor import Tensor, move_bits, require_tensor
from .tiled_copy import TiledCopy

__all__ = ["clear", "copy", "copy_aligned", "copy_if", "fill"]


def copy(*args: Tensor | TiledCopy | Copy_Atom | CopyOp) -> None:
    """`copy(src, dst)`, or `copy(tiled_copy_or_atom, src, dst)`."""
    _move_now(*plan_call("copy", args))


def copy_aligned(*args: Tensor) -> None:
    """`copy(src, dst)`, with a promise that pointers and run-time strides are 128-bit aligned."""
    _move_now(*plan_call("copy_aligned", args))


def copy_if(*args: Tensor | Predicate | TiledCopy | Copy_Atom) -> None:
    """`copy_if(tiled_copy, predicate, src, dst)`. A vector goes by its first element's verdict.

    The predicate comes from `in_bounds`, or is a tensor of bools.
    """
    if len(args) >= 3 and isinstance(flags := args[-3], Tensor) and not flags.holds_coordinates:
        args = (*args[:-3], Predicate(flags, bounds=()), *args[-2:])
    _move_now(*plan_call("copy_if", args))


def fill(tensor: Tensor, value: float | Int) -> None:
    """Set every element to `value`."""
    require_tensor(tensor, "What is filled", of_data=True)[None] = value


def clear(tensor: Tensor) -> None:
    """Set every element to zero."""
    fill(tensor, 0)


def plan_call(name: str, args: Sequence[Any]) -> tuple[CopyPlan, Tensor, Tensor]:
    form = "predicate, src, dst" if name == "copy_if" else "src, dst"
    extra = len(args) - len(form.split())
    if extra not in ((0,) if name == "copy_aligned" else (0, 1)):
        other = "" if name == "copy_aligned" else f" or {name}(tiled_copy, {form})"
        raise CuteError(f"{name} got {len(args)} arguments.", fix=f"Write {name}({form}){other}.")
    if name == "copy_if" and args[-3] is None:
        raise CuteError("copy_if needs a predicate, not None.")
    atom, predicate = args[0] if extra else None, args[-3] if name == "copy_if" else None
    src, dst = args[-2:]
    return plan_copy(atom, src, dst, predicate, aligned=name == "copy_aligned"), src, dst


def _move_now(plan: CopyPlan, src: Tensor, dst: Tensor) -> None:
    if plan.uneven_stride is not None:
        vector = plan.src.bits // src.pointer.dtype.bits
        raise UnsoundError(
            f"CuTe compiles this copy, but moves the wrong elements: it takes vectors of {vector} "
            f"across a run-time stride of {plan.uneven_stride}.",
            why=f"This copy assumes that run-time strides are multiples of {vector}. CuTe divides "
            "the stride and drops the remainder.",
            fix=f"Pad that stride to a multiple of {vector}, or use plain copy(src, dst).",
            cute_result=plan,
        )
    if src.pointer.allocation is None and dst.pointer.allocation is None:
        return
    if plan.op and (plan.op.is_async or plan.op.is_warp_wide):
        raise CuteError(
            f"{plan.op} is an instruction of the GPU, and moves data only in a kernel.",
            fix="Put the copy in a function under @cute.kernel.",
        )
    enabled = np.broadcast_to(plan.enabled, (plan.calls, 1, 1)).ravel()
    if not enabled.any():
        return
    reads, writes = (
        tensor.pointer.address + side.offsets.reshape(-1, 1)[enabled]
        for tensor, side in ((src, plan.src), (dst, plan.dst))
    )
    move_bits(src, reads, dst, writes, plan.src.bits)
