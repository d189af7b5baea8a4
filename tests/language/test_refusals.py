"""What C++ allows and Python kernels don't: the refusal says so, and its advice can be followed."""

import numpy as np
import pytest

import cute_teach as cute
from tests.language.test_language import kernel_of, tensor

T = "t = cute.threadIdx.x"


def twice(x):
    return 2 * x


@cute.kernel
def other(A):
    A[0] = 1


def simulate(lines):
    kernel_of(T, *lines, twice=twice, other=other, np=np).simulate(tensor()[1], block=1)


@pytest.mark.parametrize(
    ("lines", "names", "followed"),
    [
        (["A[0] = twice(t)"], "helper function such as twice", ["A[0] = 2 * t"]),
        (["other(A)"], "helper function such as other", ["A[0] = 1"]),
        (["def f(x):", "    pass"], "function of its own", None),
        (["f = lambda x: x"], "lambda", None),
        (["while t < 4:", "    pass"], "while", ["for i in range(4):", "    pass"]),
        (["t -= 1"], "n -= 1", ["for k in range(6):", "    stage = k % 3"]),
        (["t = 2"], "assign t a second time", ["u = 2"]),
        (["x = 0", "if t:", "    x = 1"], "assign x a second time", ["x = 1 if t else 0"]),
        (["for k in range(4):", "    break"], "break", ["for k in range(min(4, t)):", "    pass"]),
        (["for k in range(4):", "    continue"], "continue", None),
        (["assert t < 4"], "assertion", None),
        (["A[0] = (u := 1)"], "inside an expression", None),
        (["A[0] += 1"], "compute with an element", None),
        (["A[0] = A[1] * 2"], "compute with an element", None),
        (["A[0] = max(A[1], 2)"], "compute with an element", None),
        (["A[0] = -A[1]"], "compute with an element", None),
        (["if A[0]:", "    pass"], "test an element", None),
        (["if A[0] > 1:", "    pass"], "compute with an element", None),
        (["for k in range(A[0]):", "    pass"], "compute with an element", None),
        (["A[A[t]] = 1"], "index with an element", None),
        (["i = A[t]", "A[t] = A(i)"], "index with an element", None),
        (["x = A[A[t], 0]"], "coordinate of an element", None),
        (["x = (1, 2)[A[t]]"], "index with an element", None),
        (["x = A.data() + A[t]"], "compute with an element", None),
        (["x = cute.local_tile(A, 4, A[t])"], "compute with an element", None),
        (["x = cute.elem_less(A[t], 4)"], "compute with an element", None),
        (["x = cute.Swizzle(1, 1, 1)(A[t])"], "index with an element", None),
        (["cute.fill(A, A[0])"], "with an element", ["x = A[0]", "A[1] = x"]),
        (["A[0] = A[1] if t else 0"], "choose at run time", ["if t:", "    A[0] = A[1]"]),
        (["p = A.data() if t else A.data() + 1"], "choose at", ["p = A.data() + (0 if t else 1)"]),
        (["x = t * 0.5"], "float such as 0.5", None),
        (["A[0] = 1.5"], "float 1.5 to int32_t", ["A[0] = 1"]),
        (["r = cute.make_tensor(cute.half_t, 1)", "r[0] = A[0]"], "int32_t to half_t", None),
        (["A.data()[t] = 1"], "bare pointer", ["cute.make_tensor(A.data(), 32)[t] = 1"]),
        (["x = A.data() - 1"], "pointer as a number", ["x = A.data() + (-1)"]),
        (["cute.gemm(A, A, A)"], "cute.gemm is not defined", None),
        (["atomicAdd(A, 1)"], "atomicAdd is not defined", None),
    ],
)
def test_it_shows_the_way_to_cpp(lines, names, followed):
    with pytest.raises(cute.CuteError, match=names) as caught:
        simulate(lines)
    error = caught.value
    assert all(way in error.fix for way in ("%%cute", "cute.cpp_kernel", "kernel.cpp(*args)"))
    assert "C++ allows" in error.why or "not defined" in error.what
    assert any(error.place.endswith(line.strip()) for line in lines)
    if followed:
        simulate(followed)


@pytest.mark.parametrize("function", ["twice", "np.sqrt", "cute.is_static"])
@pytest.mark.parametrize(
    ("argument", "is_constant"), [("4", True), ("t + 1", False), ("cute.blockIdx.x", False)]
)
def test_only_a_call_with_constants_is_sent_above_the_kernel(function, argument, is_constant):
    with pytest.raises(cute.CuteError) as caught:
        simulate([f"x = {function}({argument})"])
    assert ("above the kernel" in caught.value.fix) == is_constant


@pytest.mark.parametrize("line", ["x = [1]", "x = A[0:2]", "x = t ** 2", "x: int = 1", "x = y = 1"])
def test_what_only_python_spells_so_is_not_sent_to_cpp(line):
    with pytest.raises(cute.CuteError) as caught:
        simulate([line])
    assert caught.value.fix and "%%cute" not in str(caught.value)


@pytest.mark.parametrize("use", [lambda t: t + 1, lambda t: 2 * t, int, lambda t: t < 3, cute.dyn])
def test_a_thread_index_has_no_value_in_a_cell(use):
    with pytest.raises(cute.CuteError, match=r"threadIdx\.x works only in the body of a kernel"):
        use(cute.threadIdx.x)
