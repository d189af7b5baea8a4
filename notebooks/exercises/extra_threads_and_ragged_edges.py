"""Exercises of lesson 10, "Extra threads and ragged edges"."""

import numpy as np

import cute_teach as cute
from cute_teach.course.checks import equal_value, exercise, in_case, kernel_writes, same_results
from cute_teach.course.trial_copies import counting, kernel_copies, require_threads, try_async_load

Pair = tuple[int, int]


@exercise(
    hints=[
        "Threads 0 to 7 share row 0, and threads 8 to 15 row 1. Keep counting.",
        "The row is 43 // 8. Each thread before it in that row takes 4 columns.",
    ],
    solution="start = (43 // 8, 43 % 8 * 4)",
    wrong="start = (1, 12)",
)
def landing(start: object) -> None:
    """Where does it land?"""
    mistakes = {
        (1, 12): "That is thread 11's place. A layout doesn't wrap around: it keeps counting.",
        (5, 3): "That is its place among the threads. Each thread takes 4 columns.",
    }
    equal_value(start, (5, 12), mistakes, advice="Each row has 8 threads, of 4 columns each.")


@exercise(
    hints=[
        "How many elements is that for each thread, and how many bits?",
        "Two halves are 32 bits. Only one kind of cp.async is that narrow.",
        "With 1x2 values, 8 threads fill a row, and there are 16 rows.",
    ],
    solution="""
        whole_block = cute.make_tiled_copy(
            cute.Copy_Atom(cute.SM80_CP_ASYNC_CACHEALWAYS(cute.uint32_t), cute.half_t),
            cute.Layout((16, 8), (8, 1)),
            cute.Layout((1, 2)),
        )
    """,
    wrong="""
        whole_block = cute.make_tiled_copy(
            cute.Copy_Atom(cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint128_t), cute.half_t),
            cute.Layout((16, 2), (2, 1)),
            cute.Layout((1, 8)),
        )
    """,
)
def no_idle_threads(tiled: object) -> None:
    """No idle threads"""
    a = counting((16, 16), np.float16)
    try_async_load(require_threads(tiled, 128), a, cute.half_t, (16, 16))


def _bounds_needed(matrix: Pair, tile: Pair, tiler: Pair) -> tuple[bool, bool]:
    return bool(np.remainder(matrix, tile).any()), bool(np.remainder(tile, tiler).any())


@exercise(
    hints=[
        "Each bound belongs to one step that rounds up. See the table in 'The two bounds'.",
        "A step rounds up if the division leaves a remainder in either mode.",
    ],
    solution="""
        def bounds_needed(matrix, tile, tiler):
            def ragged(whole, part):
                return whole[0] % part[0] != 0 or whole[1] % part[1] != 0

            return ragged(matrix, tile), ragged(tile, tiler)
    """,
    wrong="""
        def bounds_needed(matrix, tile, tiler):
            ragged = matrix[0] % tile[0] != 0 or matrix[1] % tile[1] != 0
            return ragged, tiler[0] > tile[0] or tiler[1] > tile[1]
    """,
)
def which_bounds(function: object) -> None:
    """Which bounds?"""
    cases = [
        ((64, 64), (32, 32), (16, 8)),
        ((36, 4), (32, 4), (32, 4)),
        ((36, 4), (32, 4), (64, 4)),
        ((64, 4), (32, 4), (64, 4)),
        ((64, 40), (32, 32), (16, 8)),
        ((48, 64), (24, 32), (16, 8)),
        ((64, 24), (32, 12), (16, 8)),
        ((16, 32), (32, 32), (32, 32)),
    ]
    same_results(
        function,
        _bounds_needed,
        cases,
        {
            lambda matrix, tile, tiler: (
                np.mod(matrix, tile).any(),
                np.greater(tiler, tile).any(),
            ): (
                "A tiler that is smaller than the tile hangs over too, unless it divides the tile."
            ),
            lambda *shapes: _bounds_needed(*[(rows, 1) for rows, _ in shapes]): (
                "Yours looks only at the rows. Either mode can hang over."
            ),
        },
    )


