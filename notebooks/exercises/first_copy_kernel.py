"""Exercises of lesson 4, "Your first copy kernel"."""

import numpy as np

import cute_teach as cute
from cute_teach import Layout, Tensor
from cute_teach.course.checks import (
    equal_value,
    exercise,
    in_case,
    kernel_writes,
    plain,
    require,
    require_output,
    require_type,
)
from cute_teach.course.run_checks import require_ideal_costs, require_width
from cute_teach.course.trial_copies import (
    counting,
    own_kernel,
    require_divides,
    require_threads,
    try_copy,
)

TILE = (128, 64)


@exercise(
    hints=["One block copies one tile of 128 x 64.", "The grid is (tiles down, tiles across)."],
    solution="grid = (640 // 128, 192 // 64)",
    wrong="grid = (3, 5)",
)
def grid_for_a_matrix(grid: object) -> None:
    """The grid"""
    mistakes = {
        (3, 5): "The kernel uses blockIdx.x for mode 0, so the tiles down come first.",
        15: "That is the number of blocks, but the kernel reads both blockIdx.x and blockIdx.y.",
    }
    blocks = plain(grid)
    if isinstance(blocks, tuple) and blocks[2:] == (1,):  # as CUDA's dim3 has it
        blocks = blocks[:2]
    advice = "In each mode, count the tiles of 128 x 64 that cover the matrix."
    equal_value(blocks, cute.ceil_div((640, 192), TILE), mistakes, advice=advice)


@exercise(
    hints=[
        "At which byte does lane 31 read, and in which sector is that?",
        "The lanes are less than 32 bytes apart, so they skip no sector on the way.",
    ],
    solution="sector_count = 31 * 12 // 32 + 1",
    wrong="sector_count = 4",
)
def count_sectors(count: object) -> str:
    """Count sectors"""
    mistakes = {
        4: "That many would hold the reds alone, but the greens and blues between them come too.",
        11: "Sectors are numbered from 0, so the last one's number is one less than the count.",
        13: "The last lane is lane 31, not 32. At which byte does it read, and in which sector?",
        32: "Lanes that fall in one sector share it.",
    }
    right = cute.sectors("ld.global.b32", [12 * lane for lane in range(32)])
    advice = "Byte n is in sector n // 32. Count the different sectors of the 32 lanes."
    equal_value(count, right, mistakes, advice=advice)
    return "Two thirds of what this load fetches is not used."


@cute.kernel
def _copy_elements(A: Tensor, B: Tensor, threads: Layout) -> None:
    src = cute.local_partition(A, threads, cute.threadIdx.x)
    dst = cute.local_partition(B, threads, cute.threadIdx.x)
    cute.copy(src, dst)


@exercise(
    hints=[
        "Threads 0, 1, 2, ... should read neighbours in memory. Those now lie along a row.",
        "Give the thread layout the stride 1 in mode 1, and at least 8 columns.",
    ],
    solution="row_threads = cute.Layout((8, 32), (32, 1))",
    wrong="row_threads = cute.Layout((32, 8))",
)
def coalesce_rows(threads: object) -> None:
    """A row-major matrix"""
    seats = require_type(threads, Layout, "a layout")
    require(cute.size(seats) == 256, f"This needs 256 threads, and yours has {cute.size(seats)}.")
    require_divides(seats.shape, TILE)
    a, b = counting(TILE), np.zeros(TILE, np.float32)
    A, B = cute.from_numpy(a), cute.from_numpy(b)
    with own_kernel("The check copied one tile from A to B with your threads", seats):
        run = kernel_writes(_copy_elements, A, B, seats, grid=1, block=256, output=b, expected=a)
    advice = "Neighbouring threads must sit along a row, at least 8 of them: a sector is 8 floats."
    firsts = [cute.offsets(cute.local_partition(A, seats, lane))[0] for lane in range(32)]
    picture = cute.show_sectors("ld.global.b32", [4 * int(first) for first in firsts])
    require_ideal_costs(run, sectors=advice, picture=picture)


@exercise(
    hints=[
        "How many 16-bit elements make 128 bits? Each thread needs that many in a column.",
        "With 8 rows each, 32 threads would cover 256 rows. The tile has 128.",
    ],
    solution="""
        half_atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.half_t)
        half_copy = cute.make_tiled_copy(half_atom, cute.Layout((16, 16)), cute.Layout((8, 1)))
    """,
    wrong="""
        half_atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.half_t)
        half_copy = cute.make_tiled_copy(half_atom, cute.Layout((32, 8)), cute.Layout((8, 1)))
    """,
)
def vectors_of_halves(tiled: object) -> None:
    """Smaller elements"""
    copy, a = require_threads(tiled, 256), counting(TILE, np.float16, "F")
    run = try_copy(copy, a)
    require_width(run, 128, "Use an atom of 128 bits.")
    advice = "Neighbouring threads must take neighbouring vectors of a column."
    require_ideal_costs(run, sectors=advice, picture=cute.show_sectors(copy, cute.from_numpy(a)))


@exercise(
    hints=[
        "Partition both tiles as copy_vectors does. What is lost when you copy A over B?",
        "Make two fragments. Load both before you store either.",
    ],
    solution="""
        @cute.kernel
        def swap(A, B, tiled):
            block = (cute.blockIdx.x, cute.blockIdx.y)
            mine = tiled.get_slice(cute.threadIdx.x)
            in_A = mine.partition_S(cute.local_tile(A, TILE, block))
            in_B = mine.partition_S(cute.local_tile(B, TILE, block))
            old_A = cute.make_fragment_like(in_A)
            old_B = cute.make_fragment_like(in_B)
            cute.copy(tiled, in_A, old_A)
            cute.copy(tiled, in_B, old_B)
            cute.copy(tiled, old_A, in_B)
            cute.copy(tiled, old_B, in_A)
    """,
    wrong="""
        @cute.kernel
        def swap(A, B, tiled):
            block = (cute.blockIdx.x, cute.blockIdx.y)
            mine = tiled.get_slice(cute.threadIdx.x)
            in_A = mine.partition_S(cute.local_tile(A, TILE, block))
            in_B = mine.partition_S(cute.local_tile(B, TILE, block))
            cute.copy(tiled, in_A, in_B)
            cute.copy(tiled, in_B, in_A)
    """,
)
def swap_matrices(kernel: object) -> None:
    """Swap two matrices"""
    atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.float32_t)
    tiled = cute.make_tiled_copy(atom, Layout((32, 8)), Layout((4, 1)))
    old_a = counting((256, 192), order="F")
    old_b = np.negative(old_a)
    a, b = np.copy(old_a), np.copy(old_b)
    A, B = cute.from_numpy(a), cute.from_numpy(b)
    lost = "A copy destroys what it writes over, so load both shares into fragments first."
    mistakes = {
        "output": f"That output is B, which should end with the elements of A.\n{lost}",
        "race": "Each block must take its own tile.",
    }
    with in_case("On two matrices of 256 x 192, with a grid of 2 x 3"):
        run = kernel_writes(
            kernel, A, B, tiled, grid=(2, 3), block=256, output=b, expected=old_a, mistakes=mistakes
        )
        require_output(a, old_b, old_a, f"B is right, and this output is A. {lost}", run)
    require_width(run, 128, "Pass tiled to each copy.")
