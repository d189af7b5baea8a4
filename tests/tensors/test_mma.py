"""A TiledMMA as a partitioner: its atoms, all threads at once, and the copies made from it."""

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.tensors import mma as room

OPS = [getattr(cute, name) for name in room.__all__ if name.endswith("_TN")]
OPS.append(cute.UniversalFMA(cute.float32_t, cute.half_t))
MMA = cute.make_tiled_mma(cute.SM80_16x8x16_F32F16F16F32_TN, cute.Layout((2, 2)), (32, 32, 16))
LDMATRIX = cute.Copy_Atom(cute.SM75_U32x4_LDSM_N, cute.half_t)


def held(slicer, method, shape):
    return cute.coords(getattr(slicer, method)(cute.make_identity_tensor(shape)))


@pytest.mark.parametrize("op", OPS, ids=str)
def test_each_element_has_one_holder_for_each_atom_along_the_other_mode(op):
    mma = cute.make_tiled_mma(op, cute.Layout((2, 3, 1), (3, 1, 0)))
    everyone = mma.get_slice(cute.dyn(np.arange(cute.size(mma))))
    for matrix, holders in ("A", 3), ("B", 2), ("C", 1):
        tile = mma.tile_of(matrix)
        places = held(everyone, f"partition_{matrix}", tile)
        index = places[..., 0] + tile[0] * places[..., 1]  # (value, thread)
        assert np.bincount(index.ravel()).tolist() == [holders] * cute.size(tile)
        assert index.ravel().tolist() == cute.offsets(mma.layout_tv(matrix)).tolist()
    assert eval(cute.to_python(mma)) == mma


def test_lanes_hold_what_the_ptx_manual_says():
    lane = cute.make_tiled_mma(cute.SM80_16x8x16_F16F16F16F16_TN).get_slice(13)  # row 3, pair 1
    pairs = [[3, 2], [11, 2], [3, 10], [11, 10]]
    assert held(lane, "partition_A", (16, 16))[::2].tolist() == pairs
    assert held(lane, "partition_B", (8, 16)).tolist() == [[3, 2], [3, 3], [3, 10], [3, 11]]
    assert held(lane, "partition_C", (16, 8)).tolist() == [[3, 2], [3, 3], [11, 2], [11, 3]]


def test_fragments_have_the_instructions_types():
    tile = cute.make_tensor(cute.make_smem_ptr(cute.uint16_t), (32, 32))
    mine = MMA.get_slice(3)
    made = [getattr(mine, f"partition_fragment_{matrix}")(tile) for matrix in "ABC"]
    assert [t.pointer.dtype for t in made] == [cute.half_t, cute.half_t, cute.float32_t]
    with pytest.raises(cute.CuteError, match="partition_A"):
        MMA.make_fragment_A(tile)


@pytest.mark.parametrize("matrix", "AB")
def test_a_copy_delivers_what_the_mma_holds(matrix):
    copy = getattr(cute, f"make_tiled_copy_{matrix}")(LDMATRIX, MMA)
    threads = cute.dyn(np.arange(128))
    delivered = held(copy.get_slice(threads), "partition_D", (32, 16))
    assert np.array_equal(delivered, held(MMA.get_slice(threads), f"partition_{matrix}", (32, 16)))


@pytest.mark.parametrize("maker", [cute.make_tiled_copy_A, cute.make_tiled_copy_B])
def test_find_swizzle_takes_a_copy_made_from_an_mma(maker):
    wide = cute.Copy_Atom(cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint128_t), cute.half_t)
    write = cute.make_tiled_copy(wide, cute.Layout((16, 8), (8, 1)), cute.Layout((1, 8)))
    tile = cute.Layout((64, 64), (64, 1))
    answer = cute.find_swizzle(tile, cute.half_t, write=write, read=maker(LDMATRIX, MMA))
    assert answer.swizzle == cute.Swizzle(3, 3, 3)


def test_tf32_rounds_a_float_and_truncates_an_integer():
    stored = cute.make_tensor(cute.tfloat32_t, 3)
    stored[0], stored[1], stored[2] = 1 + 2.0**-11, 1 + 2.0**-12, 2049
    assert list(stored) == [1 + 2.0**-10, 1, 2048]
