"""Finds the simplest layout with the fewest bank conflicts, and compares it with padding."""

from collections.abc import Iterator
from dataclasses import replace

from ..algebra import CuteError, Layout, make_ordered_layout, rank
from ..algebra.integers import as_static, is_power_of_two, lowest_bit
from ..algebra.tuples import IntTuple
from ..tensors.element_types import ElementType, require_type
from ..tensors.tiled_copy import TiledCopy, make_tiled_copy
from .answer import CopyCost, SwizzleAnswer
from .candidates import as_matrix
from .problem import Copies, checked_accesses, checked_tile
from .search import Search
from .traffic import CopySide, Traffic

MAX_STAGES = 64


def find_swizzle(
    tile: Layout | IntTuple,
    dtype: ElementType,
    write: Copies = None,
    read: Copies = None,
    stages: int = 1,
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
    answer = _best_for(tile, dtype, stages, accesses)
    for changed in _narrower_copies(tile, accesses) if answer.wavefronts > answer.ideal else ():
        if (other := _best_for(tile, dtype, stages, changed)).wavefronts == other.ideal:
            return replace(answer, with_narrower_copies=other)
    return answer


def _best_for(
    tile: Layout, dtype: ElementType, stages: int, accesses: list[CopySide]
) -> SwizzleAnswer:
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


def _narrower_copies(tile: Layout, accesses: list[CopySide]) -> Iterator[list[CopySide]]:
    """The same copies with one made narrower, for each that can be, and then with all of those.

    A copy that is 6 threads wide straddles the panels that a swizzle needs. One of 2 doesn't.
    """
    if not (matrix := as_matrix(tile)):
        return
    narrower = {
        index: replace(access, copy=copy)
        for index, access in enumerate(accesses)
        if (copy := _narrowed(access.copy, int(matrix.row_major)))
    }
    for chosen in [[index] for index in narrower] + [list(narrower)] * (len(narrower) > 1):
        yield [narrower[i] if i in chosen else access for i, access in enumerate(accesses)]


def _narrowed(copy: TiledCopy, mode: int) -> TiledCopy | None:
    """The copy with its threads along `mode` cut to a power of two, if they aren't one already."""
    if copy.made_from is None or copy.atom.op.is_warp_wide:
        return None
    threads, values = copy.made_from
    extents = [int(extent) for extent, _ in threads.modes]
    if len(extents) != 2 or rank(threads) != 2 or is_power_of_two(extents[mode]):
        return None
    extents[mode] = lowest_bit(extents[mode])
    return make_tiled_copy(copy.atom, make_ordered_layout(tuple(extents), threads.stride), values)


def _trace_plain(access: CopySide) -> Traffic:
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
