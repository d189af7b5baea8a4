"""Printed atoms and MMAs, known or not, and the DSL's ways of making copies."""

import pytest

import cute_teach as cute
from cute_teach import Copy_Atom, Layout, half_t, uint128_t
from cute_teach.tensors.mma import mma_ops

UNKNOWN = """TiledCopy
  Tiler_MN:       (_16,_16)
  TiledLayout_TV: (_32,_8):(_8,_1)
Copy_Atom
  ThrID:        (_2,_2):(_1,_4)
  ValLayoutSrc: (_4,_8):(_8,_1)
  ValLayoutDst: (_4,_8):(_1,_4)
  ValLayoutRef: (_4,_8):(_1,_4)
  ValueType:    16b
"""


def test_an_unknown_atom_prints_back_and_partitions_but_does_not_copy():
    tiled = cute.parse(UNKNOWN)
    tile = cute.make_tensor(half_t, (16, 16))
    assert str(tiled) == UNKNOWN
    assert list(cute.offsets(tiled.get_slice(1).partition_D(tile))) == list(range(8, 16))
    share = tiled.get_slice(0).partition_D(tile)
    with pytest.raises(cute.CuteError, match="doesn't model"):
        cute.copy(tiled, share, cute.make_fragment_like(share))
    with pytest.raises(cute.CuteError, match="doesn't model"):
        cute.find_swizzle((16, 16), half_t, read=tiled)


@pytest.mark.parametrize("name", [name for name in mma_ops.__all__ if name.startswith("SM")])
def test_a_printed_mma_prints_back(name):
    mma = cute.make_tiled_mma(getattr(cute, name), Layout((2, 4, 1), (4, 1, 0)), (64, None, None))
    for value in mma, mma.atom, mma.get_slice(cute.dyn(77)):
        assert str(cute.parse(str(value))) == str(value)


@pytest.mark.parametrize(
    ("op", "bits", "expected"),
    [
        ("cute.nvgpu.CopyUniversalOp()", 128, cute.UniversalCopy(uint128_t)),
        ("cute.nvgpu.CopyUniversalOp()", 0, cute.AutoVectorizingCopy),
        ("cpasync.CopyG2SOp()", 64, cute.SM80_CP_ASYNC_CACHEALWAYS(cute.uint64_t)),
        (
            "cute.nvgpu.cpasync.CopyG2SOp(cache_mode=cute.nvgpu.cpasync.LoadCacheMode.GLOBAL)",
            "8 * cutlass.Float16.width",
            cute.SM80_CP_ASYNC_CACHEGLOBAL(uint128_t),
        ),
        ("warp.LdMatrix8x8x16bOp(transpose=True, num_matrices=4)", 0, cute.SM75_U16x8_LDSM_T),
        ("cute.nvgpu.warp.StMatrix8x8x16bOp(False, 2)", 0, cute.SM90_U32x2_STSM_N),
    ],
)
def test_the_dsls_atoms(op, bits, expected):
    text = f"cute.make_copy_atom({op}, cutlass.Float16, num_bits_per_copy={bits})"
    assert cute.parse(text) == Copy_Atom(expected, half_t)


@pytest.mark.parametrize(
    "last_line",
    [
        "cute.make_tiled_copy_tv(atom, val_layout=values, thr_layout=threads)",
        "tiler, tv = cute.make_layout_tv(threads, values)\ncute.make_tiled_copy(atom, tv, tiler)",
    ],
)
def test_the_dsls_tiled_copies(last_line):
    tiled = cute.parse(
        "atom = cute.make_copy_atom(cute.nvgpu.CopyUniversalOp(), cutlass.Float16,\n"
        "    num_bits_per_copy=128)\n"
        "threads = cute.make_ordered_layout((16, 8), order=(1, 0))\n"
        f"values = cute.make_layout((1, 8))\n{last_line}"
    )
    atom = Copy_Atom(cute.UniversalCopy(uint128_t), half_t)
    assert tiled == cute.make_tiled_copy(atom, Layout((16, 8), (8, 1)), Layout((1, 8)))
