"""From a statement that moves data to its loads and stores."""

from typing import Any

import numpy as np

from ..algebra.errors import CuteError
from ..algebra.integers import value_of
from ..machine.events import Access, Move
from ..machine.lanes import Lanes
from ..tensors.copy_ops import WARP
from ..tensors.copy_plan import CopyPlan, Operand
from ..tensors.copying import each_element
from ..tensors.tensor import Tensor, require_tensor
from .arithmetic import integer

_SPACES = {"gmem": "global", "smem": "shared", "rmem": "register"}


def copy_move(line: int, mask: Any, lanes: Lanes, plan: CopyPlan, src: Tensor, dst: Tensor) -> Move:
    op = plan.op
    kind = op.kind if op else "plain"
    reached = mask[None]
    reading = writing = reached & plan.enabled
    if op and op.zero_fills:
        writing = reached
    if op and kind in ("ldmatrix", "stmatrix"):
        pointing = lanes.threads % WARP < 8 * int(op.instruction[-1])  # one lane for each row
        reading, writing = (
            (reading & pointing, writing) if kind == "ldmatrix" else (reading, writing & pointing)
        )
    load = op.instruction if op and kind in ("cp.async", "ldmatrix") else ""
    store = op.instruction if op and kind in ("cp.async", "stmatrix") else ""
    reads = _access(src, False, plan.src, reading, load)
    return Move(line, mask, reads, _access(dst, True, plan.dst, writing, store), plan)


def fill_move(line: int, mask: Any, dst: Tensor, value: Any) -> Move:
    dtype = require_tensor(dst, "What is filled", of_data=True).pointer.dtype
    if not (isinstance(value, float) and dtype.numpy.startswith("float")):
        value = value_of(integer(value))
    if dtype.bits == 16 and dtype.numpy.startswith("float"):
        value = np.asarray(value).astype(np.float32)  # C++ goes through a float too
    return Move(line, mask, None, _access(dst, True, each_element(dst), mask[None]), constant=value)


def print_move(line: int, mask: Any, tensor: Tensor) -> Move:
    if tensor.holds_coordinates:
        raise CuteError("In a kernel, print_tensor takes a tensor of data.")
    return Move(line, mask, _access(tensor, False, each_element(tensor), mask[None]), None)


def _access(tensor: Tensor, writes: bool, operand: Operand, active: Any, name: str = "") -> Access:
    space = _SPACES[tensor.pointer.space]
    name = name or f"{'st' if writes else 'ld'}.{space}.b{max(operand.bits, 8)}"
    return Access(tensor, writes, name, operand.bits, operand.offsets, active)
