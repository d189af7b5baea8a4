"""A loop that is taken in one step gives what its rounds give one by one."""

import random

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.language.python_workload import PythonWorkload
from tests.language.random_kernels import define


def outcome(text, dtype, block):
    a, b = np.arange(800, dtype=dtype).reshape(2, 20, 20)
    run = define(text).simulate(cute.from_numpy(a), cute.from_numpy(b[:, :19]), block=block)
    return str(run), str(run.costs), a.tolist(), b.tolist(), run.work.hurried() is not run.work


@pytest.mark.parametrize("seed", range(40))
def test_results_findings_and_costs_are_the_same(seed, monkeypatch):
    rng = random.Random(seed)
    row, column = rng.choice(
        [("i", "j"), ("j", "i"), ("i", "18 - j"), ("i", "j // 2"), ("i", "j + 1")]
    )
    value = rng.choice(
        ["A[j, i]", "A[k, 0]", "B[i, (j + 1) % 19]", "B[i, max(j - 1, 0)]", "i - j", "7"]
    )
    text = (
        "def generated(A, B):\n"
        "    t = cute.threadIdx.x\n"
        f"    for i in range(t, 18, {rng.choice(['cute.blockDim.x', '1'])}):\n"
        f"        for j in range({rng.choice(['19', '19 - t', '18, -1, -1'])}):\n"
        "            k = (i + j) % 20\n"
        f"            if {rng.choice(['True', 'j != i', 'k > 0 and 40 // k > 2'])}:\n"
        f"                B[{row}, {column}] = {value}\n"
    )
    settings = text, rng.choice([np.int16, np.float32]), rng.choice([1, 1, 2])
    *hurried, _ = outcome(*settings)
    monkeypatch.setattr(PythonWorkload, "hurried", lambda work: work)
    assert outcome(*settings) == (*hurried, False)


def test_a_double_loop_of_one_thread_is_hurried():
    loops = "    for i in range(19):\n        for j in range(19):\n            B[i, j] = A[j, i]\n"
    _, _, a, b, is_hurried = outcome("def generated(A, B):\n" + loops, np.int32, 1)
    assert is_hurried and (np.array(b)[:19, :19] == np.array(a)[:19, :19].T).all()
