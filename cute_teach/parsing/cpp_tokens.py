"""Settles what a context-free grammar cannot, such as which `<` opens a template."""

from collections.abc import Iterator

from lark import Token

from .grammars import check_depth, start
from .pasted import Pasted

_NOTHING = Token("", "")
_UNREAD = {"for", "while", "switch", "do", "goto", "asm"}
_ENDS_A_TYPE = ("NAME", "_CLOSE", "_POINTER")


def retagged(tokens: list[Token], pasted: Pasted) -> list[Token]:
    _refuse_loops(tokens, pasted)
    tokens = _pointers(_signatures(_templates(tokens, pasted)))
    return list(_ended_defines(_casts(tokens)))


def _neighbours(tokens: list[Token]) -> Iterator[tuple[Token, Token, Token]]:
    return zip([_NOTHING, *tokens], tokens, [*tokens[1:], _NOTHING], strict=False)


def _semicolon(after: Token) -> Token:
    return Token("SEMICOLON", "", start_pos=after.end_pos, end_pos=after.end_pos)


def _refuse_loops(tokens: list[Token], pasted: Pasted) -> None:
    for token in tokens:
        if token in _UNREAD:
            what = f"parse reads declarations and expressions, and no `{token}`."
            raise pasted.error(start(token), what, fix="Leave that statement out.")


def _templates(tokens: list[Token], pasted: Pasted) -> list[Token]:
    """As in C++, `<` after a name opens a template unless the name is a variable's."""
    result: list[Token] = []
    opened: list[Token] = []
    variables = {"x", "y", "z"}  # threadIdx.x and its kin
    for before, token, after in _neighbours(tokens):
        in_template = bool(opened) and opened[-1] == "<"
        declared = before.type in ("NAME", "_DEFINE") or (before == "," and after == "=")
        if token.type == "NAME" and declared:
            variables.add(token)
        qualified = len(result) > 1 and result[-2] == "::"
        opens = before.type in ("NAME", "TEMPLATE") and (qualified or before not in variables)
        if token in ("(", "[", "{") or (token == "<" and opens):
            token = token.update("_OPEN") if token == "<" else token
            opened.append(token)
            check_depth(len(opened), pasted, token)
        elif token == ">" and in_template:
            token = token.update("_CLOSE")
            opened.pop()
        elif token in (")", "]", "}", ";") and in_template:
            break
        elif token in (")", "]", "}"):
            opened.pop()
        elif token in (">", "=") and result and result[-1].type == "GREATER":
            token = result.pop().update("SHIFT" if token == ">" else "ORDER", ">" + token)
        result.append(token)
    if opened:
        fix = "Add its '>'. If it means less-than, declare the name before it."
        raise pasted.error(start(opened[-1]), "This '<' is never closed.", fix=fix)
    return result


def _parentheses(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    opened = []
    for i, token in enumerate(tokens):
        if token == "(":
            opened.append(i)
        elif token == ")":
            yield opened.pop(), i


def _signatures(tokens: list[Token]) -> list[Token]:
    """In `void f(T* p) {`, the parentheses hold parameters, and no products."""
    result = [_NOTHING, _NOTHING, *tokens, _NOTHING]
    for left, right in list(_parentheses(result)):
        named = result[left - 1].type == "NAME" and result[left - 2].type in _ENDS_A_TYPE
        if named and result[right + 1] == "{":
            inside = result[left + 1 : right]
            result[left] = result[left].update("_SIGNATURE")
            result[left + 1 : right] = [
                token.update("MODIFIER") if token in ("*", "&", "&&") else token for token in inside
            ]
    return result[2:-1]


def _pointers(tokens: list[Token]) -> list[Token]:
    """`T*` is a pointer where no product could stand, and `T&` is just `T`."""
    result = []
    for i, (before, token, after) in enumerate(_neighbours(tokens)):
        no_operand = after in (")", ",", ">", "") or tokens[i + 2 : i + 3] == ["="]
        no_operand |= (token, after) == ("*", ";")  # an alias of a reference is refused
        modifies = token in ("*", "&", "&&") and before.type in _ENDS_A_TYPE and no_operand
        if not modifies and token.type != "MODIFIER":
            result.append(token)
        elif token == "*":
            result.append(token.update("_POINTER"))
    return result


def _casts(tokens: list[Token]) -> list[Token]:
    """Only a cast, as in `(void*)0` or `(int)-4`, is followed by an operand."""
    result = [_NOTHING, *tokens, _NOTHING]
    for left, right in list(_parentheses(result)):
        before, last, after = result[left - 1], result[right - 1], result[right + 1]
        operand = after.type in ("NAME", "NUMBER") and after.line == last.line
        signed = after in ("-", "&") and (last == "int" or last.type == "_POINTER")
        called = before.type in ("NAME", "_CLOSE", "DECLTYPE", "IF")
        if (operand or signed) and not called:
            result[right] = result[right].update("_CAST")
    return result[1:-1]


def _ended_defines(tokens: list[Token]) -> Iterator[Token]:
    """A `#define` ends with its line, and the last statement may lack its `;`."""
    defining = False
    for _, token, after in _neighbours(tokens):
        yield token
        defining = defining or token.type == "_DEFINE"
        if after is _NOTHING or (defining and token.line != after.line):
            defining = False
            yield _semicolon(token)
