"""A TiledMMA as a partitioner, and the copies made from it. It loads when first used."""

# ruff: noqa: F403
from . import mma_ops as _mma_ops
from . import tiled_mma as _tiled_mma
from .mma_ops import *
from .tiled_mma import *

__all__ = []
__all__ += _mma_ops.__all__
__all__ += _tiled_mma.__all__