_COPY_ANY = """
    @cute.kernel
    def copy_any(A, B):
        m = cute.blockIdx.x
        n = cute.blockIdx.y
        mine = misfit.get_slice(cute.threadIdx.x)
        src = mine.partition_S(cute.local_tile(A, (24, 12), (m, n)))
        dst = mine.partition_D(cute.local_tile(B, (24, 12), (m, n)))
        cA = cute.local_tile(cute.make_identity_tensor(cute.shape(A)), (24, 12), (m, n))
        inside = cute.in_bounds(mine.partition_S(cA), {bounds})
        cute.copy_if(misfit, inside, src, dst)
"""


@exercise(
    hints=[
        "Add a line that tiles an identity tensor as A is tiled. Then partition it as A is.",
        "in_bounds takes both bounds. In the matrix's coordinates, where does tile (m, n) end?",
    ],
    solution=_COPY_ANY.format(bounds="cute.shape(A), ((m + 1) * 24, (n + 1) * 12)"),
    wrong=_COPY_ANY.format(bounds="cute.shape(A)"),
)
def both_bounds(kernel: object) -> None:
    """Two bounds, two dimensions"""
    both = (
        "It takes two bounds: the matrix's shape, and this tile's end in the matrix's coordinates."
    )
    mistakes = dict.fromkeys(("race", "outside-tensor", "output"), both)
    for rows, columns in (30, 17), (50, 36), (5, 7):
        a, grid = counting((rows, columns), np.int32), (-(-rows // 24), -(-columns // 12))
        with in_case(f"On a matrix of {rows} x {columns}"):
            kernel_copies(kernel, a, np.zeros_like(a), grid=grid, block=128, mistakes=mistakes)


_PAD = """
    @cute.kernel
    def pad(A, B):
        block = (cute.blockIdx.x, cute.blockIdx.y)
        mine = misfit.get_slice(cute.threadIdx.x)
        src = mine.partition_S(cute.local_tile(A, (16, 8), block))
        dst = mine.partition_D(cute.local_tile(B, (16, 8), block))
        cA = cute.local_tile(cute.make_identity_tensor(cute.shape(A)), (16, 8), block)
        {first}
        cute.copy_if(misfit, cute.in_bounds(mine.partition_S(cA), cute.shape(A)), src, dst)
"""


@exercise(
    hints=[
        "Start from exercise 4, with 16x8 tiles. Only A is ragged, and only one bound is needed.",
        "A masked element keeps what it held. So what should it hold before the copy?",
        "cute.fill each thread's own part of B, then copy_if. One thread does both: no barrier.",
    ],
    solution=_PAD.format(first="cute.fill(dst, -1000)"),
    wrong=_PAD.format(first=""),
)
def border(kernel: object) -> None:
    """A border that isn't zero"""
    mistakes = {
        "output": "A masked element keeps what it held, so fill first and then copy.",
        "outside-tensor": "B is made of whole tiles, but A is ragged, so mask by A's shape.",
        "race": "Let each thread fill only its own share of B.",
    }
    for rows, columns in (20, 13), (35, 5), (16, 8):
        a, widths = counting((rows, columns), np.int32), ((0, -rows % 16), (0, -columns % 8))
        padded = np.pad(a, widths, constant_values=-1000)
        b = np.zeros_like(padded)
        A, B, grid = cute.from_numpy(a), cute.from_numpy(b), (len(b) // 16, b.shape[1] // 8)
        with in_case(f"On an A of {rows} x {columns}"):
            kernel_writes(
                kernel,
                A,
                B,
                grid=grid,
                block=128,
                output=b,
                expected=padded,
                unchanged=[a],
                mistakes=mistakes,
            )
