"""Exercises of lesson 13, "ldmatrix"."""

from itertools import product

import numpy as np

import cute_teach as cute
from cute_teach import ComposedLayout
from cute_teach.course.checks import (
    Wrong,
    equal_value,
    exercise,
    require,
    require_layout,
    same_results,
    unaided,
)
from cute_teach.course.run_checks import require_through_shared
from cute_teach.course.trial_copies import (
    counting,
    kernel_copies,
    require_no_gaps,
    require_threads,
    require_whole_vectors,
)

_X4 = cute.Copy_Atom(cute.SM75_U32x4_LDSM_N, cute.half_t)
_X4_TRANSPOSING = cute.Copy_Atom(cute.SM75_U16x8_LDSM_T, cute.half_t)


@exercise(
    hints=[
        "Lanes 16 to 23 point at the rows of the third matrix. Where in the tile is that?",
        "A lane's first pair is from the first matrix, in which four lanes share a row.",
    ],
    solution="points_at = (6, 8)\ngets_first = (5, 4)",
    wrong="points_at = (6, 8)\ngets_first = (6, 8)",
)
def point_and_get(points_at: object, gets_first: object) -> None:
    """Point and get"""
    mistakes = {
        (14, 0): "The matrices go top left, bottom left, top right, bottom right.",
        (5, 4): "That is what it gets. A row that a lane points at starts at column 0 or 8.",
    }
    advice = "Each matrix has eight lanes that point at its rows. Which matrix has lane 22?"
    equal_value(points_at, (6, 8), mistakes, name="Where it points", advice=advice)
    mistakes = {(6, 8): "That is where it points.", (5, 2): "Each lane takes two columns."}
    advice = "Every lane's first pair is from the top left matrix, where four lanes share a row."
    equal_value(gets_first, (5, 4), mistakes, name="What it gets first", advice=advice)


def _fetched_by(lane: int, value: int, transposing: bool) -> int:
    atom = _X4_TRANSPOSING if transposing else _X4
    return int(atom.dst((lane, value))) // 8  # the atom counts elements in the order fetched


@exercise(
    hints=[
        "Values 0 and 1 are from the first matrix, and each matrix has eight lanes that point.",
        "Plain: four neighbouring lanes share a run. Transposing: a pair is from two runs, "
        "and lane % 4 says which two.",
    ],
    solution="""
        def fetched_by(lane, value, transposing):
            run = 2 * (lane % 4) + value % 2 if transposing else lane // 4
            return 8 * (value // 2) + run
    """,
    wrong="""
        def fetched_by(lane, value, transposing):
            return 8 * (value // 2) + lane // 4
    """,
)
def who_fetched_it(function: object) -> None:
    """Who fetched it?"""
    cases = [
        (lane, value, form) for form, lane, value in product((False, True), range(32), range(8))
    ]
    by_hand = unaided(function, "Yours asks CuTe. Work it out with //, % and + alone.")
    same_results(
        by_hand,
        _fetched_by,
        cases,
        {
            lambda lane, value, _: _fetched_by(lane, value, False): (
                "In the transposing form, the two values of a pair come from two different lanes."
            ),
            lambda lane, value, form: _fetched_by(lane, value % 2, form): (
                "That is right for the first matrix. Each later one has eight lanes of its own."
            ),
        },
    )


_TWO_MATRICES = """
    x2 = cute.make_tiled_copy_impl(
        cute.Copy_Atom(cute.{instruction}, cute.half_t),
        cute.Layout(((4, 8), (2, 2)), ((16, 1), (8, 64))),
        (8, 16),
    )
"""


