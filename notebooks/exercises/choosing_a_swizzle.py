"""Exercises of lesson 9, "Choosing a swizzle"."""

import cute_teach as cute
from cute_teach import ComposedLayout, Layout
from cute_teach.course.checks import (
    equal_value,
    exercise,
    in_case,
    require,
    require_function,
    require_integers,
    require_layout,
    require_type,
)
from cute_teach.course.trial_copies import require_no_gaps, try_shared_tile


def _staged(swizzle: cute.Swizzle, width: int, rows: int, stages: int) -> Layout | ComposedLayout:
    atom = cute.composition(swizzle, Layout((8, width), (width, 1)))
    return require_layout(cute.tile_to_shape(atom, (rows, width, stages)))


def _slices(layout: Layout | ComposedLayout) -> bool:
    try:
        layout(cute.dyn(0), None, None)
    except cute.CuteError:
        return False
    return True


@exercise(
    hints=[
        "The period is 2**(B + M + S). What part of that is one stage of 8 * 16 elements?",
        "A number of stages works if it is a power of two, or if it fills whole periods.",
    ],
    solution="""
        period = 2 ** (3 + 3 + 3)  # four stages
        stage_counts = [1, 2, 4, 8, 12]
    """,
    wrong="period, stage_counts = 512, [1, 2, 4, 8]",
)
def which_compile(period: object, counts: object) -> None:
    """Which will compile?"""
    swizzle = cute.Swizzle(3, 3, 3)
    mistakes = {
        64: "That counts vectors. The period counts elements.",
        9: "That is the number of bits that the swizzle looks at. How many offsets do they span?",
    }
    advice = "It is 2**(B + M + S) elements."
    equal_value(period, swizzle.period, mistakes, name="The period", advice=advice)
    listed = set(require_integers(counts))
    require(listed <= set(range(1, 13)), "List only numbers from 1 to 12.")
    for stages in range(1, 13):
        layout = _staged(swizzle, 16, 8, stages)
        works = _slices(layout)
        require(
            works == (stages in listed),
            f"CuTe {'accepts' if works else 'refuses'} stages = {stages}. In periods, that is "
            f"{8 * 16 * stages / swizzle.period:g}. It takes a power of two, or whole periods.",
            cute.upcast(layout, 8),
        )


@exercise(
    hints=[
        "Stage 1 starts 1024 elements on, which sets bit 10. Which bit does the swizzle then flip?",
        "It flips bit 7, worth 128. Row t starts at 128 * t: is bit 7 set there?",
    ],
    solution="""
        stride_of_thread_2 = 1024 + 128  # bit 7 of 256 is 0
        stride_of_thread_5 = 1024 - 128  # bit 7 of 640 is 1
    """,
    wrong="stride_of_thread_2 = stride_of_thread_5 = 1152",
)
def decayed_strides(of_thread_2: object, of_thread_5: object) -> None:
    """A stride of your own"""
    layout = _staged(cute.Swizzle(3, 7, 3), 128, 8, 2)
    for thread, stride in (2, of_thread_2), (5, of_thread_5):
        right = int(layout(thread, 0, 1)) - int(layout(thread, 0, 0))
        mistakes = {
            1024: "That is the stride with no swizzle. In stage 1, the swizzle flips bit 7.",
            2 * 1024 - right: f"The flip goes the other way. Is bit 7 of {128 * thread} set?",
            right // 128: "That counts vectors. Give it in elements.",
        }
        advice = f"Swizzle the offsets {128 * thread} and {128 * thread + 1024}, and subtract."
        equal_value(stride, right, mistakes, name=f"Thread {thread}'s stride", advice=advice)


@exercise(
    hints=[
        "A vector holds 128 // bits elements, and a row holds w = width * bits // 128 vectors.",
        "For a power of two, n.bit_length() - 1 is its logarithm. Then use min and max with 3.",
    ],
    solution="""
        def swizzle_for(bits, width):
            M = (128 // bits).bit_length() - 1
            log_w = width.bit_length() - 1 - M
            return cute.Swizzle(min(log_w, 3), M, max(log_w, 3))
    """,
    wrong="""
        def swizzle_for(bits, width):
            return cute.Swizzle(3, (128 // bits).bit_length() - 1, 3)
    """,
)
def recipe(function: object) -> None:
    """The recipe, for any type"""
    choose = require_function(function)
    cases = [
        (cute.half_t, 64),
        (cute.half_t, 32),
        (cute.float32_t, 64),
        (cute.uint1_t, 256),
        (cute.uint8_t, 16),
        (cute.int4_t, 1024),
    ]
    for dtype, width in cases:
        w = width * dtype.bits // 128
        advice = (
            f"A row has w = {w} vectors. 2**B is w but at most 8, and 2**S is w but at least 8."
        )
        with in_case(f"Given bits={dtype.bits} and width={width}"):
            swizzle = require_type(choose(dtype.bits, width), cute.Swizzle, "a Swizzle")
            tile = _staged(swizzle, width, 8, 3)
            require(
                _slices(tile),
                f"CuTe refuses three stages: the period of {swizzle} is {swizzle.period} elements, "
                f"and the atom has only {8 * width}. {advice}",
            )
            try_shared_tile(tile, dtype, Layout((8, w), (w, 1)), Layout((8, w)), advice)


@exercise(
    hints=[
        "A row is 12 vectors. Which power of two divides that, and how many halves is it?",
        "Use the recipe on an 8x32 atom, then tile_to_shape(atom, (64, 96, 5)).",
    ],
    solution="""
        swizzle_atom = cute.composition(cute.Swizzle(2, 3, 3), cute.Layout((8, 32), (32, 1)))
        awkward = cute.tile_to_shape(swizzle_atom, (64, 96, 5))
    """,
    wrong="awkward = cute.tile_to_shape(cute.Layout((8, 96), (96, 1)), (64, 96, 5))",
)
def awkward_tile(layout: object) -> None:
    """An awkward tile"""
    tile = require_layout(layout, (64, 96, 5))
    require_no_gaps(tile)
    advice = (
        "A row has 12 vectors. Swizzle an atom whose width is a power of two that divides that."
    )
    try_shared_tile(tile, cute.half_t, Layout((32, 4), (4, 1)), Layout((32, 4)), advice)
