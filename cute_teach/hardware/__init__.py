"""What memory accesses cost on the GPU, and the swizzle that makes them cheapest."""

from .answer import SwizzleAnswer
from .counted_instructions import is_counted
from .finder import find_swizzle
from .warp import LaneGroup, lane_groups, sectors, wavefronts

__all__ = [
    "LaneGroup",
    "SwizzleAnswer",
    "find_swizzle",
    "is_counted",
    "lane_groups",
    "sectors",
    "wavefronts",
]
