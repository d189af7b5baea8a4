"""A kernel's source as a syntax tree, with the constants that it captures."""

import ast
import builtins
import inspect
import io
import tokenize
from collections import ChainMap
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType

from ..algebra.errors import CuteError


@dataclass(frozen=True)
class Program:
    """Lines are numbered as in the file or the notebook cell."""

    function: FunctionType
    definition: ast.FunctionDef
    lines: dict[int, str]
    comments: dict[int, str]

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def parameters(self) -> list[str]:
        return [parameter.arg for parameter in self.definition.args.args]

    @property
    def unfinished(self) -> bool:
        """Does the body still hold a `...`, as an exercise's stub does?"""
        return any(map(is_blank, ast.walk(self.definition)))

    def surroundings(self) -> Mapping[str, object]:
        """What the names from outside the body stand for now."""
        enclosing = {}
        cells = self.function.__closure__ or ()
        for name, cell in zip(self.function.__code__.co_freevars, cells, strict=True):
            with suppress(ValueError):  # not assigned yet
                enclosing[name] = cell.cell_contents
        return ChainMap(enclosing, self.function.__globals__, vars(builtins))

    def place(self, line: int) -> str:
        return f"line {line} of {self.name}: {self.lines[line].strip()}"

    def at(self, line: int, error: CuteError) -> CuteError:
        """`error`, which now cites `line` unless it cites one already."""
        error.place = error.place or self.place(line)
        return error

    def refuse(
        self, node: ast.stmt | ast.expr, what: str, why: str = "", fix: str = ""
    ) -> CuteError:
        return self.at(node.lineno, CuteError(what, why=why, fix=fix))


def is_blank(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is Ellipsis


def read_program(function: Callable[..., object]) -> Program:
    if not inspect.isfunction(function) or function.__name__ == "<lambda>":
        raise CuteError(f"@kernel goes above a function made with def, not {function!r:.60}.")
    try:
        lines, first = inspect.getsourcelines(function.__code__)
    except OSError:
        raise CuteError(
            f"Can't find the source text of {function.__name__}.",
            why="A kernel is translated from its text, which exec and a bare prompt don't keep.",
            fix="Define it in a notebook cell or in a file.",
        ) from None
    # A header makes an indented definition legal, and leaves its comments and strings alone.
    indented = lines[0][0].isspace()
    text = ("if True:\n" if indented else "\n") + "".join(lines)
    outer = ast.increment_lineno(ast.parse(text), first - 2).body[0]
    definition = outer.body[0] if isinstance(outer, ast.If) else outer
    if not isinstance(definition, ast.FunctionDef):
        raise CuteError(f"{function.__name__} must be a plain def.")
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    comments = {t.start[0] + first - 2: t.string[1:] for t in tokens if t.type == tokenize.COMMENT}
    numbered = {number: line.rstrip() for number, line in enumerate(lines, first)}
    return Program(function, definition, numbered, comments)
