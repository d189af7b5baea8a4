"""Exercises of lesson 2, "Tensors and tiles"."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import product

import numpy as np

import cute_teach as cute
from cute_teach import Layout, Tensor
from cute_teach.course.checks import (
    Wrong,
    equal_value,
    exercise,
    in_case,
    mode_sizes,
    require,
    require_function,
    require_integers,
    require_type,
    same_results,
)


def _picks_from_a(
    answer: object, wanted: list[int], mistakes: Mapping[tuple[int, ...], str]
) -> None:
    """A tensor over the memory of the lesson's matrix, that has the elements at these offsets."""
    tensor = require_type(answer, Tensor, "a tensor")
    matrix = np.add.outer(10 * np.arange(6), np.arange(8)).ravel()
    new_array = (
        "Yours is not a view of the matrix. Start from T or from A.data(), and copy nothing."
    )
    require(not tensor.holds_coordinates, new_array)
    offsets = cute.offsets(tensor).tolist()
    try:
        memory = np.array(Tensor(tensor.data() + -offsets[0], Layout(matrix.size)))
    except cute.CuteError:  # its array is shorter than the matrix
        raise Wrong(new_array) from None
    require(np.array_equal(memory, matrix), new_array)
    held = [str(matrix[at]) if 0 <= at < matrix.size else "outside" for at in offsets[:12]]
    if len(offsets) > len(held):
        held.append("...")
    require(
        offsets == wanted,
        f"Your tensor holds [{', '.join(held)}], and it should hold {matrix[wanted].tolist()}.\n"
        f"{mistakes.get(tuple(offsets), '')}".strip(),
        tensor,
    )


@exercise(
    hints=["They are row 4 of A. Where are they in T?", "Fix one mode, and put None in the other."],
    solution="forties = T[None, 4]",
    wrong="forties = T[4, None]",
)
def a_slice(forties: object) -> None:
    """A slice"""
    mistakes = {
        tuple(range(4, 48, 8)): "That is column 4 of A. In T, the modes are the other way round.",
        tuple(
            range(40, 48)
        ): "You need the elements that hold 40 to 47, not those at those offsets.",
    }
    _picks_from_a(forties, list(range(32, 40)), mistakes)


@exercise(
    hints=[
        "cute.make_tensor(A.data(), layout), where the layout has one mode of 6 elements.",
        "One step along the diagonal is a step down and a step right. How far is that in memory?",
    ],
    solution="diagonal = cute.make_tensor(A.data(), cute.Layout(6, 9))",
    wrong="diagonal = cute.make_tensor(A.data(), cute.Layout(6, 8))",
)
def diagonal(diagonal: object) -> None:
    """The diagonal"""
    mistakes = {
        tuple(range(0, 48, 8)): "That goes straight down. Each step must go one to the right too.",
        tuple(range(0, 66, 11)): "The values are 11 apart, but a stride counts places in memory, "
        "and a row has 8.",
        tuple(range(54)): "Layout((6, 9)) is a 6x9 matrix. For one mode, leave out the tuple.",
    }
    _picks_from_a(diagonal, list(range(0, 54, 9)), mistakes)


