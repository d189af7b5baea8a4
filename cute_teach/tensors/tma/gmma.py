"""Hopper's shared layouts: 8 rows of 16, 32, 64 or 128 bytes, swizzled as TMA and wgmma expect.

The swizzle acts on the byte address, so it is the same for every element type. It waits in the
layout until `make_tensor` moves it onto the pointer.

>>> from cute_teach import half_t
>>> GMMA.Layout_K_SW128_Atom(half_t)
Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)
>>> as_position_independent_swizzle_layout(_)
Sw<3,3,3> o _0 o (_8,_64):(_64,_1)
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from ...algebra.errors import CuteError
from ...algebra.layout import Layout
from ...algebra.recast import recast_layout, upcast
from ...algebra.swizzle import Swizzle
from ...algebra.swizzled_layout import ComposedLayout, LayoutLike, composition, smem_ptr_flag_bits
from ..element_types import ElementType, require_type
from ..tensor import Tensor, require_tensor

__all__ = [
    "GMMA",
    "as_position_independent_swizzle_layout",
    "as_position_independent_swizzle_tensor",
]


def swizzle_of_rows(row_bytes: int) -> Swizzle:
    """Permutes the 16-byte pieces of a row, by the number of the 128-byte line that they are in."""
    return Swizzle((row_bytes // 16).bit_length() - 1, 4, 3)


def _atom(major: Literal["K", "MN"], row_bytes: int) -> Callable[[ElementType], ComposedLayout]:
    def atom(dtype: ElementType) -> ComposedLayout:
        """Eight rows, for `tile_to_shape` to repeat. K: a row runs along mode 1. MN: mode 0."""
        bits = 8 * row_bytes
        rows = Layout((8, bits), (bits, 1)) if major == "K" else Layout((bits, 8))
        in_bits = ComposedLayout(swizzle_of_rows(row_bytes), 0, rows, smem_ptr_flag_bits(1))
        return upcast(in_bits, require_type(dtype).bits)

    kind = "INTER" if row_bytes == 16 else f"SW{row_bytes}"
    atom.__name__ = f"Layout_{major}_{kind}_Atom"
    atom.__qualname__ = f"GMMA.{atom.__name__}"
    return staticmethod(atom)


class GMMA:
    """C++'s namespace of that name. `SW128` has rows of 128 bytes, and `INTER` has no swizzle."""

    Layout_K_INTER_Atom = _atom("K", 16)
    Layout_K_SW32_Atom = _atom("K", 32)
    Layout_K_SW64_Atom = _atom("K", 64)
    Layout_K_SW128_Atom = _atom("K", 128)
    Layout_MN_INTER_Atom = _atom("MN", 16)
    Layout_MN_SW32_Atom = _atom("MN", 32)
    Layout_MN_SW64_Atom = _atom("MN", 64)
    Layout_MN_SW128_Atom = _atom("MN", 128)


def as_position_independent_swizzle_layout(layout: ComposedLayout) -> LayoutLike:
    """The same order in memory, with a swizzle that counts elements from the tile's start."""
    if not (type(layout) is ComposedLayout and layout.flag):
        raise CuteError(
            f"{layout!r:.200} has no swizzle that waits for a pointer.",
            why="Only a layout that prints smem_ptr[..](unset) counts bytes, not elements.",
            fix="Pass a layout made from a GMMA atom, before any slicing.",
        )
    return composition(recast_layout(layout.swizzle, 8, layout.flag.bits), layout.inner)


def as_position_independent_swizzle_tensor(tensor: Tensor) -> Tensor:
    """The same elements, with the swizzle moved from the pointer into the layout."""
    pointer = require_tensor(tensor, "What is converted", of_data=True).memory_pointer
    if pointer.space != "smem":
        raise CuteError(
            f"{tensor} is not in shared memory.",
            why="Only a shared pointer carries a swizzle.",
            fix="Use this tensor as it is.",
            assertion="Expected smem tensor.",
        )
    if pointer.swizzle is None or type(tensor.layout) is not Layout:
        return tensor
    if np.any(past := pointer.address // 8 % pointer.swizzle.period):
        raise CuteError(
            f"{tensor} starts {np.max(past)} bytes into the pattern of its swizzle.",
            why="A swizzle in a layout counts from the tile's start, so it would give another "
            "order. C++ fails an assert as it runs.",
            fix=f"Convert before slicing, and align the tile to {pointer.swizzle.period} bytes.",
        )
    swizzle = recast_layout(pointer.swizzle, 8, pointer.dtype.bits)
    return Tensor(replace(pointer, swizzle=None), composition(swizzle, tensor.layout))


def in_elements(x: Tensor | ComposedLayout) -> Tensor | LayoutLike:
    """The same order in memory with no swizzle of byte addresses, wherever a tensor starts."""
    if isinstance(x, ComposedLayout):
        return as_position_independent_swizzle_layout(x) if x.flag else x
    pointer = x.pointer
    if x.holds_coordinates or pointer.swizzle is None or type(x.layout) is not Layout:
        return x
    past = int(pointer.address) % (8 * pointer.swizzle.period)
    start = replace(x.memory_pointer, address=pointer.address - past, swizzle=None)
    swizzle = recast_layout(pointer.swizzle, 8, pointer.dtype.bits)
    return Tensor(start, composition(swizzle, past // pointer.dtype.bits, x.layout))
