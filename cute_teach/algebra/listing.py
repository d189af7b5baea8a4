"""A whole layout at once, as a NumPy array in 1-D coordinate order."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .arrays import Ints
from .errors import CuteError
from .integers import Int, value_of
from .layout import Layout, Mapping, Mode, integer_modes
from .modes import cosize, plain_layout
from .swizzled_layout import ComposedLayout
from .tuples import product

MAX_LISTED = 1 << 24


def require_listable(layout: Mapping) -> None:
    if (count := int(product(plain_layout(layout).shape))) > MAX_LISTED:
        raise CuteError(
            f"{layout} has {count:,} elements, and at most {MAX_LISTED:,} can be listed.",
            fix="List one tile or slice of it, or call it at the coordinates that you need.",
        )
    if np.max(value_of(cosize(layout))) >= 1 << 63:
        raise CuteError(f"The offsets of {layout} are past the limit of a listing, 2^63.")


def spread(modes: Sequence[Mode], start: Int = 0) -> Ints:
    """`start` plus each offset. Integers that hold arrays add their axes after the first."""
    values = [np.asarray(value_of(v), np.int64) for v in (start, *(d for _, d in modes))]
    lanes = (1,) * max(value.ndim for value in values)
    listed = np.zeros((1, *lanes), np.int64)
    for (extent, _), stride in zip(modes, values[1:], strict=True):
        if (count := int(extent)) > 1:
            grown = np.arange(count).reshape(count, 1, *lanes) * stride + listed
            listed = grown.reshape(-1, *grown.shape[2:])
    return listed + values[0] if values[0].ndim or values[0] else listed


def list_offsets(layout: Layout | ComposedLayout) -> Ints:
    if isinstance(layout, ComposedLayout):
        return layout.swizzle(spread(layout.inner.modes, layout.offset))
    return spread(integer_modes(layout))
