"""Finds the variables that a C++ statement may change without assigning to them."""

import re
from collections.abc import Iterator

from ..algebra.integers import Dyn
from .code_values import Declared, Unknown
from .cpp_expression_reader import CppExpressionReader
from .grammars import Node, branches, name_of

# Library calls that print, wait or move a tensor's data. They change no layout and no integer.
ACTIONS = re.compile(
    r"print(?:f|_layout|_tensor|_latex|_svg)?|copy(?:_if|_aligned)?|cp_async_\w+|cout"
    r"|(?:__)?sync(?:threads|warp)|clear|fill|gemm|axpby"
)
_MAKES_A_VALUE = re.compile(r"make_(?!ref)\w+|partition_\w+|get_(?:thread_)?slice|sizeof")


def exposed(reader: CppExpressionReader, statement: Node) -> Iterator[Declared]:
    """Variables whose address is taken, or which go to a function or a stream that we can't see."""
    for node in statement.iter_subtrees():
        parts = branches(node)
        if node.data == "prefix" and node.children[0] == "&":
            yield from referred_to(reader, parts[0])
        elif node.data == "name" and (body := reader.macros.get(name_of(node))):
            if body.data == "call" and _is_opaque(reader, branches(body)[0]):
                yield from reader.names.values()
        elif node.data == "call" and _is_opaque(reader, parts[0]):
            for argument in (parts[0], *branches(parts[1])):
                yield from referred_to(reader, argument)
        elif node.data == "shift" and ">>" in node.children:
            from_stream = not isinstance(reader.value_or_unknown(parts[0]), int | Dyn)  # cin >> n
            for operand in parts[1:] if from_stream else ():
                yield from referred_to(reader, operand)


def referred_to(reader: CppExpressionReader, node: Node) -> Iterator[Declared]:
    """The variables that a reference to this expression could change. `n + 1` has none."""
    waiting, expanded = [node], set()
    while waiting:
        node = waiting.pop()
        parts, name = branches(node), name_of(node)
        if node.data == "name" and name in reader.macros and name not in expanded:
            expanded.add(name)
            waiting.append(reader.macros[name])
        elif node.data == "name":
            owner = parts[0] if node.children[0] is not None else None
            if variable := reader.variable(owner, name):
                yield variable
        elif node.data in ("member", "subscript"):
            waiting.append(parts[0])
        elif node.data in ("group", "braces", "parentheses", "cast", "conditional"):
            waiting += parts
        elif node.data == "call" and not _MAKES_A_VALUE.fullmatch(name_of(parts[0])):
            waiting += parts  # such as get<0>(shape), which returns a reference


def _is_opaque(reader: CppExpressionReader, callee: Node) -> bool:
    name = name_of(callee)
    known = ACTIONS.fullmatch(name) or _MAKES_A_VALUE.fullmatch(name) or name == "assert"
    if known and name not in reader.names:
        return False
    return isinstance(reader.value_or_unknown(callee), Unknown)