@exercise(
    hints=[
        "Redo the table of strides. This tile has 8 rows, so a step across is 8.",
        "Column-major needs the transposing form, whose name counts a lane's 16-bit values.",
    ],
    solution=_TWO_MATRICES.format(instruction="SM75_U16x4_LDSM_T"),
    wrong=_TWO_MATRICES.format(instruction="SM75_U32x2_LDSM_N"),
)
def two_matrices(tiled: object) -> None:
    """Two matrices"""
    load = require_threads(tiled, 32)
    op, dtype = load.atom.op, load.atom.dtype
    require(
        op.matrices == 2 and op.src_space == "smem",
        f"{op} is no ldmatrix of two matrices. With two, each lane gets two pairs.",
    )
    require(dtype.bits == 16, f"Your atom is made for {dtype}, and the elements have 16 bits.")
    shape = cute.product_each(load.tile_shape)
    require(shape == (8, 16), f"Your tile is {shape}, and it should be (8, 16).", load)
    where = cute.make_identity_tensor((8, 16))
    for lane in range(32):
        got = list(load.get_slice(lane).partition_D(where))
        wanted = [(lane // 4, 2 * (lane % 4) + step) for step in (0, 1, 8, 9)]
        if got != wanted:
            raise Wrong(
                f"Lane {lane} gets {got}, and it should get {wanted}. This tile has 8 rows, so in "
                "its 1-D index a step across is 8.",
                cute.show(load, thread=lane),
            )
    require(
        op.transposes,
        "The owners are right. But the lanes point along rows, and only a column is contiguous.",
        load,
    )


_NARROW = """
    narrow_tile = cute.composition(cute.Swizzle(2, 3, {shift}), cute.Layout((16, 32), (32, 1)))
"""


@exercise(
    hints=[
        "Use the lesson's recipe. How many vectors has a row? That is w.",
        "w is 4, which gives B. But 2**S is at least 8: two rows lie side by side in the banks, so "
        "they share a shuffle, and it changes every 8 vectors.",
    ],
    solution=_NARROW.format(shift=3),
    wrong=_NARROW.format(shift=2),
)
def narrower_tile(layout: object) -> None:
    """A narrower tile"""
    tile = require_layout(layout, (16, 32))
    require_no_gaps(tile)
    require_whole_vectors(tile, 8)
    starts = cute.offsets(tile).reshape(16, 32, order="F")[:, ::8]
    for addresses in (2 * starts.T.reshape(2, 32)).tolist():
        if (cost := cute.wavefronts("ldmatrix.x4", addresses)) > 4:
            raise Wrong(
                f"One x4 takes {cost} wavefronts, where 4 would do. Two rows fill the banks once, "
                "so each two rows of a matrix need a shuffle of their own.",
                cute.show_banks("ldmatrix.x4", addresses),
            )
    period = tile.swizzle.period if isinstance(tile, ComposedLayout) else 1
    require(period <= 256, f"No conflicts, but the period is {period}, and eight rows are 256.")


_TURN = """
    turning = operand_copy(cute.SM90_U16x8_STSM_T)
    down = cute.make_tiled_copy(wide, cute.Layout((2, 16)), cute.Layout((8, 1)))


    @cute.kernel
    def turn(A, B):
        t = cute.threadIdx.x
        share = pairs.get_slice(t).partition_S(A)
        held = cute.make_fragment_like(share)
        cute.copy(pairs, share, held)

        sB = cute.make_tensor(cute.shared_memory(half, 16 * 16), cute.Layout((16, 16), (1, 16)))
        mine = turning.get_slice(t)
        cute.copy(turning, mine.retile_S(held), mine.partition_D(sB))
        {barrier}
        leaving = down.get_slice(t)
        cute.copy(down, leaving.partition_S(sB), leaving.partition_D(B))
"""


@exercise(
    hints=[
        "Start from write_back. B's vectors run down the columns, so the shared tile's must too.",
        "A column-major tile needs the transposing stmatrix, and a TiledCopy with 8 x 1 values "
        "to take it out.",
    ],
    solution=_TURN.format(barrier="cute.syncthreads()"),
    wrong=_TURN.format(barrier=""),
)
def turn_on_the_way_out(kernel: object) -> None:
    """Turn it on the way out"""
    a, b = counting((16, 16), np.float16), np.zeros((16, 16), np.float16, order="F")
    mistakes = {
        "race": "stmatrix writes what other lanes will read, so a barrier must come in between.",
        "output": "Partition the shared tile and B alike. The layouts do the turning.",
    }
    run = kernel_copies(kernel, a, b, block=32, static=True, mistakes=mistakes)
    require_through_shared(run)
    for cost in run.costs:
        wanted = "st.global.b128" if cost.unit == "sectors" else "stmatrix"
        require(
            not cost.writes or cost.op.startswith(wanted),
            f"The result is right, but line {cost.line} writes {cost.tensor} by {cost.op}. This "
            f"exercise asks for {wanted}.",
        )
