"""Tensors over a kernel's shared arrays, so that findings can name elements and views draw them."""

import re
from math import prod

from ..algebra.layout import Layout
from ..algebra.strides import LayoutRight
from ..machine.buffers import Buffer
from ..tensors.element_types import ELEMENT_TYPES, ElementType, uint8_t
from ..tensors.pointers import Pointer
from ..tensors.tensor import Tensor

_OTHER_NAMES = {
    "int32_t": ["int"],
    "uint32_t": ["unsigned", "unsigned int"],
    "int8_t": ["signed char"],
    "uint8_t": ["unsigned char"],
    "int16_t": ["short"],
    "uint16_t": ["unsigned short"],
    "int64_t": ["long", "long long"],
    "uint64_t": ["unsigned long", "unsigned long long", "size_t"],
    "half_t": ["half", "__half"],
    "bfloat16_t": ["__nv_bfloat16"],
}
_TYPES = {
    name: dtype
    for dtype in ELEMENT_TYPES.values()
    for name in (dtype.cpp.removeprefix("cute::"), *_OTHER_NAMES.get(dtype.name, ()))
}
_BESIDE_THE_TYPE = re.compile(
    r"\b(alignas|__align__)\s*\(([^()]|\([^()]*\))*\)|\b(volatile|static|extern)\b|\w+::"
)


def describe_array(buffer: Buffer, source: str, usual: ElementType | None) -> tuple[Tensor, bool]:
    """A tensor over all of it, and whether its elements are those of the declaration.

    `source` ends with the kernel. The PTX has only bytes. A type that the source doesn't
    spell out is taken to be the `usual` one of the kernel's arguments.
    """
    type_name, extents = _declaration(buffer.name, source)
    usual = usual if usual and 8 * buffer.nbytes % usual.storage_bits == 0 else None
    dtype = _TYPES.get(type_name) or usual or uint8_t
    count = 8 * buffer.nbytes // dtype.storage_bits
    inner = [int(extent) for extent in extents[1:] if extent.isdigit()]
    if len(inner) < len(extents) - 1 or count < prod(inner):
        inner = []
    layout = Layout((max(count // prod(inner), 1), *inner), LayoutRight)
    is_parameter = extents and re.search(rf"(class|typename)\s+{re.escape(type_name)}\b", source)
    is_declared = type_name in _TYPES or bool(usual and is_parameter)
    return Tensor(Pointer(dtype, "smem", buffer), layout), is_declared


def _declaration(name: str, source: str) -> tuple[str, list[str]]:
    """The type and the extents, as they are written, of the last shared variable of this name."""
    for text in reversed(re.findall(r"__shared__([^;{]*);", source)):
        found = re.fullmatch(
            r"\s*([\w ]+?)\s+(\w+\s*(?:[\[,].*)?)", _BESIDE_THE_TYPE.sub(" ", text), re.S
        )
        for declared, extents in (
            re.findall(r"(\w+)\s*((?:\[[^\]]*\]\s*)*)", found[2]) if found else ()
        ):
            if found and declared == name:
                return " ".join(found[1].split()), re.findall(r"\[\s*(.*?)\s*\]", extents)
    return "", []
