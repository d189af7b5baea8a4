"""Layouts and their algebra.

A good order to read this in: integers, tuples, layout, coalesce, composition, complement, inverse,
divide, product, swizzle. A file's `__all__` lists what it adds to `cute_teach`.
"""

# ruff: noqa: F403
import typing as _typing

from .basis import *
from .coalesce import *
from .complement import *
from .divide import *
from .errors import *
from .integers import *
from .inverse import *
from .layout import *
from .modes import *
from .product import *
from .recast import *
from .register_layouts import *
from .steps import *
from .strides import *
from .swizzle import *
from .swizzled_layout import *
from .text import *
from .tuples import *
from .vectors import *

if not _typing.TYPE_CHECKING:  # a type checker follows the imports above
    __all__ = [
        name
        for name, value in globals().items()
        if not name.startswith("_") and type(value) is not type(_typing)
    ]
