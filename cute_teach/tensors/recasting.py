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
    return recast_in_lanes(tensor, dtype, True)


def recast_in_lanes(tensor: Tensor, dtype: ElementType, lanes: BoolOrArray) -> Tensor:
    """`recast` in a kernel, where only the threads in `lanes` get this far and can be wrong."""
    pointer = require_tensor(tensor, "What is recast", of_data=True).pointer
    layout = recast_layout(tensor.layout, pointer.dtype.bits, require_type(dtype).bits)
    if dtype.bits >= 8 and type(pointer.address) is int and pointer.address % 8:
        raise CuteError(
            f"Can't recast {tensor} to {dtype}: it starts at bit {pointer.address % 8} of a byte.",
            why="A pointer to whole bytes can't point inside one. C++ fails an assert as it runs.",
            fix="Recast first, and slice afterwards.",
        )
    if checking.get() and dtype.bits > pointer.dtype.bits:
        _require_whole_vectors(tensor.layout, dtype.bits // pointer.dtype.bits, dtype, lanes)
    if max(pointer.dtype.bits, 8) < dtype.bits and type(layout) is Layout:
        # A vector starts at its lowest address, which under a negative stride is its last element.
        before = integer_modes(plain_layout(tensor))
        for (extent, step), (fewer, _) in zip(before, layout.modes, strict=True):
            pointer += minimum((extent - fewer) * step, 0)
    result = Tensor(pointer.as_type(dtype), layout)
    result.made_from = tensor, lambda other: recast(other, dtype)
    return result


def uneven_stride(
    layout: LayoutLike, vector: int, lanes: BoolOrArray = True
) -> tuple[int, int] | None:
    """The first run-time stride that `vector` doesn't divide, and the index of its first step."""
    index = 1
    for extent, stride in integer_modes(plain_layout(layout)):
        if isinstance(stride, Dyn):
            uneven = (stride.value % vector != 0) & (extent > 1) & lanes
            if np.any(uneven):
                return _first_where(stride, uneven), index
        index *= int(np.max(value_of(extent)))
    return None


def _first_where(integer: Dyn, holds: BoolOrArray) -> int:
    """The value of the first thread for which a condition holds."""
    values, chosen = np.broadcast_arrays(integer.value, holds)
    return int(values[chosen][0])


def _require_whole_vectors(
    layout: LayoutLike, vector: int, dtype: ElementType, lanes: BoolOrArray
) -> None:
    """CuTe divides run-time integers by the vector's length without looking at the remainder."""

    def wrong(fault: str, why: str, fix: str, coordinate: int) -> UnsoundError:
        what = f"CuTe compiles the recast of {layout} to {dtype}, but {fault}."
        why = f"One {dtype} holds {vector} elements, and CuTe {why}."
        return UnsoundError(what, why=why, fix=fix, coordinate=coordinate)

    if found := uneven_stride(layout, vector, lanes):
        stride, index = found
        pad = f"Pad that stride to a multiple of {vector}, or recast to a narrower type."
        raise wrong(
            f"gets the wrong elements: the run-time stride {stride} is no multiple of {vector}",
            "divides the stride by that and drops the remainder",
            "Make that stride static." if abs(stride) == 1 else pad,
            index,
        )
    offset = layout.offset if type(layout) is ComposedLayout else 0
    if isinstance(offset, Dyn) and np.any((offset.value % vector != 0) & lanes):
        raise wrong(
            f"gets the wrong elements: the run-time offset is no multiple of {vector}",
            "divides the offset under the swizzle by that and drops the remainder",
            "Recast first, and slice afterwards.",
            0,
        )
    modes = integer_modes(plain_layout(layout))
    steps = {abs(d) for n, d in modes if type(d) is int and not is_constant(n, 1)}
    for extent, step in modes:
        if isinstance(extent, Dyn) and type(step) is int and step % vector:
            span, other_steps = extent.value * abs(step), list(steps - {abs(step)})
            # A mode may end inside a vector if another goes on from there.
            continued = (span < vector) & np.isin(span, other_steps)
            if np.any(ragged := (span % vector != 0) & ~continued & lanes):
                count = _first_where(extent, ragged)
                raise wrong(
                    f"takes in elements outside it: the run-time mode {count}:{step} ends partway "
                    "through a vector",
                    "rounds the extent up",
                    f"Make that extent a multiple of {vector // abs(step)}, or recast to a "
                    "narrower type.",
                    count,
                )
