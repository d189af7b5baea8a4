"""What one trial walk learns about a kernel with given arguments. The C++ is written from it."""

import ast
from dataclasses import dataclass, field
from typing import Any

from ..algebra.errors import CuteError
from ..tensors.tensor import Tensor
from .program import Program
from .syntax import Captured


@dataclass(frozen=True)
class Element:
    """One element of a tensor of data. It can be stored, but never computed with."""

    tensor: Tensor

    def __repr__(self) -> str:
        return f"an element of {self.tensor.pointer.dtype}"


@dataclass
class Facts:
    program: Program
    captured: dict[ast.AST, Captured]
    arguments: dict[str, Any]
    values: dict[ast.AST, Any] = field(default_factory=dict)  # none for what CuTe refuses
    shared_offsets: dict[ast.AST, int] = field(default_factory=dict)  # bytes, by allocating call
    shared_bytes: int = 0
    dead: set[ast.stmt] = field(default_factory=set)  # never taken, and wouldn't compile
    error: CuteError | None = None  # the first refusal

    def chosen(self, node: ast.expr) -> ast.expr:
        """Of `a if test else b` with a static test, only one side counts."""
        if isinstance(node, ast.IfExp) and isinstance(test := self.values.get(node.test), int):
            return self.chosen(node.body if test else node.orelse)
        return node
