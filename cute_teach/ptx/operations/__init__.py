"""The PTX instructions that only compute on registers, as NumPy functions of all threads at once.

>>> import numpy as np
>>> divide = find_operation("div.s32", results=1, sources=2)
>>> divide.compute(np.int32([[7, -7]]), np.int32([[2]])).tolist()
[[3, -3]]
"""

# Importing a module registers its instructions.
from . import bits, comparisons, conversions, floats, integer_arithmetic, lane_exchange, mma  # noqa: F401
from .registry import Operation, find_operation

__all__ = ["Operation", "find_operation"]
