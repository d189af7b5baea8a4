"""A kernel as a CuTe C++ file: one statement for one, with the learner's names and comments."""

import ast
import re
import textwrap
from dataclasses import dataclass

from ..tensors.element_types import ElementType
from .checked_kernel import CheckedKernel
from .cpp_arguments import Arguments, Parameter
from .cpp_expressions import Expressions
from .cpp_names import Names, comment
from .values import Element

HEADER = "#include <cute/tensor.hpp>\nusing namespace cute;\n"
IN_BOUNDS = """
template <class Coords, class... Bounds>
__device__ auto in_bounds(Coords coords, Bounds... bounds) {
  auto inside = [=](auto coord) { return (bool(cute::elem_less(coord, bounds)) && ...); };
  return cute::lazy::transform(coords, inside);
}
"""
SHARED = """\
  // shared_start is always 0. It hides the alignment from the assembler, which would
  // otherwise merge neighbouring accesses, and so change the bank conflicts.
  extern __shared__ __align__(128) char shared_bytes[];
"""
MAX_UNROLLED = 64
WIDTH = 90
_LOOSER_THAN_LESS = ast.BitAnd | ast.BitOr | ast.BitXor  # in C++, i < n & 3 is (i < n) & 3


class Source(str):
    """C++ text that shows as highlighted code when it ends a cell."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return fenced(self, "cpp")


def fenced(code: str, language: str) -> str:
    """Markdown for `code`, whatever it holds."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    label = "c++" if language == "cpp" else language  # the only name that Lab knows it by
    return f"{fence}{label}\n{code.rstrip()}\n{fence}"


@dataclass(frozen=True)
class Translation:
    source: Source
    entry: str
    parameters: list[Parameter]
    lines: dict[int, int]  # from each statement's Python line to its C++ line, counted from 1


def translate(checked: CheckedKernel) -> Translation:
    program = checked.program
    used = {node.id for node in ast.walk(program.definition) if isinstance(node, ast.Name)}
    names = Names(used | set(program.parameters))
    body = _Body(checked, names)
    body.block(program.definition.body, 1)

    # An element type is spelled out where it is used, so it needs no parameter.
    passed = {n: v for n, v in checked.arguments.items() if not isinstance(v, ElementType)}
    arguments = Arguments(names)
    rebuilt = [arguments.rebuild(value, name) for name, value in passed.items()]
    types = [names[f"Type.{name}"] for name in passed]
    declared = [f"{kind} {names[name]}" for kind, name in zip(types, passed, strict=True)]
    parameters = arguments.parameters
    if checked.shared_offsets:
        declared.append("char* shared_bytes")
        rebuilt.append("shared_bytes + shared_start")
        parameters.append(Parameter("int", "shared_start", 0))

    function, entry = names[program.name], names[f"{program.name}.kernel"]
    top = HEADER + IN_BOUNDS * body.expressions.uses_in_bounds
    top += "\n" + _listed("template <", [f"class {t}" for t in types] or ["class = void"]) + ">\n"
    top += _listed(f"__device__ void {function}(", declared) + ") {\n"
    for name, value in body.expressions.constants.items():
        top += _wrapped(f"  auto {name} = {value};") + "\n"
    top += "\n" * bool(body.expressions.constants)

    signature = _listed("    ", [f"{p.cpp_type} {p.name}" for p in parameters])
    bottom = f'}}\n\nextern "C" __global__ void {entry}(\n{signature}) {{\n'
    bottom += SHARED * bool(checked.shared_offsets)
    bottom += (
        f"  ::{function}("
        + ",".join("\n" + _wrapped(f"      {arg}") for arg in rebuilt)
        + ");\n}\n"
    )

    source = Source(top + "".join(line + "\n" for line in body.lines) + bottom)
    lines = {python: cpp + top.count("\n") for python, cpp in body.line_of.items()}
    return Translation(source, entry, parameters, lines)


def _listed(lead: str, entries: list[str]) -> str:
    """Entries after `lead`, with commas, on as many lines as it takes."""
    lines = [lead + "".join(entries[:1])]
    for entry in entries[1:]:
        lines[-1] += ","
        if len(lines[-1] + entry) + 4 > WIDTH:
            lines.append(" " * (len(lead) - 1))
        lines[-1] += " " + entry
    return "\n".join(lines)


def _wrapped(text: str) -> str:
    """Break each long line after the arguments that are a whole layout or atom."""

    def wrap(line: str) -> str:
        indent = " " * (len(line) - len(line.lstrip()) + 4)
        return line.replace(">{}, ", ">{},\n" + indent) if len(line) > WIDTH else line

    return "\n".join(map(wrap, text.splitlines()))


