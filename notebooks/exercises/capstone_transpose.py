"""Exercises of lesson 14, "Capstone: a transpose"."""

import numpy as np

import cute_teach as cute
from cute_teach import ComposedLayout, Layout
from cute_teach.course.checks import (
    Wrong,
    equal_value,
    exercise,
    in_case,
    mode_sizes,
    require,
    require_layout,
    require_type,
)
from cute_teach.course.run_checks import require_ideal_costs, require_whole_sectors, require_width
from cute_teach.course.trial_copies import kernel_copies, require_no_gaps, require_whole_vectors
from cute_teach.machine.run import Run


@exercise(
    hints=[
        "Step 5's table says how many loads are issued. The layout doesn't change that.",
        "Eight lanes still share a bank, each with a different word.",
    ],
    solution="wavefronts_with_words = 4096\nwithin_budget = True",
    wrong="wavefronts_with_words = 16384\nwithin_budget = False",
)
def other_order(wavefronts: object, within_budget: object) -> str:
    """The other order"""
    mistakes = {
        16384: "That is step 3's count. A wider patch takes fewer loads.",
        512: "That is the number of loads. On the plain tile each has a conflict.",
        1024: "That is one tile, and the small matrix has four.",
    }
    advice = "Take step 5's number of loads, and step 3's wavefronts for each."
    equal_value(wavefronts, 4096, mistakes, name="The number of wavefronts", advice=advice)
    too_strict = {False: "Compare the count with the budget's cycles, and not with the ideal."}
    equal_value(
        within_budget, True, too_strict, name="The second answer", advice="Give True or False."
    )
    return "An 8-way conflict, and still within the budget. Compare totals, not just ratios."


