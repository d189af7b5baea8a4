import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cute_teach as cute
from cute_teach import Layout
from cute_teach.course.checks import Wrong, equal_value, kernel_writes, same_function, same_results

ROWS = Layout((4, 8), (8, 1))


def refusal(check, *arguments, **options):
    with pytest.raises(Wrong) as caught:
        check(*arguments, **options)
    return caught.value


@pytest.mark.parametrize(
    "answer",
    [
        Layout(((2, 2), (2, 4)), ((8, 16), (1, 2))),
        Layout((cute.dyn(4), 8), (cute.dyn(8), 1)),
        cute.composition(cute.Swizzle(1, 5, 1), ROWS),
    ],
)
def test_any_spelling_of_the_function_passes(answer):
    assert same_function(answer, ROWS) is None


def test_a_wrong_layout_gets_a_coordinate_and_its_own_picture():
    answer = Layout((4, 8), (8, 2))
    wrong = refusal(same_function, answer, ROWS)
    assert "sends (0, 1) to 2, and it should go to 1.\n28 of 32" in str(wrong)
    assert wrong.picture is answer


def test_mode_sizes_count_unless_the_exercise_frees_them():
    assert "has 32 coordinates, and it needs 4 x 8" in str(
        refusal(same_function, Layout(32), Layout((4, 8)))
    )
    same_function(Layout(32), Layout((4, 8)), modes=False)


def test_a_huge_layout_or_no_layout_is_refused_without_listing_it():
    assert "needs 4 x 8" in str(refusal(same_function, Layout((2**20, 2**20)), ROWS))
    assert "of type tuple" in str(refusal(same_function, (8, 1), ROWS))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.tuples(*[st.integers(0, 3)] * 2), st.tuples(*[st.integers(0, 3)] * 2))
def test_layouts_pass_exactly_when_they_agree_everywhere(first, second):
    a, b = Layout((1, 3), first), Layout((1, 3), second)
    if all(int(a(i)) == int(b(i)) for i in range(3)):
        same_function(a, b)
    else:
        assert "sends (0, 1)" in str(refusal(same_function, a, b))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (cute.dyn(8), 8),
        (np.int64(8), 8),
        ([1, [2, 3]], (1, (2, 3))),
        (np.arange(3), range(3)),
        (" Race", "race"),
    ],
)
def test_equal_values_in_any_form_pass(answer, expected):
    assert equal_value(answer, expected) is None


@pytest.mark.parametrize(
    ("answer", "expected"), [(1, 4608), ((0, 1), (0, 4608)), ((0,), (0, 4608)), (None, [4608])]
)
def test_a_wrong_value_is_not_told_the_right_one(answer, expected):
    assert "4608" not in str(refusal(equal_value, answer, expected))


def test_a_usual_mistake_gets_its_own_explanation():
    assert str(refusal(equal_value, 64, 32, {64: "Two warps."})) == "It isn't 64. Two warps."


def test_a_function_is_refused_with_the_first_case_that_it_fails():
    same_results(lambda x: x + x, lambda x: 2 * x, range(5))
    assert "Given 1:\nYours returns 1, and it should be 2" in str(
        refusal(same_results, lambda x: x * x, lambda x: 2 * x, range(5))
    )
    wrong = refusal(
        same_results, lambda m, n: Layout((m, n)), lambda m, n: Layout((m, n), (n, 1)), [(2, 3)]
    )
    assert str(wrong).startswith("Given 2, 3:\nYour layout")


@cute.kernel
def right_copy(A, B):
    cute.copy(A(cute.threadIdx.x, None), B(cute.threadIdx.x, None))


@cute.kernel
def half_copy(A, B):
    if cute.threadIdx.x < 2:
        cute.copy(A(cute.threadIdx.x, None), B(cute.threadIdx.x, None))


@cute.kernel
def racing_copy(A, B):
    cute.copy(A(cute.threadIdx.x, None), B(0, None))


@cute.kernel
def backwards_copy(A, B):
    cute.copy(B(cute.threadIdx.x, None), A(cute.threadIdx.x, None))


def copies(kernel):
    a = np.arange(1, 33, dtype=np.int32).reshape(4, 8)
    b = np.zeros_like(a)
    tensors = [cute.make_tensor(cute.make_gmem_ptr(cute.int32_t, x), ROWS) for x in (a, b)]
    return kernel_writes(kernel, *tensors, grid=1, block=4, output=b, expected=a)


def test_a_right_kernel_passes_and_gives_its_run():
    assert copies(right_copy).findings == []


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (half_copy, "still holds 0 at [2, 0], where 17 belongs.\n16 of its 32"),
        (racing_copy, "(race)"),
        (backwards_copy, "32 of its 32"),
        (len, "@cute.kernel"),
    ],
    ids=["half", "racing", "backwards", "no kernel"],
)
def test_a_wrong_kernel_is_told_where(kernel, message):
    assert message in str(refusal(copies, kernel))
