"""The value of an expression, for all lanes at once. The model does the work, as in a cell."""

import ast
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, MutableMapping, Sequence
from collections.abc import Mapping as Names
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ..algebra.arrays import Bools
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, as_static, choose, maximum, minimum
from ..algebra.layout import Layout, Mapping
from ..algebra.swizzle import Swizzle
from ..algebra.swizzled_layout import ComposedLayout
from ..algebra.tuples import IntTuple, all_static, as_int_tuple, has_blank
from ..tensors.element_types import ElementType, bool_t, require_type
from ..tensors.memory import Allocation
from ..tensors.pointers import Pointer
from ..tensors.predicate import Predicate
from ..tensors.recasting import recast_in_lanes
from ..tensors.tensor import Tensor
from ..tensors.tiled_copy import ThrCopy, TiledCopy
from . import arithmetic
from .arithmetic import Truth, holds, integer, truth
from .checked_kernel import CheckedKernel
from .intrinsics import Axis
from .values import Element, Storage, Value, is_data
from .vocabulary import METHODS, Word, word_for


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

    def word(self, node: ast.Call) -> Word | None:
        captured = self.checked.captured.get(node.func)
        return word_for(captured.value) if captured else None

    def call(self, node: ast.Call) -> Any:
        function = node.func
        if word := self.word(node):
            return self.call_word(word, node, self.values(*node.args))
        if isinstance(function, ast.Attribute) and function.attr in METHODS:
            owner, *args = self.values(function.value, *node.args)
            method = _attribute(owner, function.attr)
            if function.attr == "with_shape":
                _require_no_tensors("with_shape", [owner])
            if isinstance(owner, ThrCopy):
                return self.apply(method, args)
            _require_arguments(method, args)
            return self.apply(lambda x, *rest: getattr(x, function.attr)(*rest), [owner, *args])
        owner, *args = self.values(function, *node.args)
        return self.at(owner, args[0] if len(args) == 1 else tuple(args))

    def call_word(self, word: Word, node: ast.Call, args: list[Any]) -> Any:
        function = self.checked.captured[node.func].value
        if word.name in ("min", "max"):
            if len(args) < 2:
                raise CuteError(f"In a kernel, {word.name} takes two or more integers.")
            return reduce(minimum if word.name == "min" else maximum, map(integer, args))
        _require_arguments(function, args)
        if not word.takes_tensors:
            _require_no_tensors(word.name, args)
        match word.name:
            case "group_modes" if not isinstance(args[0], Tensor | Predicate):
                raise CuteError("In C++, group_modes takes only a tensor.", fix="Use group.")
            case "get" if len(args) == 1:
                raise CuteError("get needs the number of a mode.", fix="Write get(x, 0).")
            case "make_layout_like" | "append" | "prepend" if type(args[0]) is ComposedLayout:
                raise CuteError(
                    f"In C++, this {word.name} can't take a swizzled layout.",
                    fix="Change the plain layout first, and apply the swizzle last.",
                )
            case "max_common_vector" if not all(isinstance(x, Tensor | Predicate) for x in args):
                _require_no_tensors(word.name, args)
            case "ceil_div" if isinstance(args[0], int | Dyn) and isinstance(args[1], Dyn):
                return arithmetic.ceil_div(args[0], args[1], self.mask)
            case "shared_memory":
                return self.shared_memory(node, *args)
            case "thread0":
                return truth(self.is_thread0(), False)
            case "elem_less":
                return truth(function(*args), all_static(tuple(args)))
            case "dyn":
                return function(integer(args[0]))
            case "recast" if args[1] == bool_t:
                raise CuteError("A recast to bool_t packs the bits.", fix="Recast to uint1_t.")
            case "recast":
                return self.derived(recast_in_lanes(args[0], args[1], self.mask), function, args)
        if word.makes_registers:
            return function(*args)
        return self.apply(function, args)

    def apply(self, function: Callable[..., Value], args: list[Value]) -> Value:
        _require_arguments(function, args)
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

    def shared_memory(self, node: ast.Call, dtype: Any, count: Any) -> Pointer:
        if as_static(count, "the number of shared elements") < 1:
            raise CuteError(f"shared_memory needs at least one element, not {count}.")
        nbytes = -(-count * require_type(dtype).storage_bits // 8)
        buffer = self.allocations.setdefault(node, Storage(nbytes, space="smem"))
        return Pointer(dtype, "smem", buffer)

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


def _require_no_tensors(name: str, args: list[Any]) -> None:
    if any(isinstance(arg, Tensor | Predicate) for arg in args):
        raise CuteError(
            f"In C++, this {name} can't take a tensor.",
            fix="Use its .layout or .shape. make_tensor(t.data(), layout) is a tensor again.",
        )


def _require_arguments(function: Callable[..., Any], args: list[Any]) -> None:
    try:
        inspect.signature(function).bind(*args)
    except TypeError as error:
        names = ", ".join(inspect.signature(function).parameters)
        raise CuteError(
            f"{function.__name__}({names}) can't take {len(args)} arguments: {error}."
        ) from None
