"""Hopper's shared layouts and TMA copies. They load when first used."""

# ruff: noqa: F403
import typing as _typing

from . import gmma as _gmma
from . import tma_copy as _tma_copy
from .gmma import *
from .tma_copy import *

if not _typing.TYPE_CHECKING:  # a type checker follows the imports above
    __all__ = [*_gmma.__all__, *_tma_copy.__all__]
