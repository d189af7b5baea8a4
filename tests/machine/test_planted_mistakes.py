"""Random right kernels with one planted mistake: a wrong output never comes without a finding."""

import random

import numpy as np
import pytest

import cute_teach as cute
from tests.language.random_kernels import define

MISTAKES = [
    "few threads", "few blocks", "swapped grid", "swapped indices", "no guard", "aliased",
    "overlapping stages", "short array", "early return",
]  # fmt: skip
VIEWS = ["{}", "cute.make_tensor({0}.data(), {0}.layout)", "cute.filter_zeros({})", "recast"]


def body(rng, mistake, ragged):
    view = rng.choice(VIEWS)
    if view == "recast":
        view = "cute.recast(cute.recast({}, cute.uint8_t), cute.int32_t)"
    by_atom = rng.random() < 0.5
    share = "mine.partition_S({})" if by_atom else "cute.local_partition({}, threads, t)"
    guard = "copy_if(inside, " if ragged and mistake != "no guard" else "copy("
    order = "yx" if mistake == "swapped indices" else "xy"
    lines = [
        "t = cute.threadIdx.x",
        "block = (cute.blockIdx.{}, cute.blockIdx.{})".format(*order),
        "mine = mover.get_slice(t)",
        "where = cute.local_tile(cute.make_identity_tensor(A.shape), tile, block)",
        f"inside = cute.in_bounds({share.format('where')}, A.shape)",
        "gA = cute.local_tile(A, tile, block)",
        "gB = cute.local_tile(B, tile, block)",
        f"src = {share.format(view.format('gA'))}",
        f"dst = {share.format(view.format('gB'))}",
    ]
    if mistake not in ("overlapping stages", "early return") and rng.random() < 0.5:
        return [*lines, f"cute.{guard}src, dst)"]
    return [
        *lines,
        "sA = cute.make_tensor(cute.shared_memory(cute.int32_t, cute.cosize(staged)), staged)",
        f"first = {share.format('sA[None, None, 0]')}",
        f"cute.{guard}src, first)",
        "cute.syncthreads()",
        f"cute.clear({share.format('sA[None, None, 1]')})",
        *["if t >= cute.size(threads):", "    return"] * (mistake == "early return"),
        "cute.syncthreads()",
        f"cute.{guard}first, dst)",
    ]


def attempt(seed, mistake):
    """The run's findings, and whether the output is right and all around it untouched."""
    rng = random.Random(seed)
    threads = rng.choice([(4, 8), (8, 4), (2, 16), (8, 8)])
    tile = tuple(count * rng.randint(1, 2) for count in threads)
    grid = [rng.randint(1, 3), rng.randint(1, 3)]
    ragged = rng.random() < 0.5 or mistake == "no guard"
    shape = tuple(
        n * side - ragged * rng.randrange(side) for n, side in zip(grid, tile, strict=True)
    )
    pitch, block = shape[1] + rng.choice([0, 3, 20]), threads[0] * threads[1]
    memory = np.arange(2 * (shape[0] + 40) * pitch, dtype=np.int32).reshape(2, -1, pitch) + 1
    a, b = memory[:, : shape[0], : shape[1]]
    stage = tile[0] * tile[1]

    if mistake == "few threads":
        block = rng.randrange(1, block)
    elif mistake == "few blocks":
        axis = rng.randrange(2)
        grid[axis] = max(grid[axis] - rng.randint(1, 2), 1)
    elif mistake == "swapped grid":
        grid.reverse()
    elif mistake == "aliased":  # through a buffer, so that NumPy doesn't know them to be related
        shifted = np.frombuffer(memoryview(memory).cast("B"), np.int32, shape[0] * pitch, 4)
        b = shifted.reshape(-1, pitch)[:, : shape[1]]
    elif mistake == "overlapping stages":
        stage = rng.randrange(stage)
    expected = memory.copy()
    expected[1, : shape[0], : shape[1]] = wanted = a.copy()
    A, B = cute.from_numpy(a), cute.from_numpy(b)
    if mistake == "short array":
        short = memory[1].ravel()[: rng.randint(1, shape[0] * pitch)]
        B = cute.make_tensor(cute.make_gmem_ptr(cute.int32_t, short), B.layout)
        expected[1].ravel()[len(short) :] = memory[1].ravel()[len(short) :]

    layout = cute.Layout(threads, cute.LayoutRight)
    atom = cute.Copy_Atom(cute.UniversalCopy(cute.int32_t), cute.int32_t)
    kernel = define(
        "def generated(A, B):\n" + "".join(f"    {line}\n" for line in body(rng, mistake, ragged)),
        tile=tile,
        threads=layout,
        mover=cute.make_tiled_copy(atom, layout),
        staged=cute.Layout((*tile, 2), (tile[1], 1, stage)),
    )
    findings = kernel.simulate(A, B, grid=grid, block=block).findings
    return findings, (b == wanted).all() and (mistake == "aliased" or (memory == expected).all())


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("mistake", ["", "early return"])
def test_a_right_kernel_has_no_finding(seed, mistake):
    assert attempt(seed, mistake) == ([], True)


@pytest.mark.parametrize("mistake", MISTAKES[:-1])
def test_a_wrong_output_has_a_finding(mistake):
    outcomes = {seed: attempt(seed, mistake) for seed in range(30)}
    wrong = {seed: findings for seed, (findings, right) in outcomes.items() if not right}
    assert len(wrong) >= 3 or mistake == "aliased"
    assert [seed for seed, findings in wrong.items() if not findings] == []
