"""Rebuilds a printed atom or TiledCopy.

The print doesn't name the instruction, so we take the first one that prints the same layouts.
"""

from collections.abc import Iterator
from contextlib import suppress

from .. import tensors
from ..algebra import CuteError, Layout
from ..algebra.operation import require_layout
from ..tensors import Copy_Atom, make_tiled_copy_impl
from ..tensors.copy_ops import CopyOp
from ..tensors.element_types import ELEMENT_TYPES, ElementType, unsigned
from .cpp_integers import require_integer

_BY_WIDTH = {"16b": "half_t", "32b": "float32_t", "64b": "float64_t"}
_IN_THE_DSL = {"f16": "half_t", "bf16": "bfloat16_t", "f32": "float32_t", "f64": "float64_t"}
_SAME_FIELD = {
    "TV Layout tiled": "TiledLayout TV",
    "TV Layout Src": "ValLayoutSrc",
    "TV Layout Dst": "ValLayoutDst",
}
_FIELDS = {*_SAME_FIELD.values(), "ThrIdx", "Tiler MN", "ThrID", "ValLayoutRef", "ValueType"}


def field_name(label: str) -> str:
    """Which line of a printed copy has this label, if any. Spaces stand for underscores."""
    label = label.replace("_", " ")
    return label if label in _FIELDS else _SAME_FIELD.get(label, "")


def copy_from_fields(fields: dict[str, object]) -> object:
    tiled = "Tiler MN" in fields or "TiledLayout TV" in fields
    needed = ["Tiler MN", "TiledLayout TV"] * tiled + ["ValLayoutSrc", "ValLayoutDst", "ValueType"]
    if missing := [label for label in needed if label not in fields]:
        raise CuteError(
            f"This printed copy lacks its line {missing[0].replace(' ', '_')}.",
            fix="Paste all that was printed, down to ValueType.",
        )
    atom = _atom(fields)
    if not tiled:
        return atom
    layout_tv = require_layout(fields["TiledLayout TV"], "TiledLayout_TV")
    if not isinstance(tiler := fields["Tiler MN"], tuple | int | Layout):
        raise CuteError(f"Tiler_MN must be a static shape or layouts, not {tiler}.")
    copy = make_tiled_copy_impl(atom, layout_tv, tiler)
    return (
        copy.get_slice(require_integer(fields["ThrIdx"], "ThrIdx")) if "ThrIdx" in fields else copy
    )


def _atom(fields: dict[str, object]) -> Copy_Atom:
    dtype, sides = (
        printed_type(str(fields["ValueType"])),
        [fields["ValLayoutSrc"], fields["ValLayoutDst"]],
    )
    if dtype is None:
        raise CuteError(f"This package has no element type for {fields['ValueType']!s:.40}.")
    for op in _instructions(dtype):
        with suppress(CuteError):
            atom = Copy_Atom(op, dtype)
            if [atom.src, atom.dst] == sides:
                return atom
    raise CuteError(
        f"No instruction that this package models moves {sides[0]} to {sides[1]}.",
        why="It models ordinary loads and stores, cp.async, ldmatrix and stmatrix.",
    )


def _instructions(dtype: ElementType) -> Iterator[CopyOp]:
    widths = (bits for bits in (8, 16, 32, 64, 128) if bits >= dtype.bits)
    yield from (tensors.UniversalCopy(unsigned(bits)) for bits in widths)
    yield tensors.DefaultCopy
    yield from (op for op in vars(tensors).values() if isinstance(op, CopyOp))


def printed_type(word: str) -> ElementType | None:
    """An element type for C++'s `16b`, or for the DSL's `bf16`."""
    bits = "".join(filter(str.isdigit, word.partition("E")[0]))
    name = (_BY_WIDTH | _IN_THE_DSL).get(word, f"{'' if word[0] == 'i' else 'u'}int{bits}_t")
    return ELEMENT_TYPES.get(name, ELEMENT_TYPES.get("u" + name))
