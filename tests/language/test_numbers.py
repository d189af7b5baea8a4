"""Corners of numbers, where a Python kernel must store the very bits that its C++ does."""

import numpy as np
import pytest

import cute_teach as cute
from tests.language.random_kernels import define

TYPES = "bool_t uint1_t int4_t uint8_t int64_t uint128_t half_t bfloat16_t tfloat32_t float64_t"
INTEGERS = ["t - 2", "70000 * t", "-2147483647 - 1", "16777217 + 2 * t", "True", "9"]
FLOATS = ["1e39", "-1e400", "-0.0", "6e-8", "65520.0", "1.00390625001", "nan", "-nan"]
EXPRESSIONS = [
    "True + True", "~True", "-1 << 2", "(t - 2) >> 1", "1 > t > -1 != 0", "min(t < 1, 2)",
    "-(t < 1)", "0 // (t + 1)", "not (t & 0)", "cute.ceil_div(t - 3, 2)",
    "cute.Layout((2, 2), (1, 5))(t - 3)", "1 if False and t < 1 else 2", "1 if p[t] else 2",
    "1 if False and p[t] else 2", "1 if p[t] or True else 2", "True and p[t]", "not p[t]",
]  # fmt: skip


def corners():
    """The kernel, and each of its outputs' element type."""
    types = {f"of_{name}": getattr(cute, name) for name in TYPES.split()}
    stored = {name: INTEGERS + FLOATS * dtype.is_float for name, dtype in types.items()}
    types["results"], stored["results"] = cute.int32_t, EXPRESSIONS
    lines = ["t = cute.threadIdx.x", "p = cute.make_tensor(cute.bool_t, 2)", "cute.fill(p, t)"]
    for name, values in stored.items():
        lines += [f"{name}[{row}, t] = {value}" for row, value in enumerate(values)]
    lines += ["if False and p[t]:", "    results[0, t] = 99"]
    body = "".join(f"    {line}\n" for line in lines)
    return define(f"def generated({', '.join(types)}):\n{body}", nan=np.nan), types.values()


@pytest.mark.parametrize("call", ["simulate", pytest.param("launch", marks=pytest.mark.gpu)])
def test_the_cpp_stores_the_same_bits(call):
    kernel, types = corners()

    def outputs(memory):
        pointers = map(cute.make_gmem_ptr, types, memory)
        return [cute.make_tensor(pointer, (32, 2)) for pointer in pointers]

    python, cpp = ([np.zeros(64 * 16, np.uint8) for _ in types] for _ in range(2))
    assert not kernel.simulate(*outputs(python), block=2).findings
    source = kernel.cpp(*outputs(cpp)) if call == "simulate" else None
    getattr(kernel, call)(*outputs(cpp), block=2, source=source)
    assert np.array_equal(python, cpp)
    assert python[-1].view(np.int32)[:4].tolist() == [2, -2, -4, -1]
