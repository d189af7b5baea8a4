"""The layouts of a thread's registers: the shape of a given layout, packed with no gaps."""

from __future__ import annotations

from .coalesce import filter_zeros
from .layout import Layout, Mapping, from_parts, make_ordered_layout
from .modes import get, plain_layout, rank, take
from .product import tiled_product
from .strides import compact_strides
from .tuples import all_static

__all__ = ["make_layout_like"]


def make_layout_like(x: Mapping) -> Layout:
    """No gaps, and strides in the same order as those of `x`. Stride 0 stays 0."""
    layout = plain_layout(x)
    return from_parts(layout.shape, compact_strides(filter_zeros(layout).shape, layout.stride))


def fragment_layout(x: Mapping) -> Layout:
    """Like `make_layout_like`, but mode 0 comes first in memory: it is an instruction's operand."""
    layout = plain_layout(x)
    if rank(layout) == 1 or not all_static(layout.shape):
        return Layout(layout.shape)
    first, rest = get(layout, 0), take(layout, 1, rank(layout))
    operand = from_parts(first.shape, compact_strides(filter_zeros(first).shape))
    return tiled_product(operand, make_ordered_layout(rest.shape, rest.stride))