class _Body:
    def __init__(self, checked: CheckedKernel, names: Names) -> None:
        self.checked, self.names = checked, names
        self.expressions = Expressions(checked, names)
        self.lines: list[str] = []
        self.line_of: dict[int, int] = {}
        self.passed = checked.program.definition.lineno  # Python lines up to here are dealt with

    def block(self, statements: list[ast.stmt], depth: int) -> None:
        for statement in statements:
            self.catch_up(statement.lineno - 1, depth)
            self.statement(statement, depth)

    def catch_up(self, until: int, depth: int) -> None:
        """Carry over the comments and blank lines that stand between statements."""
        program = self.checked.program
        for number in range(self.passed + 1, until + 1):
            if number in program.comments:
                self.lines.append("  " * depth + comment(program.comments[number]))
            elif not program.lines[number] and self.lines:
                self.lines.append("")
        self.passed = max(self.passed, until)

    def emit(self, text: str, depth: int, node: ast.stmt, last: ast.stmt | ast.expr) -> None:
        """`text` stands for `node`, as far as the end of `last`."""
        last_line = last.end_lineno or last.lineno
        comments = self.checked.program.comments
        beside = [comments[n] for n in range(self.passed + 1, last_line + 1) if n in comments]
        self.lines.append("  " * depth + text + ("  " + comment("".join(beside)) if beside else ""))
        self.line_of.setdefault(node.lineno, len(self.lines))
        self.passed = max(self.passed, last_line)

    def statement(self, node: ast.stmt, depth: int) -> None:
        match node:
            case _ if node in self.checked.dead:
                self.as_comment(f"never taken: {ast.unparse(node)}", node, depth)
            case ast.Expr(value=ast.Constant(value=str() as text)):
                self.as_comment(textwrap.dedent(text).strip(), node, depth)
            case ast.If():
                self.branch(node, depth, "")
            case ast.For():
                self.loop(node, depth)
            case _:
                self.emit(self.simple(node) + ";", depth, node, node)

    def as_comment(self, text: str, node: ast.stmt, depth: int) -> None:
        self.lines += ["  " * depth + comment(" " + line.strip()) for line in text.splitlines()]
        self.passed = node.end_lineno or node.lineno

    def simple(self, node: ast.stmt) -> str:
        text, value_of = self.expressions.text, self.expressions.value
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=source):
                value = value_of(source)
                if isinstance(value, ElementType):
                    return f"using {self.names[name]} = {value.cpp}"
                # `auto` would keep a reference to a packed element, where Python takes its value.
                kind = value.tensor.pointer.dtype.cpp if isinstance(value, Element) else "auto"
                return f"{kind} {self.names[name]} = {text(source)}"
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=source):
                return f"auto [{self.expressions.listed(targets)}] = {text(source)}"
            case ast.Assign(targets=[target], value=source):
                tensor = getattr(value_of(target), "tensor", NotImplemented)
                return f"{text(target)} = {self.expressions.as_element(source, tensor)}"
            case ast.Expr(value=call):
                return text(call)
        return "return" if isinstance(node, ast.Return) else ""

    def branch(self, node: ast.If, depth: int, lead: str) -> None:
        test = self.expressions.text(node.test)
        if isinstance(self.expressions.value(node.test), int):
            # A macro would split its argument at the comma of size<1, 0>.
            test = f"({test})" if re.search(r"\w<[^()]*,", test) else test
            head = f"if constexpr (bool(CUTE_STATIC_V({test})))"
        else:
            head = f"if ({test})"
        self.emit(f"{lead}{head} {{", depth, node, node.test)
        self.block(node.body, depth + 1)
        match node.orelse:
            case [ast.If() as other] if other not in self.checked.dead:
                self.catch_up(other.lineno - 1, depth + 1)
                self.branch(other, depth, "} else ")
                return
            case [_, *_]:
                self.lines.append("  " * depth + "} else {")
                self.block(node.orelse, depth + 1)
        self.lines.append("  " * depth + "}")

    def loop(self, node: ast.For, depth: int) -> None:
        assert isinstance(node.iter, ast.Call) and isinstance(node.target, ast.Name)
        given = [self.expressions.value(arg) for arg in node.iter.args]
        texts = [self.expressions.as_int(arg) for arg in node.iter.args]
        start, stop = texts[:2] if len(texts) > 1 else ("0", texts[0])
        end = node.iter.args[len(texts) > 1]
        if isinstance(end, ast.BinOp) and (
            isinstance(end.op, _LOOSER_THAN_LESS) or not stop.startswith("int(")
        ):
            stop = f"({stop})"
        name = self.names[node.target.id]
        step = f"{name} += {texts[2]}" if len(texts) == 3 else f"++{name}"
        falling = len(given) == 3 and type(given[2]) is int and given[2] < 0
        static = [bound for bound in given if type(bound) is int]
        if len(static) == len(given) and len(range(*static)) <= MAX_UNROLLED:
            self.lines.append("  " * depth + "CUTE_UNROLL")
        head = f"for (int {name} = {start}; {name} {'>' if falling else '<'} {stop}; {step}) {{"
        self.emit(head, depth, node, node.iter)
        self.block(node.body, depth + 1)
        self.lines.append("  " * depth + "}")