@exercise(
    hints=[
        "Treat each mode alone. How many whole tiles of 128 rows lie above row 700?",
        "The tile is the quotient, and the place within it is the remainder.",
    ],
    solution="""
        which_tile = (700 // 128, 200 // 64)
        within_tile = (700 % 128, 200 % 64)
    """,
    wrong="which_tile, within_tile = (6, 4), (60, 8)",
)
def which_tile(which_tile: object, within_tile: object) -> None:
    """Which tile?"""
    mistakes = {
        (6, 4): "Tiles are numbered from 0, so round the quotients down.",
        (
            640,
            192,
        ): "That is where the tile starts. A tile's coordinate counts tiles, not elements.",
    }
    advice = "In each mode, count the whole tiles that come before the element."
    equal_value(which_tile, (700 // 128, 200 // 64), mistakes, name="The tile", advice=advice)
    advice = "In each mode, it is what is left over after the whole tiles, counted from 0."
    equal_value(within_tile, (700 % 128, 200 % 64), name="The place in the tile", advice=advice)


@exercise(
    hints=[
        "The tile's two modes come first, with the matrix's strides. Each None adds a mode.",
        "The None is in mode 0, so the third mode steps down from tile to tile, 64 rows at a time.",
    ],
    solution="""
        its_shape = (64, 32, 4)
        its_stride = (96, 1, 64 * 96)
    """,
    wrong="its_shape, its_stride = (64, 32, 4), (96, 1, 64)",
)
def read_the_modes(its_shape: object, its_stride: object) -> None:
    """Read the modes"""
    matrix = cute.make_tensor(cute.make_gmem_ptr(cute.int32_t), Layout((256, 96), (96, 1)))
    tiles = cute.local_tile(matrix, (64, 32), (None, 1))
    shape_mistakes = {
        (64, 32): "The None keeps a mode that says which tile.",
        (64, 32, 3): "The None is in mode 0, so count the tiles going down.",
        (4, 64, 32): "The tile's own modes come first.",
    }
    advice = "It is the tile's two extents, and then the number of tiles that the None leaves open."
    equal_value(its_shape, tiles.shape, shape_mistakes, name="The shape", advice=advice)
    stride_mistakes = {
        (96, 1, 64): "The next tile is 64 rows down, and a stride counts elements.",
        (96, 1, 32): "That steps to the tile on the right. The None is in mode 0, which runs down.",
        (32, 1, 2048): "The tiles still lie inside the matrix, whose rows are longer than theirs.",
    }
    advice = "It is the matrix's two strides, and then how far in memory the next tile down starts."
    equal_value(its_stride, tiles.stride, stride_mistakes, name="The stride", advice=advice)


@exercise(
    hints=[
        "Find the stamp: the smallest rectangle that repeats. That is the shape.",
        "How much does the thread number grow with a step down the stamp, and with a step right?",
    ],
    solution="seating = cute.Layout((3, 2), (1, 3))",
    wrong="seating = cute.Layout((3, 2), (2, 1))",
)
def seat_the_threads(seating: object) -> None:
    """Seat the threads"""
    layout = require_type(seating, Layout, "a layout")
    require(
        cute.size(layout) == 6,
        f"The table has 6 threads, and yours {cute.size(layout)}. The layout is just one stamp.",
    )
    reason = "The stamp has the right shape. Which way do its numbers run?"
    if mode_sizes(layout) != (3, 2):
        reason = "After how many rows does the table repeat, and after how many columns?"
    where = cute.make_identity_tensor((6, 8))
    for thread in range(6):
        yours, right = (
            sorted(map(tuple, cute.coords(cute.local_partition(where, seats, thread)).tolist()))
            for seats in (layout, Layout((3, 2)))
        )
        if yours != right:
            raise Wrong(
                f"Your thread {thread} gets {yours}. In the table it gets {right}.\n{reason}",
                cute.show(cute.local_partition, Layout((6, 8), (8, 1)), layout, thread),
            )


@exercise(
    hints=[
        "Should the thread get one place of every tile, or every place of one tile?",
        "Nothing says that local_tile is only for blocks.",
    ],
    solution="""
        def neighbours(vector, count, thread):
            return cute.local_tile(vector, (count,), (thread,))
    """,
    wrong="""
        def neighbours(vector, count, thread):
            return cute.local_partition(vector, cute.Layout(cute.size(vector) // count), thread)
    """,
)
def neighbours(neighbours: object) -> None:
    """Neighbours for everyone"""
    function = require_function(neighbours)
    for step, (count, thread) in product((1, 2), [(4, 0), (4, 2), (3, 7), (8, 1)]):
        array = np.arange(24 * step, dtype=np.int32)[::step]
        vector, wanted = cute.from_numpy(array), array[count * thread :][:count]
        with in_case(f"With count {count} and thread {thread}, on a vector of {array.tolist()}"):
            share = require_type(function(vector, count, thread), Tensor, "a tensor as the result")
            values = np.ravel(share, "F").tolist()
            reason = "The coordinate of a tile counts tiles, not elements."
            if values[:2] == array[thread :: 24 // count][:2].tolist() or len(values) != count:
                reason = "local_partition scatters a share. Which cut keeps neighbours together?"
            require(
                np.array_equal(values, wanted),
                f"Yours holds {values}, and not {wanted.tolist()}. {reason}",
                share,
            )
            array += 100
            require(
                np.array_equal(np.ravel(share, "F"), wanted),
                "Yours holds the right values, but in memory of its own. A share is a view of the "
                "vector, so that the thread can write to it.",
            )


def _share(
    shape: tuple[int, int],
    tiler: tuple[int, int],
    block: tuple[int, int],
    seats: Layout,
    thread: int,
) -> list[tuple[int, ...]]:
    tile = cute.local_tile(cute.make_identity_tensor(shape), tiler, block)
    return sorted(map(tuple, cute.coords(cute.local_partition(tile, seats, thread)).tolist()))


def _safe_coordinates(
    shape: tuple[int, int],
    tiler: tuple[int, int],
    block: tuple[int, int],
    seats: Layout,
    thread: int,
) -> list[tuple[int, ...]]:
    share = _share(shape, tiler, block, seats, thread)
    return [place for place in share if cute.elem_less(place, shape)]


@exercise(
    hints=[
        "Cut an identity tensor as you would cut the data: local_tile, then local_partition.",
        "Visit the share with a 1-D index, and keep the coordinates that pass cute.elem_less.",
    ],
    solution="""
        def safe_coordinates(shape, tiler, block, seats, thread):
            tile = cute.local_tile(cute.make_identity_tensor(shape), tiler, block)
            share = cute.local_partition(tile, seats, thread)
            places = [share[index] for index in range(cute.size(share))]
            return [place for place in places if cute.elem_less(place, shape)]
    """,
    wrong="""
        def safe_coordinates(shape, tiler, block, seats, thread):
            tile = cute.local_tile(cute.make_identity_tensor(shape), tiler, block)
            share = cute.local_partition(tile, seats, thread)
            places = [share[index] for index in range(cute.size(share))]
            return [place for place in places if place < shape]
    """,
)
def what_may_i_touch(safe_coordinates: object) -> None:
    """What may I touch?"""
    function = require_function(safe_coordinates)

    def in_any_order(*arguments: object) -> list[tuple[int, ...]]:
        places = function(*arguments)
        if isinstance(places, Iterable) and not isinstance(places, str):
            with suppress(Wrong):
                return sorted(require_integers(place, 2) for place in places)
        raise Wrong(f"Yours returns {places!r:.60}. This needs a list of (row, column) pairs.")

    cases = [
        (shape, tiler, block, seats, thread)
        for shape, tiler, seats in (
            ((6, 7), (4, 4), Layout((2, 2), (2, 1))),
            ((9, 5), (6, 4), Layout((3, 2))),
        )
        for block in np.ndindex(2, 2)
        for thread in range(cute.size(seats))
    ]
    same_results(
        in_any_order,
        _safe_coordinates,
        cases,
        {
            _share: "That is the whole share. Leave out what lies outside the matrix.",
            lambda shape, *rest: [place for place in _share(shape, *rest) if place < shape]: (
                "Python's < on tuples stops at the first entries that differ. Use cute.elem_less."
            ),
        },
    )
