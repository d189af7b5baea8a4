"""Python expressions as CuTe C++. Real CuTe does all partitioning: no offset is worked out here."""

import ast

from ..algebra.integers import Dyn
from ..algebra.strides import Major
from ..algebra.tuples import leaves
from ..tensors.copy_ops import CopyOp
from ..tensors.element_types import ElementType
from ..tensors.source_text import MadeByCall, SelfWritten
from ..tensors.tensor import Tensor
from .checked_kernel import CheckedKernel
from .cpp_arguments import constant
from .cpp_names import Names
from .function_table import METHODS
from .intrinsics import Axis
from .known_function import KnownFunction
from .values import Element

_SIGNS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "/", ast.Mod: "%", ast.LShift: "<<",
    ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.USub: "-",
    ast.UAdd: "+", ast.Not: "!", ast.Invert: "~", ast.And: "&&", ast.Or: "||", ast.Eq: "==",
    ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_PRODUCTS, _SUMS = ast.Mult | ast.FloorDiv | ast.Mod, ast.Add | ast.Sub


class Expressions:
    def __init__(self, checked: CheckedKernel, names: Names) -> None:
        self.checked, self.names = checked, names
        self.constants: dict[str, str] = {}  # the captured ones, by their C++ names
        self.uses_in_bounds = False

    def value(self, node: ast.AST) -> object:
        return self.checked.values.get(node, NotImplemented)

    def text(self, node: ast.expr) -> str:
        value, node = self.value(node), self.checked.chosen(node)
        is_mma_op = isinstance(value, SelfWritten) and not isinstance(value, MadeByCall)
        if is_mma_op or isinstance(value, ElementType | CopyOp | Major):
            return constant(value)
        if captured := self.checked.captured.get(node):
            if isinstance(captured.value, Axis):
                return f"int({captured.value})"  # it is unsigned, and would make all else so
            self.constants[self.names[captured.name]] = constant(captured.value)
            return self.names[captured.name]
        match node:
            case ast.Constant(value=literal):
                return constant(literal)
            case ast.Name(id=name):
                return self.names[name]
            case ast.Tuple(elts=entries):
                return f"make_tuple({self.listed(entries)})"
            case ast.Attribute(value=owner, attr=name):
                return f"{self.text(owner)}.{name}()"
            case ast.Subscript(value=owner, slice=index):
                return self.subscript(owner, index)
            case ast.Call():
                return self.call(node)
            case ast.IfExp(test=test, body=first, orelse=second):
                return f"{self.operand(test, node)} ? {self.as_int(first)} : {self.as_int(second)}"
        return self.operation(node)

    def listed(self, nodes: list[ast.expr]) -> str:
        return ", ".join(map(self.text, nodes))

    def as_int(self, node: ast.expr) -> str:
        value = self.value(node)
        if isinstance(node, ast.Constant) and type(value) is int:
            return str(value)
        simple = isinstance(value, Dyn) and not isinstance(
            node, ast.IfExp | ast.Compare | ast.BoolOp
        )
        return self.text(node) if simple else f"int({self.text(node)})"

    def as_element(self, node: ast.expr, tensor: object) -> str:
        """A value to store in `tensor`, converted as the simulator converts it."""
        value = self.value(node)
        if isinstance(value, Element) or not isinstance(tensor, Tensor):
            return self.text(node)
        dtype = tensor.pointer.dtype
        number = self.text(node) if isinstance(value, float) else self.as_int(node)
        through_float = dtype.bits == 16 and dtype.numpy.startswith("float")
        return f"{dtype.cpp}({f'float({number})' if through_float else number})"

    def operation(self, node: ast.expr) -> str:
        match node:
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return constant(-number)
            case ast.UnaryOp(op=op, operand=operand):
                return _SIGNS[type(op)] + self.operand(operand, node)
            case ast.BinOp(left=left, op=op, right=right):
                return f"{self.operand(left, node)} {_SIGNS[type(op)]} {self.operand(right, node)}"
            case ast.BoolOp(op=op, values=operands):
                return f" {_SIGNS[type(op)]} ".join(self.operand(x, node) for x in operands)
        assert isinstance(node, ast.Compare)
        sides = [self.operand(side, node) for side in (node.left, *node.comparators)]
        pairs = zip(sides, node.ops, sides[1:], strict=False)
        return " && ".join(f"{left} {_SIGNS[type(op)]} {right}" for left, op, right in pairs)

    def operand(self, node: ast.expr, parent: ast.expr) -> str:
        if isinstance(node, ast.Constant) and isinstance(self.value(parent), Dyn):
            return self.as_int(node)  # beside a run-time integer, `32` reads better than `_32{}`
        if isinstance(self.value(node), Element):  # a predicate's is a reference to one bit
            return f"bool({self.text(node)})"
        compound = isinstance(node, ast.BinOp | ast.BoolOp | ast.Compare | ast.IfExp | ast.UnaryOp)
        return f"({self.text(node)})" if compound and not _binds(node, parent) else self.text(node)

    def subscript(self, owner: ast.expr, index: ast.expr) -> str:
        entries, position = self.value(owner), self.value(index)
        if type(entries) is tuple and type(position) is int:
            return f"cute::get<{position % len(entries)}>({self.text(owner)})"
        spread = index.elts if isinstance(index, ast.Tuple) and len(index.elts) > 1 else [index]
        return f"{self.text(owner)}({self.listed(spread)})"

    def call(self, node: ast.Call) -> str:
        if known := self.checked.functions.get(node):
            return self.function_call(known, node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in METHODS:
            return f"{self.text(node.func.value)}.{node.func.attr}({self.listed(node.args)})"
        return f"{self.text(node.func)}({self.listed(node.args)})"

    def function_call(self, known: KnownFunction, node: ast.Call) -> str:
        if known.write:
            return known.write(self, node)
        if known.is_type:
            return constant(self.known(node))
        passed = node.args[: known.template_from]
        template = leaves(tuple(map(self.known, node.args[len(passed) :])))
        angled = f"<{', '.join(getattr(x, 'cpp', str(x)) for x in template)}>" if template else ""
        return f"{known.cpp}{angled}({self.listed(passed)})"

    def known(self, node: ast.expr) -> object:
        """A value that the C++ must spell out. Without it there is no source to show."""
        if node not in self.checked.values:
            assert self.checked.error
            raise self.checked.error
        return self.checked.values[node]


def _binds(node: ast.expr, parent: ast.expr) -> bool:
    """Is `node` safe without parentheses? Python and C++ rank the bitwise operators differently."""
    if isinstance(node, ast.Compare):
        return isinstance(parent, ast.BoolOp) and len(node.ops) == 1
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, _PRODUCTS | _SUMS)):
        return False
    if isinstance(parent, ast.BinOp) and isinstance(parent.op, _SUMS):
        return node is parent.left or isinstance(node.op, _PRODUCTS)
    if isinstance(parent, ast.BinOp) and isinstance(parent.op, _PRODUCTS):
        return node is parent.left and isinstance(node.op, _PRODUCTS)
    return isinstance(parent, ast.Compare)
