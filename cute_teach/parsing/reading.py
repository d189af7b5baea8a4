"""Tells which kind of text was pasted, and hands it to the reader for that kind."""

import re
from typing import Any

from ..algebra import CuteError
from .declarations import read_source
from .pasted import Pasted, blank, only
from .printed import read_printed

_CPP = re.compile(
    r"::|\{\s*\}|\w\s*<\s*_\d|\b(?:auto|using|constexpr|typedef|decltype)\b|#define"
    r"|\b(?:Int|C|Layout|Shape|Stride|Copy_Atom)\s*<|\bmake_(?:shape|stride|coord|tile|tuple)\s*\("
    r"|\b(?:int|unsigned|size_t|u?int\d+_t) +\w+ *="
)
_PYTHON = re.compile(
    r"\b(?:None|dyn|cute\.\w+)\b|\b(?:Layout|ComposedLayout|Swizzle|Copy_Atom)\(|[(,] *\w+ *=[^=]"
    r"|[(,=]\s*\([^()]*[,(]|\A\s*\w+ *=[^;]*\Z|Layout(?:Left|Right)\s*\)"
)
_CALL = re.compile(r"\A\s*(?:\w+ *= *)?(?!ArithTuple|counting_iter|raw_ptr|tensor\()[\w.]{2,}\s*\(")
_PRINTED = re.compile(
    r"[\d)?}]\s*:\s*(?:[-_\d(?]|\Z)|\bSw?<|\A[-_\d\s(),@?|&=M]*\Z|\A[\w ]+[:=][-_\d\s(),]*\Z"
    r"|\ASwizzle<[-\d, ]*>\s+o\b"
)
_DIAGNOSTIC = re.compile(r"\[with |\{aka |\berror(?: \w+)?:|\binstantiation of\b")
_TYPE_NAME = re.compile(r"(?:cute::)?\b(?:(?:Composed)?Layout|TiledCopy|Copy_Atom)<|[<>]")


def read(text: str) -> Any:
    pasted = Pasted(text)
    code = pasted.without_comments()
    if not code.strip():  # a print is often kept in a comment
        code = re.sub(r"//+|/\*|\*/|#", lambda found: blank(found[0]), pasted.text)
        if not code.strip() or _CPP.search(code) or not _PRINTED.search(code):
            raise CuteError(
                "There is nothing to read: the text is empty, or all comments.",
                fix="Paste a printed layout such as (4,8):(8,1), or C++ declarations.",
            )
    if _DIAGNOSTIC.search(code) and _CPP.search(code):
        return read_source(pasted, _type_in_diagnostic(pasted, code), python=False)
    if _CPP.search(code):
        return read_source(pasted, _unquoted(code), python=False)
    if _PRINTED.search(code) and not (_CALL.match(code) and ":" not in code):
        return read_printed(pasted, code)
    if _PYTHON.search(code):
        return read_source(pasted, pasted.without_comments(python=True), python=True)
    return read_source(pasted, _unquoted(code), python=False)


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
