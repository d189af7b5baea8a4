"""Predicates as CuTe's documentation writes them: registers of bools, set from coordinates."""

import random

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.machine.limits import TooLargeError
from tests.language.test_language import kernel_of, tensor

ATOM = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.float32_t)
MOVER = cute.make_tiled_copy(ATOM, cute.Layout((8, 4), (4, 1)), cute.Layout((1, 4)))
THREADS, TILE = cute.Layout((4, 8), (8, 1)), (16, 32)
NEW = "p = cute.make_tensor(cute.bool_t, (2, 2))"


@cute.kernel
def by_rows(A, B):
    """The documentation's form: one flag for each row, repeated along the row by a stride of 0."""
    block, t = (cute.blockIdx.x, cute.blockIdx.y), cute.threadIdx.x
    src = cute.local_partition(cute.local_tile(A, TILE, block), THREADS, t)
    dst = cute.local_partition(cute.local_tile(B, TILE, block), THREADS, t)
    where = cute.local_partition(cute.make_identity_tensor(TILE), THREADS, t)
    pred = cute.make_tensor(cute.bool_t, src.shape, (1, 0))
    for m in range(cute.size(pred, 0)):
        pred[m, 0] = cute.get(where[m, 0], 0) < cute.size(A, 0) - TILE[0] * cute.blockIdx.x
    cute.copy_if(pred, src, dst)


@cute.kernel
def by_vectors(A, B):
    block, mine = (cute.blockIdx.x, cute.blockIdx.y), MOVER.get_slice(cute.threadIdx.x)
    src = mine.partition_S(cute.local_tile(A, TILE, block))
    dst = mine.partition_D(cute.local_tile(B, TILE, block))
    where = mine.partition_S(cute.local_tile(cute.make_identity_tensor(A.shape), TILE, block))
    pred = cute.make_tensor(cute.bool_t, (cute.size(src, 1), cute.size(src, 2)))
    for m in range(cute.size(pred, 0)):
        for k in range(cute.size(pred, 1)):
            pred[m, k] = cute.elem_less(where[0, m, k], A.shape)
    cute.copy_if(MOVER, pred, src, dst)


@cute.kernel
def by_tests(A, B):
    block, mine = (cute.blockIdx.x, cute.blockIdx.y), MOVER.get_slice(cute.threadIdx.x)
    src = mine.partition_S(cute.local_tile(A, TILE, block))
    dst = mine.partition_D(cute.local_tile(B, TILE, block))
    where = mine.partition_S(cute.local_tile(cute.make_identity_tensor(A.shape), TILE, block))
    rows = cute.make_tensor(cute.bool_t, cute.size(src, 1))
    past = cute.make_tensor(cute.bool_t, cute.size(src, 2))
    cute.clear(past)
    for m in range(cute.size(rows)):
        rows[m] = where[0, m, 0][0] < A.shape[0]
    for k in range(cute.size(past)):
        if where[0, 0, k][1] >= A.shape[1]:
            past[k] = True
    for m in range(cute.size(rows)):
        inside = rows[m]
        for k in range(cute.size(past)):
            if inside and not past[k]:
                cute.copy(MOVER, src[None, m, k], dst[None, m, k])


@cute.kernel
def partitioned_flags(A, B):
    block, mine = (cute.blockIdx.x, cute.blockIdx.y), MOVER.get_slice(cute.threadIdx.x)
    pred = cute.make_tensor(cute.bool_t, TILE, (1, 0))
    for m in range(TILE[0]):
        pred[m, 0] = TILE[0] * cute.blockIdx.x + m < cute.size(A, 0)
    src = mine.partition_S(cute.local_tile(A, TILE, block))
    dst = mine.partition_D(cute.local_tile(B, TILE, block))
    cute.copy_if(MOVER, mine.partition_S(pred), src, dst)


@cute.kernel
def partitioned_bounds(A, B):
    block, mine = (cute.blockIdx.x, cute.blockIdx.y), MOVER.get_slice(cute.threadIdx.x)
    pred = cute.in_bounds(cute.make_identity_tensor(A.shape), A.shape)
    src = mine.partition_S(cute.local_tile(A, TILE, block))
    dst = mine.partition_D(cute.local_tile(B, TILE, block))
    cute.copy_if(MOVER, mine.partition_S(cute.local_tile(pred, TILE, block)), src, dst)


FORMS = [by_rows, by_vectors, by_tests, partitioned_flags, partitioned_bounds]


def matrices(form, rows=37):
    columns = 64 if form in (by_rows, partitioned_flags) else 44
    a = np.arange(1, 1 + rows * columns, dtype=np.float32).reshape(rows, columns)
    b = np.zeros_like(a)
    return a, b, (cute.from_numpy(a), cute.from_numpy(b))


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.__name__)
class TestEachForm:
    def test_it_copies_a_ragged_matrix(self, go, form):
        a, b, args = matrices(form)
        run = go(form, *args, grid=(3, 2), block=32)
        assert not run.findings and (a == b).all()
        assert run.work.unit == (32 if form is by_rows else 128)  # flags don't make it go by bytes

    def test_real_cute_copies_it_too(self, form):
        a, b, args = matrices(form)
        assert not form.simulate(*args, grid=(3, 2), block=32, source=form.cpp(*args)).findings
        assert (a == b).all()

    def test_costs_and_missing_blocks_follow_the_predicate(self, form):
        *_, args = matrices(form, rows=32)
        run = form.simulate(*args, grid=(2, 1), block=32)
        assert [finding.kind for finding in run.findings] == ["missing-blocks"]
        assert run.partly_written[0].written == 32 * 32
        assert run.trace(0)


