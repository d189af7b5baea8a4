"""Runs through pasted declarations in order, and keeps the last thing that they declare."""

import warnings
from typing import Any

from lark import Token

from ..algebra import CuteError
from ..algebra.tuples import leaves
from ..tensors.element_types import ElementType
from . import operators as arithmetic
from . import vocabulary
from .comma import CommaWarning
from .expressions import Expressions, Node
from .grammars import build, lex, start
from .meanings import Function, Members, RawPointer, Unknown
from .pasted import Pasted
from .tokens import for_cpp, for_python

# Statements that act, and declare nothing.
_EFFECTS = ("print", "copy", "cp_async", "cout", "__sync", "syncthreads", "clear", "fill", "gemm")
_CHECKS = ("static_assert", "CUTE_STATIC_ASSERT", "CUTE_STATIC_ASSERT_V", "assert")
_DEDUCED = ("auto", "Layout", "Tensor", "TiledCopy", "ThrCopy", "ComposedLayout", "Copy_Atom")


def read_source(pasted: Pasted, code: str, python: bool) -> Any:
    program = _Program(pasted, python)
    tokens = (for_python if python else for_cpp)(lex("source", pasted, code), pasted)
    try:
        program.run(*(build("source", pasted, tokens).children if tokens else ()))
        result = program.result()
    except CuteError as error:
        if program.traps:
            error.why = f"{error.why} {program.traps[-1]}".strip()
        raise
    for trap in program.traps:
        warnings.warn(trap, CommaWarning, stacklevel=4)
    return result


