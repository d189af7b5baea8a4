"""Find a coordinate where CuTe's answer is wrong.

An operation comes here only when its shapes and strides leave a doubt. A layout of up to
`EXHAUSTIVE` coordinates is then tried at all of them, and a larger one where it can go wrong.
"""

from __future__ import annotations

from collections.abc import Callable
from math import prod

import numpy as np

from .arrays import BoolOrArray, Ints
from .basis import Stride, add
from .errors import CuteError, UnsoundError
from .integers import Dyn, value_of
from .layout import Layout
from .text import to_text
from .tuples import IntTuple, idx2crd, leaves, map_leaves, product

EXHAUSTIVE = 1 << 12


def indices_to_try(extents: list[int]) -> Ints:
    """The start of each mode, the far corners (where carries peak) and a fixed scatter between."""
    total = prod(extents)
    if total <= EXHAUSTIVE:
        return np.arange(total)
    if total >= 1 << 63:
        raise CuteError(f"A layout of {total:,} coordinates is past the limit, 2^63.")
    weights = np.cumprod([1, *extents[:-1]])
    last = np.array(extents) - 1
    random = np.random.default_rng(0)
    digits = random.integers(0, last + 1, (EXHAUSTIVE, len(extents)))
    corners = random.integers(0, 2, (256, len(extents))) * last
    starts = [np.arange(min(n, 256)) * weight for n, weight in zip(extents, weights, strict=True)]
    return np.unique(np.concatenate([*starts, digits @ weights, corners @ weights, [total - 1]]))


def first_difference(
    claimed: Callable[[Dyn], Stride],
    true: Callable[[Dyn], Stride],
    indices: Ints,
    lanes: BoolOrArray = True,
) -> tuple[int, IntTuple, IntTuple] | None:
    """The lowest index where two functions differ for one of `lanes`, with both their values."""
    index = Dyn(indices[:, None, None])  # the other two axes are the simulator's lanes
    got, wanted = add(0, claimed(index)), add(0, true(index))
    zero = add(_zeros_like(got), _zeros_like(wanted))  # gives both coordinates the same entries
    got, wanted = add(got, zero), add(wanted, zero)
    differs = np.zeros((len(indices), 1, 1), bool)
    for x, y in zip(leaves(got), leaves(wanted), strict=True):
        differs = differs | ((value_of(x) != value_of(y)) & lanes)
    if not differs.any():
        return None
    place = np.unravel_index(differs.argmax(), differs.shape)

    def there(x: IntTuple) -> IntTuple:
        if isinstance(x, tuple):
            return tuple(map(there, x))
        return int(np.broadcast_to(value_of(x), differs.shape)[place])

    return int(indices[place[0]]), there(got), there(wanted)


def _zeros_like(x: IntTuple) -> IntTuple:
    return map_leaves(lambda _: 0, x)


def check_composition(a: Layout, b: Layout, result: Layout) -> None:
    count, kept = int(product(b.shape)), int(product(result.shape))
    extents = [int(extent) for extent, _ in (result if kept == count else b).modes]
    if kept != count:
        raise UnsoundError(
            f"CuTe compiles this composition, but its answer {result} is wrong: it has {kept} "
            f"coordinates where B has {count}, so index {min(kept, count)} is lost.",
            why="A run-time extent of A doesn't divide B's, and CuTe checks only static ones.",
            fix="Tile mode by mode with a tuple, or choose extents that divide.",
            coordinate=idx2crd(min(kept, count), b.shape),
        )
    if found := first_difference(result.at, lambda i: a.at(b.at(i)), indices_to_try(extents)):
        index, got, wanted = found
        coordinate = idx2crd(index, b.shape)
        raise UnsoundError(
            f"CuTe compiles this composition, but its answer {result} is wrong: at coordinate "
            f"{coordinate} it gives {got}, but B gives {int(b.at(index))} there, and A of that "
            f"is {wanted}.",
            why=f"With A = {a} and B = {b}, B's steps run over the end of one of A's modes "
            f"{to_text(a.shape)} unevenly. CuTe follows each mode of B alone and drops that carry.",
            fix="Choose B's strides and extents to divide A's extents, or tile mode by mode with "
            "a tuple.",
            coordinate=coordinate,
        )
