"""Pictures of layouts, tensors, copies and runs: live in a notebook, and saved as files."""

from ..algebra.display import Drawable
from .widgets.explore import explore
from .widgets.ready_made import explore_copy, explore_swizzle, playground
from .widgets.showing import at_end_of_cell, show, show_banks, show_bits, show_sectors

Drawable.draw = staticmethod(at_end_of_cell)

__all__ = [
    "explore",
    "explore_copy",
    "explore_swizzle",
    "playground",
    "show",
    "show_banks",
    "show_bits",
    "show_sectors",
]