class _Program(Expressions):
    def __init__(self, pasted: Pasted, python: bool) -> None:
        super().__init__(pasted, python)
        self.last: tuple[Any, Node] | None = None

    def run(self, *statements: Node) -> None:
        for statement in statements:
            try:
                getattr(self, f"do_{statement.data}")(*statement.children)
            except CuteError as error:
                raise self.pasted.locate(error, start(statement)) from None

    def result(self) -> Any:
        if self.last is None:
            raise CuteError("The text declares nothing.", fix="Paste a layout's declaration too.")
        value, node = self.last
        if isinstance(value, Unknown):
            raise self.pasted.locate(value, start(node))
        if isinstance(value, Function):
            raise self.pasted.error(start(node), f"{value.name} needs its arguments.")
        if type(value) is tuple and any(isinstance(x, ElementType) for x in leaves(value)):
            raise self.pasted.locate(vocabulary.run_time_type(), start(node))
        if any(isinstance(x, RawPointer | Function | Members) for x in leaves(value)):
            raise self.pasted.error(start(node), "This is no layout, tensor, copy or integer.")
        return value

    def declare(self, name: Token, value: Any) -> None:
        self.names[name] = value
        if not isinstance(value, RawPointer):
            self.last = value, name

    def do_alias(self, name: Token, value: Node) -> None:
        self.declare(name, self.value_or_unknown(value))

    do_assignment = do_alias

    def do_typedef(self, value: Node, name: Token) -> None:
        self.do_alias(name, value)

    def do_define(self, name: Token, value: Node) -> None:
        if value is not None and value.data in ("number", "group", "name", "call", "prefix"):
            self.do_alias(name, value)
        elif value is not None:
            why = "A macro is pasted as text, so its operators mix with those around it."
            self.declare(name, Unknown(f"Put the macro {name} in parentheses.", why=why))

    def do_declaration(self, kind: Node, *declarators: Node) -> None:
        deduced = kind.data == "name" and kind.children[1] in _DEDUCED and not kind.children[2]
        for name, initializer in (declarator.children for declarator in declarators):
            try:
                value = self._deduced(kind, initializer) if deduced else None
                self.declare(name, value if deduced else self._typed(kind, initializer))
            except Unknown as unknown:
                self.declare(name, self.pasted.locate(unknown, start(name)))

    def _deduced(self, kind: Node, initializer: Node) -> Any:
        if initializer is None or initializer.data == "extent":
            raise Unknown("This variable is given no value.")
        if initializer.data not in ("braces", "parentheses"):
            return self.value(initializer)
        values = tuple(map(self.value, initializer.children))
        if len(values) == 1 and not (kind.children[1] == "Layout" and type(values[0]) is tuple):
            return values[0]
        return self.apply(self.value(kind), values, braces=True)

    def _typed(self, kind: Node, initializer: Node) -> Any:
        made = self.value_or_unknown(kind)
        if isinstance(made, RawPointer):
            return made
        if initializer is not None and initializer.data == "extent":
            return RawPointer(made if isinstance(made, ElementType) else None)
        listed = initializer is None or initializer.data in ("braces", "parentheses")
        if isinstance(made, Unknown) and listed:
            raise made
        nodes = [] if initializer is None else initializer.children if listed else [initializer]
        values = tuple(map(self.value, nodes))
        if isinstance(made, ElementType) and not (values and vocabulary.is_integer_type(made)):
            raise Unknown("This variable is given no integer value.")
        if not listed and not isinstance(made, ElementType):
            return values[0]
        return self.apply(made, values, braces=True)

    def do_parameter(self, kind: Node, name: Node, default: Node) -> None:
        if name is None and kind.data != "name":
            return
        name, pointer = name or kind.children[1], kind.data == "pointer"
        value = (
            self.value_or_unknown(kind) if pointer else default and self.value_or_unknown(default)
        )
        self.names[name] = (
            value
            if pointer or default
            else Unknown(
                f"{name} is a parameter, and the text doesn't say what is passed for it.",
                fix=f"Declare {name} with a value in its place.",
            )
        )

    def do_expression(self, *parts: Node) -> None:
        first = parts[0]
        while first.data not in ("name", "member") and isinstance(first.children[0], type(first)):
            first = first.children[0]
        head = first.children[1] if first.data in ("name", "member") else ""
        arguments = parts[0].children[1].children if parts[0].data == "call" else []
        if head in _CHECKS and arguments:
            self._check(*arguments)
        elif head.startswith(_EFFECTS) and head not in self.names and parts[0].data != "name":
            if self.last is None and head.startswith("print") and len(arguments) == 1:
                self.last = self.value_or_unknown(arguments[0]), arguments[0]
        elif len(parts) > 1:
            raise CuteError("These values stand side by side.", fix="Paste one of them.")
        else:
            self.last = self.value_or_unknown(parts[0]), parts[0]

    def _check(self, condition: Node, *message: Node) -> None:
        holds = self.value_or_unknown(condition)
        if not isinstance(holds, Unknown) and not arithmetic.integer(holds, "An assertion"):
            quoted = message and message[0].data == "string"
            text = message[0].children[0].strip('"') if quoted else ""
            raise CuteError("The text's own assertion fails.", assertion=text)

    def do_block(self, *statements: Node) -> Members:
        self.names = self.names.new_child()
        self.run(*statements)
        members, self.names = Members(self.names.maps[0]), self.names.parents
        return members

    def do_function(self, _: Node, name: Token, *parts: Node) -> None:
        self.do_block(*parts)
        self.names[name] = Unknown(f"parse doesn't call {name}, or any function of the text's.")

    def do_scope(self, keyword: Token, name: Token, _bases: Node, block: Node) -> None:
        self.names[name] = members = self.do_block(*block.children)
        if keyword == "namespace":
            self.names.update(members)

    def do_enumeration(self, *parts: Node) -> None:
        self.run(*(part for part in parts if not isinstance(part, Token)))

    def do_guarded(self, keyword: Token, *parts: Node) -> None:
        """What an `if` only prints or copies is passed over."""
        for node in parts[-1].iter_subtrees() if parts else ():
            if node.data in ("alias", "typedef", "declaration", "assignment"):
                what = f"parse doesn't follow `{keyword}`, and this is declared under one."
                raise self.pasted.error(start(node), what, fix="Keep only the branch that runs.")

    def do_returned(self, *_: Node) -> None:
        """`return 0;` declares nothing."""
