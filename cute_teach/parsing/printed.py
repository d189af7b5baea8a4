"""Reads what `print`, `print_layout` and `print_tensor` write, in C++ and in the Python DSL."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from lark import Token, Tree

from ..algebra import ComposedLayout, CuteError, E, Layout, Swizzle, composition, dyn, upcast
from ..algebra.swizzle import mixed_bits
from ..algebra.tuples import wrap
from . import paste_limits as limits
from .grammars import build, lex, start
from .pasted import Pasted
from .printed_copy import copy_from_fields

# Where a value starts. What stands before it on the line is a label.
_HEAD = re.compile(
    r"(?<![\w@.-])(?:(?:Sw?|Swizzle) *<|\w*(?:ptr|mem_)[\[<]|raw_ptr\(|ArithTuple|counting_iter"
    r"|\([(\s]{0,80}[-_\d?)]|\({80}|M_\d+\||_?-?\d+(?: *: *[-_\d?]+(?![ \d]*:)| *$)|\?[^:]{0,40}:)"
)
_FIELD = re.compile(r" *Value ?[Tt]ype: *(\w+)")
_TABLE_ROW = re.compile(r"[-+|=\s\d.,eE\[\]]*|(?: +\([-_\d,()]++){2,} *|.*\]\]\)?\s*")
_LOOKS_LIKE_DATA = re.compile(r"[\d)]\s*:\s*[-_\d(]|[()]")
_PART_OF_A_VALUE = re.compile(
    r"(?<!\w)\([^()]*\) *:|\([^()]*$|\) *:$|(?<= )o +|^ *[-\d._]*\d(?!\d*[:.)] )"
)
_STATIC_MARK = re.compile(r"(?<![\w\]>])_-?\d|M_\d")


class Printed(NamedTuple):
    label: str
    first: int
    text: str


def read_printed(pasted: Pasted, code: str) -> Any:
    forms = list(_forms(pasted, code))
    if not forms:
        raise pasted.error(
            len(code) - len(code.lstrip()),
            "No printed value starts here.",
            fix="Write a layout as shape:stride, with numbers, such as (4,8):(8,1).",
        )
    if sum(len(form.text) for form in forms) > 4 * limits.MAX_TOKENS:
        raise CuteError(
            f"The printed values have more than {4 * limits.MAX_TOKENS:,} characters, the limit.",
            fix="Paste only the one that you want.",
        )
    fields = {form.label.strip(" :").replace("_", " "): form for form in forms}
    if "ThrID" in fields or "Tiler MN" in fields:
        try:
            return copy_from_fields(_Fields(pasted, fields))
        except CuteError as error:
            raise pasted.locate(error, forms[0].first) from None
    return _last_whole([(form, _value(pasted, form)) for form in forms])


class _Fields(dict[str, Any]):
    def __init__(self, pasted: Pasted, forms: dict[str, Printed]) -> None:
        for label, form in forms.items():
            # A thread's number has no underscore even in C++, where it is a run-time integer.
            word = label.lower() in ("valuetype", "value type")
            self[label] = form.text if word else _value(pasted, form, label == "ThrIdx")


def _forms(pasted: Pasted, code: str) -> Iterator[Printed]:
    """Each printed value, without the tables and captions around it."""
    position, after_value = 0, False
    while position < len(code):
        end = _line_end(code, position)
        line = code[position:end]
        if field := _FIELD.match(line):
            yield Printed("ValueType", position + field.start(1), field[1])
        elif after_value and _TABLE_ROW.fullmatch(line):
            pass
        elif head := _HEAD.search(line):
            label, first = line[: head.start()], position + head.start()
            _check_label(pasted, label, position)
            end = _form_end(code, first, end)
            yield Printed(label, first, code[first:end].rstrip())
            after_value = True
        elif _LOOKS_LIKE_DATA.search(line):
            _check_label(pasted, line, position)
        position = end + 1


def _check_label(pasted: Pasted, label: str, position: int) -> None:
    """A label that holds part of a layout would make us read the wrong one."""
    label = re.sub(r"tensor\($|(?<=[\w>])\([\w ,]*\)(?= *[:=] )", lambda m: " " * len(m[0]), label)
    if found := _PART_OF_A_VALUE.search(label):
        raise pasted.error(
            position + found.start(),
            "This is no printed value, and no label for one.",
            fix="Write a layout as shape:stride, with whole numbers, such as (4,8):(8,1).",
        )


def _line_end(code: str, position: int) -> int:
    end = code.find("\n", position)
    return len(code) if end < 0 else end


def _form_end(code: str, first: int, end: int) -> int:
    """A value goes on to the next line while it is plainly unfinished."""
    while end < len(code) and end - first < 4 * limits.MAX_TOKENS:
        text, following = code[first:end].rstrip(), _line_end(code, end + 1)
        unfinished = text.count("(") > text.count(")") or text.endswith(" o")
        lacks_stride = text.endswith(":") and text.count("):") + text.count(") :") < 2
        lacks_stride = lacks_stride and not re.search(r":\s*[-_\d(]", text)
        if not (unfinished or lacks_stride or re.match(r"\s*(:|o )", code[end:following])):
            break
        end = following
    return end


def _last_whole(values: list[tuple[Printed, Any]]) -> Any:
    """The last value. Below a tensor, print_tensor repeats the header for each of its slices."""
    whole, result = values[0]
    for form, value in values[1:]:
        headers = whole.text.endswith(":") and form.text.endswith(":") and not form.label.strip()
        outer, inner = (wrap(getattr(x, "shape", ())) for x in (result, value))
        if not (headers and len(inner) < len(outer) and outer[: len(inner)] == inner):
            whole, result = form, value
    return result


def _value(pasted: Pasted, form: Printed, run_time: bool = False) -> Any:
    tree = build("printed", pasted, lex("printed", pasted, form.text, form.first))
    reader = _Reader(pasted, run_time or bool(_STATIC_MARK.search(form.text)))
    try:
        value = reader.chain(tree.children)
        limits.measure(value)
    except CuteError as error:
        raise pasted.locate(error, form.first) from None
    return value


class _Reader(NamedTuple):
    pasted: Pasted
    bare_is_run_time: bool

    def chain(self, parts: list[Any]) -> Any:
        """`a o b o c`: a pointer, a swizzle and its offset may stand before the layout."""
        kinds = [part.data if isinstance(part, Tree) else part.type for part in parts]
        if len(parts) == 1 and kinds != ["POINTER"]:
            return self.value(parts[0])
        if kinds[0] in ("POINTER", "tuple") and kinds[1:2] == ["swizzle"]:
            return self.chain(parts[1:])
        match kinds:
            case ["POINTER" | "tuple" | "INTEGER", "layout"]:
                swizzle = re.search(r"S<(\d+),(\d+),(-?\d+)>", str(parts[0]))
                layout = self.value(parts[1])
                if swizzle:
                    return _on_bytes(
                        Swizzle(*map(limits.integer, swizzle.groups())), parts[0], layout
                    )
                return layout
            case ["swizzle", "POINTER", "layout"]:
                return _on_bytes(self.value(parts[0]), parts[1], self.value(parts[2]))
            case ["swizzle", "layout"] if pointer := parts[0].children[3]:
                return _on_bytes(self.value(parts[0]), pointer, self.value(parts[1]))
            case ["swizzle", "layout"]:
                return composition(*map(self.value, parts))
            case ["swizzle", "INTEGER" | "MIXED_BITS" | "UNKNOWN", "layout"]:
                return ComposedLayout(*map(self.value, parts))
        raise CuteError(
            "These parts don't make a layout or a tensor.",
            fix="Write pointer o shape:stride, or Sw<B,M,S> o offset o shape:stride.",
        )

    def value(self, node: Tree[Token] | Token) -> Any:
        try:
            return self.leaf(node) if isinstance(node, Token) else self.branch(node)
        except CuteError as error:
            raise self.pasted.locate(error, start(node)) from None

    def branch(self, node: Tree[Any]) -> Any:
        if node.data == "swizzle":
            return Swizzle(*(limits.integer(str(text).lstrip("_")) for text in node.children[:3]))
        parts = tuple(map(self.value, node.children))
        limits.measure(parts)
        return Layout(*parts) if node.data == "layout" else parts

    def leaf(self, token: Token) -> Any:
        if token.type == "UNKNOWN":
            raise CuteError(
                f"'{token[:40]}' stands for a run-time integer whose value the DSL didn't print.",
                fix="Write the number in its place, or print it with cute.printf as the code runs.",
            )
        if token.type == "UNDERSCORE":
            return None
        numbers = [limits.integer(digits) for digits in re.findall(r"-?\d+", token)]
        if token.type == "MIXED_BITS":
            fixed, bits, mask, value = numbers
            if value != fixed | (bits & mask):
                raise CuteError(
                    f"{token} doesn't add up: the left side is {fixed | (bits & mask)}."
                )
            return mixed_bits(value, mask, fixed)
        number = dyn(numbers[0]) if self.bare_is_run_time and token[0] != "_" else numbers[0]
        return E(*numbers[:0:-1]) * number if token.type == "BASIS" else number


def _on_bytes(swizzle: Swizzle, pointer: str, layout: Layout) -> Any:
    """A swizzle on a pointer acts on byte addresses. Give the one that acts on elements."""
    width = re.search(r"[\[<: ](?:b?f|tf|u?i)?(\d{1,3})", pointer)
    bits = int(width[1]) if width else 0
    if bits not in (8, 16, 32, 64, 128):
        raise CuteError(f"A swizzled pointer needs elements of whole bytes: {pointer[:60]}.")
    address = re.search(r"0x[0-9a-fA-F]{1,16}", pointer)
    past_period = int(address[0], 16) % swizzle.period * 8 // bits if address else 0
    return composition(upcast(swizzle, bits // 8), dyn(past_period) if past_period else 0, layout)
