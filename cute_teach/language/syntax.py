"""What a kernel's body may say. These rules keep the Python and the C++ in step."""

import ast
import inspect
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..algebra.errors import CuteError
from ..algebra.integers import Dyn
from ..algebra.layout import Layout
from ..algebra.strides import Major
from ..algebra.swizzle import Swizzle
from ..algebra.swizzled_layout import ComposedLayout
from ..tensors import Copy_Atom, TiledCopy
from ..tensors.copy_ops import CopyOp
from ..tensors.element_types import ElementType
from ..tensors.source_text import SelfWritten
from .function_table import METHODS, PROPERTIES, row_of
from .intrinsics import Axis, Dim3
from .known_function import KnownFunction
from .program import Program, is_blank
from .refusals import WAY_TO_CPP, depends_on_data, only_in_cpp

ALLOWED = "assignments, calls of cute, integer arithmetic, if, for over range, and return"
CONSTANTS = (
    int | float | None | Dyn | Layout | ComposedLayout | Swizzle | Major
    | ElementType | CopyOp | Copy_Atom | TiledCopy | SelfWritten | Axis
)  # fmt: skip
_NEW_VALUE = (
    "Give the new value a new name. What changes with each round can often be computed from the "
    "loop's variable, as in stage = k % 3."
)
_CHOOSE = "To choose between integers, write x = a if test else b."
_WRITE_OUT = "Write its statements out where it is called."
_UNFINISHED = "This kernel isn't finished: replace the ..."
# What C++ has too, each with a way to stay in Python if there is one.
_IN_CPP: dict[type, tuple[str, str]] = {
    ast.While: ("a while loop", "If the rounds can be counted first, write for i in range(n)."),
    ast.AugAssign: ("an update such as n -= 1", _NEW_VALUE),
    ast.Break: ("break", "If the last round can be computed first, end the range there."),
    ast.Continue: ("continue", "Put the rest of the loop's body under an if."),
    ast.FunctionDef: ("a function of its own", _WRITE_OUT),
    ast.Lambda: ("a lambda", _WRITE_OUT),
    ast.Assert: ("an assertion", "Check before the launch, in plain Python."),
    ast.Match: ("a match statement", "Write if and elif."),
    ast.NamedExpr: ("an assignment inside an expression", "Assign on a line above."),
}
# What only Python has.
_PYTHON_ONLY: dict[type, tuple[str, str]] = {
    ast.List: ("a list", "Write a tuple."),
    ast.Slice: ("a colon in an index", "Write None to keep a mode, as in t[None, 0]."),
    ast.Div: ("/", "Divide integers with //."),
    ast.Pow: ("**", "Multiply it out. A power of 2 is 1 << n."),
    ast.keyword: ("a keyword argument", "Pass arguments by position, as in C++."),
    ast.AnnAssign: ("a type annotation", "Leave it out."),
    ast.Assign: ("two = in one statement", "Assign each on a line of its own."),
}
_OPERATORS = (
    ast.Add | ast.Sub | ast.Mult | ast.FloorDiv | ast.Mod | ast.LShift | ast.RShift | ast.BitAnd
    | ast.BitOr | ast.BitXor | ast.USub | ast.UAdd | ast.Not | ast.Invert | ast.And | ast.Or
    | ast.Eq | ast.NotEq | ast.Lt | ast.LtE | ast.Gt | ast.GtE
)  # fmt: skip


@dataclass(frozen=True)
class Captured:
    """A value from outside the body, under its dotted name."""

    name: str
    value: object


def check_syntax(program: Program, complete: bool = True) -> dict[ast.AST, Captured]:
    """Refuse what the language lacks, and find what each outside name stands for.

    Until it must be `complete`, a kernel may hold `...` and names that aren't defined yet.
    """
    checker = _SyntaxChecker(program, program.surroundings(), complete)
    signature = program.definition.args
    if signature.vararg or signature.kwarg or signature.kwonlyargs or signature.posonlyargs:
        raise program.refuse(program.definition, "A kernel takes only plain parameters.")
    if signature.defaults:
        raise program.refuse(program.definition, "A kernel's parameters have no defaults.")
    checker.block(program.definition.body, set(program.parameters))
    return checker.captured