def _require_fast_tile(
    layout: Layout | ComposedLayout, element_bytes: int, patch: tuple[int, int], advice: str
) -> None:
    """Whole, aligned vectors, and no conflict in any load of any warp's patches."""
    require_whole_vectors(layout, 16 // element_bytes)
    side = mode_sizes(layout)[0]
    table = cute.offsets(layout).reshape(side, side, order="F")
    by_patch = element_bytes * table[:, :: patch[1]].reshape(side // patch[0], patch[0], -1)
    op = f"ld.shared.b{8 * element_bytes * patch[1]}"
    for addresses in by_patch.transpose(1, 2, 0).reshape(-1, 32).tolist():
        if (cost := cute.wavefronts(op, addresses)) > 1:
            raise Wrong(
                f"A load takes {cost} wavefronts. Its lanes are {patch[0]} rows apart. {advice}",
                cute.show_banks(op, addresses),
            )


@exercise(
    hints=[
        "Lanes that conflict are 16 rows apart, and 16 gaps of 16 bytes go right round the banks.",
        "Leave one gap after every 16 rows. Split the rows' mode in two: (16, 8).",
    ],
    solution="gapped = cute.Layout(((16, 8), 128), ((128, 16 * 128 + 16), 1))",
    wrong="gapped = cute.Layout((128, 128), (144, 1))",
)
def padding_after_all(layout: object) -> None:
    """Padding after all"""
    tile = require_layout(require_type(layout, Layout, "a layout with no swizzle"), (128, 128))
    advice = "Those rows start in the same bank unless the gaps between them add up to an odd "
    _require_fast_tile(tile, 1, (16, 1), advice + "number of vectors.")
    offsets = cute.offsets(tile)
    require(offsets.min() == 0, f"Your layout reaches before its start, to offset {offsets.min()}.")
    extra = offsets.max() + 1 - offsets.size
    require(extra <= 128, f"No conflicts, but it takes {extra} extra bytes.")


@exercise(
    hints=[
        "How many half_t are in 128 bits? And in a 32-bit word?",
        "2**M elements are a vector, and lanes that conflict are 2**(M + S) elements apart.",
    ],
    solution="half_patch = (8, 2)\nhalf_swizzle = cute.Swizzle(3, 3, 6)",
    wrong="half_patch = (8, 2)\nhalf_swizzle = cute.Swizzle(3, 3, 3)",
)
def another_type(patch: object, swizzle: object) -> None:
    """Another type"""
    mistakes = {(16, 4): "Those are bytes. Count in elements.", (2, 8): "The height comes first."}
    advice = "How many half_t are in 128 bits, and how many in 32?"
    equal_value(patch, (8, 2), mistakes, name="The patch", advice=advice)
    tile = cute.composition(
        require_type(swizzle, cute.Swizzle, "a Swizzle"), Layout((64, 64), (64, 1))
    )
    require_no_gaps(tile)
    _require_fast_tile(
        tile, 2, (8, 2), "The swizzle must read the bits in which those rows differ."
    )


_TRANSPOSE = """
    half = cute.half_t
    half_tile = cute.composition(cute.Swizzle(3, 3, {shift}), cute.Layout((64, 64), (64, 1)))
    half_load = cute.make_tiled_copy(
        cute.Copy_Atom(cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint128_t), half),
        cute.Layout((32, 8), (8, 1)),
        cute.Layout((1, 8)),
    )


    @cute.kernel
    def my_transpose(A, B):
        block = (cute.blockIdx.x, cute.blockIdx.y)
        gA = cute.local_tile(A, (64, 64), block)
        gB = cute.local_tile(B, (64, 64), block)
        cA = cute.local_tile(cute.make_identity_tensor(cute.shape(A)), (64, 64), block)
        sA = cute.make_tensor(cute.shared_memory(half, 64 * 64), half_tile)
        mine = half_load.get_slice(cute.threadIdx.x)
        inside = cute.in_bounds(mine.partition_S(cA), cute.shape(A))
        cute.copy_if(half_load, inside, mine.partition_S(gA), mine.partition_D(sA))
        cute.cp_async_wait(0)
        cute.syncthreads()

        M, N = cute.shape(A)
        at = (cute.threadIdx.x % 8, cute.threadIdx.x // 8)  # one patch for each thread
        if 64 * block[0] + 8 * at[0] < M and 64 * block[1] + 2 * at[1] < N:
            rows = cute.make_tensor(half, cute.Layout((8, 2), cute.LayoutRight))
            columns = cute.make_tensor(half, cute.Layout((8, 2), cute.LayoutLeft))
            cute.copy_aligned(cute.local_tile(sA, (8, 2), at), rows)
            cute.copy(rows, columns)
            cute.copy_aligned(columns, cute.local_tile(gB, (8, 2), at))
"""


def _transposes(kernel: object, rows: int, columns: int) -> Run:
    # Bit patterns from 1 up are all different, and at these sizes all finite.
    bits = np.arange(1, rows * columns + 1, dtype=np.uint16)
    a, b = bits.view(np.float16).reshape(rows, columns), np.zeros((rows, columns), np.float16, "F")
    mistakes = {
        "outside-tensor": "The last tiles hang over. Mask the loads with copy_if, and skip "
        "each patch that lies outside the matrix.",
        "unwaited-async": "Wait for the loads, and then pass a barrier, before you read the tile.",
    }
    grid = -(-rows // 64), -(-columns // 64)
    with in_case(f"On a matrix of {rows} x {columns}"):
        return kernel_copies(kernel, a, b, grid=grid, block=256, mistakes=mistakes)


@exercise(
    hints=[
        "Start from in_patches, with exercise 3's patch and swizzle. A tile has 256 such patches.",
        "Going in, cut an identity tensor as you cut A, and use in_bounds and copy_if.",
        "Going out, a patch is wholly inside or outside. With M, N = cute.shape(A), "
        "one `if` on the patch's first row and column in the matrix will do.",
    ],
    solution=_TRANSPOSE.format(shift=6),
    wrong=_TRANSPOSE.format(shift=3),
)
def ragged_transpose(kernel: object) -> str:
    """Your own transpose"""
    for shape in (200, 136), (8, 72), (72, 8):
        _transposes(kernel, *shape)
    # Costs are judged where rows start on a sector, since elsewhere some waste can't be helped.
    run = _transposes(kernel, 208, 144)
    try:
        require_width(run, 128, "That is no 128-bit vector. Use copy_aligned, or name a wide atom.")
        require_ideal_costs(
            run,
            sectors="Number the lanes along A's rows going in, and down B's columns going out.",
            wavefronts="Use exercise 3's patch and swizzle.",
        )
        require_whole_sectors(run, 208 * 144 * 2)
    except Wrong as wrong:
        raise Wrong(f"{wrong}\nIts costs at 208 x 144:\n{run.costs}") from None
    return f"Its costs at 208 x 144:\n{run.costs}"
