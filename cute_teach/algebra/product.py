"""Products: repeat a block. A second layout says how the copies are arranged.

>>> from cute_teach import Layout
>>> blocked_product(Layout((2, 2)), Layout((3, 4)))
((_2,_3),(_2,_4)):((_1,_4),(_2,_12))
"""

from __future__ import annotations

from .complement import complement
from .composition import composition
from .errors import CuteError
from .layout import Layout, Tiler, join, make_layout, make_ordered_layout, split
from .modes import cosize, pad_to_rank, rank, size
from .operation import product_operation, require_layout
from .steps import note
from .strides import LayoutLeft, Major
from .text import to_text
from .tilers import as_tile, by_mode, gather_tiles, unpack
from .tuples import IntTuple, all_static, as_shape, ceil_div, product, product_each

__all__ = [
    "blocked_product",
    "flat_product",
    "logical_product",
    "raked_product",
    "tile_to_shape",
    "tiled_product",
    "zipped_product",
]


@product_operation
def logical_product(block: Layout, tiler: Tiler) -> Layout:
    """(Block, Copies). Post-condition: mode 0 is `block`, and mode 1 has the tiler's size."""
    if type(tiler) is not Layout:
        if isinstance(tiler, tuple | list):
            return by_mode(
                logical_product, block, tiler, "logical_product: Too many modes in tiler."
            )
        if tiler is None:
            return block
        tiler = as_tile(tiler)
    note("1. Find where copies of the block can start without overlapping")
    places = complement(block, size(block) * cosize(tiler))
    note("2. Let the tiler pick among those places, and put the block in front")
    try:
        return join((block, composition(places, tiler)))
    except CuteError as error:
        if "Divisibility" in error.assertion:
            _blame_gaps(error, block, tiler, places)
        raise


def _blame_gaps(error: CuteError, block: Layout, tiler: Layout, places: Layout) -> None:
    """The user never wrote `places`, so say where it came from."""
    error.why = (
        f"The block has gaps, which the first copies fill, so copies start at {places}. "
        f"{error.what} {error.why}"
    )
    error.what = f"Can't arrange copies of the block {block} as {tiler}."
    error.fix = f"Use a block with no gaps, such as {make_layout(block.shape)}."


@product_operation
def zipped_product(block: Layout, tiler: Tiler) -> Layout:
    """((BlockM, BlockN), (CopiesM, CopiesN, ...))"""
    repeated = logical_product(block, tiler)
    note("Gather the block's modes into mode 0, and those that pick a copy into mode 1")
    return gather_tiles(repeated, tiler)


@product_operation
def tiled_product(block: Layout, tiler: Tiler) -> Layout:
    """((BlockM, BlockN), CopiesM, CopiesN, ...)"""
    return unpack(zipped_product(block, tiler), tile_too=False)


@product_operation
def flat_product(block: Layout, tiler: Tiler) -> Layout:
    """(BlockM, BlockN, CopiesM, CopiesN, ...)"""
    return unpack(zipped_product(block, tiler), tile_too=True)


@product_operation
def blocked_product(block: Layout, tiler: Layout) -> Layout:
    """((BlockM, CopiesM), (BlockN, CopiesN)): whole blocks lie side by side."""
    blocks, copies = _same_rank_product(block, tiler)
    note("Pair each mode of the block with that of the copies, block first: it stays together")
    return pair_modes(blocks, copies)


@product_operation
def raked_product(block: Layout, tiler: Layout) -> Layout:
    """((CopiesM, BlockM), (CopiesN, BlockN)): the copies are interleaved."""
    blocks, copies = _same_rank_product(block, tiler)
    note("Pair each mode of the copies with that of the block, copies first: they interleave")
    return pair_modes(copies, blocks)


def _same_rank_product(block: Layout, tiler: Layout) -> list[Layout]:
    count = max(rank(block), rank(require_layout(tiler, "The arrangement of the copies")))
    return split(logical_product(pad_to_rank(block, count), pad_to_rank(tiler, count)))


def pair_modes(first: Layout, second: Layout) -> Layout:
    """From (a0, a1, ...) and (b0, b1, ...) make ((a0, b0), (a1, b1), ...)."""
    if type(first.shape) is not tuple:
        return join([join((first, second))])
    if type(second.shape) is not tuple or rank(first) != rank(second):
        raise CuteError(
            f"Can't pair the modes of {first} with those of {second}.",
            why="CuTe pairs tuples of the same length, and a bare integer is no tuple.",
            fix="Write a one-mode shape with parentheses, as in Layout((4,)), for both layouts.",
            assertion="Mismatched ranks",
        )
    return join([join(pair) for pair in zip(split(first), split(second), strict=True)])


@product_operation
def tile_to_shape(block: Layout, target: IntTuple, order: IntTuple | Major = LayoutLeft) -> Layout:
    """Repeat `block` until it has the shape `target`. `order` ranks the modes of the copies."""
    wanted = product_each(as_shape(target))
    if rank(block) > len(wanted):
        raise CuteError(
            f"The block {block} has {rank(block)} modes, but the target {to_text(target)} has "
            f"only {len(wanted)}.",
            why="Each mode of the block is repeated along the same mode of the target.",
            fix="Give the target an extent for each mode of the block.",
            assertion="Rank of layout must be <= rank of target shape.",
        )
    block = pad_to_rank(block, len(wanted))
    extents = product_each(block.shape)
    copies = ceil_div(wanted, extents)
    covered = tuple(product(n) * extent for n, extent in zip(copies, extents, strict=True))
    if all_static(wanted) and not (all_static(extents) and covered == wanted):
        raise CuteError(
            f"Blocks of {to_text(extents)} don't fill the target {to_text(wanted)} exactly.",
            why="Each static extent of the target must be a multiple of a static one of the block.",
            fix=f"Ask for {covered}, or use a block whose extents divide the target's."
            if all_static(extents)
            else "Make the block's shape static, or the target's run-time with dyn(...).",
            assertion="tile_to_shape: block shape does not divide the target shape.",
        )
    note("The target {} holds {} blocks of {}", wanted, copies, extents)
    return blocked_product(block, make_ordered_layout(copies, order))