def as_constant(value: object) -> object:
    """`value` as a kernel holds it, or NotImplemented if it can't."""
    if isinstance(value, tuple | list):
        entries = tuple(map(as_constant, value))
        # A C++ tuple holds values, and an element type is none.
        refused = any(x is NotImplemented or isinstance(x, ElementType | Axis) for x in entries)
        return NotImplemented if refused else entries
    value = value.item() if isinstance(value, np.generic) else value
    value = int(value) if isinstance(value, int) and type(value) is not bool else value  # IntEnum
    return value if isinstance(value, CONSTANTS) else NotImplemented


def is_tma(value: object) -> bool:
    atom = value.atom if isinstance(value, TiledCopy) else value
    op = atom.op if isinstance(atom, Copy_Atom) else atom
    return isinstance(op, CopyOp) and op.is_tma


def _instead_of(name: str, value: object) -> str:
    """The way out for a name that can't be captured."""
    if isinstance(value, Dim3):
        return f"Write {name}.x."
    if isinstance(value, tuple | list):
        return (
            "Give each element type a name of its own, pass each tensor as an argument, and name "
            "threadIdx and blockIdx only in the body."
        )
    if row_of(value):
        return f"Call it: {name}(...)."
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return "Use one of CuTe's element types, such as cute.float32_t."
    return "Pass a tensor as an argument. Call get_slice inside the kernel."


