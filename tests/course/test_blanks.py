"""A stub in C++ or in the DSL is unanswered while it holds a blank."""

import pytest

import cute_teach as cute
from cute_teach.course.blanks import has_blank

from .cells import new_namespace, run

DSL_STUB = """
from functools import wraps

def wrapped(function):  # as the DSL's decorators do, which may not be installed
    return wraps(function)(lambda *args: function(*args))

@wrapped
def fill(A):
    A[0] = {}

@wrapped
def host(A):
    fill(A).launch(grid=[1], block=[1])
"""


@pytest.mark.parametrize(
    ("before", "body", "blank"),
    [
        ("", "*p = ...;", True),
        ("template <int N>", "if (*p < N) ...", True),
        ("", "*p = 1;  // was ...", False),
        ("", 'printf("...");', False),
        ("template <int... N>", "*p = (N + ...);", False),
        ("template <class T, class ... Ts>", "*p = sizeof...(Ts);", False),
    ],
)
def test_three_dots_in_cpp_are_a_blank_unless_they_mean_something(before, body, blank):
    kernel = cute.cpp_kernel(f"{before} __global__ void k(int* p) {{\n{body}\n}}")
    assert has_blank(kernel) == blank


@pytest.mark.parametrize("value", ["...", "1"])
def test_a_blank_is_found_in_the_kernel_that_a_dsl_host_launches(value):
    run(DSL_STUB.format(value), namespace := new_namespace())
    assert has_blank(cute.dsl_kernel(namespace["host"])) == (value == "...")
