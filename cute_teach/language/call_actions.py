"""The calls that stand as statements in a kernel, and what each does. Table rows name these."""

from __future__ import annotations

import ast
from functools import partial
from typing import TYPE_CHECKING

from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, as_static
from ..tensors.printing import require_printable
from .actions import Action, Pause, Transfer
from .known_function import Call
from .predicates import FROM_COORDINATES, FlagPredicate
from .refusals import depends_on_data, only_in_cpp
from .values import holds_flags, is_data

if TYPE_CHECKING:
    from .statements import Statements


def copy(walk: Statements, call: Call) -> Action:
    return walk.copy(call.node, call.known.name, call.args)


def copy_if(walk: Statements, call: Call) -> Action:
    args = list(call.args)
    if len(args) >= 3 and is_data(flags := args[-3]):
        if flags.pointer.space != "rmem":
            raise depends_on_data("load a predicate from memory", FROM_COORDINATES)
        if not holds_flags(flags):
            raise only_in_cpp(
                f"take registers of {flags.pointer.dtype} as a predicate", "Make them of bool_t."
            )
        args[-3] = FlagPredicate(flags, (), partial(walk.flags_at, call.node, flags))
    return walk.copy(call.node, call.known.name, args)


def fill(walk: Statements, call: Call) -> Action:
    return walk.fill(call.node.lineno, *call.args)


def clear(walk: Statements, call: Call) -> Action:
    return walk.fill(call.node.lineno, call.args[0], 0)


def print_tensor(walk: Statements, call: Call) -> Action:
    (tensor,) = call.args
    if not is_data(tensor):
        raise CuteError("In a kernel, print_tensor takes a tensor of data.")
    require_printable(tensor)
    return Transfer(call.node.lineno, walk.mask, tensor, None)


def syncthreads(walk: Statements, call: Call) -> Action:
    return Pause(call.node.lineno, walk.mask, "barrier")


def cp_async_fence(walk: Statements, call: Call) -> Action:
    return Pause(call.node.lineno, walk.mask, "fence")


def cp_async_wait(walk: Statements, call: Call) -> Action:
    if isinstance(call.args[0], Dyn):
        raise CuteError(
            f"cp_async_wait needs a static count, and {ast.unparse(call.node.args[0])} is a "
            "run-time integer.",
            why="In C++ it is a template argument. No loop variable is static.",
            fix="Keep the count the same, and fence in every round, with or without a copy. Or "
            "write each count in a branch of an if.",
        )
    if (pending := as_static(call.args[0], "the number of pending groups")) < 0:
        raise CuteError(f"cp_async_wait can't leave {pending} groups pending.")
    return Pause(call.node.lineno, walk.mask, "wait", pending)
