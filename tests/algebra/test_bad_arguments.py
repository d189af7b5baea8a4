"""Whatever is passed to a public function of the model, it works or raises a short CuteError."""

from functools import partial

import numpy as np
import pytest

import cute_teach as cute
from cute_teach import algebra, tensors
from cute_teach.tensors import mma, tma

L = cute.Layout((8, 8), (8, 1))
SWIZZLE = cute.Swizzle(1, 1, 2)
SWIZZLED = cute.composition(SWIZZLE, L)
TENSOR = cute.from_numpy(np.zeros((8, 8), np.float32))
POINTER = cute.make_gmem_ptr(cute.float32_t)
STATIC = cute.make_tensor(POINTER, L)
WHERE = cute.make_identity_tensor((8, 8))
OP = cute.UniversalCopy(cute.uint32_t)
ATOM = cute.Copy_Atom(OP, cute.float32_t)
SMALL = cute.Layout((2, 2))
TILED = cute.make_tiled_copy(ATOM, SMALL, SMALL)
THREAD = TILED.get_slice(1)
FMA = cute.UniversalFMA(cute.float32_t)
MMA = cute.make_tiled_mma(FMA, SMALL)
HOPPER = cute.GMMA.Layout_K_SW32_Atom(cute.float32_t)
SHARED = cute.make_tensor(cute.make_smem_ptr(cute.float32_t), HOPPER)
TMA = cute.make_tma_copy(cute.SM90_TMA_LOAD, TENSOR, HOPPER)
ROOMS = algebra, tensors, mma, tma

