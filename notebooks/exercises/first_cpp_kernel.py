"""The exercises of lesson 16."""

import numpy as np

import cute_teach as cute
from cute_teach.course.checks import (
    equal_value,
    exercise,
    in_case,
    kernel_writes,
    require_type,
)
from cute_teach.course.run_checks import require_width
from cute_teach.course.trial_copies import counting
from cute_teach.real_code.cpp_kernels import CppKernel


def require_cpp(answer: object) -> CppKernel:
    return require_type(answer, CppKernel, "a kernel from a %%cute cell")


@exercise(
    hints=[
        "A product is static only if both of its factors are. What type has `two`?",
        "The last mode is the puzzle again: those parentheses have no make_shape.",
    ],
    solution='printed = "(_6,8,_7)"',
    wrong='printed = "(_6,8,(_5,_7))"',
)
def be_the_compiler(printed: object) -> None:
    """Be the compiler"""
    text = require_type(printed, str, 'a string, such as "(_1,2)"')
    comma = "Parentheses alone make no tuple in C++."
    mistakes = {
        "(_6,8,(_5,_7))": comma,
        "(_6,_8,(_5,_7))": comma,
        "(_6,_8,_7)": "`two` is an int, so it has forgotten that its value was static.",
        "(_6,8,_5)": "The comma operator throws away what is on its left.",
        "(6,8,7)": "A static number prints with an underscore.",
    }
    equal_value("".join(text.split()), "(_6,8,_7)", mistakes, advice="Take one mode at a time.")


PITCHED = """%%cute
__global__ void copy_pitched(float const* a, float* b, int rows, int columns, int pitch) {
  auto layout = make_layout(make_shape(rows, columns), make_stride(pitch, _1{}));
  auto values = Layout<Shape<_1, _4>>{};
  auto tiled = make_tiled_copy(Copy_Atom<UniversalCopy<uint128_t>, float>{},
                               Layout<Shape<_4, _8>, Stride<_8, _1>>{}, values);
  auto tile = Shape<_8, _32>{};
  auto block = make_coord(blockIdx.x, blockIdx.y);
  auto gA = local_tile(make_tensor(make_gmem_ptr(a), layout), tile, block);
  auto gB = local_tile(make_tensor(make_gmem_ptr(b), layout), tile, block);
  auto mine = tiled.get_slice(threadIdx.x);
  copy(tiled, mine.partition_S(gA), mine.partition_D(gB));
}"""


