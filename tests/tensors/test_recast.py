"""A recast to a wider type covers the same bytes, or says that CuTe's doesn't."""

import random

import numpy as np
import pytest

import cute_teach as cute
from cute_teach import Layout, dyn
from cute_teach.tensors.recasting import recast_in_lanes


def floats(layout):
    return cute.make_tensor(cute.make_gmem_ptr(cute.float32_t) + 1024, layout)


def covered(tensor):
    width = tensor.pointer.dtype.bits // 32
    return {width * offset + i for offset in cute.offsets(tensor).tolist() for i in range(width)}


def test_a_recast_is_refused_exactly_when_it_covers_other_elements():
    draw, verdicts = random.Random(0), set()
    for _ in range(300):
        rows, columns = draw.randint(1, 3), draw.randint(1, 12)
        pitch = draw.choice((1, -1)) * (columns + draw.randint(4, 8))
        tensor = floats(Layout(dyn((rows, columns)), (dyn(pitch), 1)))
        try:
            vectors, sound = cute.recast(tensor, draw.choice((cute.uint64_t, cute.uint128_t))), True
        except cute.UnsoundError as error:
            vectors, sound = error.cute_result, False
        assert (covered(vectors) == covered(tensor)) == sound, tensor
        verdicts.add(sound)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    "layout",
    [
        Layout(8, dyn(1)),
        Layout((4, 2), (1, dyn(6))),
        cute.composition(cute.Swizzle(1, 2, 1), Layout((4, 2), (1, dyn(6)))),
        cute.composition(cute.Swizzle(1, 2, 1), dyn(2), Layout(8)),
    ],
)
def test_a_dropped_remainder_is_unsound(layout):
    with pytest.raises(cute.UnsoundError):
        cute.recast(floats(layout), cute.uint128_t)


def test_two_short_modes_may_make_one_vector():
    tensor = floats(Layout((dyn(2), 2), (1, 2)))
    assert covered(cute.recast(tensor, cute.uint128_t)) == covered(tensor)


def test_only_threads_that_get_there_count():
    tensor = floats(Layout((4, 2), (1, dyn(np.array([[4, 8, 6]])))))
    vectors = recast_in_lanes(tensor, cute.uint128_t, np.array([[True, True, False]]))
    assert vectors.stride[1].value[0, :2].tolist() == [1, 2]
    with pytest.raises(cute.UnsoundError, match="stride 6"):
        cute.recast(tensor, cute.uint128_t)