GOOD = {
    (L,): "coalesce filter_zeros flatten left_inverse right_inverse make_layout_like is_static "
    "offsets to_cpp to_python to_text make_fragment_like",
    (L, (2, 2)): "composition logical_divide zipped_divide tiled_divide flat_divide coalesce "
    "logical_product zipped_product tiled_product flat_product",
    (L, SMALL): "composition blocked_product raked_product append prepend max_common_vector "
    "make_layout logical_divide logical_product",
    (L, 1): "size cosize rank depth shape stride get",
    (L, 2): "upcast downcast complement",
    (L, 0, 2): "group group_modes take",
    (L, (1, 0)): "select",
    (L, 1, 0): "select",
    (L, (16, 16), (1, 0)): "tile_to_shape",
    ((4, 8), (8, 1)): "Layout make_layout make_ordered_layout ceil_div elem_less",
    ((4, 8),): "make_identity_layout make_identity_tensor product_each dyn size flatten",
    ((4, 8), 2): "append prepend",
    ((1, 2), (4, 8), (8, 1)): "crd2idx",
    (5, (4, 8), (8, 1)): "idx2crd",
    (1, 1, 2): "Swizzle E",
    (SWIZZLE, 0, L): "ComposedLayout composition",
    (SWIZZLE, L): "composition",
    (SWIZZLE, 2): "upcast downcast",
    (cute.coalesce, L): "explain",
    (POINTER, L): "make_tensor Tensor",
    (POINTER, (4, 8), (8, 1)): "make_tensor",
    (STATIC,): "make_tensor_like make_fragment_like",
    (TENSOR,): "print_tensor clear",
    (TENSOR, 0): "fill",
    (TENSOR, TENSOR): "copy copy_aligned",
    (cute.in_bounds(WHERE, (4, 4)), TENSOR, TENSOR): "copy_if",
    (WHERE,): "coords",
    (WHERE, (4, 4)): "in_bounds",
    (TENSOR, (2, 2), (1, 1), (1, 1)): "local_tile",
    (TENSOR, SMALL, 1): "local_partition",
    (STATIC, cute.half_t): "recast",
    (cute.uint128_t,): "UniversalCopy make_gmem_ptr make_smem_ptr SM80_CP_ASYNC_CACHEALWAYS "
    "SM80_CP_ASYNC_CACHEGLOBAL SM80_CP_ASYNC_CACHEALWAYS_ZFILL SM80_CP_ASYNC_CACHEGLOBAL_ZFILL",
    (64,): "AutoVectorizingCopyWithAssumedAlignment",
    (OP, cute.float32_t): "Copy_Atom",
    (ATOM, SMALL, SMALL): "make_tiled_copy",
    (ATOM, SMALL, (2, 2)): "make_tiled_copy_impl TiledCopy",
    (ATOM, TILED): "make_tiled_copy_S make_tiled_copy_D",
    (cute.half_t, cute.half_t): "UniversalFMA",
    (FMA,): "MMA_Atom",
    (FMA, SMALL, (4, 4, 1)): "make_tiled_mma",
    (ATOM, MMA): "make_tiled_copy_A make_tiled_copy_B make_tiled_copy_C",
    (MMA,): "tile_shape",
    (MMA, 1): "tile_size size",
    (MMA, (4, 4)): "partition_shape_C partition_fragment_C",
    (16,): "smem_ptr_flag_bits",
    (HOPPER,): "as_position_independent_swizzle_layout",
    (SHARED,): "as_position_independent_swizzle_tensor",
    (cute.SM90_TMA_LOAD, TENSOR, HOPPER, (8, 8), 1): "make_tma_copy make_tma_atom",
    (
        TMA.atom,
        0,
        cute.Layout(1),
        cute.group(SHARED, 0, 2),
        cute.group(WHERE, 0, 2),
    ): "tma_partition",
}
CALLS = [
    (name, getattr(cute, name), args) for args, names in GOOD.items() for name in names.split()
]
CALLS += [
    ("from_numpy", cute.from_numpy, (np.zeros(4),)),
    ("make_gmem_ptr", cute.make_gmem_ptr, (cute.float64_t, np.zeros(4))),
    *(("a call", x, (1, 2)) for x in (L, SWIZZLED, TENSOR, WHERE)),
    *(("a slice", x, (None, 2)) for x in (L, SWIZZLED, TENSOR, WHERE)),
    ("a swizzle's call", SWIZZLE, (5,)),
    ("assignment", TENSOR.__setitem__, ((1, 2), 3)),
    ("compose", L.compose, (2, 2)),
    ("with_shape", L.with_shape, (4, 16)),
    ("get_slice", TILED.get_slice, (1,)),
    ("partition_S", THREAD.partition_S, (TENSOR,)),
    ("an MMA's get_slice", MMA.get_slice, (1,)),
    ("partition_A", MMA.get_slice(1).partition_A, (TENSOR,)),
    ("make_fragment_A", MMA.make_fragment_A, (MMA.get_slice(1).partition_A(STATIC),)),
    ("GMMA", cute.GMMA.Layout_MN_SW64_Atom, (cute.half_t,)),
    ("get_tma_tensor", TMA.get_tma_tensor, ((8, 8),)),
    ("retile_D", THREAD.retile_D, (THREAD.partition_D(STATIC),)),
]
NO_INTEGERS = [2.0, 2.5, "4", True, (2.0, 2), ("a", 1), (True, 2), {1: 2}, len]
OTHERS = [None, 0, -1, 10**30, (), ((),), (0, 2), (-2, 2), (None, None), (1, 2, 3), ((1, 2), 3)]
OTHERS += [cute.dyn(0), cute.dyn(2), np.array([2, 2]), np.zeros(3), cute.half_t, cute.LayoutRight]
OTHERS += [L, SWIZZLE, SWIZZLED, TENSOR, WHERE, WHERE.layout, POINTER, OP, ATOM, TILED, THREAD]
OTHERS += [cute.UniversalCopy, cute.Layout(()), (SWIZZLED, 2), cute.E(0), MMA, HOPPER, SHARED, TMA]
TAKE_FLOATS = ("to_text", "assignment", "fill")

each_call = pytest.mark.parametrize(("name", "function", "good"), CALLS, ids=[c[0] for c in CALLS])


def with_one_replaced(function, good, others):
    for i in range(len(good)):
        for other in others:
            yield partial(function, *good[:i], other, *good[i + 1 :])


def outcome(call):
    try:
        return cute.to_text(call())
    except cute.CuteError as error:
        return error


def test_every_public_function_is_tried():
    public = {n for room in ROOMS for n in room.__all__ if callable(getattr(room, n))}
    assert public - {name for name, _, _ in CALLS} == {
        "CuteError",
        "UnsoundError",
        "TiledMMA",
    }


@each_call
def test_odd_arguments_work_or_get_a_short_error(name, function, good):
    function(*good)
    for call in with_one_replaced(function, good, OTHERS):
        assert len(str(outcome(call))) < 1200, call


@each_call
def test_floats_strings_and_bools_are_refused(name, function, good):
    for call in with_one_replaced(function, good, NO_INTEGERS):
        assert isinstance(outcome(call), cute.CuteError) or name in TAKE_FLOATS, call


@each_call
def test_numpy_integers_and_lists_are_integers_and_tuples(name, function, good):
    def loosely(x):
        return list(map(loosely, x)) if type(x) is tuple else np.int32(x) if type(x) is int else x

    assert outcome(partial(function, *map(loosely, good))) == outcome(partial(function, *good))
