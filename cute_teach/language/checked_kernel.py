"""What the type checker learns of a kernel and its arguments. The C++ is written from it."""

import ast
from dataclasses import dataclass, field
from functools import cached_property

from ..algebra.errors import CuteError
from ..tensors.copy_ops import CopyOp
from ..tensors.memory import Allocation
from ..tensors.tensor import Tensor
from .actions import Action, Transfer
from .function_table import row_of
from .known_function import KnownFunction
from .program import Program
from .syntax import Captured
from .values import Storage


@dataclass
class CheckedKernel:
    program: Program
    captured: dict[ast.AST, Captured]
    arguments: dict[str, object]  # each pointer among them points into a `Storage` of its name
    values: dict[ast.AST, object] = field(default_factory=dict)  # none for what CuTe refuses
    actions: dict[ast.stmt, list[Action]] = field(default_factory=dict)
    storage: dict[ast.AST, Storage] = field(default_factory=dict)  # by the allocating call
    shared_offsets: dict[ast.AST, int] = field(default_factory=dict)  # bytes, likewise
    shared_bytes: int = 0
    predicate_reads: dict[ast.expr, Allocation] = field(default_factory=dict)  # tests, copy_ifs
    predicates: set[Allocation] = field(default_factory=set)  # those, and what flows into them
    dead: set[ast.stmt] = field(default_factory=set)  # never taken, and wouldn't compile
    error: CuteError | None = None  # the first refusal that C++ would make too

    @cached_property
    def functions(self) -> dict[ast.Call, KnownFunction]:
        """For each call of a function, its row in the table."""
        calls = (node for node in ast.walk(self.program.definition) if isinstance(node, ast.Call))
        return {
            call: row
            for call in calls
            if call.func in self.captured and (row := row_of(self.captured[call.func].value))
        }

    def chosen(self, node: ast.expr) -> ast.expr:
        """Of `a if test else b` with a static test, only one side counts."""
        if isinstance(node, ast.IfExp) and isinstance(test := self.values.get(node.test), int):
            return self.chosen(node.body if test else node.orelse)
        return node

    @property
    def transfers(self) -> list[Transfer]:
        every = (action for actions in self.actions.values() for action in actions)
        return [action for action in every if isinstance(action, Transfer)]

    def is_predicate(self, tensor: Tensor | None) -> bool:
        return tensor is not None and tensor.pointer.allocation in self.predicates

    @cached_property
    def hides_predicates(self) -> bool:
        """Unless one is stored or printed, the machine need not know them, nor count in bytes."""
        reads = (each for each in self.transfers if self.is_predicate(each.src))
        return all(self.is_predicate(each.dst) for each in reads)

    @property
    def ops(self) -> list[CopyOp]:
        return [each.plan.op for each in self.transfers if each.plan and each.plan.op]

    @property
    def prints(self) -> bool:
        return any(each.dst is None for each in self.transfers)

    def require_sound(self) -> None:
        if self.error:
            raise self.error.with_traceback(None)
