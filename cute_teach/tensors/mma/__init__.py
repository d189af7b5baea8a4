"""A TiledMMA as a partitioner, and the copies made from it. It loads when first used."""

# ruff: noqa: F403
import typing as _typing

from . import mma_ops as _mma_ops
from . import tiled_mma as _tiled_mma
from .mma_ops import *
from .tiled_mma import *

if not _typing.TYPE_CHECKING:  # a type checker follows the imports above
    __all__ = [*_mma_ops.__all__, *_tiled_mma.__all__]
