"""Everything that a kernel may call, and how C++ spells it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import algebra, tensors
from ..tensors import copy_functions
from . import intrinsics


@dataclass(frozen=True)
class Word:
    """The first `values` arguments are C++ arguments, and the rest are template arguments."""

    name: str
    cpp: str
    values: int = 99
    is_statement: bool = False  # it acts, and gives nothing back
    is_type: bool = False  # all arguments are static, so C++ spells the result out
    makes_registers: bool = False
    takes_tensors: bool = True  # the model lets a tensor stand for its layout more often than C++


def _words(room: Any, names: str, **traits: Any) -> dict[Callable[..., Any], Word]:
    return {getattr(room, name): Word(name, f"cute::{name}", **traits) for name in names.split()}


WORDS: dict[Any, Word] = {
    **_words(
        algebra,
        """coalesce composition filter_zeros flat_divide flatten logical_divide max_common_vector
        tiled_divide zipped_divide""",
    ),
    **_words(
        algebra,
        """append blocked_product ceil_div complement crd2idx elem_less flat_product idx2crd
        left_inverse logical_product make_identity_layout make_layout make_layout_like
        make_ordered_layout prepend product_each raked_product right_inverse tile_to_shape
        tiled_product zipped_product""",
        takes_tensors=False,
    ),
    **_words(algebra, "depth group_modes rank shape size stride take", values=1),
    **_words(algebra, "cosize downcast get group select upcast", values=1, takes_tensors=False),
    **_words(algebra, "Swizzle", is_type=True),
    **_words(
        tensors,
        """local_partition local_tile make_identity_tensor make_tensor make_tiled_copy
        make_tiled_copy_D make_tiled_copy_S make_tiled_copy_impl""",
    ),
    **_words(tensors, "recast", values=1),
    **_words(tensors, "make_fragment_like make_tensor_like", makes_registers=True),
    **_words(tensors, "print_tensor", is_statement=True),
    **_words(
        tensors,
        """AutoVectorizingCopyWithAssumedAlignment Copy_Atom SM80_CP_ASYNC_CACHEALWAYS
        SM80_CP_ASYNC_CACHEALWAYS_ZFILL SM80_CP_ASYNC_CACHEGLOBAL SM80_CP_ASYNC_CACHEGLOBAL_ZFILL
        UniversalCopy""",
        is_type=True,
    ),
    **_words(copy_functions, "clear copy copy_aligned copy_if fill", is_statement=True),
    **_words(intrinsics, "cp_async_fence cp_async_wait", values=0, is_statement=True),
    **_words(intrinsics, "shared_memory thread0"),
    intrinsics.syncthreads: Word("syncthreads", "__syncthreads", is_statement=True),
    algebra.Layout: Word("Layout", "cute::make_layout"),
    algebra.dyn: Word("dyn", "int"),
    tensors.in_bounds: Word("in_bounds", "in_bounds"),
    min: Word("min", "cute::min"),
    max: Word("max", "cute::max"),
}

METHODS = frozenset(
    """compose data get_layoutD_TV get_layoutS_TV get_slice get_thread_slice partition_D
    partition_S retile_D retile_S with_shape""".split()  # noqa: SIM905
)
PROPERTIES = frozenset({"layout", "shape", "stride"})  # methods in C++


def word_for(value: Any) -> Word | None:
    return next((word for function, word in WORDS.items() if function is value), None)
