"""Checks the tile and the copies that `find_swizzle` was given."""

from ..algebra.errors import CuteError
from ..algebra.inverse import right_inverse
from ..algebra.layout import Layout
from ..algebra.modes import is_static, size
from ..algebra.operation import require_layout
from ..algebra.steps import brief
from ..algebra.strides import LayoutRight
from ..algebra.swizzled_layout import ComposedLayout
from ..algebra.text import to_text
from ..algebra.tuples import IntTuple, product_each, wrap
from ..tensors.atom import Copy_Atom
from ..tensors.element_types import ElementType
from ..tensors.tiled_copy import TiledCopy
from .traffic import CopySide

Copies = TiledCopy | list[TiledCopy] | tuple[TiledCopy, ...] | None
MAX_TILE_BYTES = 256 * 1024


def checked_tile(tile: Layout | ComposedLayout | IntTuple, dtype: ElementType) -> Layout:
    if isinstance(tile, ComposedLayout):
        raise CuteError(f"The tile {tile} is swizzled already.", fix=f"Pass {tile.inner}.")
    if isinstance(tile, int | tuple | list):
        tile = Layout(tile, LayoutRight)
    tile = require_layout(tile, "The tile")
    if not is_static(tile):
        raise CuteError(
            f"The tile {tile} has a run-time integer.",
            why="A swizzle is chosen for one shape, which the compiler must know.",
            fix="Use plain Python ints.",
        )
    if (nbytes := int(size(tile)) * dtype.storage_bits // 8) > MAX_TILE_BYTES:
        raise CuteError(
            f"The tile {tile} takes {nbytes:,} bytes, and the limit is {MAX_TILE_BYTES:,}.",
            why="No GPU gives a block that much shared memory.",
            fix="Pass the tile that one block holds in one stage, not the whole matrix.",
        )
    if size(right_inverse(tile)) != size(tile):
        raise CuteError(
            f"The tile {tile} doesn't fill offsets 0 to {size(tile) - 1}, each once.",
            fix=f"Pass it unpadded, as the shape {to_text(tile.shape)}. Padding is tried for you.",
        )
    return Layout(wrap(tile.shape), wrap(tile.stride))


def checked_accesses(
    tile: Layout, dtype: ElementType, write: Copies, read: Copies
) -> list[CopySide]:
    accesses = [
        CopySide(copy, writes, tile, dtype)
        for writes, given in ((True, write), (False, read))
        for copy in (given if isinstance(given, list | tuple) else [given])
        if copy is not None
    ]
    if not accesses:
        raise CuteError(
            "find_swizzle needs a copy that writes or reads the tile.",
            why="Bank conflicts belong to an access, not to a layout.",
            fix="find_swizzle(tile, dtype, write=a_tiled_copy, read=another).",
        )
    for access in accesses:
        _check_copy(access)
        _check_fit(access)
    return accesses


def _check_copy(access: CopySide) -> None:
    copy, role = access.copy, "write" if access.writes else "read"
    if isinstance(copy, Copy_Atom):
        raise CuteError(
            f"`{role}` takes a TiledCopy, and {copy.brief} is only an atom.",
            why="Bank conflicts depend on which thread has which element, and an atom doesn't say.",
            fix="make_tiled_copy(atom, thread_layout, value_layout).",
        )
    if not isinstance(copy, TiledCopy):
        raise CuteError(
            f"`{role}` takes a TiledCopy or a list of them, not the {type(copy).__name__} "
            f"{brief(copy):.60}.",
            fix="Make one with make_tiled_copy. For a number of stages, write stages=3.",
        )
    if (copy.atom.op.dst_space if access.writes else copy.atom.op.src_space) not in (None, "smem"):
        raise CuteError(
            f"{copy.atom.op} can't {role} shared memory.",
            fix=f"Pass this copy as `{'read' if access.writes else 'write'}`.",
        )
    if copy.atom.dtype.bits != access.dtype.storage_bits:
        raise CuteError(
            f"{copy.atom.brief} counts an element as {copy.atom.dtype.bits} bits, but those of the "
            f"tile lie {access.dtype.storage_bits} bits apart.",
            fix="Give the atom and the tile the same element type. For bool_t, use uint8_t.",
        )


def _check_fit(access: CopySide) -> None:
    extents, covered = product_each(access.tile.shape), product_each(access.copy.tile_shape)
    if len(covered) > len(extents) or any(n % k for n, k in zip(extents, covered, strict=False)):
        raise CuteError(
            f"The {access.copy.brief} doesn't divide the tile {to_text(extents)}.",
            why="Some of its threads would reach past the tile.",
            fix="Use fewer threads or values, or a larger tile. Write every copy in the tile's "
            "coordinates: one that reads it transposed has its two modes swapped.",
        )
