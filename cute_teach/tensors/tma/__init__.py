"""Hopper's shared layouts and TMA copies. They load when first used."""

# ruff: noqa: F403
from . import gmma as _gmma
from . import tma_copy as _tma_copy
from .gmma import *
from .tma_copy import *

__all__ = []
__all__ += _gmma.__all__
__all__ += _tma_copy.__all__
