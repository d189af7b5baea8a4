"""Advice for an access that lands outside its tensor or allocation, where the cause can be told."""

import numpy as np

from ..algebra.integers import value_of
from ..algebra.modes import size
from ..algebra.tuples import leaves
from .events import Access
from .lanes import Place, at_place
from .lineage import Cut, cuts, is_outside, name_of, tuple_at


def advice_for_stray(access: Access, call: int, lane: Place) -> str:
    """A fix that comes before "guard it", or "" if there is none."""
    if access.zeroed is not None and at_place(access.zeroed, (call, *lane[-2:])):
        return (
            "The predicate is already false here, but a _ZFILL atom then still writes zeros. Keep "
            "these threads away with an if, or use the atom without _ZFILL."
        )
    if access.buffer.nbytes == 0:
        return (
            "This is dynamic shared memory, and the launch gives none. Pass its bytes as shared=."
        )
    for cut in cuts(access.tensor) if access.tensor else ():
        if _is_a_blocks_tile_past_the_end(cut, lane):
            return (
                f"This block's whole tile lies past the end of {name_of(cut.parent)}, whose "
                f"shape is {tuple_at(cut.extents, lane)}. Check that blockIdx.x and blockIdx.y "
                "are not swapped, in the kernel or in the grid, and that the grid has one block "
                "for each tile."
            )
    return ""


def _is_a_blocks_tile_past_the_end(cut: Cut, lane: Place) -> bool:
    shapes = [np.shape(value_of(entry)) for entry in leaves(cut.corner)]
    differs_by_block = any(shapes) and all(shape[-1:] in ((), (1,)) for shape in shapes)
    is_tile = not cut.share and at_place(size(cut.coordinates), lane) > 1
    return (
        differs_by_block and is_tile and bool(at_place(is_outside(cut.corner, cut.extents), lane))
    )
