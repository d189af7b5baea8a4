"""The value of an expression, for all lanes at once. The model does the work, as in a cell."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, MutableMapping, Sequence
from collections.abc import Mapping as Names
from dataclasses import replace
from typing import Any

import numpy as np

from ..algebra.arrays import Bools
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, as_static, choose
from ..algebra.layout import Layout, Mapping
from ..algebra.swizzle import Swizzle
from ..algebra.tuples import IntTuple, as_int_tuple, has_blank
from ..tensors.element_types import ElementType
from ..tensors.memory import Allocation
from ..tensors.predicate import Predicate
from ..tensors.tensor import Tensor
from ..tensors.tiled_copy import ThrCopy, TiledCopy
from . import arithmetic
from .arithmetic import Truth, holds, integer, truth
from .call_rules import require_arguments, require_no_tensors
from .checked_kernel import CheckedKernel
from .function_table import METHODS
from .intrinsics import Axis
from .known_function import Call
from .values import Element, Storage, Value, is_data


class Evaluator(ABC):
    """`mask` marks the lanes that are running. The others compute too, but may go wrong freely."""

    def __init__(
        self,
        checked: CheckedKernel,
        arguments: Names[str, Value],
        allocations: MutableMapping[ast.AST, Allocation],
    ) -> None:
        self.checked, self.names, self.allocations = checked, dict(arguments), allocations
        self.mask: Bools = np.ones((1, 1), bool)

    @abstractmethod
    def built_in(self, axis: Axis) -> Dyn: ...

    @abstractmethod
    def is_thread0(self) -> Bools: ...

    # A walk that follows each tensor's lineage overrides these three.
    def named(self, tensor: Tensor, name: str) -> Tensor:
        return tensor

    def indexed(self, parent: Tensor, part: Tensor, coord: IntTuple) -> Tensor:
        return part

    def derived(
        self, result: Value, function: Callable[..., Value], args: Sequence[Value]
    ) -> Value:
        return result

    def values(self, *nodes: ast.expr) -> list[Any]:
        return [self.value(node) for node in nodes]

    def value(self, node: ast.expr) -> Any:
        if captured := self.checked.captured.get(node):
            value = captured.value
            return self.built_in(value) if isinstance(value, Axis) else self.fitting(value)
        match node:
            case ast.Constant(value=value):
                return self.fitting(value)
            case ast.Name(id=name):
                return self.names[name]
            case ast.Tuple(elts=entries):
                return self.tuple_of(entries)
            case ast.Attribute(value=owner, attr=name):
                return _attribute(self.values(owner)[0], name)
            case ast.Subscript(value=owner, slice=index):
                return self.subscript(*self.values(owner, index))
            case ast.Call():
                return self.fitting(self.call(node))
        return self.operation(node)

    def fitting(self, value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(self.fitting, value))
        return arithmetic.fitting(value, self.mask) if type(value) in (int, Dyn) else value

    def tuple_of(self, nodes: list[ast.expr]) -> tuple[Any, ...]:
        entries = tuple(self.values(*nodes))
        if any(isinstance(entry, Tensor | Element) for entry in entries):
            raise CuteError("A tuple in a kernel can't hold tensors.", fix="Name each on its own.")
        if any(isinstance(entry, ElementType) for entry in entries):
            raise CuteError("A tuple in a kernel can't hold types.", fix="Name each on its own.")
        return entries

    def operation(self, node: ast.expr) -> Any:
        match node:
            case ast.UnaryOp(op=op, operand=operand):
                return arithmetic.unary(op, self.values(operand)[0], self.mask)
            case ast.BinOp(left=left, op=op, right=right):
                a, b = self.values(left, right)
                return arithmetic.binary(op, a, b, self.mask)
            case ast.Compare():
                return self.comparison(node)
            case ast.IfExp(test=test, body=first, orelse=second):
                if isinstance(condition := self.values(test)[0], int):
                    return self.values(first if condition else second)[0]
                taken = holds(condition)
                a, b = self.value_where(taken, first), self.value_where(~taken, second)
                if isinstance(a, Mapping | TiledCopy | tuple):
                    raise CuteError(
                        "A run-time condition chooses only between integers.",
                        why="In C++ the two sides may be of different types.",
                        fix="Choose an index and slice with that, or write an if statement.",
                    )
                return choose(taken, integer(a), integer(b))
        assert isinstance(node, ast.BoolOp)
        return self.short_circuit(node)

    def comparison(self, node: ast.Compare) -> Any:
        """In a < b < c, only the lanes for which a < b compute c."""
        left, right = self.values(node.left, node.comparators[0])
        tests = [arithmetic.compare(node.ops[0], left, right)]
        so_far = holds(tests[0])
        for op, side in zip(node.ops[1:], node.comparators[1:], strict=True):
            left, right = right, self.value_where(so_far, side)
            tests.append(arithmetic.compare(op, left, right))
            so_far = so_far & holds(tests[-1])
        return truth(so_far, _all_bools(tests))

    def value_where(self, lanes: Any, node: ast.expr) -> Any:
        before, self.mask = self.mask, self.mask & lanes
        try:
            return self.values(node)[0]
        finally:
            self.mask = before

    def short_circuit(self, node: ast.BoolOp) -> Any:
        goes_on = isinstance(node.op, ast.And)  # the value that leaves the answer open
        undecided, tests = np.True_, []
        for operand in node.values:
            tests.append(self.value_where(undecided, operand))
            if not isinstance(tests[-1], bool | Truth):
                raise CuteError(
                    f"`and` and `or` join conditions, and {ast.unparse(operand)} is none.",
                    why="Python would give back one of the operands, and C++ true or false.",
                    fix=f"Write {ast.unparse(operand)} != 0.",
                )
            undecided = undecided & (holds(tests[-1]) == goes_on)
        settled = any(test is (not goes_on) for test in tests)
        result = undecided == goes_on
        return (not goes_on) if settled else truth(result, _all_bools(tests))

    def subscript(self, owner: Any, index: Any) -> Any:
        if type(owner) is tuple:
            if not -len(owner) <= as_static(index, "an index into a tuple") < len(owner):
                raise CuteError(f"A tuple of {len(owner)} entries has no entry {index}.")
            return owner[index]
        if not isinstance(owner, Tensor | Predicate):
            raise CuteError(f"Only a tuple or a tensor takes [...], not {owner!r:.80}.")
        return self.at(owner, index)

    def at(self, owner: Any, coord: Any) -> Any:
        if not isinstance(owner, Mapping | Swizzle):
            raise CuteError(f"A kernel can't call {owner!r:.80}.")
        if not is_data(owner):
            found = owner(coord)
            return truth(found, False) if isinstance(found, bool | np.bool_ | np.ndarray) else found
        coord = as_int_tuple(coord, "a coordinate", blanks=True)
        if has_blank(coord):
            part = owner.sliced(coord)
        else:
            part = Tensor(owner.pointer + owner.layout.at(coord), Layout(1, 0))
        part = self.indexed(owner, part, coord)
        return part if has_blank(coord) else Element(part)

    def call(self, node: ast.Call) -> Any:
        function = node.func
        if node in self.checked.functions:
            call = self.checked_call(node)
            if call.known.evaluate:
                return call.known.evaluate(self, call)
            return self.apply(call.known.function, call.args)
        if isinstance(function, ast.Attribute) and function.attr in METHODS:
            owner, *args = self.values(function.value, *node.args)
            method = _attribute(owner, function.attr)
            if function.attr == "with_shape":
                require_no_tensors("with_shape", [owner])
            require_arguments(method, args)
            if isinstance(owner, ThrCopy):
                return self.apply(method, args)
            return self.apply(lambda x, *rest: getattr(x, function.attr)(*rest), [owner, *args])
        owner, *args = self.values(function, *node.args)
        return self.at(owner, args[0] if len(args) == 1 else tuple(args))

    def checked_call(self, node: ast.Call) -> Call:
        call = Call(self.checked.functions[node], node, self.values(*node.args))
        require_arguments(call.known.function, call.args)
        if call.known.layouts_only:
            require_no_tensors(call.known.name, call.args)
        if call.known.check:
            call.known.check(call)
        return call

    def apply(self, function: Callable[..., Value], args: Sequence[Value]) -> Value:
        try:
            result = function(*args)
        except CuteError as refusal:
            args = list(map(self.positive_where_idle, args))
            try:
                result = function(*args)
            except CuteError:
                raise refusal from None
        return self.derived(result, function, args)

    def positive_where_idle(self, value: Any) -> Any:
        """A lane that an `if` keeps away may hold an extent or a divisor of 0, and do no harm."""
        if type(value) is tuple:
            return tuple(map(self.positive_where_idle, value))
        if isinstance(value, Dyn) and np.any(wrong := (value < 1) & ~self.mask):
            return Dyn(np.where(wrong, 1, value.value))
        return value

    def own_registers(self, node: ast.AST, tensor: Tensor) -> Tensor:
        """New registers, in the one buffer that this place in the kernel always uses."""
        assert tensor.pointer.allocation
        nbytes = tensor.pointer.allocation.nbytes
        buffer = self.allocations.setdefault(node, Storage(nbytes, space="rmem"))
        return Tensor(replace(tensor.memory_pointer, allocation=buffer), tensor.layout)


def _all_bools(tests: list[Any]) -> bool:
    return all(isinstance(test, bool) for test in tests)


def _attribute(owner: Any, name: str) -> Any:
    if not hasattr(owner, name):
        raise CuteError(
            f"A {type(owner).__name__} has no {name}.",
            fix="Call get_slice(threadIdx.x) first." if name.startswith(("part", "retile")) else "",
        )
    return getattr(owner, name)
