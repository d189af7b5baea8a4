"""Exercises of lesson 15, "Playground"."""

import re

import numpy as np

import cute_teach as cute
from cute_teach import Layout, TiledCopy
from cute_teach.course.checks import exercise, require, require_layout, require_type, same_function
from cute_teach.course.run_checks import require_ideal_costs
from cute_teach.course.trial_copies import (
    counting,
    require_no_gaps,
    require_threads,
    try_copy,
    try_shared_tile,
)


def _parsed(text: object) -> object:
    return cute.parse(require_type(text, str, "C++ in a string"))


_LAYOUT = '''
    mended_layout = """
    int rows = 48, columns = 64;
    auto layout = make_layout(make_shape(rows, columns), make_stride(columns, {one}));
    """
'''


@exercise(
    hints=[
        "Parse the lines and print the result. Which integers have an underscore?",
        "The compiler must see that neighbours in a row are 1 apart. A plain 1 is an int.",
    ],
    solution=_LAYOUT.format(one="_1{}"),
    wrong=_LAYOUT.format(one="1"),
)
def wont_vectorise(text: object) -> None:
    """It won't vectorise"""
    layout = require_type(_parsed(text), Layout, "text that ends with a layout")
    mistakes = {Layout((48, 64)): "That is column-major, and the matrix must stay row-major."}
    same_function(layout, Layout((48, 64), (64, 1)), mistakes)
    require(
        not any(cute.is_static(cute.size(layout, mode)) for mode in (0, 1)),
        f"In {layout} a size is static, and both must stay run-time integers.",
    )
    require(
        cute.is_static(cute.stride(layout, 1)),
        f"In {layout} the stride along a row has no underscore, so the compiler can't see it.",
    )
    require(
        not re.search(r"make_stride\s*\([^()]*,\s*(_1|Int<1>)\s*\)", str(text)),
        "That is the right stride, but in C++ _1 is a type. A value of it needs braces: _1{}.",
    )
    other_sizes = str(text)
    for example, other in (48, 40), (64, 72):
        other_sizes = re.sub(rf"(\w\s*[={{]\s*){example}\b", rf"\g<1>{other}", other_sizes)
    resized = require_layout(_parsed(other_sizes))
    require(
        np.array_equal(cute.offsets(resized), cute.offsets(Layout((40, 72), (72, 1)))),
        f"With 40 rows and 72 columns, your lines give {resized}. They fit the example, and are "
        "wrong for any other width or height. Declare the two sizes, and use them by name.",
    )


_COPY = '''
    mended_copy = """
    auto tiled = make_tiled_copy(Copy_Atom<UniversalCopy<uint128_t>, float>{{}},
                                 Layout<{threads}>{{}}, Layout<Shape<_1, _4>>{{}});
    """
'''


@exercise(
    hints=[
        "Paste it into the playground. Where are threads 0, 1 and 2?",
        "A Layout with no Stride is column-major. Neighbouring threads should share a row.",
    ],
    solution=_COPY.format(threads="Shape<_16, _8>, Stride<_8, _1>"),
    wrong=_COPY.format(threads="Shape<_32, _4>"),
)
def right_but_slow(text: object) -> None:
    """It's right, but slow"""
    tiled = require_type(_parsed(text), TiledCopy, "text that ends with a TiledCopy")
    require(
        tiled.atom.op == cute.UniversalCopy(cute.uint128_t) and tiled.atom.dtype == cute.float32_t,
        "Keep the atom: UniversalCopy<uint128_t>, on floats.",
    )
    a = counting((64, 32))
    run = try_copy(require_threads(tiled, 128), a)
    advice = "Neighbouring threads must share a row, and a Layout with no Stride is column-major."
    require_ideal_costs(run, sectors=advice, picture=cute.show_sectors(tiled, cute.from_numpy(a)))


_TILE = '''
    mended_tile = """
    composition(Swizzle<{bits},4,3>{{}}, Layout<Shape<_32, _128>, Stride<_128, _1>>{{}})
    """
'''


@exercise(
    hints=[
        "A swizzle counts elements. How many bytes must stay together?",
        "Paste the tile into the playground and set `element`, or ask find_swizzle.",
    ],
    solution=_TILE.format(bits=3),
    wrong=_TILE.format(bits=2),
)
def borrowed_swizzle(text: object) -> None:
    """I borrowed the swizzle from a kernel that works"""
    parsed = _parsed(text)
    require(
        not isinstance(parsed, TiledCopy),
        "Of several values the last counts, so end with the tile.",
    )
    tile = require_layout(parsed, (32, 128))
    require_no_gaps(tile)
    advice = "Eight rows are read together, and each needs a shuffle of its own."
    try_shared_tile(tile, cute.uint8_t, Layout((4, 8), (8, 1)), Layout((32, 1)), advice)
