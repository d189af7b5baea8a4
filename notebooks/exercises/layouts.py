"""Exercises of lesson 1, "Layouts"."""

import numpy as np

import cute_teach as cute
from cute_teach import Layout
from cute_teach.course.checks import (
    equal_value,
    exercise,
    require,
    require_type,
    same_function,
    same_results,
    unaided,
)


@exercise(
    hints=[
        "The shape is (3, 5) and the stride is (2, 7). Multiply entry by entry, and add.",
        "The size counts coordinates. The cosize is one more than the offset of the last, (2, 4).",
    ],
    solution="""
        its_offset = 2 * 2 + 3 * 7
        its_size = 3 * 5
        its_cosize = 2 * 2 + 4 * 7 + 1
    """,
    wrong="its_offset, its_size, its_cosize = 25, 15, 32",
)
def by_hand(its_offset: object, its_size: object, its_cosize: object) -> None:
    """By hand"""
    layout = Layout((3, 5), (2, 7))
    offset_mistakes = {
        (4, 21): "Those are the two products. The offset is their sum.",
        4 * 21: "Those are the right two products, but they are added, not multiplied.",
        2 * 7
        + 3 * 2: "Each entry goes with the stride in the same place: the first with the first.",
    }
    advice = "Multiply each entry of (2, 3) by its stride, and add the two products."
    equal_value(its_offset, layout(2, 3), offset_mistakes, name="The offset", advice=advice)
    advice = "It is the number of coordinates in the shape (3, 5). The strides have no say."
    equal_value(its_size, cute.size(layout), name="The size", advice=advice)
    cosize_mistakes = {
        32: "That is the largest offset. Offsets start at 0, so the memory is one element longer.",
        **dict.fromkeys((41, 42), "The last coordinate is (2, 4), not (3, 5)."),
    }
    advice = "It is the largest offset, plus one."
    equal_value(its_cosize, cute.cosize(layout), cosize_mistakes, name="The cosize", advice=advice)


@exercise(
    hints=[
        "The shape is the window's. The strides say how far apart its elements lie in memory.",
        "A step down in the window skips a whole row of the matrix around it.",
    ],
    solution="window = cute.Layout((5, 6), (20, 1))",
    wrong="window = cute.Layout((5, 6), (6, 1))",
)
def window(window: object) -> str:
    """A window"""
    mistakes = {
        Layout(
            (5, 6), (6, 1)
        ): "That is a matrix of its own. The window's rows lie in longer ones.",
        Layout((5, 6), (1, 20)): "The strides are swapped. The first is for a step down.",
        Layout((5, 6), (100, 1)): "The matrix has 100 rows. A step down skips the length of one.",
        Layout((5, 6)): "With no stride you get a column-major matrix with no gaps.",
    }
    same_function(window, Layout((5, 6), (20, 1)), mistakes)
    return "A part of a matrix has its own shape, and the strides of the whole."


@exercise(
    hints=[
        "Turn each index into a coordinate first. The leftmost mode counts fastest.",
        "The coordinates begin (0, 0), (1, 0), (0, 1).",
    ],
    solution="in_order = [0, 10, 1, 11, 2, 12]",
    wrong="in_order = [0, 1, 2, 10, 11, 12]",
)
def in_order(in_order: object) -> None:
    """In order"""
    mistakes = {
        (0, 1, 2, 10, 11, 12): "That goes along the rows. A 1-D index goes down the columns, "
        "whatever the stride.",
        (0, 1, 2, 3, 4, 5): "Those are the indices. Turn each into a coordinate, then an offset.",
    }
    advice = "Index i is the coordinate (i % 2, i // 2)."
    equal_value(in_order, cute.offsets(Layout((2, 3), (10, 1))), mistakes, advice=advice)


@exercise(
    hints=[
        "In Python a plain integer is static, and cute.dyn(...) makes a run-time one.",
        "In C++ only the type counts. `m` and a bare `kWidth` are both of type int.",
    ],
    solution="translated = cute.Layout((cute.dyn(100), 64), (cute.dyn(64), 1))",
    wrong="translated = cute.Layout((cute.dyn(100), 64), (64, 1))",
)
def from_cpp(translated: object) -> None:
    """From C++"""
    layout = require_type(translated, Layout, "a layout")
    no_stride = {Layout((100, 64)): "That is column-major. The C++ gives a stride of its own."}
    same_function(layout, Layout((100, 64), (64, 1)), no_stride)
    require(cute.depth(layout) == 1, f"Yours is {layout}, and the C++ nests no modes.")
    for spelling, yours, static in (
        ("m", cute.shape(layout, 0), False),
        ("Int<kWidth>{}", cute.shape(layout, 1), True),
        ("kWidth", cute.stride(layout, 0), False),
        ("_1{}", cute.stride(layout, 1), True),
    ):
        require(
            cute.is_static(yours) == static,
            f"The offsets are right. But your {layout} has a {'run-time' if static else 'static'} "
            f"integer where the C++ says `{spelling}`. What type has that?",
        )


