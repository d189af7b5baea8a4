"""Exercises of lesson 5, "Inside TiledCopy"."""

from itertools import product
from math import gcd

import numpy as np

import cute_teach as cute
from cute_teach import Layout
from cute_teach.course.checks import (
    equal_value,
    exercise,
    require,
    require_layout,
    require_type,
    same_results,
)
from cute_teach.course.run_checks import require_width
from cute_teach.course.trial_copies import counting, require_threads, try_copy


@exercise(
    hints=[
        "The copy's own tile is the threads' shape times the values', mode by mode.",
        "CPY counts a thread's values in that tile. The others count how often the tile fits.",
    ],
    solution="sizes = (8, 64 // 16, 128 // (8 * 8))",
    wrong="sizes = (8, 4, 16)",
)
def share_sizes(sizes: object) -> None:
    """The shape of a share"""
    atom = cute.Copy_Atom(cute.DefaultCopy, cute.half_t)
    tiled = cute.make_tiled_copy(atom, Layout((16, 8)), Layout((1, 8)))
    share = tiled.get_slice(0).partition_S(cute.make_identity_tensor((64, 128)))
    mistakes = {
        (8, 4, 16): "Each thread is 8 elements wide, so the copy's tile is wider than 8.",
        (8, 16, 64): "16 x 64 is the copy's tile. CPY_M and CPY_N count how often it fits.",
        ((8, 1), 4, 2): "That is the share's shape. Give CPY's size, as one number.",
    }
    advice = "They count a thread's values in one tile, the tiles down, and the tiles across."
    equal_value(sizes, cute.product_each(share.shape), mistakes, advice=advice)


@exercise(
    hints=[
        "The thread mode has the shape (8, 4), so thread 10 is its coordinate (2, 1).",
        "The layout gives a 1-D index in the tile. That counts down columns of 4.",
    ],
    solution="""
        tv = cute.Layout(((8, 4), 4), ((16, 1), 4))
        coordinate = cute.idx2crd(tv((10, 3)), (4, 32))
    """,
    wrong="coordinate = (1, 13)",
)
def read_a_tv_layout(coordinate: object) -> None:
    """Read a TV layout"""
    index = int(Layout(((8, 4), 4), ((16, 1), 4))((10, 3)))
    mistakes = {
        index: "That is the right 1-D index. Now turn it into a row and a column.",
        divmod(index, 32): "You counted along the rows. A 1-D index counts down the columns.",
        divmod(index, 4): "The row and the column are swapped. The row is the remainder.",
    }
    advice = "Thread 10 is a coordinate in the shape (8, 4), whose left mode counts fastest."
    equal_value(coordinate, cute.idx2crd(index, (4, 32)), mistakes, advice=advice)


@exercise(
    hints=[
        "A value layout numbers the places of the patch. Where does (2,4):(1,2) put 0, 1, 2, 3?",
        "Keep the shape, and choose strides that count along a row first.",
    ],
    solution="two_rows = cute.Layout((2, 4), (4, 1))",
    wrong="two_rows = cute.Layout((2, 4))",
)
def two_rows_each(values: object) -> None:
    """Two rows each"""
    patch = require_type(values, Layout, "a layout")
    require_layout(patch, (2, 4))
    numbers = cute.offsets(patch).reshape(4, 2).T.tolist()
    require(
        sorted(numbers) == [[0, 1, 2, 3], [4, 5, 6, 7]],
        f"Your layout numbers the patch's rows {numbers[0]} and {numbers[1]}. A call takes values "
        "0 to 3, or 4 to 7, and those must be neighbours in a row.",
        patch,
    )
    atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.float32_t)
    try_copy(cute.make_tiled_copy(atom, Layout((2, 4), (4, 1)), patch), counting((8, 16)))


@exercise(
    hints=[
        "Count in bits. Row r starts at element_bits * (start + r * row_stride).",
        "The width must divide the start, the stride and 128. math.gcd takes three numbers.",
    ],
    solution="""
        import math


        def widest(element_bits, start, row_stride):
            return math.gcd(128, element_bits * start, element_bits * row_stride)
    """,
    wrong="""
        import math


        def widest(element_bits, start, row_stride):
            return math.gcd(128, element_bits * row_stride)
    """,
)
def widest_safe_atom(widest: object) -> None:
    """The widest safe atom"""
    same_results(
        widest,
        lambda bits, start, row_stride: gcd(128, bits * start, bits * row_stride),
        product((32, 16, 8, 64), (0, 1, 2, 4, 24), (18, 16, 17, 20, 40, 4096)),
        {
            lambda bits, _, stride: gcd(128, bits * stride): "The first row must be aligned too.",
            lambda bits, start, _: gcd(128, bits * start): "The later rows must be aligned too.",
            lambda _, start, stride: gcd(128, start, stride): "The start and the stride count "
            "elements, and the width counts bits.",
        },
    )


@exercise(
    hints=[
        "The columns are 28 elements of 2 bytes apart. Which power of two divides that?",
        "The values must run down a column, and the copy's tile must divide 24 x 32.",
        "With 4 x 1 values, 6 threads cover a column.",
    ],
    solution="""
        half_atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint64_t), cute.half_t)
        awkward = cute.make_tiled_copy(half_atom, cute.Layout((6, 8)), cute.Layout((4, 1)))
    """,
    wrong="""
        half_atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.half_t)
        awkward = cute.make_tiled_copy(half_atom, cute.Layout((3, 16)), cute.Layout((8, 1)))
    """,
)
def awkward_tile(tiled: object) -> None:
    """An awkward tile"""
    a = counting((28, 32), np.float16, "F")[:24]
    mistakes = {
        "misaligned": "The columns start 56 bytes apart. The atom's width must divide that."
    }
    run = try_copy(require_threads(tiled, 48), a, mistakes=mistakes)
    require_width(run, 64, "A wider atom is still aligned in every column.")
