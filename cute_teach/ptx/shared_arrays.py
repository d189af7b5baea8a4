"""Tensors over a kernel's shared arrays, so that findings can name elements and views draw them."""

import re
from math import prod

from ..algebra.layout import Layout
from ..algebra.strides import LayoutRight
from ..machine.buffers import Buffer
from ..tensors.element_types import ELEMENT_TYPES, ElementType, uint8_t
from ..tensors.pointers import Pointer
from ..tensors.tensor import Tensor

_TYPES = {each.cpp.removeprefix("cute::"): each for each in ELEMENT_TYPES.values()} | {
    name: ELEMENT_TYPES[same]
    for name, same in {
        "int": "int32_t",
        "unsigned": "uint32_t",
        "short": "int16_t",
        "half": "half_t",
        "__half": "half_t",
    }.items()
}


def describe_array(buffer: Buffer, source: str, usual: ElementType | None) -> tuple[Tensor, bool]:
    """A tensor over all of it, and whether its elements are those of the declaration.

    The PTX has only bytes. A type that the source doesn't spell out is taken to be the `usual` one
    of the kernel's arguments.
    """
    name = re.escape(buffer.name)
    found = re.search(
        rf"__shared__[^;]*?(\w+)\s+(?:[^;]*,\s*)?{name}\s*((?:\[[^\]]*\]\s*)*)[,;]", source
    )
    declared = _TYPES.get(found[1]) if found else None
    is_array = bool(
        found and found[2] and re.search(rf"(class|typename|using)\s+{found[1]}\b", source)
    )
    dtype = declared or usual or uint8_t
    count = 8 * buffer.nbytes // dtype.storage_bits
    inner = [int(extent) for extent in re.findall(r"\]\s*\[(\d+)(?=\])", found[2] if found else "")]
    is_literal = found and len(inner) == found[2].count("[") - 1 and inner
    shape = (
        (count // prod(inner), *inner) if is_literal and count >= prod(inner) else (max(count, 1),)
    )
    tensor = Tensor(Pointer(dtype, "smem", buffer), Layout(shape, LayoutRight))
    return tensor, bool(declared or (usual and is_array))