def test_the_forms_cost_the_same():
    runs = (
        form.simulate(*matrices(form)[2], grid=(3, 2), block=32)
        for form in (by_vectors, by_tests, partitioned_bounds)
    )
    assert len({run.costs.sectors for run in runs}) == 1


@pytest.mark.parametrize("seed", range(12))
def test_each_lane_keeps_its_own_flags(go, seed):
    a, b, c = (random.Random(seed + salt).randrange(1, 7) for salt in (0, 100, 200))
    generated = kernel_of(
        "t = cute.threadIdx.x + 8 * cute.blockIdx.x",
        "p = cute.make_tensor(cute.bool_t, 4)",
        "cute.fill(p, t % 2)",
        "for k in range(t % c + 1):",
        "    p[(t * a + k) % 4] = (t + k) % b == 0 or not p[k % 4]",
        "    p[k % 4] = p[t % 4]",
        "count = 4 if p[0] else 3",
        "for k in range(count):",
        "    if p[k]:",
        "        A[4 * t + k] = 1",
        a=cute.dyn(a), b=cute.dyn(b), c=cute.dyn(c),
    )  # fmt: skip
    expected = np.zeros((24, 4), np.int32)
    for t in range(24):
        p = [t % 2] * 4
        for k in range(t % c + 1):
            p[(t * a + k) % 4] = (t + k) % b == 0 or not p[k % 4]
            p[k % 4] = p[t % 4]
        expected[t] = [*p[:3], p[3] and p[0]]
    array, A = tensor(96)
    run = go(generated, A, grid=3, block=8)
    assert not run.findings and (array == expected.ravel()).all()


def test_a_predicate_can_also_be_stored(go):
    generated = kernel_of(
        NEW,
        "cute.fill(p, cute.threadIdx.x % 3 == 0)",
        "if cute.threadIdx.x < 4 or p[1]:",
        "    A[cute.threadIdx.x] = p[2]",
    )
    array, A = tensor(8, bool)
    assert not go(generated, A, block=8).findings
    assert np.flatnonzero(array).tolist() == [0, 3, 6]


@pytest.mark.parametrize(
    ("lines", "says"),
    [
        (["if p[0]:", "    pass"], "element 0 of thread 0's predicate p, which the thread has not"),
        (
            ["if cute.threadIdx.x != 2:", "    cute.clear(p)", "cute.copy_if(p, A, A)"],
            "thread 2's predicate p, which the thread has not set",
        ),
        (["p[0] = True", "x = p[1]", "if x:", "    pass"], "element 1 .* has not set"),
        (["cute.clear(p)", "if p[cute.threadIdx.x + 1]:", "    pass"], "outside|only 4"),
        (["cute.clear(p)", "if p[cute.threadIdx.x % 3, 0]:", "    pass"], r"\(2, 0\), outside"),
        (["cute.clear(p)", "p[2, 0] = True", "cute.copy_if(p, A, A)"], r"\(2, 0\), outside"),
        (["p[0] = A[0]", "cute.copy_if(p, A, A)"], "(?s)from memory.*%%cute"),
        (["x = A[0]", "p[0] = x", "if p[0]:", "    pass"], "(?s)from memory.*%%cute"),
        (["cute.copy_if(A, A, A)"], "(?s)from memory.*%%cute"),
        (
            ["cute.clear(p)", "for k in range(2):", "    if p[0]:", "        p[0] = A[k]"],
            "(?s)from memory.*%%cute",
        ),
        (["cute.clear(cute.recast(p, cute.uint1_t))", "cute.copy_if(p, A, A)"], "recast"),
        (["q = cute.make_tensor(cute.int32_t, 4)", "cute.copy_if(q, A, A)"], "of bool_t"),
        (["for k in range(1 if p[0] else 2):", "    pass"], "again in each round"),
        (["cute.clear(p)", "x = p[0] + 1"], r"1 if pred\[m\] else 0"),
        (["q = cute.make_tensor(cute.bool_t, 2)", "cute.copy_if(q, A, A)"], "has 2 entries"),
    ],
)
def test_a_flag_is_never_a_guess(lines, says):
    generated, (array, A) = kernel_of(NEW, "A[cute.threadIdx.x] = 1", *lines), tensor(4, bool)
    with pytest.raises(cute.CuteError, match=says) as caught:
        generated.simulate(A, block=4)
    assert any(caught.value.place.endswith(line.strip()) for line in lines)
    assert not array.any()


def test_each_round_gets_new_flags():
    lines = "for k in range(2):", f"    {NEW}", "    if k == 0:", "        p[0] = True"
    with pytest.raises(cute.CuteError, match="has not set"):
        kernel_of(*lines, "    if p[0]:", "        A[0] = k").simulate(tensor()[1], block=1)


@pytest.mark.parametrize("flag", [False, True])
def test_steps_are_counted_by_what_the_flags_hold(flag):
    generated = kernel_of(
        NEW,
        "for m in range(4):",
        "    p[m] = flag and m == 3",
        "for m in range(4):",
        "    if p[m]:",
        "        for i in range(60000):",
        "            for j in range(60000):",
        "                A[0] = 1",
        flag=flag,
    )
    if flag:
        with pytest.raises(TooLargeError):
            generated.simulate(tensor()[1], block=1)
    else:
        assert generated.simulate(tensor()[1], block=1).work.steps == 5


def test_long_loops_that_set_flags_are_refused_at_once():
    loops = "for i in range(60000):", "    for j in range(60000):", "        p[0] = i < j"
    with pytest.raises(TooLargeError):
        kernel_of(NEW, *loops, "        if p[0]:", "            A[0] = 1").simulate(
            tensor()[1], block=1
        )
