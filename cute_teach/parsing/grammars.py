"""Runs a lark grammar over pasted text, and turns its complaints into errors that point."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from .paste_limits import MAX_DEPTH, MAX_TOKENS, too_deep, too_many_tokens
from .pasted import Pasted

Node = Tree[Token]

_PAIRS = {"(": ")", "[": "]", "{": "}"}
_STRAY_FIXES = {
    ":": "A printed layout is shape:stride, with no C++ around it.",
    "#": "Delete the #if and #undef lines, and keep what is compiled.",
    **dict.fromkeys("+-", "parse doesn't follow ++ or --. Write the assignment out."),
}


@cache
def grammar(name: str) -> Lark:
    text = Path(__file__).with_name(f"{name}.lark").read_text(encoding="utf-8")
    return Lark(text, parser="lalr", lexer="basic")


def lex(name: str, pasted: Pasted, text: str, first: int = 0) -> list[Token]:
    """The tokens of `text`, which stands at position `first` of what was pasted."""
    try:
        return list(_balanced(_shifted(grammar(name).lex(text), first), pasted))
    except UnexpectedCharacters as error:
        what = f"The character {error.char!r} has no meaning here."
        position, fix = first + (error.pos_in_stream or 0), _STRAY_FIXES.get(error.char, "")
        raise pasted.error(position, what, fix=fix) from None


def build(name: str, pasted: Pasted, tokens: list[Token]) -> Tree[Token]:
    parser = grammar(name).parse_interactive()
    try:
        for token in tokens:
            parser.feed_token(token)
        tree: Tree[Token] = parser.feed_token(Token("$END", ""))
    except UnexpectedToken as error:
        found = error.token
        ended = found.type == "$END" or not found
        what = "The text ends too soon." if ended else f"{found[:30]!r} was not expected here."
        position = tokens[-1].end_pos if found.type == "$END" else found.start_pos
        raise pasted.error(position or 0, what, fix=_wanted(name, error.expected)) from None
    return tree


def start(node: Tree[Token] | Token | None) -> int:
    """Where a node's first token is."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, Token):
            return node.start_pos or 0
        waiting += reversed(node.children) if node else []
    return 0


def branches(node: Node) -> list[Node]:
    """A node's children, without its tokens and the optional parts that are missing."""
    return [child for child in node.children if isinstance(child, Tree)]


def name_of(node: Node) -> str:
    """The last name in `a::b<...>` or `a.b`. Other nodes have none."""
    return str(node.children[1]) if node.data in ("name", "member") else ""


def _shifted(tokens: Iterable[Token], by: int) -> Iterator[Token]:
    for token in tokens:
        token.start_pos = start(token) + by
        token.end_pos = token.start_pos + len(token)
        yield token


def _balanced(tokens: Iterable[Token], pasted: Pasted) -> Iterator[Token]:
    opened: list[Token] = []
    for count, token in enumerate(tokens):
        if count == MAX_TOKENS:
            raise pasted.locate(too_many_tokens(), start(token))
        if token in _PAIRS:
            opened.append(token)
            check_depth(len(opened), pasted, token)
        elif token in _PAIRS.values():
            if not opened:
                raise pasted.error(start(token), f"This '{token}' closes nothing.")
            if token != (closer := _PAIRS[opened.pop()]):
                raise pasted.error(start(token), f"Expected '{closer}', and found '{token}'.")
        yield token
    if opened:
        raise pasted.error(start(opened[-1]), f"This '{opened[-1]}' is never closed.")


def check_depth(depth: int, pasted: Pasted, token: Token) -> None:
    if depth > MAX_DEPTH:
        raise pasted.locate(too_deep(), start(token))


def _wanted(name: str, expected: set[str]) -> str:
    spelled = {"NAME": "a name", "NUMBER": "a number", "INTEGER": "an integer", "_CLOSE": "'>'"}
    spelled |= {
        terminal.name: f"'{terminal.pattern.value}'"
        for terminal in grammar(name).terminals
        if re.fullmatch(r"[(),:;=]", terminal.pattern.value)
    }
    options = sorted(spelled[kind] for kind in expected if kind in spelled)
    return f"Write {' or '.join(options)} there." if 0 < len(options) <= 3 else ""
