"""How wide a copy may be: what the compiler can prove about neighbours and alignment."""

from __future__ import annotations

from math import gcd

from .coalesce import coalesce
from .composition import composition
from .divide import logical_divide
from .integers import is_constant
from .inverse import right_inverse
from .layout import Mapping, Wrapper, from_modes, split
from .modes import plain_layout, size
from .operation import explained, unchecked
from .swizzle import Swizzle, known_bits
from .swizzled_layout import ComposedLayout, LayoutLike

__all__ = ["max_common_vector"]


def _swizzle_of(x: Mapping) -> Swizzle | None:
    if type(x) is ComposedLayout:
        return x.swizzle
    return _swizzle_of(x.inner) if isinstance(x, Wrapper) else None


@explained
def max_common_vector(a: Mapping, b: Mapping) -> int:
    """How many elements, from the first on, are neighbours in both layouts.

    >>> from cute_teach import Layout
    >>> max_common_vector(Layout((4, 8), (1, 4)), Layout((4, 8), (1, 6)))
    4
    """
    if not all(getattr(x, "can_vectorize", True) for x in (a, b)):
        return 0
    with unchecked():  # only the first mode is read
        common = coalesce(composition(plain_layout(a), right_inverse(plain_layout(b))))
    extent, stride = common.modes[0]
    run = extent if type(extent) is int and is_constant(stride, 1) else 1
    swizzles = _swizzle_of(a), _swizzle_of(b)
    if swizzles[0] == swizzles[1]:
        return run
    return min(run, *(1 << swizzle.base for swizzle in swizzles if swizzle))


def max_alignment(layout: LayoutLike) -> int:
    """The number of elements that every run starts at a multiple of. Run-time strides pass."""
    if type(layout) is ComposedLayout:
        mask, fixed = known_bits(layout.offset)
        return gcd(1 << layout.swizzle.base, mask | fixed, max_alignment(layout.inner))
    with unchecked():
        static = from_modes(
            [
                (extent if type(extent) is int else 1, stride if type(stride) is int else 0)
                for extent, stride in coalesce(layout).modes
            ]
        )
        run, starts = split(logical_divide(static, right_inverse(static)))
    return gcd(size(run), *(stride for _, stride in starts.modes if type(stride) is int))
