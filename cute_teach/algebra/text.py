"""What `cute::print` prints."""

from __future__ import annotations

from typing import SupportsIndex

import numpy as np

__all__ = ["to_text"]


def to_text(x: object) -> str:
    """The text of `cute::print(x)`, for plain integers and tuples too.

    >>> to_text((8, (2, None)))
    '(_8,(_2,_))'
    """
    if isinstance(x, tuple | list):
        return "(" + ",".join(map(to_text, x)) + ")"
    if isinstance(x, int | np.integer):
        return f"_{int(x)}"
    return "_" if x is None else str(x)


def counted(number: SupportsIndex, noun: str) -> str:
    """For messages: 1 mode, 2 modes, 1,024 accesses."""
    count = int(number)
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
