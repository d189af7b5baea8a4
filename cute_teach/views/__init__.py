"""Pictures of layouts, tensors, copies and runs: live in a notebook, and saved as files."""

from .widgets.explore import explore
from .widgets.ready_made import explore_copy, explore_swizzle, playground
from .widgets.showing import show, show_banks, show_bits, show_sectors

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
