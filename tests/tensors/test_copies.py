"""Copies outside a kernel: their order over overlapping views, and the sizes that they refuse."""

import random

import numpy as np
import pytest

import cute_teach as cute
from cute_teach import Layout, dyn

F = cute.float32_t
QUAD = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), F)


def over(array, layout, dtype=F):
    return cute.make_tensor(cute.make_gmem_ptr(dtype, array), layout)


@pytest.mark.parametrize(
    ("src", "start", "dst", "from_cpp"),
    [
        (Layout(dyn(7)), 1, Layout(dyn(7)), [0] * 8 + list(range(8, 16))),
        (Layout(12), 4, Layout(12), [0, 1, 2, 3] * 4),
        (
            Layout((4, 4)),
            0,
            Layout((4, 4), (4, 1)),
            [0, 1, 2, 3, 1, 5, 6, 7, 2, 6, 10, 11, 3, 7, 11, 15],
        ),
    ],
)
def test_an_overlapping_copy_gives_what_cpp_gave(src, start, dst, from_cpp):
    a = np.arange(16, dtype=np.float32)
    cute.copy(over(a, src), over(a[start:], dst))
    assert a.tolist() == from_cpp


def test_views_overlap_however_they_were_made():
    memory = bytearray(np.arange(8, dtype=np.float32).tobytes())
    src, dst = np.frombuffer(memory, np.float32, 7), np.frombuffer(memory, np.float32, 7, 4)
    cute.copy(cute.from_numpy(src), cute.from_numpy(dst))
    assert dst.tolist() == [0] * 7


@pytest.mark.parametrize("dtype", [cute.uint2_t, cute.uint4_t, cute.uint8_t, cute.int32_t])
@pytest.mark.parametrize("way", ["copy", "copy_if", "assign", "assign values"])
def test_elements_move_one_after_another(dtype, way):
    draw = random.Random(0)
    for _ in range(25):
        memory = np.frombuffer(draw.randbytes(256), np.uint8).copy()
        pointer = cute.make_gmem_ptr(dtype, memory)
        whole = cute.make_tensor(pointer, 64)
        src, dst = (
            cute.make_tensor(
                pointer + draw.randint(20, 24), dyn((4, 3)), dyn(draw.choices(range(-3, 5), k=2))
            )
            for _ in range(2)
        )
        before = list(whole)
        wanted = before.copy()
        for i, (read, write) in enumerate(zip(cute.offsets(src), cute.offsets(dst), strict=True)):
            if way != "copy_if" or i % 4 < 3:
                wanted[write] = (before if way == "assign values" else wanted)[read]
        if way == "copy":
            cute.copy(src, dst)
        elif way == "copy_if":
            cute.copy_if(cute.in_bounds(cute.make_identity_tensor((4, 3)), (3, 3)), src, dst)
        else:
            dst[None, None] = src if way == "assign" else np.asarray(src)
        assert list(whole) == wanted


@pytest.mark.parametrize(
    "other", [Layout((2, 2), (1, 4)), Layout((3, 2), (1, 4)), Layout((8, 2)), Layout((4, 3))]
)
@pytest.mark.parametrize("atom", [(), (QUAD,), (cute.Copy_Atom(cute.AutoVectorizingCopy, F),)])
@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_sides_of_different_sizes_are_refused(other, atom, guarded, order):
    arrays = np.ones(16, np.float32), np.zeros(16, np.float32)
    src, dst = map(over, arrays, (Layout((4, 2)), other)[::order])
    inside = cute.in_bounds(cute.make_identity_tensor(src.shape), src.shape)
    with pytest.raises(cute.CuteError):
        cute.copy_if(*atom, inside, src, dst) if guarded else cute.copy(*atom, src, dst)
    assert not arrays[1].any()


def test_an_aligned_copy_over_an_uneven_stride_is_unsound():
    a, b = np.ones(80, np.float32), np.zeros(80, np.float32)
    rows = Layout((8, 8), (1, dyn(10)))
    with pytest.raises(cute.UnsoundError):
        cute.copy_aligned(over(a, rows), over(b, rows))
    assert not b.any()


def test_too_many_modes_are_blamed_on_the_tiler_if_it_was_given():
    atom, line = cute.Copy_Atom(cute.DefaultCopy, F), over(None, Layout((12,)))
    given = cute.make_tiled_copy_impl(atom, Layout((2, 2), (2, 1)), (2, 2))
    derived = cute.make_tiled_copy(atom, Layout((2, 1)), Layout((2, 1)))
    for tiled, culprit in (given, "a tiler of rank 1"), (derived, "layouts of rank 1"):
        with pytest.raises(cute.CuteError, match=culprit):
            tiled.get_slice(0).partition_S(line)
