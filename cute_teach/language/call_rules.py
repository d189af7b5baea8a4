"""The calls that a kernel checks or evaluates in a way of their own. Table rows name these."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING

from ..algebra import tuples
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, Int, as_static, maximum, minimum
from ..algebra.layout import Layout
from ..algebra.swizzled_layout import ComposedLayout
from ..tensors.element_types import bool_t, require_type
from ..tensors.pointers import Pointer
from ..tensors.predicate import Predicate
from ..tensors.recasting import recast_in_lanes
from ..tensors.tensor import Tensor, require_tensor
from . import arithmetic
from .arithmetic import integer, truth
from .known_function import Call
from .values import Storage

if TYPE_CHECKING:
    from .evaluator import Evaluator


def require_arguments(function: Callable[..., object], args: Sequence[object]) -> None:
    try:
        signature = inspect.signature(function)
    except ValueError:  # Python's min and max state none
        return
    try:
        signature.bind(*args)
    except TypeError as error:
        names = ", ".join(signature.parameters)
        raise CuteError(
            f"{function.__name__}({names}) can't take {len(args)} arguments: {error}."
        ) from None


def require_no_tensors(name: str, args: Sequence[object]) -> None:
    if any(isinstance(arg, Tensor | Predicate) for arg in args):
        raise CuteError(
            f"In C++, this {name} can't take a tensor.",
            fix="Use its .layout or .shape. make_tensor(t.data(), layout) is a tensor again.",
        )


def require_all_tensors_or_none(call: Call) -> None:
    if not all(isinstance(arg, Tensor | Predicate) for arg in call.args):
        require_no_tensors(call.known.name, call.args)


def require_tensor_to_group(call: Call) -> None:
    if not isinstance(call.args[0], Tensor | Predicate):
        raise CuteError("In C++, group_modes takes only a tensor.", fix="Use group.")


def require_mode(call: Call) -> None:
    if len(call.args) == 1:
        raise CuteError("get needs the number of a mode.", fix="Write get(x, 0).")


def require_no_swizzle(call: Call) -> None:
    if type(call.args[0]) is ComposedLayout:
        raise CuteError(
            f"In C++, this {call.known.name} can't take a swizzled layout.",
            fix="Change the plain layout first, and apply the swizzle last.",
        )


def require_mode_to_add(call: Call) -> None:
    require_no_swizzle(call)
    if len(call.args) == 1 and not isinstance(call.args[0], Layout):
        name = call.known.name
        raise CuteError(f"{name} needs the entry to add.", fix=f"Write {name}(x, 1).")


def smallest(evaluator: Evaluator, call: Call) -> Int:
    return reduce(minimum, _two_or_more(call))


def largest(evaluator: Evaluator, call: Call) -> Int:
    return reduce(maximum, _two_or_more(call))


def _two_or_more(call: Call) -> list[Int]:
    if len(call.args) < 2:
        raise CuteError(f"In a kernel, {call.known.name} takes two or more integers.")
    return list(map(integer, call.args))


def dyn(evaluator: Evaluator, call: Call) -> object:
    return call.known.function(integer(call.args[0]))


def ceil_div(evaluator: Evaluator, call: Call) -> object:
    match call.args:
        case [int() | Dyn() as dividend, Dyn() as divisor]:
            return arithmetic.ceil_div(dividend, divisor, evaluator.mask)
    return evaluator.apply(call.known.function, call.args)


def elem_less(evaluator: Evaluator, call: Call) -> object:
    a, b = (tuples.as_int_tuple(arg, "what elem_less compares") for arg in call.args)
    return truth(tuples.elem_less(a, b), tuples.all_static((a, b)))


def thread0(evaluator: Evaluator, call: Call) -> object:
    return truth(evaluator.is_thread0(), False)


def recast(evaluator: Evaluator, call: Call) -> object:
    tensor, dtype = call.args
    if dtype == bool_t:
        raise CuteError("A recast to bool_t packs the bits.", fix="Recast to uint1_t.")
    tensor = require_tensor(tensor, "What is recast", of_data=True)
    result = recast_in_lanes(tensor, require_type(dtype), evaluator.mask)
    return evaluator.derived(result, call.known.function, call.args)


def shared_memory(evaluator: Evaluator, call: Call) -> Pointer:
    count = as_static(call.args[1], "the number of shared elements")
    if count < 1:
        raise CuteError(f"shared_memory needs at least one element, not {count}.")
    dtype = require_type(call.args[0])
    storage = Storage(-(-count * dtype.storage_bits // 8), space="smem")
    return Pointer(dtype, "smem", evaluator.allocations.setdefault(call.node, storage))
