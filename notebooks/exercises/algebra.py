"""Exercises of lesson 3, "The algebra"."""

import numpy as np

import cute_teach as cute
from cute_teach import Layout
from cute_teach.course.checks import (
    Wrong,
    exercise,
    in_case,
    plain,
    require,
    require_function,
    require_type,
    same_function,
    same_results,
)


def _first_tile_is(
    answer: object, shape: tuple[int, int], wanted: list[tuple[int, int]], reason: str
) -> None:
    """`wanted` lists the tile's coordinates in the matrix, in 1-D order."""
    tiler = plain(answer)
    if isinstance(tiler, tuple):  # None leaves a mode uncut, so each tile has one of its elements
        tiler = tuple(1 if mode is None else mode for mode in tiler)
    elif not isinstance(tiler, Layout):
        raise Wrong(
            f"This needs a tiler, which is a tuple or a layout, and yours is {answer!r:.60}."
        )
    matrix = Layout(shape, (shape[1], 1))
    with in_case(f"On a matrix of shape {shape}"):
        try:
            tile = cute.get(cute.zipped_divide(matrix, tiler), 0)
        except cute.CuteError as refusal:
            raise Wrong(f"{refusal.what}\n{reason}") from None
        found = [divmod(offset, shape[1]) for offset in cute.offsets(tile).tolist()]
        if found != wanted:
            raise Wrong(
                f"Your first tile holds {found[:16]}{' and more' * (len(found) > 16)}. "
                f"It should hold {wanted}.\n{reason}",
                cute.show(cute.zipped_divide, matrix, tiler),
            )


@exercise(
    hints=[
        "First drop the mode of extent 1.",
        "Two neighbouring modes merge if the first's extent times its stride is the next stride.",
    ],
    solution="shortest = cute.Layout((6, 4), (5, 1))",
    wrong="shortest = cute.Layout((2, 3, 4), (5, 10, 1))",
)
def shortest(shortest: object) -> None:
    """Coalesce by hand"""
    layout = require_type(shortest, Layout, "a layout")
    right = cute.coalesce(Layout((2, 3, 1, 4), (5, 10, 7, 1)))
    mistakes = {
        Layout((6, 4), (10, 1)): "When two modes merge, the result keeps the first one's stride.",
        Layout(24, 5): "The last mode can't join in: 6 steps of 5 end at 30, and its stride is 1.",
    }
    same_function(layout, right, mistakes, modes=False)
    require(
        len(layout.modes) == len(right.modes),
        f"The offsets are right, but {layout} has {len(layout.modes)} modes. Fewer will do: drop "
        "each mode of extent 1, and merge a mode with the next if that carries on where it stops.",
        layout,
    )


@exercise(
    hints=[
        "B gives 1-D indices, not offsets. A 1-D index goes down the columns.",
        "The element (0, 0) has index 0. Which index has (0, 1)?",
    ],
    solution="first_row = cute.Layout(8, 8)",
    wrong="first_row = cute.Layout(8, 1)",
)
def first_row(first_row: object) -> None:
    """Pick a row"""
    require(
        not isinstance(first_row, tuple | list),
        "A tuple goes mode by mode. Here, find one layout that picks from the whole list.",
    )
    layout = require_type(first_row, Layout, "a layout")
    require(cute.size(layout) == 8, f"A row has 8 elements, and B has {cute.size(layout)}.")
    matrix = Layout((8, 8), (8, 1))
    picked = cute.offsets(cute.composition(matrix, layout)).tolist()
    if picked != list(range(8)):
        raise Wrong(
            f"Your B picks the indices {cute.offsets(layout).tolist()}, at the offsets {picked}. "
            "What B gives are 1-D indices, and those count down the columns.",
            cute.show(cute.composition, matrix, layout),
        )


@exercise(
    hints=[
        "First fill the gap from 2 to 5. How many copies does that take, counting the first?",
        "Copies at 0, 2 and 4 cover 0 to 11. A second mode repeats all of that.",
    ],
    solution="copy_starts = cute.Layout((3, 2), (2, 12))",
    wrong="copy_starts = cute.Layout(6, 2)",
)
def fill_the_gaps(copy_starts: object) -> None:
    """Complement by hand"""
    starts = require_type(copy_starts, Layout, "a layout")
    copies = cute.size(starts)
    require(copies == 6, f"Your {copies} copies of 4 elements can't cover 24 offsets once each.")
    both = cute.make_layout(Layout((2, 2), (1, 6)), starts)
    covered, times = np.unique(cute.offsets(both), return_counts=True)
    missed, twice = np.setdiff1d(np.arange(24), covered).tolist(), covered[times > 1].tolist()
    overlap = f", and overlap at {twice}" if twice else ""
    require(
        not missed,
        f"Copies that start at {cute.offsets(starts).tolist()} miss the offsets {missed}{overlap}. "
        "Each copy must start at an offset that no other covers. In the picture each column is "
        "one copy.",
        both,
    )


