"""Gives each C++ expression its value, by calling the model."""

from collections import ChainMap
from collections.abc import Callable
from dataclasses import replace

from lark import Token

from ..algebra import CuteError, Swizzle, get, to_text
from ..algebra.integers import Dyn
from ..algebra.layout import Mapping
from ..tensors.element_types import ElementType, bool_t
from . import cpp_integers as integers
from . import known_names
from . import paste_limits as limits
from .code_values import CallableName, Declared, Members, RawPointer, Unknown
from .comma import describe_trap
from .grammars import Node, branches, name_of, start
from .pasted import Pasted
from .source_reader import SourceReader

_NAMESPACES = ("cute", "cutlass", "std", "SM90", "GMMA")
_TAKE_ANY_POINTER = ("make_gmem_ptr", "make_smem_ptr", "reinterpret_cast")


class CppExpressionReader(SourceReader):
    def __init__(self, pasted: Pasted) -> None:
        super().__init__(pasted)
        self.names: ChainMap[str, Declared] = ChainMap()
        self.macros: dict[str, Node] = {}
        self.traps: list[str] = []

    def value(self, node: Node) -> object:
        with self.at(lambda: start(node)):
            method: Callable[..., object] = getattr(self, f"_{node.data}", self._chain)
            result = method(*node.children)
            limits.measure(result)
            return result

    def value_or_unknown(self, node: Node) -> object:
        try:
            return self.value(node)
        except Unknown as unknown:
            return unknown.with_traceback(None)

    def _number(self, text: Token) -> object:
        return integers.literal(text)

    def _string(self, text: Token) -> object:
        raise Unknown("A string is no layout.", fix="Leave out the quotes.")

    def _decltype(self, inner: Node) -> object:
        value = self.value(inner)
        if isinstance(value, Dyn) and inner.data != "group":  # decltype((n)) is a reference
            return integers.type_of(value)
        if limits.has_run_time_part(value):
            raise known_names.run_time_type()
        return value

    def _pointer(self, target: Node) -> RawPointer:
        dtype = self.value(target)
        return RawPointer(dtype if isinstance(dtype, ElementType) else None)

    def _name(self, owner: Node | None, name: Token, template: Node | None) -> object:
        if name in self.macros and template is None:
            return self._expanded(name)
        if owner is not None and not self._is_library(owner):
            scope = self.value(owner)
            if not isinstance(scope, Members):
                return known_names.nested(scope, name)
            if name not in scope:
                raise Unknown(f"That struct declares no {name}.")
            return _value_of(scope[name], template)
        # `using Layout = Layout<...>` in a struct is common, and leaves CuTe's template usable.
        hides_cute = template is None or name not in ("Layout", "Shape", "Stride", "Tensor")
        if owner is None and name in self.names and hides_cute:
            return _value_of(self.names[name], template)
        arguments = self._values(template) if template else None
        return self.call(name, lambda *_: known_names.look_up(name, arguments), arguments or ())

    def _expanded(self, name: Token) -> object:
        """A macro means what its text means where it is used."""
        body = self.macros[name]
        if body.data not in ("number", "group", "name", "call", "prefix"):
            why = "A macro is pasted as text, so its operators mix with those around it."
            raise Unknown(f"Put the macro {name} in parentheses.", why=why)
        del self.macros[name]  # it doesn't expand inside itself
        try:
            return self.call(name, lambda *_: self.value(body), tuple(body.iter_subtrees()))
        finally:
            self.macros[name] = body

    def _is_library(self, node: Node) -> bool:
        return name_of(node) in _NAMESPACES and name_of(node) not in self.names

    def _values(self, node: Node) -> tuple[object, ...]:
        return self._braces(*branches(node))

    def _braces(self, *items: Node) -> tuple[object, ...]:
        return tuple(integers.untyped(self.value(item)) for item in items)

    def _member(self, owner: Node, name: Token, template: Node | None) -> CallableName:
        method = known_names.member(self.value(owner), name)
        path = self._values(template) if template else ()
        return replace(method, template=tuple(map(known_names.as_static, path)))

    def _call(self, callee: Node, arguments: Node) -> object:
        function = self.value(callee)
        if isinstance(function, CallableName) and function.name in _TAKE_ANY_POINTER:
            evaluate = self.value_or_unknown if function.template else self.value
            return self.apply(function, tuple(map(evaluate, branches(arguments))), braces=False)
        if isinstance(function, CallableName) and function.name in ("min", "max"):
            typed = tuple(map(self.value, branches(arguments)))
            return self.call(function.name, function.run, typed)
        return self.apply(function, self._values(arguments), arguments.data == "braces")

    def apply(self, callee: object, values: tuple[object, ...], braces: bool) -> object:
        if isinstance(callee, CallableName):
            return self.call(callee.name, callee.run, values + callee.template)
        if not values:
            return callee
        if type(callee) is tuple:
            return filled(callee, values)
        if len(values) == 1 and (dtype := known_names.integer_type(callee)):
            return integers.converted(values[0], dtype)
        if isinstance(callee, Mapping | Swizzle) and not braces:
            return self.call("A call", lambda function, *at: function(*at), (callee, *values))
        raise Unknown(f"{to_text(callee)[:60]} takes no arguments here.")

    def _subscript(self, owner: Node, index: Node) -> object:
        value, coordinate = self.value(owner), self._braces(index)
        if type(value) is tuple:
            return self.call("An index", get, (value, *coordinate))
        return self.apply(value, coordinate, braces=False)

    def _group(self, opening: Token, *parts: Node | Token) -> object:
        values = [self.value(part) for part in parts if not isinstance(part, Token)]
        if not values or parts[-2] == ",":
            raise CuteError("C++ has no tuples in plain parentheses.", fix="Use make_shape(...).")
        if len(values) > 1:
            self.traps.append(f"{describe_trap(values)}\nAt: {self.pasted.place(start(opening))}")
        return values[-1]

    def _cast(self, target: Node, operand: Node) -> object:
        dtype = self.value(target)
        if isinstance(dtype, RawPointer):
            return dtype
        return self.apply(dtype, (self.value(operand),), braces=True)

    def _prefix(self, sign: Token, operand: Node) -> object:
        if sign in ("*", "&"):
            raise Unknown("parse doesn't follow pointers.")
        return integers.unary(sign, self.value(operand))

    def _conditional(self, condition: Node, *options: Node) -> object:
        holds = integers.require_integer(self.value(condition), "A condition")
        value, other = (self.value(options[0 if holds else 1]), options[1 if holds else 0])
        if not isinstance(value, int | Dyn):
            return value
        # Both branches decide the type. Int<1> and Int<2> differ, so C++ settles on int.
        try:
            rival = integers.require_integer(self.value(other), "Each branch of ?:")
        except Unknown:
            raise
        except CuteError:  # such as the division in `n ? 8 / n : 0`, which never happens
            rival = Dyn(0)
        if type(value) is type(rival) is int and value == rival:
            return value
        own = integers.type_of(value)
        dtype = own if own == integers.type_of(rival) else integers.common_type(value, rival)
        return integers.converted(integers.wrapped(int(value), dtype), dtype)

    def _chain(self, first: Node, *rest: Node | Token) -> object:
        """Operators of one precedence, from left to right."""
        value = self.value(first)
        if isinstance(value, RawPointer):
            return value  # a tensor's offsets count from its own pointer, wherever that is
        signs = [part for part in rest if isinstance(part, Token)]
        operands = [part for part in rest if not isinstance(part, Token)]
        for sign, operand in zip(signs, operands, strict=True):
            if sign in ("&&", "||") and bool(value) == (sign == "||"):
                value = integers.binary(sign, value, self._skipped(operand))
            else:
                value = integers.binary(sign, value, self.value(operand))
        return value

    def _skipped(self, operand: Node) -> object:
        """An operand of && or || that isn't computed. It matters only by being static or not."""
        try:
            return self.value(operand)
        except CuteError:
            return integers.TypedInteger(0, bool_t)


def _value_of(variable: Declared, template: Node | None) -> object:
    if isinstance(variable.value, Unknown):
        raise variable.value
    if template is not None:
        raise Unknown(f"parse doesn't instantiate the template {variable.name}.")
    return variable.value


def filled(types: object, values: object) -> object:
    """`Shape<int,_4>{8, {}}`: the values give what the type leaves to run time."""
    if dtype := known_names.integer_type(types):
        return integers.untyped(integers.converted(values, dtype))
    if type(types) is not tuple:
        if values not in ((), types):
            raise CuteError(f"{to_text(values)[:60]} is not of the type {to_text(types)[:60]}.")
        return types
    if type(values) is not tuple or len(values) != len(types):
        raise CuteError(f"This type needs one value for each of its {len(types)} modes.")
    return tuple(map(filled, types, values))
