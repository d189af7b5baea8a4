"""The value of an expression, for all lanes at once. The model does the work, as in a cell."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from collections.abc import Mapping as Names
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ..algebra.arrays import Bools, Ints
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn, as_integer, as_static, choose
from ..algebra.layout import Layout, Mapping
from ..algebra.swizzle import Swizzle
from ..algebra.tuples import Coord, as_int_tuple, has_blank
from ..tensors.element_types import ElementType
from ..tensors.memory import Allocation
from ..tensors.pointers import Pointer
from ..tensors.predicate import Predicate
from ..tensors.tensor import Tensor
from . import arithmetic
from .arithmetic import Truth, holds, integer, require_no_element, truth
from .call_rules import require_arguments, require_no_tensors
from .checked_kernel import CheckedKernel
from .function_table import METHODS
from .intrinsics import Axis
from .known_function import Call
from .predicates import offset_of
from .refusals import only_in_cpp
from .values import Element, Storage, holds_flags, is_data


class Evaluator(ABC):
    """`mask` marks the lanes that are running. The others compute too, but may go wrong freely."""

    def __init__(
        self,
        checked: CheckedKernel,
        arguments: Names[str, object],
        allocations: MutableMapping[ast.AST, Allocation],
    ) -> None:
        self.checked, self.names, self.allocations = checked, dict(arguments), allocations
        self.mask: Bools = np.ones((1, 1), bool)

    @abstractmethod
    def built_in(self, axis: Axis) -> Dyn: ...

    @abstractmethod
    def is_thread0(self) -> Bools: ...

    @abstractmethod
    def flags_at(self, node: ast.expr, flags: Tensor, at: Ints) -> Bools:
        """What `node` reads of a predicate, at these offsets from the first of its registers."""

    # A walk that follows each tensor's lineage overrides these three.
    def named(self, tensor: Tensor, name: str) -> Tensor:
        return tensor

    def indexed(self, parent: Tensor, part: Tensor, coord: Coord) -> Tensor:
        return part

    def derived(
        self, result: object, function: Callable[..., object], args: Sequence[object]
    ) -> object:
        return result

    def values(self, *nodes: ast.expr) -> list[object]:
        return [self.value(node) for node in nodes]

    def value(self, node: ast.expr) -> object:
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
                return _property(self.values(owner)[0], name)
            case ast.Subscript(value=owner, slice=index):
                return self.subscript(*self.values(owner, index))
            case ast.Call():
                return self.fitting(self.call(node))
        return self.operation(node)

    def fitting(self, value: object) -> object:
        if type(value) is tuple:
            return tuple(map(self.fitting, value))
        return arithmetic.fitting(value, self.mask) if isinstance(value, int | Dyn) else value

    def tuple_of(self, nodes: list[ast.expr]) -> tuple[object, ...]:
        entries = tuple(self.values(*nodes))
        for entry in entries:
            require_no_element(entry, "make a tuple or a coordinate of")
        if any(isinstance(entry, Tensor) for entry in entries):
            raise CuteError("A tuple in a kernel can't hold tensors.", fix="Name each on its own.")
        if any(isinstance(entry, ElementType) for entry in entries):
            raise CuteError("A tuple in a kernel can't hold types.", fix="Name each on its own.")
        return entries

    def condition(self, node: ast.expr) -> object:
        """The value of what is tested, where an element of a predicate counts as true or false."""
        (value,) = self.values(node)
        if isinstance(value, Element) and holds_flags(value.tensor):
            return truth(self.flags_at(node, value.tensor, offset_of(value.tensor)), False)
        require_no_element(value, "test")
        return value

    @contextmanager
    def only(self, lanes: Bools) -> Iterator[None]:
        before, self.mask = self.mask, self.mask & lanes
        try:
            yield
        finally:
            self.mask = before

    def operation(self, node: ast.expr) -> object:
        match node:
            case ast.UnaryOp(op=ast.Not() as op, operand=operand):
                return arithmetic.unary(op, self.condition(operand), self.mask)
            case ast.UnaryOp(op=op, operand=operand):
                return arithmetic.unary(op, self.values(operand)[0], self.mask)
            case ast.BinOp(left=left, op=op, right=right):
                a, b = self.values(left, right)
                return arithmetic.binary(op, a, b, self.mask)
            case ast.Compare():
                return self.comparison(node)
            case ast.IfExp():
                return self.choice(node)
        assert isinstance(node, ast.BoolOp)
        return self.short_circuit(node)

    def choice(self, node: ast.IfExp) -> object:
        if isinstance(test := self.condition(node.test), int):
            return self.values(node.body if test else node.orelse)[0]
        taken = holds(test)
        a, b = self.value_where(taken, node.body), self.value_where(~taken, node.orelse)
        if not (isinstance(a, int | Dyn) and isinstance(b, int | Dyn)):
            raise only_in_cpp(
                "choose at run time between anything but integers",
                "Choose an index and slice with that, or write an if statement.",
                why="C++ allows that if both sides have one type, and each layout is a type.",
            )
        return choose(taken, integer(a), integer(b))

    def comparison(self, node: ast.Compare) -> object:
        """In a < b < c, only the lanes for which a < b compute c."""
        left, right = self.values(node.left, node.comparators[0])
        tests = [arithmetic.compare(node.ops[0], left, right)]
        so_far = holds(tests[0])
        for op, side in zip(node.ops[1:], node.comparators[1:], strict=True):
            left, right = right, self.value_where(so_far, side)
            tests.append(arithmetic.compare(op, left, right))
            so_far = so_far & holds(tests[-1])
        return truth(so_far, _all_bools(tests))

    def value_where(self, lanes: Bools, node: ast.expr) -> object:
        with self.only(lanes):
            return self.values(node)[0]

    def short_circuit(self, node: ast.BoolOp) -> object:
        goes_on = isinstance(node.op, ast.And)  # the value that leaves the answer open
        undecided, tests = np.ones((), bool), []
        for operand in node.values:
            with self.only(undecided):
                tests.append(self.condition(operand))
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

    def subscript(self, owner: object, index: object) -> object:
        if type(owner) is tuple:
            require_no_element(index, "index with")
            if not -len(owner) <= (entry := as_static(index, "an index into a tuple")) < len(owner):
                raise CuteError(f"A tuple of {len(owner)} entries has no entry {entry}.")
            return owner[entry]
        if isinstance(owner, Pointer):
            instead = "Index a tensor over it: make_tensor(pointer, count)."
            raise only_in_cpp("index a bare pointer", instead)
        if not isinstance(owner, Tensor | Predicate):
            raise CuteError(f"Only a tuple or a tensor takes [...], not {owner!r:.80}.")
        return self.at(owner, index)

    def at(self, owner: object, index: object) -> object:
        if not isinstance(owner, Mapping | Swizzle):
            raise CuteError(f"A kernel can't call {owner!r:.80}.")
        require_no_element(index, "index with")
        if isinstance(owner, Swizzle):
            return owner(as_integer(index, "what a swizzle takes"))
        coord = as_int_tuple(index, "a coordinate", blanks=True)
        if not is_data(owner):
            found = owner(coord)
            is_test = isinstance(owner, Predicate) and not has_blank(coord)
            return truth(found, False) if is_test else found
        if has_blank(coord):
            part = owner.sliced(coord)
        else:
            part = Tensor(owner.pointer + owner.layout.at(coord), Layout(1, 0))
        part = self.indexed(owner, part, coord)
        return part if has_blank(coord) else Element(part)

    def call(self, node: ast.Call) -> object:
        function = node.func
        if node in self.checked.functions:
            call = self.checked_call(node)
            if call.known.evaluate:
                return call.known.evaluate(self, call)
            return self.apply(call.known.function, call.args)
        if isinstance(function, ast.Attribute) and function.attr in METHODS:
            owner, *args = self.values(function.value, *node.args)
            return self.call_method(owner, function.attr, args)
        owner, *args = self.values(function, *node.args)
        for arg in args:
            require_no_element(arg, "index with")
        return self.at(owner, args[0] if len(args) == 1 else tuple(args))

    def call_method(self, owner: object, name: str, args: Sequence[object]) -> object:
        method = _attribute(owner, name)
        assert callable(method)
        if name in ("compose", "with_shape") and not args:
            raise CuteError(f"{name} needs an argument.")
        if name == "with_shape":
            require_no_tensors(name, [owner])
        require_arguments(method, args)
        for arg in args:
            require_no_element(arg)
        if isinstance(owner, Tensor):  # so that its lineage can do the same to its coordinates
            return self.apply(lambda x, *rest: getattr(x, name)(*rest), [owner, *args])
        return self.apply(method, args)

    def checked_call(self, node: ast.Call) -> Call:
        call = Call(self.checked.functions[node], node, self.values(*node.args))
        require_arguments(call.known.function, call.args)
        for arg in () if call.known.act else call.args:
            require_no_element(arg)
        if call.known.layouts_only:
            require_no_tensors(call.known.name, call.args)
        if call.known.check:
            call.known.check(call)
        return call

    def apply(self, function: Callable[..., object], args: Sequence[object]) -> object:
        try:
            result = function(*args)
        except CuteError as refusal:
            args = list(map(self.positive_where_idle, args))
            try:
                result = function(*args)
            except CuteError:
                raise refusal from None
        return self.derived(result, function, args)

    def positive_where_idle(self, value: object) -> object:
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


def _all_bools(tests: Sequence[object]) -> bool:
    return all(isinstance(test, bool) for test in tests)


def _property(owner: object, name: str) -> object:
    if not isinstance(owner, Mapping):
        raise CuteError(f"Only a layout or a tensor has a {name}, not {owner!r:.80}.")
    return _attribute(owner, name)


def _attribute(owner: object, name: str) -> object:
    if not hasattr(owner, name):
        raise CuteError(
            f"A {type(owner).__name__} has no {name}.",
            fix="Call get_slice(threadIdx.x) first." if name.startswith(("part", "retile")) else "",
        )
    return getattr(owner, name)
