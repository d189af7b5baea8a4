"""Runs through pasted C++ statements in order, and keeps what they declare."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from lark import Token

from ..algebra import CuteError, to_text
from ..algebra.integers import Dyn
from ..tensors.element_types import ElementType
from . import cpp_integers as integers
from . import known_names
from .code_values import BeyondReader, Declared, Members, RawPointer, Unknown
from .comma import CommaWarning
from .cpp_expression_reader import CppExpressionReader, filled
from .cpp_tokens import retagged
from .grammars import Node, branches, build, lex, name_of, start
from .paste_limits import has_run_time_part
from .pasted import Pasted

# Library calls that print, wait or move a tensor's data. They change no layout and no integer.
ACTIONS = re.compile(
    r"print(?:f|_layout|_tensor|_latex|_svg)?|copy(?:_if|_aligned)?|cp_async_\w+|cout|assert"
    r"|(?:__)?sync(?:threads|warp)|clear|fill|gemm|axpby"
)
_MAKES_A_VALUE = re.compile(r"make_(?!ref)\w+|partition_\w+|get_(?:thread_)?slice|sizeof")
_CHECKS = ("static_assert", "CUTE_STATIC_ASSERT", "CUTE_STATIC_ASSERT_V", "assert")
_DEDUCED = ("auto", "Layout", "Tensor", "TiledCopy", "ThrCopy", "ComposedLayout", "Copy_Atom")
_HOLD_STATEMENTS = ("block", "function", "scope", "templated", "define")
_LISTS = ("braces", "parentheses")


def read_cpp(pasted: Pasted, code: str) -> list[Declared]:
    program = _CppStatementReader(pasted, code)
    try:
        tokens = retagged(lex("cpp", pasted, code), pasted)
        statements = branches(build("cpp", pasted, tokens)) if tokens else []
    except CuteError as error:
        beyond = BeyondReader(error.what, fix=error.fix)
        beyond.place = error.place
        raise beyond from None
    try:
        program.run(*statements)
        declared = program.finish()
    except CuteError as error:
        if program.traps:
            error.why = f"{error.why} {program.traps[-1]}".strip()
        raise
    for trap in dict.fromkeys(program.traps):
        warnings.warn(trap, CommaWarning, stacklevel=5)
    return [replace(each, value=integers.untyped(each.value), dtype=None) for each in declared]


class _CppStatementReader(CppExpressionReader):
    def __init__(self, pasted: Pasted, code: str) -> None:
        super().__init__(pasted)
        self.code = code
        self.function_start = 0  # where the function that we are in begins

    def run(self, *statements: Node | None) -> None:
        for statement in filter(None, statements):
            with self.at(partial(start, statement)):
                nodes = () if statement.data in _HOLD_STATEMENTS else statement.iter_subtrees()
                for node in filter(self._may_change_variables, nodes):
                    self.lose_track(node, start(statement))
                getattr(self, f"do_{statement.data}")(*statement.children)

    @contextmanager
    def inside(self, *inherited: Members) -> Iterator[Members]:
        """A new scope."""
        outer, members = self.names, Members()
        for base in inherited:
            members.update(base)
        self.names = outer.new_child(members)
        yield members
        self.names = outer

    def _may_change_variables(self, node: Node) -> bool:
        """It takes an address, reads a stream, or calls a function that we can't see into."""
        if node.data == "name" and (body := self.macros.get(name_of(node))):
            node = body
        if node.data == "shift" and ">>" in node.children:
            return not isinstance(self.value_or_unknown(branches(node)[0]), int | Dyn)
        if node.data != "call":
            return node.data == "prefix" and node.children[0] == "&"
        name = name_of(callee := branches(node)[0])
        is_harmless = ACTIONS.fullmatch(name) or _MAKES_A_VALUE.fullmatch(name)
        is_harmless = is_harmless if name not in self.names else None
        return not is_harmless and isinstance(self.value_or_unknown(callee), Unknown)

    def lose_track(self, node: Node, position: int) -> None:
        """What it names may change from here on. A static value can't: its type holds all of it."""
        named = set(map(name_of, node.iter_subtrees()))
        scopes = [
            self.names,
            *(x.value for x in self.names.values() if isinstance(x.value, Members)),
        ]
        for variable in (each for scope in scopes for each in scope.values()):
            if not (variable.name in named or named & self.macros.keys()):
                continue
            if not variable.const and (variable.dtype or has_run_time_part(variable.value)):
                error = Unknown(
                    f"This statement may change {variable.name}, and parse can't follow how.",
                    fix=f"Leave the statement out, or declare {variable.name} const.",
                )
                variable.value, variable.dtype = self.pasted.locate(error, position), None

    def declare(self, name: Token, value: object, const: bool = True) -> Declared:
        dtype = integers.type_of(value) if isinstance(value, Dyn) else None
        variable = self.names[name] = Declared(str(name), value, start(name), const, dtype)
        if not isinstance(value, RawPointer):
            self.declared.append(variable)
        return variable

    def do_alias(self, name: Token, value: Node) -> None:
        self.declare(name, self.value_or_unknown(value))

    def do_typedef(self, value: Node, name: Token) -> None:
        self.do_alias(name, value)

    def do_define(self, name: Token, value: Node | None) -> None:
        if value is not None:
            self.macros[name] = value
            found = self.value_or_unknown(value)
            self.declared.append(Declared(str(name), found, start(name)))

    def do_assignment(self, name: Token, node: Node) -> None:
        variable, value = self.names.get(name), self.value_or_unknown(node)
        if name in self.macros:
            raise BeyondReader(f"parse doesn't follow an assignment to the macro {name}.")
        if variable is None:
            self.declare(name, value, const=False)
            return
        if variable.position < self.function_start:
            raise BeyondReader(
                f"A function assigns to {name}, and parse doesn't know when it is called.",
                fix="Paste only the statements that run, in their order.",
            )
        if variable.dtype and not isinstance(value, Unknown):
            variable.value = integers.converted(value, variable.dtype)
        elif isinstance(value, Unknown) or _same_type(variable.value, value):
            variable.value = value
        elif not isinstance(variable.value, Unknown | RawPointer):
            error = Unknown(f"parse doesn't convert this to the type that {name} has already.")
            variable.value = self.pasted.locate(error, start(node))
        if not isinstance(variable.value, RawPointer):
            self.declared = [*(each for each in self.declared if each is not variable), variable]

    def do_declaration(self, kind: Node, *declarators: Node) -> None:
        deduced = kind.data == "name" and name_of(kind) in _DEDUCED and not kind.children[2]
        made = None if deduced else self.value_or_unknown(kind)
        # The lexer drops `const` and `&`, so look for them in the text.
        before, first = self.code[: start(kind)], start(declarators[0])
        head = self.code[max(map(before.rfind, ";{}")) + 1 : first]
        const, reference = bool(re.search(r"\bconst(?:expr)?\b", head)), head.rstrip()[-1] == "&"
        for declarator in declarators:
            name, initializer = declarator.children[0], next(iter(branches(declarator)), None)
            assert isinstance(name, Token)
            if initializer and (reference or isinstance(made, Unknown)):  # perhaps a reference
                self.lose_track(initializer, start(kind))
            try:
                value = (
                    self._deduced(kind, initializer) if deduced else self._typed(made, initializer)
                )
            except Unknown as unknown:
                value = self.pasted.locate(unknown, start(name))
            variable = self.declare(name, value, const)
            if not reference:
                variable.dtype = variable.dtype or known_names.integer_type(made)

    def _deduced(self, kind: Node, initializer: Node | None) -> object:
        if initializer is None or initializer.data == "extent":
            raise Unknown("This variable is given no value.")
        if initializer.data not in _LISTS:
            return self.value(initializer)
        values = tuple(map(self.value, branches(initializer)))
        if len(values) == 1 and not (name_of(kind) == "Layout" and type(values[0]) is tuple):
            return values[0]
        return self.apply(self.value(kind), self._values(initializer), braces=True)

    def _typed(self, made: object, initializer: Node | None) -> object:
        if isinstance(made, RawPointer):
            return made
        if initializer is not None and initializer.data == "extent":
            return RawPointer(made if isinstance(made, ElementType) else None)
        if isinstance(made, Unknown):
            raise made
        if initializer is not None and initializer.data not in _LISTS:
            if isinstance(made, ElementType):
                return self._integer(made, self._braces(initializer))
            return filled(made, integers.untyped(self.value(initializer)))
        values = self._values(initializer) if initializer else ()
        if isinstance(made, ElementType):
            return self._integer(made, values)
        return self.apply(made, values, braces=True)

    def _integer(self, dtype: ElementType, values: tuple[object, ...]) -> object:
        if not (values and known_names.integer_type(dtype)):
            raise Unknown("This variable is given no integer value.")
        return self.apply(dtype, values, braces=True)

    def do_parameter(self, kind: Node, name: Token | None, default: Node | None) -> None:
        """In `class T`, the lexer has dropped `class`, so the name comes as the kind."""
        word, made = name or name_of(kind), self.value_or_unknown(kind) if name else None
        value: object = Unknown(
            f"{word} is a parameter, and the text doesn't say what is passed for it.",
            fix=f"Declare {word} with a value in its place.",
        )
        dtype = known_names.integer_type(made)
        if kind.data == "pointer":
            value = made
        elif default:
            value = self.value_or_unknown(default)
            if dtype and not isinstance(value, Unknown):
                value = integers.converted(value, dtype)
        const = not self.function_start or start(kind) < self.function_start
        self.names[word] = Declared(word, value, start(kind), const, dtype)

    def do_expression(self, *parts: Node) -> None:
        first = parts[0]
        while first.data not in ("name", "member") and branches(first)[:1] == first.children[:1]:
            first = branches(first)[0]
        head = name_of(first)
        arguments = branches(branches(parts[0])[1]) if parts[0].data == "call" else []
        if head in _CHECKS and arguments:
            self._check(*arguments)
        elif ACTIONS.fullmatch(head) and head not in self.names and parts[0].data != "name":
            if not self.declared and head.startswith("print") and len(arguments) == 1:
                self._keep(arguments[0])
        elif len(parts) > 1:
            raise CuteError("These values stand side by side.", fix="Paste one of them.")
        else:
            self._keep(parts[0])

    def _keep(self, node: Node) -> None:
        self.declared.append(Declared("", self.value_or_unknown(node), start(node)))

    def _check(self, condition: Node, *message: Node) -> None:
        holds = self.value_or_unknown(condition)
        if not isinstance(holds, Unknown) and not integers.require_integer(holds, "An assertion"):
            quoted = message and message[0].data == "string"
            text = str(message[0].children[0]).strip('"') if quoted else ""
            raise CuteError("The text's own assertion fails.", assertion=text)

    def do_block(self, *statements: Node | None) -> None:
        with self.inside():
            self.run(*statements)

    def do_templated(self, *parts: Node) -> None:
        """A template's parameters are in scope for one declaration."""
        with self.inside():
            self.run(*parts[:-1])
            with self.inside() as declared:
                self.run(parts[-1])
        self.names.update(declared)

    def do_function(self, _: Node, name: Token, *parts: Node | None) -> None:
        outer, self.function_start = self.function_start, start(name)
        self.do_block(*parts)
        self.function_start = outer
        error = Unknown(f"parse doesn't call {name}, or any function of the text's.")
        self.names[name] = Declared(name, error)

    def do_scope(self, keyword: Token, name: Token, bases: Node | None, block: Node) -> None:
        inherited = [self.value_or_unknown(base) for base in (branches(bases) if bases else ())]
        if keyword == "namespace" and name in self.names:  # it is opened again
            inherited = [self.names[name].value]
        with self.inside(*(base for base in inherited if isinstance(base, Members))) as members:
            self.run(*branches(block))
        self.names[name] = Declared(name, members)

    def do_enumeration(self, *parts: Node | Token) -> None:
        for part in parts:
            if not isinstance(part, Token) and isinstance(name := part.children[0], Token):
                value = self.value_or_unknown(branches(part)[0])
                self.declare(name, Dyn(int(value)) if isinstance(value, int | Dyn) else value)

    def do_guarded(self, keyword: Token, *parts: Node) -> None:
        """What an `if` only prints or copies is passed over."""
        for node in parts[-1].iter_subtrees() if parts else ():
            if node.data in ("alias", "typedef", "declaration", "assignment", "define"):
                what = f"parse doesn't follow `{keyword}`, and this is declared under one."
                error = BeyondReader(what, fix="Keep only the branch that runs.")
                raise self.pasted.locate(error, start(node))

    def do_returned(self, value: Node | None = None) -> None:
        """A function's result counts as declared, unless it is a status as in `return 0;`."""
        if value and value.data != "number":
            self._keep(value)


def _same_type(old: object, new: object) -> bool:
    """Whether two values differ only in their run-time integers."""
    patterns = (re.sub(r"(?<![\w<-])-?\d+", "?", to_text(value)) for value in (old, new))
    return type(old) is type(new) and len(set(patterns)) == 1