class _SyntaxChecker:
    def __init__(self, program: Program, outside: Mapping[str, object], complete: bool) -> None:
        self.program, self.outside, self.complete = program, outside, complete
        self.captured: dict[ast.AST, Captured] = {}
        self.own = set(program.function.__code__.co_varnames)

    def block(self, statements: list[ast.stmt], visible: set[str]) -> None:
        visible = set(visible)
        for statement in statements:
            self.statement(statement, visible)

    def statement(self, node: ast.stmt, visible: set[str]) -> None:
        match node:
            case ast.Assign(targets=[target], value=value):
                self.expression(value, visible)
                self.target(target, visible)
            case ast.Expr(value=ast.Call() as call):
                self.call(call, visible, as_statement=True)
            case ast.Expr(value=ast.Constant(value=str())) | ast.Pass():
                pass
            case ast.Return(value=None | ast.Constant(value=None)):
                pass
            case ast.Expr(value=value) if is_blank(value):
                self.expression(value, visible)
            case ast.Expr(value=value) if self.is_outside(value) and row_of(self.look_up(value)):
                name = ast.unparse(value)
                raise self.program.refuse(node, f"{name} isn't called.", fix="Add its parentheses.")
            case ast.If(test=test, body=body, orelse=otherwise):
                self.expression(test, visible)
                self.block(body, visible)
                self.block(otherwise, visible)
            case ast.For(target=ast.Name() as counter, iter=over, body=body, orelse=[]):
                self.range(over, visible)
                inside = set(visible)
                self.target(counter, inside)
                self.block(body, inside)
            case ast.AugAssign(target=ast.Subscript()):
                error = depends_on_data("compute with an element of a tensor")
                raise self.program.at(node.lineno, error)
            case ast.Return():
                fix = "Write the result into a tensor."
                raise self.program.refuse(node, "A kernel returns nothing.", fix=fix)
            case _:
                raise self.unsupported(node, node)

    def range(self, node: ast.expr, visible: set[str]) -> None:
        match node:
            case ast.Call(func=ast.Name(id="range"), args=args, keywords=[]) if 1 <= len(args) <= 3:
                for arg in args:
                    self.expression(arg, visible)
            case _ if is_blank(node):
                self.expression(node, visible)
            case _:
                raise self.program.refuse(node, "A kernel's for loop runs over range(...).")

    def target(self, node: ast.expr, visible: set[str]) -> None:
        match node:
            case ast.Name(id=name) if name in visible:
                error = only_in_cpp(f"assign {name} a second time", f"{_NEW_VALUE} {_CHOOSE}")
                raise self.program.at(node.lineno, error)
            case ast.Name(id=name):
                visible.add(name)
            case ast.Tuple(elts=names) if all(isinstance(name, ast.Name) for name in names):
                for entry in names:
                    self.target(entry, visible)
            case ast.Subscript():
                self.expression(node, visible)
            case _:
                raise self.unsupported(node, node)

    def expression(self, node: ast.expr, visible: set[str]) -> None:
        match node:
            case ast.Constant() if is_blank(node):
                if self.complete:
                    raise self.program.refuse(node, _UNFINISHED)
            case ast.Constant(value=int() | float() | None):
                pass
            case ast.Subscript(slice=ast.Tuple(elts=at)) if self.complete and any(
                map(is_blank, at)
            ):
                fix = "To keep a mode, write None for it, as in t[None, None, 0]."
                raise self.program.refuse(node, _UNFINISHED, fix=fix)
            case ast.Attribute(attr="dtype") if not self.is_outside(node):
                fix = "Name the type above the kernel, or pass it as an argument."
                raise self.program.refuse(node, "A kernel can't ask for a dtype.", fix=fix)
            case ast.Name(id=name) if name in self.own:
                self.require_visible(node, name, visible)
            case ast.Attribute(value=owner, attr=name) if name in PROPERTIES and (
                not self.is_outside(owner)
                or isinstance(self.look_up(owner), Layout | ComposedLayout)
            ):
                self.expression(owner, visible)
            case ast.Name() | ast.Attribute() if self.is_outside(node):
                self.capture(node)
            case ast.Call():
                self.call(node, visible, as_statement=False)
            case (
                ast.Tuple() | ast.BinOp() | ast.UnaryOp() | ast.BoolOp() | ast.Compare()
                | ast.IfExp() | ast.Subscript()
            ):  # fmt: skip
                for child in ast.iter_child_nodes(node):
                    if isinstance(child, ast.expr):
                        self.expression(child, visible)
                    elif not isinstance(child, _OPERATORS | ast.expr_context):
                        raise self.unsupported(child, node)
            case _:
                raise self.unsupported(node, node)

    def call(self, node: ast.Call, visible: set[str], as_statement: bool) -> None:
        if node.keywords:
            raise self.unsupported(node.keywords[0], node)
        for arg in node.args:
            self.expression(arg, visible)
        function, known = node.func, None
        has_row = self.is_outside(function) and row_of(self.look_up(function))
        if isinstance(function, ast.Attribute) and function.attr in METHODS and not has_row:
            self.expression(function.value, visible)
        elif self.is_outside(function) and not self.is_constant(function):
            if (known := self.capture_function(node)) is None:
                return
        else:
            self.expression(function, visible)
            self.require_callable(node)
        name = ast.unparse(function)
        if as_statement and not (known and known.act):
            raise self.program.refuse(node, f"The result of {name} is lost.", fix="Give it a name.")
        if known and known.act and not as_statement:
            fix = "Put it on a line of its own."
            raise self.program.refuse(node, f"{name} gives nothing back.", fix=fix)

    def require_callable(self, node: ast.Call) -> None:
        """C++ habits: A.shape(), A.stride(0) and A.layout(). Only a layout takes a coordinate."""
        match node.func:
            case ast.Attribute(attr=name) if name in PROPERTIES:
                if name != "layout" or not node.args:
                    fix = f"Write {ast.unparse(node.func)} with no parentheses."
                    raise self.program.refuse(node, f"In Python, {name} is no method.", fix=fix)

    def require_visible(self, node: ast.expr, name: str, visible: set[str]) -> None:
        if name not in visible:
            raise self.program.refuse(
                node,
                f"{name} has no value here.",
                why="As in C++, a name lasts from its assignment to the end of its block.",
                fix=f"Assign it above this line, outside any if or for that has ended. {_CHOOSE}",
            )

    def is_outside(self, node: ast.expr) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id not in self.own

    def look_up(self, node: ast.expr) -> object:
        """The value of a dotted name, or Ellipsis if it has none yet."""
        if isinstance(node, ast.Attribute):
            return getattr(self.look_up(node.value), node.attr, Ellipsis)
        return self.outside.get(ast.unparse(node), Ellipsis)

    def is_constant(self, node: ast.expr) -> bool:
        return as_constant(self.look_up(node)) is not NotImplemented

    def is_defined(self, node: ast.expr, fix: str = "") -> bool:
        defined = self.look_up(node) is not Ellipsis
        if self.complete and not defined:
            raise self.program.refuse(node, f"{ast.unparse(node)} is not defined.", fix=fix)
        return defined

    def capture(self, node: ast.expr) -> None:
        name, value = ast.unparse(node), self.look_up(node)
        if is_tma(value):
            raise self.program.at(node.lineno, only_in_cpp(f"use TMA, which {name} is made for"))
        if self.is_constant(node):
            self.captured[node] = Captured(name, as_constant(value))
        elif self.is_defined(node):
            raise self.program.refuse(
                node,
                f"A kernel can't capture {name}, which is a {type(value).__name__}.",
                why="It captures numbers, tuples, layouts, swizzles, types, atoms, TiledCopies "
                "and TiledMMAs.",
                fix=_instead_of(name, value),
            )

    def capture_function(self, call: ast.Call) -> KnownFunction | None:
        name, value = ast.unparse(call.func), self.look_up(call.func)
        if not self.is_defined(call.func, f"Is it a function that only C++ has? {WAY_TO_CPP}"):
            return None
        known = row_of(value)
        if not (known and known.in_kernels):
            raise self.program.at(call.lineno, self.not_callable(call, known))
        self.captured[call.func] = Captured(name, value)
        return known

    def not_callable(self, call: ast.Call, known: KnownFunction | None) -> CuteError:
        name, value = ast.unparse(call.func), self.look_up(call.func)
        if known and known.needs_cpp:
            return only_in_cpp(f"call {name}")
        above = "Call it above the kernel, and use the result by its name."
        if any(map(self.needs_a_thread, (part for arg in call.args for part in ast.walk(arg)))):
            above = ""
        if known is None and inspect.isfunction(inspect.unwrap(value) if callable(value) else None):
            instead = f"{_WRITE_OUT} If it only builds a constant: {above}" if above else _WRITE_OUT
            return only_in_cpp(f"call a helper function such as {name}", instead)
        return CuteError(
            f"A kernel can't call {name}.",
            why="Each call becomes a call of CuTe in C++.",
            fix=(known and known.instead) or above or WAY_TO_CPP,
        )

    def needs_a_thread(self, node: ast.AST) -> bool:
        """Is this a name with a value only inside the kernel?"""
        if node in self.captured:
            return isinstance(self.captured[node].value, Axis)
        return isinstance(node, ast.Name) and node.id in self.own

    def unsupported(self, construct: ast.AST, node: ast.stmt | ast.expr) -> CuteError:
        if type(construct) in _IN_CPP:
            what, instead = _IN_CPP[type(construct)]
            return self.program.at(node.lineno, only_in_cpp(f"hold {what}", instead))
        shown = f"`{ast.unparse(node).splitlines()[0]:.60}`"
        what, fix = _PYTHON_ONLY.get(type(construct), (shown, ""))
        why = f"A body holds {ALLOWED}."
        return self.program.refuse(node, f"A kernel can't hold {what}.", why, fix)