@exercise(
    hints=[
        "One step down is `pitch` floats, and one step across is 1. Which must be static?",
        "A thread's four values must be neighbours in memory, so here they lie along a row.",
    ],
    solution=PITCHED,
    wrong=PITCHED.replace("_1{}", "1"),
)
def pitch(copy_pitched: object) -> None:
    """Rows with a pitch"""
    kernel = require_cpp(copy_pitched)
    step = "Rows start `pitch` floats apart, not `columns`."
    mistakes = dict.fromkeys(["output", "outside-tensor", "outside-allocation"], step)
    for rows, columns, apart in (8, 32, 32), (16, 64, 72):
        a = counting((rows, apart))[:, :columns]
        b = np.zeros((rows, apart), np.float32)[:, :columns]
        with in_case(f"On {rows} x {columns}, with a pitch of {apart}"):
            try:
                run = kernel_writes(
                    kernel,
                    *(a, b, rows, columns, apart),
                    grid=(rows // 8, columns // 32),
                    block=32,
                    output=b,
                    expected=a,
                    unchanged=[a],
                    mistakes=mistakes,
                )
            except cute.CuteError as error:
                if "vectorize" in error.what:
                    error.fix = "Give each thread 4 values along a row, a static _1{} apart."
                raise
            require_width(run, 128, "Keep the atom of 128 bits.")


TRIANGLE = """%%cute
__global__ void lower_triangle(float const* a, float* b, int n) {
  auto A = make_tensor(make_gmem_ptr(a), make_shape(n, n));
  auto B = make_tensor(make_gmem_ptr(b), make_shape(n, n));
  auto tiled = make_tiled_copy(Copy_Atom<UniversalCopy<float>, float>{}, Layout<Shape<_8, _4>>{});
  auto tile = Shape<_8, _8>{};
  auto block = make_coord(blockIdx.x, blockIdx.y);
  auto mine = tiled.get_slice(threadIdx.x);
  auto src = mine.partition_S(local_tile(A, tile, block));
  auto dst = mine.partition_D(local_tile(B, tile, block));
  auto where = mine.partition_S(local_tile(make_identity_tensor(shape(A)), tile, block));
  auto wanted = make_tensor<bool>(shape(where));
  for (int i = 0; i < size(wanted); ++i) {
    wanted(i) = elem_less(where(i), shape(A)) && get<0>(where(i)) >= get<1>(where(i));
  }
  copy_if(tiled, wanted, src, dst);
}"""


@exercise(
    hints=[
        "Start from the last lines of copy_ragged. C++ writes `and` as &&.",
        "Tiles of 8 don't divide 21, so an element must pass two tests.",
    ],
    solution=TRIANGLE,
    wrong=TRIANGLE.replace("elem_less(where(i), shape(A)) && ", ""),
)
def lower_triangle(lower_triangle: object) -> None:
    """The lower triangle"""
    kernel = require_cpp(lower_triangle)
    diagonal = "Copy where the row is at least the column, and write nothing elsewhere."
    edge = "The last tiles hang over the matrix, so test each coordinate against its shape too."
    for n in 16, 21:
        a, b = counting((n, n), order="F"), np.full((n, n), -1, np.float32, order="F")
        with in_case(f"On {n} x {n}"):
            kernel_writes(
                kernel,
                *(a, b, n),
                grid=(cute.ceil_div(n, 8),) * 2,
                block=32,
                output=b,
                expected=np.where(np.tri(n), a, b),
                unchanged=[a],
                mistakes={"output": diagonal, "outside-allocation": edge},
            )


GATHER = """%%cute
__global__ void gather_or_zero(float const* table, int const* index, float* out,
                               int table_rows, int n) {
  auto T = make_tensor(make_gmem_ptr(table), make_shape(table_rows, _128{}), LayoutRight{});
  auto O = make_tensor(make_gmem_ptr(out), make_shape(n, _128{}), LayoutRight{});
  auto tiled = make_tiled_copy(Copy_Atom<UniversalCopy<uint128_t>, float>{},
                               Layout<Shape<_32>>{}, Layout<Shape<_4>>{});
  auto mine = tiled.get_slice(threadIdx.x);
  auto dst = mine.partition_D(O(blockIdx.x, _));
  auto fragment = make_fragment_like(dst);
  clear(fragment);
  int row = index[blockIdx.x];
  if (row >= 0) copy(tiled, mine.partition_S(T(row, _)), fragment);
  copy(tiled, fragment, dst);
}"""


@exercise(
    hints=[
        "Start from the body of gather. A whole row is there or not, so a plain `if` will do.",
        "Clear a fragment, load into it only if the row exists, and store it either way.",
    ],
    solution=GATHER,
    wrong=GATHER.replace("if (row >= 0) ", ""),
)
def gather_or_zero(gather_or_zero: object) -> None:
    """Nothing here"""
    kernel = require_cpp(gather_or_zero)
    mistakes = {
        "outside-allocation": "Read the table only where the index is 0 or more.",
        "race": "Let each thread write only its own share of the row.",
        "output": "An index of 0 is a row like any other. For -1, the zeros must be written.",
    }
    for rows, listed in (10, [7, -1, 0, 9]), (3, [-1, 2, 2, 0, 1, -1, 1]):
        table, index = counting((rows, 128)), np.array(listed, np.int32)
        out = np.full((len(index), 128), -99, np.float32)
        with in_case(f"With the indices {listed}"):
            kernel_writes(
                kernel,
                *(table, index, out, rows, len(index)),
                grid=len(index),
                block=32,
                output=out,
                expected=np.where(index[:, None] >= 0, table[index], 0),
                unchanged=[table, index],
                mistakes=mistakes,
            )
