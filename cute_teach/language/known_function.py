"""What a row of the function table says, and one call of such a function in a kernel."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, reduce
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .actions import Action
    from .cpp_expressions import Expressions
    from .evaluator import Evaluator
    from .statements import Statements

# The last two load only when a name isn't in the others.
MODEL_ROOMS = ("algebra", "tensors", "language", "tensors.mma", "tensors.tma")


@dataclass(frozen=True)
class KnownFunction:
    """With only a name, it works in kernels and in `parse`, and C++ calls it `cute::name`."""

    name: str  # as it follows `cute.`, or one of Python's own
    _: KW_ONLY
    in_parse: bool = True
    in_kernels: bool = True
    instead: str = ""  # what a kernel writes in its place
    needs_cpp: bool = False  # a Python kernel has no way to use it, or its result

    cpp_name: str = ""
    template_from: int | None = None  # from this one on, its arguments are template arguments
    is_type: bool = False  # all arguments are static, so C++ spells the result out
    layouts_only: bool = False  # the model lets a tensor stand for its layout, and C++ doesn't

    # Each of these replaces or adds one step of what a kernel does with a call.
    check: Callable[[Call], None] | None = None  # refuses what only the model would take
    evaluate: Callable[[Evaluator, Call], object] | None = None
    act: Callable[[Statements, Call], Action] | None = None  # it then gives nothing back
    write: Callable[[Expressions, ast.Call], str] | None = None  # the C++

    @cached_property
    def function(self) -> Callable[..., object]:
        owner, *path = self.name.split(".")
        found = reduce(getattr, path, vars(builtins).get(owner) or public_value(owner))
        assert callable(found), f"{self.name} has a row, and is in no file's __all__."
        return found

    @property
    def cpp(self) -> str:
        return self.cpp_name or "cute::" + self.name.replace(".", "::")


@dataclass(frozen=True)
class Call:
    known: KnownFunction
    node: ast.Call
    args: Sequence[object]


def public_value(name: str) -> object:
    """What `cute.name` is in the model, or None."""
    rooms = (import_module(f"..{room}", __package__) for room in MODEL_ROOMS)
    return next((getattr(room, name) for room in rooms if name in room.__all__), None)
