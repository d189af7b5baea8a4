"""Pictures of layouts, tensors, copies and runs: live in a notebook, and saved as files."""

from .widgets.copy_explorer import explore_copy
from .widgets.explore import explore
from .widgets.playground_explorer import playground
from .widgets.showing import show, show_banks, show_bits, show_sectors
from .widgets.swizzle_explorer import explore_swizzle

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
