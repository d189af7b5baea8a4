"""Exercises of lesson 8, "My swizzled copy looks wrong"."""

import numpy as np
from numpy.typing import NDArray

import cute_teach as cute
from cute_teach import ComposedLayout, Layout, Tensor
from cute_teach.course.checks import (
    Array,
    Wrong,
    equal_value,
    exercise,
    in_case,
    kernel_writes,
    mode_sizes,
    require,
    require_layout,
    require_type,
    same_results,
    unaided,
)
from cute_teach.course.run_checks import require_through_shared
from cute_teach.course.trial_copies import static_tensor

ROW_MAJOR = cute.Layout((8, 8), (8, 1))
COLUMN_MAJOR = cute.Layout((8, 8), (1, 8))
SWIZZLED = cute.composition(cute.Swizzle(1, 1, 1), COLUMN_MAJOR)


def _tensor(memory: Array, layout: Layout | ComposedLayout) -> Tensor:
    return Tensor(cute.make_gmem_ptr(cute.float32_t, memory), layout)


def _copied(
    source: Layout | ComposedLayout, destination: Layout | ComposedLayout
) -> NDArray[np.float32]:
    """The destination's memory, after a copy from memory that counts from 0. A gap holds -1."""
    memory = np.full(64, -1, np.float32)
    memory[cute.offsets(destination)] = cute.offsets(source)
    return memory


def _require_memory(
    memory: NDArray[np.float32], layout: Layout | ComposedLayout, expected: Array, reason: str
) -> None:
    for offset in np.flatnonzero(memory != expected)[:1]:
        held = "nothing" if memory[offset] < 0 else f"{memory[offset]:.0f}"
        raise Wrong(
            f"With your answer, offset {offset} gets {held}, and it should get "
            f"{expected[offset]:.0f}. {reason}",
            _tensor(memory, layout),
        )


@exercise(
    hints=[
        "In g_in, the value 11 is at the coordinate (1, 3). A copy keeps it at that coordinate.",
        "Apply column_major, then the swizzle, which XORs bits 3 and 4 into bits 0 and 1.",
        "For the second, go backwards: undo the swizzle (it undoes itself), find the coordinate "
        "that column_major sends there, and read g_in at that coordinate.",
    ],
    solution="""
        offset_of_value_11 = 26  # (1, 3) -> 25 -> 25 ^ 3
        value_at_offset_11 = 17  # 11 ^ 1 = 10 -> (2, 1) -> 8 * 2 + 1
    """,
    wrong="offset_of_value_11 = value_at_offset_11 = 26",
)
def where_and_what(offset: object, value: object) -> None:
    """Where and what"""
    memory = _copied(ROW_MAJOR, cute.composition(cute.Swizzle(2, 0, 3), COLUMN_MAJOR))
    where, what = memory.tolist().index(11), int(memory[11])
    mistakes = {
        25: "That is column_major alone. The swizzle comes after it.",
        10: "That is the swizzle alone. The layout column_major has a say too.",
        what: "That answers the other question.",
        where: "That answers the first question. The second is its inverse.",
    }
    advice = "Find the coordinate of the value in g_in, then apply the layout, then the swizzle."
    equal_value(offset, where, mistakes, name="The offset of the value 11", advice=advice)
    advice = "Undo the swizzle, then the layout, and read g_in at that coordinate."
    equal_value(value, what, mistakes, name="The value at offset 11", advice=advice)


@exercise(
    hints=[
        "Each value in the source equals its own offset. So what is source[i, j]?",
        "source[i, j] is source_layout(i, j): the source's logical view is its layout's table.",
        "print_memory shows the logical view only of a row-major tensor.",
    ],
    solution="""
        source_layout = swizzled
        destination_layout = row_major
    """,
    wrong="source_layout, destination_layout = row_major, swizzled",
)
def as_expected(source: object, destination: object) -> None:
    """Give the asker what they expected"""
    reading, writing = (require_layout(layout, (8, 8)) for layout in (source, destination))
    for layout in reading, writing:
        inside = np.isin(cute.offsets(layout), range(64)).all()
        require(inside, f"{layout} reaches outside the 64 elements of memory.", layout)
    reason = "The source's layout decides which value stands at each coordinate."
    if not np.array_equal(cute.offsets(writing), cute.offsets(ROW_MAJOR)):
        reason = "print_memory shows the logical view only of a row-major destination."
    table = cute.offsets(SWIZZLED).reshape(8, 8).T.ravel()
    _require_memory(_copied(reading, writing), writing, table, reason)


def _rows(memory: Array, layout: Layout | ComposedLayout) -> Array:
    return np.array(_tensor(memory, layout))


