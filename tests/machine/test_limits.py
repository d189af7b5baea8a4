"""Each limit, in a process whose memory and time are capped."""

import random
import subprocess
import sys

import numpy as np
import pytest

import cute_teach as cute
from tests.language.random_kernels import define

CAPPED = """
import resource
import cute_teach as cute
from tests.language.random_kernels import define

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for lines, shape, grid, block in {cases!r}:
    kernel = define("def generated(A, B):\\n" + "".join(f"    {{x}}\\n" for x in lines))
    A, B = (cute.make_tensor(cute.make_gmem_ptr(cute.float32_t), cute.dyn(shape)) for _ in "AB")
    try:
        print("ran", kernel.simulate(A, B, grid=grid, block=block).findings)
    except cute.CuteError as error:
        print(error.what)
"""
LOOP = "for {} in range({}):".format
CASES = {
    "each thread would move 268,435,456": (["cute.copy(A, B)"], (16384, 16384), 1, 1),
    "each thread would move 16,777,216": (["cute.clear(B)"], (4096, 4096), 1, 1),
    "in one statement": (["cute.copy(A, B)"], (1024, 1024), 1, 1024),
    "bytes in its arrays": (["B[0] = A[0]"], (8192, 8192), 1, 1),
    "counting twice": (["B[0] = A[0]", "A[1] = 0"], (4096, 4096), 1, 1),
    "threads": (["B[0] = 1"], (4,), 1 << 20, 32),
    "shared": (["s = cute.shared_memory(cute.int32_t, 12288)", "B[0] = 1"], (4,), 1 << 24, 1),
    "to move": ([LOOP("i", 4096), "  cute.clear(B)"], (1 << 17,), 1, 1),
    "65,536 at most": ([LOOP("i", 1 << 17), "  B[0] = 1"], (4,), 1, 1),
    "2,096,128 steps": ([LOOP("i", 2048), "  " + LOOP("j", "i"), "    B[0] = j"], (4,), 1, 1),
    "rounds": ([LOOP("i", 65536), "  " + LOOP("j", 65536), "    pass"], (4,), 1, 1024),
    "steps": ([LOOP("i", "cute.blockIdx.x"), "  " + LOOP("j", 4096), "    B[0] = 1"], (4,), 600, 1),
    "ran []": (
        [LOOP("i", 4096), "  if i == 1:", "    return", "  " + LOOP("j", 512), "    B[0] = 1"],
        (1,), 1, 1,
    ),
}  # fmt: skip


def test_each_limit_holds_under_a_cap_on_memory_and_time():
    script = CAPPED.format(cases=list(CASES.values()))
    said = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert [(part, line) for part, line in zip(CASES, said, strict=True) if part not in line] == []


@pytest.mark.parametrize("seed", range(40))
def test_the_steps_are_counted_exactly(seed):
    rng, lines, names = random.Random(seed), [], ["cute.threadIdx.x", "2"]
    for depth in range(rng.randint(1, 4)):
        pad, a, b = "  " * depth, rng.choice(names), rng.choice(names)
        lines += [f"{pad}if {a} + {b} == {rng.randint(2, 9)}:", f"{pad}  return"] * rng.randint(
            0, 1
        )
        lines += [f"{pad}n{depth} = {a} % 3 + {rng.randint(0, 4)}", f"{pad}cute.cp_async_fence()"]
        if rng.random() < 0.7:
            lines.append(f"{pad}for i{depth} in range({b}, n{depth} + 2):")
            names.append(f"i{depth}")
        else:
            lines.append(f"{pad}if n{depth} > {b}:")
    lines.append("  " * (depth + 1) + "cute.cp_async_fence()")
    kernel = define("def generated(A):\n" + "".join(f"    {line}\n" for line in lines))
    run = kernel.simulate(cute.from_numpy(np.zeros(1)), block=4)
    assert run.work.steps == len(run.trace().steps)
