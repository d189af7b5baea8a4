"""Exercises of lesson 6, "A tiler, then a thread-value layout"."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

import cute_teach as cute
from cute_teach import Layout, TiledCopy
from cute_teach.course.checks import (
    Wrong,
    exercise,
    in_case,
    plain,
    require,
    require_function,
    require_type,
    same_function,
)
from cute_teach.course.run_checks import require_ideal_costs, require_width
from cute_teach.course.trial_copies import counting, require_threads, try_copy

ATOM = cute.Copy_Atom(cute.DefaultCopy, cute.int32_t)


def _share(tiled: TiledCopy, shape: tuple[int, ...], thread: int) -> NDArray[np.int64]:
    """The coordinates that a thread gets, one in each row."""
    return np.asarray(
        cute.coords(tiled.get_slice(thread).partition_S(cute.make_identity_tensor(shape)))
    )


def _places(coordinates: NDArray[np.int64]) -> list[tuple[int, ...]]:
    return sorted(map(tuple, coordinates.tolist()))


def _with_tiler(layout_tv: Layout, answer: object) -> TiledCopy:
    tiler = require_type(plain(answer), tuple, "a tiler: a tuple with an entry for each mode")
    tiled = cute.make_tiled_copy_impl(ATOM, layout_tv, tiler)
    held, dealt = cute.size(tiled.tile_shape), cute.size(layout_tv)
    require(
        held == dealt,
        f"Your tile has {held} elements, and the TV layout deals out {dealt}. The tiler gives one "
        "tile, which then repeats over the tensor.",
    )
    return tiled


@exercise(
    hints=["The tile still needs 4 elements.", "Give the tiler two modes, as the tensor has."],
    solution="row_tiler = (1, 4)",
    wrong="row_tiler = (4, 1)",
)
def mend_the_tiler(tiler: object) -> None:
    """Mend the fifth case"""
    tiled = _with_tiler(Layout((2, 2), (2, 1)), tiler)
    for thread in range(2):
        yours = _places(_share(tiled, (1, 12), thread))
        wanted = [(0, column) for column in range(12) if column // 2 % 2 == thread]
        if yours != wanted:
            raise Wrong(
                f"Thread {thread} gets {len(yours)} elements that start {yours[:6]}, and it should "
                f"get {wanted}. The tensor has one row, so a tile must lie within that row.",
                cute.show(tiled, (1, 12)),
            )


@exercise(
    hints=[
        "Mode 0 is the thread. How far is thread 1's first element from thread 0's?",
        "The 8 values take steps of two sizes, so nest that mode: (4 in a turn, 2 rounds).",
    ],
    solution="two_rounds = cute.Layout((3, (4, 2)), (4, (1, 12)))",
    wrong="two_rounds = cute.Layout((3, 8), (4, 1))",
)
def write_a_tv_layout(layout_tv: object) -> None:
    """Write a TV layout"""
    mistakes = {
        Layout((3, 8), (4, 1)): "Values 4 to 7 are in the second round, so nest the value mode.",
        Layout((3, 8), (8, 1)): "That gives each thread one turn of 8, not two turns of 4.",
        Layout(((4, 2), 3), ((1, 12), 4)): "The thread is mode 0, and the value is mode 1.",
    }
    same_function(layout_tv, Layout((3, (4, 2)), (4, (1, 12))), mistakes)


@exercise(
    hints=[
        "local_partition stamps the threads over the tensor. One stamp is a tile. How many "
        "values does a thread have in it?",
        "make_tiled_copy can do it, with the smallest value layout there is.",
    ],
    solution="""
        def like_local_partition(threads):
            return cute.make_tiled_copy(atom, threads, cute.Layout((1, 1)))
    """,
    wrong="""
        def like_local_partition(threads):
            return cute.make_tiled_copy_impl(
                atom, cute.Layout((cute.size(threads), 1)), threads.shape
            )
    """,
)
def like_local_partition(make: object) -> str:
    """local_partition is a TiledCopy too"""
    function, shape = require_function(make), (8, 12)
    for threads in Layout((4, 2)), Layout((2, 4), (4, 1)), Layout((4, 3), (3, 1)):
        with in_case(f"With the threads {threads} on an 8 x 12 tensor"):
            tiled = require_type(function(threads), TiledCopy, "a TiledCopy")
            require(
                tiled.threads == cute.size(threads),
                f"This needs {cute.size(threads)} threads, and your TiledCopy has {tiled.threads}: "
                f"the size of mode 0 of its TV layout, {tiled.layout_tv}. A thread layout is not "
                "a TV layout, but make_tiled_copy builds one from it.",
                tiled,
            )
            reason = "The thread layout's strides say who sits where, so its shape is not enough."
            if cute.size(tiled.layout_tv, 1) > 1:
                reason = "local_partition gives a thread just one value in each stamp."
            for thread in range(tiled.threads):
                share = cute.local_partition(cute.make_identity_tensor(shape), threads, thread)
                yours, wanted = _places(_share(tiled, shape, thread)), _places(cute.coords(share))
                if yours != wanted:
                    raise Wrong(
                        f"Your thread {thread} gets {yours}, and should get {wanted}.\n{reason}",
                        cute.show(tiled, shape, thread=thread),
                    )
    return "With one value in a tile, there is nothing to make a vector of."


@exercise(
    hints=[
        "Warp w has plane number w of each tile. Which planes must the first tile hold?",
        "The first tile is planes 0, 2, 4 and 6. Write those as a layout.",
    ],
    solution="plane_tiler = (16, 64, cute.Layout(4, 2))",
    wrong="plane_tiler = (16, 64, cute.Layout((2, 2), (1, 4)))",
)
def two_planes_at_a_time(tiler: object) -> None:
    """Two planes at a time"""
    patches = cute.make_tiled_copy(ATOM, Layout((4, 8, 4)), Layout((4, 8, 1)))
    tiled = _with_tiler(patches.layout_tv, tiler)
    shape = (16, 64, 32)
    for warp in range(4):
        points = np.concatenate([_share(tiled, shape, 32 * warp + lane) for lane in range(32)])
        yours = np.unique(points[:, 2]).tolist()
        wanted = [plane for plane in range(32) if plane // 2 % 4 == warp]
        require(
            yours == wanted,
            f"Warp {warp} gets the planes {yours}, not {wanted}. A tile has one plane for each "
            "warp, so a warp's two neighbouring planes must be in different tiles.",
        )
        require(
            _places(points) == list(product(range(16), range(64), wanted)),
            f"Warp {warp} has the right planes, but not each of their 16 x 64 elements once.",
        )


@exercise(
    hints=[
        "Give the thread layout and the value layout three modes each. A pixel is 128 bits.",
        "The values are 1 x 1 x 4. Number the threads along a row of the image first.",
    ],
    solution="""
        pixel_atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.float32_t)
        pixel_threads = cute.Layout((2, 32, 1), (32, 1, 0))
        pixel_copy = cute.make_tiled_copy(pixel_atom, pixel_threads, cute.Layout((1, 1, 4)))
    """,
    wrong="""
        pixel_atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.float32_t)
        pixel_threads = cute.Layout((2, 32), (32, 1))
        pixel_copy = cute.make_tiled_copy(pixel_atom, pixel_threads, cute.Layout((1, 4)))
    """,
)
def whole_pixels(tiled: object) -> None:
    """An image"""
    copy, a = require_threads(tiled, 64), counting((64, 32, 4))
    require(
        not isinstance(copy.tiler, tuple) or len(copy.tiler) >= a.ndim,
        f"Your tile is {cute.to_text(copy.tiler)}, which has no mode for the channels. Give the "
        "thread and value layouts three modes each: rows, columns and channels.",
    )
    run = try_copy(copy, a)
    require_width(run, 128, "A pixel has 128 bits.")
    advice = "Neighbouring threads must take neighbouring pixels of a row."
    require_ideal_costs(run, sectors=advice, picture=cute.show_sectors(copy, cute.from_numpy(a)))