def _image(height: int, width: int) -> Layout:
    return Layout((3, height, width), (1, 3 * width, 3))


@exercise(
    hints=[
        "The shape is (3, height, width). For each mode, ask how far one step goes in memory.",
        "The next channel is 1 away, and the next pixel 3. How long is a row of pixels?",
    ],
    solution="""
        def image(height, width):
            return cute.Layout((3, height, width), (1, 3 * width, 3))
    """,
    wrong="""
        def image(height, width):
            return cute.Layout((3, height, width))
    """,
)
def image(image: object) -> None:
    """An image"""
    same_results(
        image,
        _image,
        [(2, 4), (5, 2), (6, 7)],
        {
            lambda h, w: Layout((3, h, w)): "That stores the picture column by column.",
            lambda h, w: Layout(
                (3, h, w), (1, w, 3)
            ): "A row has `width` pixels, of 3 elements each.",
            lambda h, w: Layout(
                (h, w, 3), (3 * w, 3, 1)
            ): "The channel is the coordinate's first mode.",
        },
    )


@exercise(
    hints=[
        "Read the first column, 0 2 8 10, and the first row, 0 1 4 5. Each is a nested mode.",
        "0 2 8 10 is 2 elements 2 apart, and then all that again, 8 further: (2,2):(2,8).",
    ],
    solution="zigzag = cute.Layout(((2, 2), (2, 2)), ((2, 8), (1, 4)))",
    wrong="zigzag = cute.Layout((4, 4), (2, 1))",
)
def from_a_table(zigzag: object) -> str:
    """From a table"""
    mistakes = {
        Layout(
            (4, 4), (2, 1)
        ): "The first column is 0, 2, 8, 10. No one stride gives that, so nest.",
        Layout(
            ((2, 2), (2, 2)), ((1, 4), (2, 8))
        ): "That is the table transposed. Mode 0 runs down.",
        Layout(
            ((2, 2), (2, 2)), ((8, 2), (4, 1))
        ): "Inside a mode too, the leftmost counts fastest.",
    }
    same_function(zigzag, Layout(((2, 2), (2, 2)), ((2, 8), (1, 4))), mistakes)
    return "This is Morton order. Follow 0, 1, 2, 3 to see why it is also called Z-order."


@exercise(
    hints=[
        "Go through the modes from the left, with zip(shape, stride).",
        "A mode's coordinate is index % extent. What is left for the others is index // extent.",
    ],
    solution="""
        def evaluate(index, shape, stride):
            total = 0
            for extent, step in zip(shape, stride):
                total += index % extent * step
                index //= extent
            return total
    """,
    wrong="""
        def evaluate(index, shape, stride):
            return sum(index % extent * step for extent, step in zip(shape, stride))
    """,
)
def be_cute(evaluate: object) -> str:
    """Be CuTe"""
    layouts = [
        ((4, 8), (8, 1)),
        ((5,), (3,)),
        ((2, 3, 4), (12, 1, 3)),
        ((3, 1, 2, 2), (0, 9, 5, 1)),
        ((2, 2, 1, 3, 2), (7, 1, 4, 20, 2)),
    ]
    cases = [(index, *layout) for layout in layouts for index in range(cute.size(layout[0]))]
    function = unaided(evaluate, "Yours asks CuTe. Do its work yourself, with %, //, * and +.")
    same_results(
        function,
        lambda index, shape, stride: Layout(shape, stride)(index),
        cases,
        {
            lambda index, shape, stride: Layout(shape[::-1], stride[::-1])(index): (
                "Yours counts fastest in the rightmost mode. CuTe starts from the left."
            ),
            lambda index, shape, stride: np.dot(np.mod(index, shape), stride): (
                "Each mode keeps the remainder, and must hand only the quotient to the next."
            ),
        },
    )
    return "For a nested mode, CuTe does the same again inside it."
