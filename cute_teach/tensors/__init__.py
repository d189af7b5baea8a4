"""Element types, pointers, tensors, partitions, copy atoms and TiledCopy.

A file's `__all__` lists what it adds to `cute_teach`.
"""

# ruff: noqa: F403
import typing as _typing

from .atom import *
from .copy_functions import *
from .copy_ops import *
from .element_types import *
from .partition import *
from .pointers import *
from .predicate import *
from .printing import *
from .recasting import *
from .source_text import *
from .tensor import *
from .tiled_copy import *

if not _typing.TYPE_CHECKING:  # a type checker follows the imports above
    __all__ = [
        name
        for name, value in globals().items()
        if not name.startswith("_") and type(value) is not type(_typing)
    ]