@exercise(
    hints=[
        "To work for any size it must go mode by mode, so it is a tuple.",
        "In mode 0 you want 2 elements, 4 apart. Which layout is that?",
    ],
    solution="holed = (cute.Layout(2, 4), 4)",
    wrong="holed = cute.Layout((2, 4), (4, 8))",
)
def tile_with_a_hole(holed: object) -> None:
    """A tile with a hole"""
    reason = "In a tuple, a plain integer takes neighbours. A layout in its place can skip rows."
    if isinstance(holed, Layout):
        reason = "A layout as the tiler sees one long list, so it can suit only one size of matrix."
    wanted = [(row, column) for column in range(4) for row in (0, 4)]
    for shape in (8, 8), (16, 12):
        _first_tile_is(holed, shape, wanted, reason)


def _in_blocks(rows: int, columns: int) -> Layout:
    return Layout(((2, rows // 2), (4, columns // 4)), ((4, 2 * columns), (1, 8)))


@exercise(
    hints=[
        "Write the layout of one block first. Then repeat it up to the shape (rows, columns).",
        "tile_to_shape lays the copies down the columns, unless you give it an order.",
    ],
    solution="""
        def in_blocks(rows, columns):
            block = cute.Layout((2, 4), (4, 1))
            return cute.tile_to_shape(block, (rows, columns), cute.LayoutRight)
    """,
    wrong="""
        def in_blocks(rows, columns):
            return cute.tile_to_shape(cute.Layout((2, 4), (4, 1)), (rows, columns))
    """,
)
def blocks_in_rows(in_blocks: object) -> None:
    """Blocks in rows"""
    same_results(
        in_blocks,
        _in_blocks,
        [(4, 8), (6, 12), (2, 4), (8, 4)],
        {
            lambda *shape: cute.tile_to_shape(Layout((2, 4), (4, 1)), shape): (
                "Your second block lies below the first. It should lie to the right."
            ),
            lambda *shape: cute.tile_to_shape(Layout((2, 4)), shape, cute.LayoutRight): (
                "The blocks are in the right order, but each is column-major inside."
            ),
        },
    )


@exercise(
    hints=[
        "The 1-D index counts down the columns. So the first tile is rows 0 to 3 of column 0, "
        "and the second would have to turn the corner into column 1.",
        "Go mode by mode. How many rows does a tile have, and how many columns?",
    ],
    solution="mended = (1, 4)",
    wrong="mended = (4, 1)",
)
def mend_the_call(mended: object) -> str:
    """Mend the call"""
    reason = "A tuple goes mode by mode: first the rows of a tile, and then its columns."
    if isinstance(mended, Layout):
        reason = "A layout as the tiler sees one long list, which runs down the columns."
    _first_tile_is(mended, (6, 8), [(0, column) for column in range(4)], reason)
    return (
        "Layout(4) took 4 elements at a time down the columns. A column has 6, so the second tile "
        "needed 2 from one column and 2 from the next, and no stride gives that. Yours takes 1 row "
        "and 4 columns."
    )


@exercise(
    hints=[
        "Go in two steps: from a source offset to a 1-D index, and from there to the destination.",
        "composition(A, B) applies B first, and then A.",
    ],
    solution="""
        def moves(source, destination):
            return cute.composition(destination, cute.right_inverse(source))
    """,
    wrong="""
        def moves(source, destination):
            return cute.composition(cute.right_inverse(source), destination)
    """,
)
def where_does_it_go(moves: object) -> str:
    """Where does it go?"""
    function = require_function(moves)
    by_rows, by_columns = Layout((4, 8), (8, 1)), Layout((4, 8))
    by_blocks = cute.tile_to_shape(Layout((2, 2)), (4, 8))
    pairs = [(by_rows, by_columns), (by_rows, by_blocks), (by_blocks, by_rows)]
    for source, destination in [*pairs, (Layout((3, 5)), Layout((3, 5), (5, 1)))]:
        with in_case(f"From {source} to {destination}"):
            answer = require_type(function(source, destination), Layout, "a layout as the result")
            old, new = cute.offsets(source), cute.offsets(destination)
            require(
                cute.size(answer) == old.size,
                f"Yours is {answer}. It needs an entry for each of {old.size} offsets.",
            )
            table = cute.offsets(answer)
            reason = "Go from the source's offset to a 1-D index first, and from there onwards."
            if (table[new] == old).all():
                reason = "Yours goes the other way, from the destination to the source."
            for index in np.flatnonzero(table[old] != new)[:1].tolist():
                raise Wrong(
                    f"Element {cute.idx2crd(index, source.shape)} moves from offset {old[index]} "
                    f"to {new[index]}, but your {answer} sends it to {table[old[index]]}. {reason}",
                    answer,
                )
    return "Where this layout starts with a stride of 1, neighbours stay neighbours in the copy."
