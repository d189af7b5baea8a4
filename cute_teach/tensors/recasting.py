"""`recast`: a tensor's bytes, read as elements of another type."""

from __future__ import annotations

import numpy as np

from ..algebra.arrays import BoolOrArray
from ..algebra.errors import CuteError, UnsoundError
from ..algebra.integers import Dyn, is_constant, minimum, value_of
from ..algebra.layout import Layout, integer_modes
from ..algebra.modes import plain_layout
from ..algebra.operation import checking, explained
from ..algebra.recast import recast_layout
from ..algebra.swizzled_layout import ComposedLayout, LayoutLike
from .element_types import ElementType, require_type
from .tensor import Tensor, require_tensor

__all__ = ["recast"]


@explained
def recast(tensor: Tensor, dtype: ElementType) -> Tensor:
    """The same bytes, read as another type."""
    pointer = require_tensor(tensor, "What is recast", of_data=True).pointer
    layout = recast_layout(tensor.layout, pointer.dtype.bits, require_type(dtype).bits)
    if dtype.bits >= 8 and type(pointer.address) is int and pointer.address % 8:
        raise CuteError(
            f"Can't recast {tensor} to {dtype}: it starts at bit {pointer.address % 8} of a byte.",
            why="A pointer to whole bytes can't point inside one. C++ fails an assert as it runs.",
            fix="Recast first, and slice afterwards.",
        )
    if checking.get() and dtype.bits > pointer.dtype.bits:
        _require_whole_vectors(tensor.layout, dtype.bits // pointer.dtype.bits, dtype)
    if max(pointer.dtype.bits, 8) < dtype.bits and type(layout) is Layout:
        # A vector starts at its lowest address, which under a negative stride is its last element.
        before = integer_modes(plain_layout(tensor))
        for (extent, step), (fewer, _) in zip(before, layout.modes, strict=True):
            pointer += minimum((extent - fewer) * step, 0)
    return Tensor(pointer.as_type(dtype), layout)


def uneven_stride(layout: LayoutLike, vector: int) -> tuple[int, int] | None:
    """The first run-time stride that `vector` doesn't divide, and the index of its first step."""
    index = 1
    for extent, stride in integer_modes(plain_layout(layout)):
        if isinstance(stride, Dyn):
            uneven = (stride.value % vector != 0) & (extent > 1)
            if np.any(uneven):
                return _first_where(stride, uneven), index
        index *= int(np.max(value_of(extent)))
    return None


def _first_where(integer: Dyn, holds: BoolOrArray) -> int:
    """The value of the first thread for which a condition holds."""
    values, chosen = np.broadcast_arrays(integer.value, holds)
    return int(values[chosen][0])


def _require_whole_vectors(layout: LayoutLike, vector: int, dtype: ElementType) -> None:
    """CuTe divides run-time integers by the vector's length without looking at the remainder."""
    start = f"CuTe compiles the recast of {layout} to {dtype}, but"
    if found := uneven_stride(layout, vector):
        stride, index = found
        raise UnsoundError(
            f"{start} its answer has the wrong elements: the run-time stride {stride} is no "
            f"multiple of {vector}.",
            why=f"One {dtype} holds {vector} elements. CuTe divides the stride by that, "
            "and drops the remainder.",
            fix="Make that stride static."
            if abs(stride) == 1
            else f"Pad that stride to a multiple of {vector}, or recast to a narrower type.",
            coordinate=index,
        )
    if type(layout) is ComposedLayout and isinstance(layout.offset, Dyn) and layout.offset % vector:
        raise UnsoundError(
            f"{start} its answer has the wrong elements: the run-time offset is no "
            f"multiple of {vector}.",
            why="CuTe divides the offset under the swizzle, and drops the remainder.",
            fix="Recast first, and slice afterwards.",
            coordinate=0,
        )
    modes = integer_modes(plain_layout(layout))
    steps = {abs(d) for n, d in modes if type(d) is int and not is_constant(n, 1)}
    for extent, step in modes:
        if isinstance(extent, Dyn) and type(step) is int and step % vector:
            span = extent.value * abs(step)
            # A mode may end inside a vector if another goes on from there.
            continued = (span < vector) & np.isin(span, list(steps - {abs(step)}))
            ragged = (span % vector != 0) & ~continued
            if np.any(ragged & ((extent > 1) | (steps == {abs(step)}))):
                count = _first_where(extent, ragged)
                raise UnsoundError(
                    f"{start} its last vector reaches past the tensor: the run-time mode "
                    f"{count}:{step} ends partway through one.",
                    why=f"One {dtype} holds {vector} elements, and CuTe rounds the extent up.",
                    fix=f"Make that extent a multiple of {vector // abs(step)}, or recast to a "
                    "narrower type.",
                    coordinate=count,
                )
