"""Gives each expression of the grammar its value, by calling the model."""

from collections import ChainMap
from dataclasses import replace
from typing import Any

from lark import Token, Tree

from ..algebra import CuteError, Swizzle, dyn, get, to_text
from ..algebra.integers import Dyn
from ..algebra.layout import Mapping
from ..tensors.element_types import ElementType
from . import operators as arithmetic
from . import paste_limits as limits
from . import vocabulary
from .comma import describe_trap
from .grammars import start
from .meanings import Function, Members, RawPointer, Unknown
from .pasted import Pasted

Node = Any  # a lark Tree, whose children are trees, tokens or None as the grammar says
_MAX_LEVELS = 4 * limits.MAX_DEPTH
_TAKE_ANY_POINTER = ("make_gmem_ptr", "make_smem_ptr", "reinterpret_cast")


class Expressions:
    """`names` holds what was declared: a value, or the `Unknown` that says why it has none."""

    def __init__(self, pasted: Pasted, python: bool) -> None:
        self.pasted, self.python = pasted, python
        self.names: ChainMap[str, Any] = ChainMap()
        self.traps: list[str] = []
        self.levels = self.work = 0

    def value(self, node: Node) -> Any:
        self.levels += 1
        try:
            if self.levels > _MAX_LEVELS:
                raise CuteError(f"This expression nests deeper than the limit, {_MAX_LEVELS}.")
            result = getattr(self, f"_{node.data}", self._chain)(*node.children)
            limits.measure(result)
            return result
        except CuteError as error:
            if not error.place:
                error.place = self.pasted.place(start(node))
            raise
        finally:
            self.levels -= 1

    def value_or_unknown(self, node: Node) -> Any:
        try:
            return self.value(node)
        except Unknown as unknown:
            return unknown.with_traceback(None)

    def _number(self, text: Token) -> Any:
        return arithmetic.literal(text, self.python)

    def _string(self, text: Token) -> Any:
        raise Unknown("A string is no layout.", fix="Leave out the quotes.")

    def _decltype(self, inner: Node) -> Any:
        value = self.value(inner)
        return vocabulary.element_type("int") if isinstance(value, Dyn) else value

    def _pointer(self, target: Node) -> RawPointer:
        dtype = self.value(target)
        return RawPointer(dtype if isinstance(dtype, ElementType) else None)

    def _name(self, owner: Node, name: Token, template: Node) -> Any:
        if owner is None and name in self.names:
            found = self.names[name]
            if isinstance(found, Unknown):
                raise found
            if template is None:
                return found
            if name not in ("Layout", "Shape", "Stride", "Tensor"):
                raise Unknown(f"parse doesn't instantiate the template {name}.")
        if owner is not None and not self._is_namespace(owner):
            scope = self.value(owner)
            found = scope.get(name) if type(scope) is Members else vocabulary.nested(scope, name)
            if isinstance(found, Unknown) or found is None:
                raise found or Unknown(f"That struct declares no {name}.")
            return found
        arguments = tuple(map(self.value, template.children)) if template else None
        return self._run(name, lambda *_: vocabulary.look_up(name, arguments), arguments or ())

    def _is_namespace(self, node: Node) -> bool:
        name = node.children[1] if node.data == "name" else ""
        return name in ("cute", "cutlass", "std", "np") and name not in self.names

    def _member(self, owner: Node, name: Token, template: Node) -> Any:
        if self._is_namespace(owner):
            return self._name(owner, name, template)
        method = vocabulary.member(self.value(owner), name)
        if self.python and name not in vocabulary.METHODS:
            return method.run()  # there it is an attribute
        path = [self.value(index) for index in template.children] if template else []
        return replace(method, template=tuple(arithmetic.integer(i, "A mode") for i in path))

    def _call(self, callee: Node, arguments: Node) -> Any:
        function = self.value(callee)
        lenient = isinstance(function, Function) and function.name in _TAKE_ANY_POINTER
        evaluate = self.value_or_unknown if lenient and function.template else self.value
        values = self._in_order(function, arguments.children, evaluate)
        return self.apply(function, values, arguments.data == "braces")

    def _in_order(self, function: Any, nodes: list[Node], evaluate: Any) -> tuple[Any, ...]:
        """Python's keywords are read where they only name the argument that comes next."""
        keywords = [node.children[0] for node in nodes if node.data == "keyword"]
        expected = _KEYWORDS_OF.get(getattr(function, "name", ""), ())
        if keywords and keywords != list(expected[len(nodes) - len(keywords) : len(nodes)]):
            raise Unknown(
                f"parse doesn't know the keyword {keywords[0]} in this place.",
                fix="Pass the arguments by position.",
            )
        return tuple(evaluate(n.children[1] if n.data == "keyword" else n) for n in nodes)

    def apply(self, callee: Any, values: tuple[Any, ...], braces: bool) -> Any:
        if isinstance(callee, Function):
            return self._run(callee.name, callee.run, values + callee.template)
        if not values:
            return callee
        if type(callee) is tuple:
            return _filled(callee, values)
        if len(values) == 1 and vocabulary.is_integer_type(callee):
            return vocabulary.converted(values[0], callee)
        if isinstance(callee, Mapping | Swizzle) and not braces:
            return self._run("A call", lambda function, *at: function(*at), (callee, *values))
        raise Unknown(f"{to_text(callee)[:60]} takes no arguments here.")

    def _run(self, name: str, function: Any, arguments: tuple[Any, ...]) -> Any:
        self.work += (2 + sum(map(limits.measure, arguments))) ** 2
        if self.work > limits.MAX_WORK:
            raise CuteError(
                "The text asks for more work than the limit allows.",
                fix="Paste only the declarations that the last one needs.",
            )
        try:
            return function(*arguments)
        except TypeError:
            given = ", ".join(" ".join(to_text(value).split())[:60] for value in arguments[:6])
            raise CuteError(f"{name} can't take these arguments: {given or 'none'}.") from None

    def _subscript(self, owner: Node, *indices: Node) -> Any:
        value, coordinate = self.value(owner), tuple(map(self.value, indices))
        if type(value) is tuple:
            return get(value, *coordinate)
        return self.apply(value, coordinate, braces=False)

    def _braces(self, *items: Node) -> Any:
        return tuple(map(self.value, items))

    def _list(self, *items: Node) -> Any:
        return tuple(map(self.value, items))

    def _keyword(self, name: Token, _: Node) -> Any:
        raise Unknown(f"{name}= has no meaning here.")

    def _group(self, *parts: Node) -> Any:
        values = [self.value(part) for part in parts if isinstance(part, Tree)]
        if len(values) == 1 and parts[-2] != ",":
            return values[0]
        if self.python:
            return tuple(values)
        if len(values) < 2 or parts[-2] == ",":
            raise CuteError("C++ has no tuples in plain parentheses.", fix="Use make_shape(...).")
        self.traps.append(f"{describe_trap(values)}\nAt: {self.pasted.place(start(parts[0]))}")
        return values[-1]

    def _cast(self, target: Node, operand: Node) -> Any:
        dtype = self.value(target)
        if isinstance(dtype, RawPointer):
            return dtype
        return self.apply(dtype, (self.value(operand),), braces=True)

    def _prefix(self, sign: Token, operand: Node) -> Any:
        if sign in ("*", "&"):
            raise Unknown("parse doesn't follow pointers.")
        return arithmetic.unary(sign, self.value(operand))

    def _conditional(self, condition: Node, *branches: Node) -> Any:
        holds = arithmetic.integer(self.value(condition), "A condition")
        chosen, other = branches if holds else branches[::-1]
        value = self.value(chosen)
        # Int<1> and Int<2> are different types, and C++ settles on the int that both convert to.
        if type(value) is int and to_text(self.value_or_unknown(other)) != to_text(value):
            return dyn(value)
        return value

    def _chain(self, first: Node, *rest: Any) -> Any:
        """Operators of one precedence, from left to right."""
        value = self.value(first)
        if isinstance(value, RawPointer):
            return value  # a tensor's offsets count from its own pointer, wherever that is
        for sign, operand in zip(rest[::2], rest[1::2], strict=True):
            if sign in ("&&", "||") and bool(value) == (sign == "||"):
                return dyn(int(sign == "||"))
            value = arithmetic.binary(sign, value, self.value(operand), self.python)
        return value


_KEYWORDS_OF = {
    **dict.fromkeys(("Layout", "make_layout"), ("shape", "stride")),
    "make_ordered_layout": ("shape", "order"),
    "tile_to_shape": ("atom", "trg_shape", "order"),
    "make_composed_layout": ("inner", "offset", "outer"),
    **dict.fromkeys(("zipped_divide", "logical_divide", "tiled_divide"), ("target", "tiler")),
    "make_tiled_copy_tv": ("atom", "thr_layout", "val_layout"),
    "select": ("input", "mode"),
}


def _filled(types: Any, values: Any) -> Any:
    """`Shape<int,_4>{8, {}}`: the values give what the type leaves to run time."""
    if vocabulary.is_integer_type(types):
        return vocabulary.converted(values, types)
    if type(types) is not tuple:
        return types
    if type(values) is not tuple or len(values) != len(types):
        raise CuteError(f"This type needs one value for each of its {len(types)} modes.")
    return tuple(map(_filled, types, values))
