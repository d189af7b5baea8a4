"""Finds the simplest layout with the fewest bank conflicts, and compares it with padding."""

from typing import Any

from ..algebra.errors import CuteError
from ..algebra.integers import as_static
from ..tensors.element_types import ElementType, require_type
from ..tensors.tiled_copy import TiledCopy
from .answer import CopyCost, SwizzleAnswer
from .problem import checked_accesses, checked_tile
from .search import Search
from .traffic import Access, Traffic

Copies = TiledCopy | list[TiledCopy] | tuple[TiledCopy, ...] | None
MAX_STAGES = 64


def find_swizzle(
    tile: Any, dtype: ElementType, write: Copies = None, read: Copies = None, stages: int = 1
) -> SwizzleAnswer:
    """The simplest shared-memory layout of a tile with the fewest wavefronts.

    `tile` is a row-major shape or a layout. `write` and `read` are the TiledCopies that fill it and
    empty it, one or a list of each. The answer keeps their vectors whole, and CuTe can partition
    it. It prints as a report, with source text and with padding as the comparison.

    >>> import cute_teach as cute
    >>> atom = cute.Copy_Atom(cute.UniversalCopy(cute.float32_t), cute.float32_t)
    >>> rows = cute.make_tiled_copy(atom, cute.Layout((4, 32), (32, 1)))
    >>> columns = cute.make_tiled_copy(atom, cute.Layout((32, 4)))
    >>> found = cute.find_swizzle((32, 32), cute.float32_t, write=rows, read=columns)
    >>> found.swizzle, found.unswizzled, found.wavefronts, found.padding.elements
    (Sw<5,0,5>, 1056, 64, 1)
    """
    tile = checked_tile(tile, require_type(dtype))
    if not 1 <= (stages := as_static(stages, "the number of stages")) <= MAX_STAGES:
        raise CuteError(f"The number of stages must be 1 to {MAX_STAGES}, not {stages}.")
    accesses = checked_accesses(tile, dtype, write, read)
    search = Search(tile, dtype, stages, accesses, [_trace_plain(each) for each in accesses])
    best, reason = search.best_layout()
    padding, padded = search.best_padding()
    rows = zip(search.unswizzled.costs, best.costs, padded, search.ideals, strict=True)
    copies = tuple(
        CopyCost(access.copy, access.writes, plain.op, *costs)
        for access, plain, costs in zip(accesses, search.plain, rows, strict=True)
    )
    atom, tiling = best.candidate.atom, best.candidate.tiling(stages)
    return SwizzleAnswer(atom, tiling, dtype, copies, padding, reason, search.pads)


def _trace_plain(access: Access) -> Traffic:
    try:
        return access.trace(access.tile)
    except CuteError as error:
        raise CuteError(
            f"No swizzle exists: the {access.copy.brief} can't "
            f"{'write' if access.writes else 'read'} even the unswizzled tile {access.tile}. "
            + error.what,
            why=error.why,
            fix=error.fix,
            assertion=error.assertion,
        ) from None
