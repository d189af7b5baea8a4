"""Exercises of lesson 7, "Banks and swizzles"."""

from itertools import product

import numpy as np

import cute_teach as cute
from cute_teach import ComposedLayout, Layout
from cute_teach.course.checks import (
    Wrong,
    exercise,
    require,
    require_integer,
    require_integers,
    require_type,
    same_results,
    unaided,
)
from cute_teach.course.run_checks import (
    require_ideal_costs,
    require_through_shared,
    require_whole_sectors,
)
from cute_teach.course.trial_copies import counting, kernel_copies, try_shared_tile


def _require_good_half_tile(tile: Layout | ComposedLayout, advice: str) -> None:
    try_shared_tile(tile, cute.half_t, Layout((2, 16), (16, 1)), Layout((32, 1)), advice)


@exercise(
    hints=[
        "Turn bytes into 4-byte words, and words into banks. Lanes in one word share it.",
        "The first steps by 12 words, and 12 has two factors of two.",
        "In the third, a group is 8 lanes. Which of lanes 0 to 7 are 128 bytes apart?",
    ],
    solution="""
        first = 4  # a stride of 12 words reaches only every fourth bank
        second = 1  # 16 words in 16 banks, each shared by two lanes
        third = 8  # in each of 4 groups, lanes t and t + 4 meet
    """,
    wrong="first, second, third = 4, 2, 8",
)
def count_by_hand(counts: object) -> None:
    """Count by hand"""
    loads = [
        ("first", 32, 48, "A step of 48 bytes is 12 words. How many banks do such steps reach?"),
        ("second", 16, 2, "Lanes that want parts of the same word share it, with no conflict."),
        ("third", 128, 32, "Count for each group of 8 lanes alone, and add up the four groups."),
    ]
    for count, (name, bits, step, reason) in zip(require_integers(counts, 3), loads, strict=True):
        load = f"ld.shared.b{bits}", [step * lane for lane in range(32)]
        if count != cute.wavefronts(*load):
            raise Wrong(f"The {name} load doesn't take {count}. {reason}", cute.show_banks(*load))


@exercise(
    hints=[
        "Three steps: pick out the field that is read, move it down, and XOR it in.",
        "(offset >> (M + S)) & (2**B - 1) is the field that is read. It belongs at bit M.",
    ],
    solution="""
        def my_swizzle(offset, B, M, S):
            field = (offset >> (M + S)) & (2**B - 1)
            return offset ^ (field << M)
    """,
    wrong="""
        def my_swizzle(offset, B, M, S):
            return offset ^ ((offset >> S) & (2**B - 1))
    """,
)
def from_scratch(function: object) -> None:
    """A swizzle from scratch"""
    swizzles = [(3, 0, 3), (1, 1, 1), (2, 1, 3), (3, 3, 4), (0, 2, 1)]
    cases = [(x, *fields) for fields, x in product(swizzles, range(0, 2100, 13))]
    by_hand = unaided(function, "Yours asks CuTe. Do its work yourself, with >>, <<, & and ^.")
    same_results(
        by_hand,
        lambda x, B, M, S: cute.Swizzle(B, M, S)(x),
        cases,
        {
            lambda x, B, M, S: (
                x ^ (x >> S) % 2**B
            ): "Yours leaves out M. Both fields lie M bits higher.",
            lambda x, B, M, S: (
                x ^ (x >> (M + S)) % 2**B
            ): "That is the right field. XOR it in at bit M.",
            lambda x, B, M, S: (
                x ^ ((x >> S) % 2**B << M)
            ): "The field that is read starts at bit M + S.",
        },
    )


@exercise(
    hints=[
        "Every row must start at a multiple of 16 bytes. How many halves is that?",
        "Pad each row by one vector.",
    ],
    solution="row_stride = 128 + 8",
    wrong="row_stride = 129",
)
def pad_halves(row_stride: object) -> None:
    """Pad a tile of halves"""
    stride = require_integer(row_stride)
    require(
        stride >= 128,
        f"Rows of 128 elements would overlap at a stride of {stride}. Give the whole stride, and "
        "not just the padding.",
    )
    advice = "The 8 rows that are read together must start in 8 different groups of four banks."
    _require_good_half_tile(Layout((32, 128), (stride, 1)), advice)
    require(stride == 136, f"{stride} has no conflicts, but less padding would do.")


@exercise(
    hints=[
        "A vector holds 8 halves, which gives M. A group has 8 lanes, which gives B.",
        "The shuffle must change with every row, so 2**(M + S) is the length of a row.",
    ],
    solution="half_swizzle = cute.Swizzle(3, 3, 4)",
    wrong="half_swizzle = cute.Swizzle(3, 3, 3)",
)
def swizzle_halves(swizzle: object) -> None:
    """Swizzle the same tile"""
    tile = cute.composition(
        require_type(swizzle, cute.Swizzle, "a Swizzle"), Layout((32, 128), (128, 1))
    )
    advice = "Each of 8 rows needs its own shuffle of vectors, and a row here has 2**7 elements."
    _require_good_half_tile(tile, advice)


_STRIP = """
    @cute.kernel
    def transpose_strip(A, B):
        sA = cute.make_tensor(cute.shared_memory(cute.float32_t, 1024), swizzled)
        writer = by_rows.get_slice(cute.threadIdx.x)
        reader = by_columns.get_slice(cute.threadIdx.x)
        for k in range(4):
            gA = cute.local_tile(A, (32, 32), (0, k))
            gB = cute.local_tile(B, (32, 32), (0, k))
            cute.copy(by_rows, writer.partition_S(gA), writer.partition_D(sA))
            cute.syncthreads()  # all have written, so all may read
            cute.copy(by_columns, reader.partition_S(sA), reader.partition_D(gB))
"""


@exercise(
    hints=[
        "Start from via_shared, with by_rows, by_columns and a tile that had no conflicts.",
        "Make sA once, before the loop. Round k takes the tiles at (0, k).",
        "A quick thread may start the next round while a slow one still reads this round's tile.",
    ],
    solution=_STRIP + "            cute.syncthreads()  # all have read, so all may overwrite",
    wrong=_STRIP,
)
def transpose_strip(kernel: object) -> None:
    """One buffer, four tiles"""
    a, b = counting((32, 128)), np.zeros((32, 128), np.float32, order="F")
    mistakes = {
        "race": "Each round needs two barriers: one before the tile is read, and one before it is "
        "overwritten.",
        "output": "Round k must take the tile at (0, k) of both A and B.",
    }
    run = kernel_copies(kernel, a, b, block=256, static=True, mistakes=mistakes)
    require_through_shared(run)
    require(
        run.shared_bytes < 2 * 32 * 32 * a.itemsize,  # leaves room for padding
        f"The result is right, but it takes {run.shared_bytes:,} bytes of shared memory. "
        "Make one 32x32 tile, and use it in every round.",
    )
    require_ideal_costs(
        run,
        sectors="A warp must lie along a row of A, and down a column of B.",
        wavefronts="Pad the shared tile, or swizzle it.",
    )
    require_whole_sectors(run, a.nbytes)
