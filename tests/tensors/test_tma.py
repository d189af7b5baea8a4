"""Hopper's layouts, TMA descriptors, and what CuTe or the driver would refuse."""

import numpy as np
import pytest

import cute_teach as cute
from cute_teach import GMMA, Layout, LayoutRight, dyn, float32_t, half_t

HOPPER = cute.tile_to_shape(GMMA.Layout_K_SW128_Atom(half_t), (16, 128))
ROWS = Layout((8, 32), LayoutRight)


def matrix(*shape, dtype=np.float32):
    return cute.from_numpy(np.empty(shape, dtype))


def load(tensor, shared, *more, **options):
    return cute.make_tma_copy(cute.SM90_TMA_LOAD, tensor, shared, *more, **options)


@pytest.mark.parametrize("start", [0, 64, 256])
def test_the_swizzle_acts_on_the_address(start):
    memory = np.zeros(4096, np.float16)
    tile = cute.make_tensor(cute.make_smem_ptr(half_t, memory) + start, HOPPER)
    values = np.arange(2048, dtype=np.float16).reshape(16, 128)
    cute.copy(cute.from_numpy(values), tile)
    byte = 2 * (start + cute.offsets(HOPPER.inner))
    assert np.array_equal(memory[(byte ^ (byte >> 3 & 0x70)) // 2], values.ravel(order="F"))
    assert np.array_equal(np.asarray(tile), values) and tile[9, 70] == values[9, 70]

    registers = cute.make_tensor(half_t, 128)
    cute.copy(tile[9, None], registers)  # in vectors of 128 bits
    assert np.array_equal(np.asarray(registers), values[9])
    if start:
        with pytest.raises(cute.CuteError, match=f"{2 * start} bytes"):
            cute.as_position_independent_swizzle_tensor(tile)
    else:
        same = cute.as_position_independent_swizzle_tensor(tile)
        assert np.array_equal(np.asarray(same), values)


def test_a_python_kernel_takes_hoppers_layouts_once_they_count_elements():
    @cute.kernel
    def through(A, layout):
        tile = cute.make_tensor(cute.shared_memory(half_t, 2048), layout)
        cute.copy(A[cute.threadIdx.x, None], tile[cute.threadIdx.x, None])

    tensor = cute.from_numpy(np.zeros((16, 128), np.float16))
    with pytest.raises(cute.CuteError, match="as_position_independent_swizzle_layout"):
        through.simulate(tensor, HOPPER, block=16)
    converted = cute.as_position_independent_swizzle_layout(HOPPER)
    assert not through.simulate(tensor, converted, block=16).findings


@pytest.mark.parametrize("rank", range(1, 6))
def test_descriptors_of_every_rank(rank):
    shape, box = (3, 5, 6, 7, 40)[-rank:], (1, 2, 2, 4, 8)[-rank:]
    array = np.empty(shape, np.float32)
    made = load(cute.from_numpy(array), Layout(box, LayoutRight)).descriptor
    assert (made.shape, made.box, made.swizzle) == (shape[::-1], box[::-1], 0)
    assert made.strides == array.strides[-2::-1][: rank - 1]


def test_a_copy_keeps_what_it_was_made_from():
    tensor = matrix(100, 256, dtype=np.int16)
    tma = load(tensor, HOPPER, internal_type=cute.uint16_t)
    assert (tma.op, tma.tensor, tma.smem_layout) == (cute.SM90_TMA_LOAD, tensor, HOPPER)
    assert tma.descriptor.dtype == tma.internal_type == cute.uint16_t
    assert cute.to_cpp(tma).startswith("make_tma_copy<cute::uint16_t>(SM90_TMA_LOAD{}")
    for value in tma, tma.atom:
        again = eval(cute.to_python(value))
        assert (str(again), again.descriptor) == (str(value), value.descriptor)
    assert eval(cute.to_python(HOPPER)) == HOPPER != cute.composition(HOPPER.swizzle, HOPPER.inner)


def test_explain_leads_from_the_shared_layout_to_the_box():
    tensor = matrix(100, 256, dtype=np.float16)
    steps = cute.explain(cute.make_tma_copy, cute.SM90_TMA_LOAD, tensor, HOPPER).steps
    assert steps[1].values == (cute.right_inverse(HOPPER.inner),)
    assert str(steps[3].values[-1]) == "(_64,_16):(_1@1,_1@0)"
    assert "(64, 16)" in steps[4].text and "2 instructions" in steps[4].text


def described(shape, stride):
    return cute.make_tensor(cute.make_gmem_ptr(float32_t), shape, stride)


def swizzled(*bms, layout=ROWS):
    return cute.composition(cute.Swizzle(*bms), layout)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((matrix(64, 70), ROWS), "280 bytes"),
        ((matrix(64, 64), Layout((8, 6), LayoutRight)), "24 bytes"),
        ((matrix(600, 64), Layout((512, 4), LayoutRight)), "extent of 512"),
        ((matrix(512, 512), Layout((256, 256), LayoutRight)), "262,144 bytes"),
        ((matrix(64, 64), swizzled(2, 4, 3)), "128 bytes, more than the 64"),
        ((described((8, 8), (8, 1)), GMMA.Layout_K_SW32_Atom(float32_t)), "merged"),
        ((matrix(64, 64), swizzled(3, 2, 3)), "Unsupported layout swizzle."),
        ((cute.from_numpy(np.empty((64, 64), np.float32)[:, 1:]), ROWS), "4 bytes past"),
        ((cute.from_numpy(np.empty((64, 64), np.float32)[::-1]), ROWS), "-256 bytes"),
        ((matrix(64, 64), Layout((8, 32))), "can't transpose"),
        ((matrix(64, 64), Layout((8, 32), (64, 2))), "common tile-gmem vectorization"),
        ((matrix(64, 64), Layout((8, 32, 2), (32, 1, 256))), "stage"),
        ((matrix(64, 64), ROWS, (8, 16), 1), "size equivalence"),
        ((matrix(64, 64), Layout((dyn(8), 32), LayoutRight)), "size equivalence"),
        ((described((2**33, 64), (64, 1)), ROWS), "2^32"),
        ((matrix(64, 64, dtype=np.int16), ROWS), "Unknown TMA Format!"),
        ((matrix(64, 64), ROWS, 2), "multicast and clusters"),
        ((matrix(64, 64), ROWS, (8, 32)), "A tiler goes before"),
    ],
)
def test_refusals_name_their_cause(arguments, cause):
    with pytest.raises(cute.CuteError) as caught:
        load(*arguments)
    assert cause in str(caught.value) and caught.value.why and caught.value.fix


def test_what_the_model_leaves_to_a_cpp_kernel_is_refused_by_name():
    tensor = matrix(64, 64)
    with pytest.raises(cute.CuteError, match="SM90_TMA_LOAD_MULTICAST"):
        cute.make_tma_copy(cute.SM90_TMA_LOAD_MULTICAST, tensor, ROWS)
    with pytest.raises(cute.CuteError, match="make_tma_copy"):
        cute.Copy_Atom(cute.SM90_TMA_STORE, float32_t)
    with pytest.raises(cute.CuteError, match="cpp_kernel"):
        cute.copy(load(tensor, ROWS), tensor, tensor)
    with pytest.raises(cute.CuteError, match="clusters"):
        cute.tma_partition(load(tensor, ROWS).atom, 0, Layout(2), tensor, tensor)
