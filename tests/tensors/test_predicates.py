"""A predicate is cut like its data, and may be a tensor of bools."""

import numpy as np
import pytest

import cute_teach as cute

ATOM = cute.Copy_Atom(cute.UniversalCopy(cute.uint64_t), cute.float32_t)
TILED = cute.make_tiled_copy(ATOM, cute.Layout((2, 2), (2, 1)), cute.Layout((1, 2)))
MMA = cute.make_tiled_mma(cute.UniversalFMA(cute.float32_t), cute.Layout((2, 2)))
CUTS = {
    "local_partition": lambda x, t: cute.local_partition(x, cute.Layout((2, 2)), t),
    "partition_S": lambda x, t: TILED.get_slice(t).partition_S(x),
    "partition_C": lambda x, t: MMA.get_slice(t).partition_C(x),
}
INSIDE = (np.arange(8)[:, None] < 5) & (np.arange(8) < 6)


@pytest.mark.parametrize("kind", ["in_bounds", "bools"])
@pytest.mark.parametrize("cut", CUTS)
def test_a_predicate_is_tiled_and_partitioned_like_its_data(cut, kind):
    source, target = np.arange(1, 65, dtype=np.float32).reshape(8, 8), np.zeros((8, 8), np.float32)
    predicate = cute.in_bounds(cute.make_identity_tensor((8, 8)), (5, 6))
    whole = (
        cute.from_numpy(INSIDE) if kind == "bools" else predicate,
        *map(cute.from_numpy, (source, target)),
    )
    for tile in range(4):
        for thread in range(4):
            parts = [CUTS[cut](cute.local_tile(x, (4, 4), tile), thread) for x in whole]
            cute.copy_if(*[TILED] * (cut == "partition_S"), *parts)
    assert np.array_equal(target, source * INSIDE)


def test_bools_filled_from_coordinates_may_leave_out_mode_0_and_repeat_along_another():
    source, target = np.arange(1, 65, dtype=np.float32).reshape(8, 8), np.zeros((8, 8), np.float32)
    for thread in map(TILED.get_slice, range(4)):
        where = thread.partition_S(cute.make_identity_tensor((8, 8)))
        rows = cute.make_tensor(cute.bool_t, (cute.size(where, 1), cute.size(where, 2)), (1, 0))
        for m in range(cute.size(rows, 0)):
            rows[m, 0] = where[0, m, 0][0] < 5
        shares = (thread.partition_S(cute.from_numpy(array)) for array in (source, target))
        cute.copy_if(TILED, rows, *shares)
    assert np.array_equal(target[:5], source[:5]) and not target[5:].any()
