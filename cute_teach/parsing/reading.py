"""Tells which kind of text was pasted, and hands it to the reader for that kind."""

import ast
import re
from contextlib import suppress

from ..algebra import CuteError
from .code_values import Declared
from .cpp_statement_reader import read_cpp
from .pasted import Pasted, blank, only
from .printed import read_printed
from .python_reader import PythonReader

_CPP = re.compile(
    r"::|\{\s*\}|\w\s*<\s*_\d|\b(?:auto|using|constexpr|typedef|decltype)\b|#define"
    r"|\b(?:Int|C|Layout|Shape|Stride|Copy_Atom)\s*<|\bmake_(?:shape|stride|coord|tile|tuple)\s*\("
    r"|\b(?:int|unsigned|long|size_t|u?int\d+_t) +\w+ *=|(?:[\d)]|\w ) *\? *[-\w(][^?]*:"
)
_ONLY_PYTHON = re.compile(r"\b(?:None|True|False|dyn|import|cut(?:e|e_teach|lass)\.\w+)\b")
_LIKE_PYTHON = re.compile(
    r"\b(?:Layout|ComposedLayout|Swizzle|Copy_Atom)\(|\A\s*\w+ *=[^;]*\Z|Layout(?:Left|Right)\s*\)"
)
_PYTHON_SYNTAX = (ast.Tuple, ast.List, ast.keyword, ast.IfExp, ast.BoolOp, ast.Not, ast.Pow)
_CALL = re.compile(r"\A\s*(?:\w+ *= *)?(?!ArithTuple|counting_iter|raw_ptr|tensor\()[\w.]{2,}\s*\(")
_PRINTED_LAYOUT = re.compile(r"[\d)?}]\s*:\s*(?:[-_\d(?]|\Z)|\bSw?<|\ASwizzle<[-\d, ]*>\s+o\b")
_PRINTED_TUPLE = re.compile(r"(?:[\w ]+[:=])?(?:[_\d\s(),@?]|M_\d+\|\(\d+&\d+\)=|-(?=\d))*+")
_SUBTRACTION = re.compile(r"[\d)] *-")
_DIAGNOSTIC = re.compile(r"\[with |\{aka |\berror(?: \w+)?:|\binstantiation of\b")
_TYPE_NAME = re.compile(r"(?:cute::)?\b(?:(?:Composed)?Layout|TiledCopy|Copy_Atom)<|[<>]")


def read(text: str) -> list[Declared]:
    """All that the text prints or declares, in order."""
    pasted = Pasted(text)
    code = pasted.without_comments()
    if not code.strip():  # a print is often kept in a comment
        code = re.sub(r"//+|/\*|\*/|#", lambda found: blank(found[0]), pasted.text)
        if not code.strip() or _CPP.search(code) or not _is_printed(code):
            raise CuteError(
                "There is nothing to read: the text is empty, or all comments.",
                fix="Paste a printed layout such as (4,8):(8,1), or C++ declarations.",
            )
        return read_printed(pasted, code)
    is_cpp, syntax = bool(_CPP.search(code)), _python_syntax(pasted)
    if syntax and _ONLY_PYTHON.search(code):
        return PythonReader(pasted).read()
    if is_cpp and _DIAGNOSTIC.search(code):
        return read_cpp(pasted, _type_in_diagnostic(pasted, code))
    if not is_cpp and ast.FloorDiv in syntax:
        with suppress(CuteError):  # if it divides nothing, // starts a comment
            if not isinstance((found := PythonReader(pasted).read())[-1].value, CuteError):
                return found
    if not is_cpp and _is_printed(code):
        return read_printed(pasted, code)
    if not is_cpp and (
        syntax.intersection(_PYTHON_SYNTAX)
        or _ONLY_PYTHON.search(code)
        or _LIKE_PYTHON.search(code)
    ):
        return PythonReader(pasted).read()
    return read_cpp(pasted, _unquoted(pasted.as_cpp()))


def _python_syntax(pasted: Pasted) -> set[type[ast.AST]]:
    """The kinds of node in the text as Python reads it, or none if it isn't Python."""
    try:
        return set(map(type, ast.walk(PythonReader(pasted).tree)))
    except CuteError:
        return set()


def _is_printed(code: str) -> bool:
    if _PRINTED_LAYOUT.search(code):
        return ":" in code or not _CALL.match(code)
    return bool(_PRINTED_TUPLE.fullmatch(code.strip())) and not _SUBTRACTION.search(code)


def _unquoted(code: str) -> str:
    """Compilers put a type's name in quotes."""
    inside = code.strip()
    if len(inside) > 2 and inside[0] == inside[-1] and inside[0] in "'\"":
        first = code.index(inside[0])
        return only(code, first + 1, first + len(inside) - 1)
    return code


def _type_in_diagnostic(pasted: Pasted, code: str) -> str:
    """The one layout or copy that a compiler's message spells out."""
    spans: dict[str, tuple[int, int]] = {}
    first = depth = 0
    for found in _TYPE_NAME.finditer(code):
        if depth == 0 and len(found[0]) > 1:
            first, depth = found.start(), 1
        elif depth:
            depth += -1 if found[0] == ">" else 1
            name = "" if depth else code[first : found.end()]
            if re.search(r"(?:C<|\b_)-?\d|constant<", name):  # not the template's own parameters
                spans.setdefault(name.replace(" ", ""), (first, found.end()))
    if len(spans) != 1:
        raise pasted.error(
            next(iter(spans.values()))[0] if spans else 0,
            f"This compiler message spells out {len(spans) or 'no'} layouts.",
            fix="Paste just one type, from cute::Layout< to its last >.",
        )
    return only(code, *next(iter(spans.values())))