@exercise(
    hints=[
        "The element at (i, j) is memory[layout(i, j)].",
        "cute.size(layout, 0) is the number of rows, and cute.size(layout, 1) that of columns.",
    ],
    solution="""
        def logical_view(memory, layout):
            rows, columns = cute.size(layout, 0), cute.size(layout, 1)
            return [[memory[layout(i, j)] for j in range(columns)] for i in range(rows)]
    """,
    wrong="""
        def logical_view(memory, layout):
            return memory.reshape(cute.size(layout, 0), -1)
    """,
)
def logical_view(function: object) -> None:
    """Your own print_tensor"""
    layouts = [
        Layout((2, 3), (1, 2)),
        cute.composition(cute.Swizzle(1, 1, 1), Layout((4, 2), (1, 4))),
        cute.composition(cute.Swizzle(2, 0, 2), Layout((2, 8), (8, 1))),
        Layout(((2, 2), 3), ((1, 6), 2)),
    ]
    cases = [(np.arange(int(cute.size(x)), dtype=np.float32) + 10, x) for x in layouts]
    by_hand = unaided(function, "Yours makes a tensor. Call the layout yourself.", Tensor.__init__)
    same_results(
        by_hand,
        _rows,
        cases,
        {
            lambda memory, layout: memory.reshape(mode_sizes(layout)): "That is the physical view.",
            lambda memory, layout: (
                _rows(memory, layout).T
            ): "Those are the columns. Mode 0 is the row.",
            lambda memory, layout: _rows(
                memory - 10, layout
            ): "That is the layout's table. Look up each of those offsets in memory.",
        },
    )


@exercise(
    hints=[
        "How long are the runs that always stay together? That length is 2**M.",
        "How many different orders do the lines come in? That number is 2**B.",
        "The first offset to move is 16. So bit 4 is the lowest bit that is read: M + S = 4.",
    ],
    solution="mystery = cute.Swizzle(2, 1, 3)",
    wrong="mystery = cute.Swizzle(2, 1, 2)",
)
def name_that_swizzle(swizzle: object) -> None:
    """Name that swizzle"""
    guess, mystery = require_type(swizzle, cute.Swizzle, "a Swizzle"), cute.Swizzle(2, 1, 3)
    yours, right = (cute.composition(each, ROW_MAJOR) for each in (guess, mystery))
    require(cute.offsets(yours).max() < 64, f"{guess} sends elements past offset 63.", yours)
    moved = np.flatnonzero(_copied(ROW_MAJOR, yours) != np.arange(64))[:1].tolist()
    reason = (
        "The first offset to move is right. Check the length of a run, and the number of orders."
    )
    if moved != [16]:
        reason = "The first offset to move is 2**(M + S). Which is that in the print?"
    _require_memory(_copied(ROW_MAJOR, yours), yours, _copied(ROW_MAJOR, right), reason)


@exercise(
    hints=[
        "Reading through sA would undo the swizzle. Make a second tensor over the same pointer.",
        "Which layout shows memory in order, eight to a line? And who wrote what you now read?",
    ],
    solution="""
        @cute.kernel
        def x_ray(A, out, tile):
            pointer = cute.shared_memory(cute.float32_t, 64)
            sA = cute.make_tensor(pointer, tile)
            mine = tiled.get_slice(cute.threadIdx.x)
            cute.copy(tiled, mine.partition_S(A), mine.partition_D(sA))
            cute.syncthreads()  # through another layout, a thread reads what others wrote
            raw = cute.make_tensor(pointer, row_major)
            cute.copy(tiled, mine.partition_S(raw), mine.partition_D(out))
    """,
    wrong="""
        @cute.kernel
        def x_ray(A, out, tile):
            sA = cute.make_tensor(cute.shared_memory(cute.float32_t, 64), tile)
            mine = tiled.get_slice(cute.threadIdx.x)
            cute.copy(tiled, mine.partition_S(A), mine.partition_D(sA))
            cute.copy(tiled, mine.partition_S(sA), mine.partition_D(out))
    """,
)
def x_ray(kernel: object) -> None:
    """An X-ray of shared memory"""
    mistakes = {
        "race": "Through another layout, a thread reads what others wrote. That needs a barrier.",
        "output": "Reading through sA undoes the swizzle. Read the same pointer through row_major.",
    }
    for tile in SWIZZLED, cute.composition(cute.Swizzle(3, 0, 3), ROW_MAJOR), COLUMN_MAJOR:
        a, out = np.arange(64, dtype=np.float32).reshape(8, 8), np.full((8, 8), -1, np.float32)
        arguments = static_tensor(a), static_tensor(out), tile
        expected = _copied(ROW_MAJOR, tile).reshape(8, 8)
        with in_case(f"With the tile {tile}"):
            run = kernel_writes(
                kernel,
                *arguments,
                grid=1,
                block=32,
                output=out,
                expected=expected,
                unchanged=[a],
                mistakes=mistakes,
            )
            require_through_shared(run)
