"""Exercises of lesson 17, "Copies that feed a tensor core"."""

from typing import Literal

import numpy as np

import cute_teach as cute
from cute_teach.course.checks import (
    equal_value,
    exercise,
    in_case,
    kernel_writes,
    require,
    require_integers,
    require_type,
)
from cute_teach.ptx.ptx_workload import PtxWorkload

_INSTRUCTION = cute.SM80_16x8x16_F32F16F16F32_TN


@exercise(
    hints=[
        "One call covers 16 rows, so row 17 is row 1 of the lower warps' A. Four lanes share a "
        "row, and each holds two neighbours.",
        "Warp 0 is at the top left of C, and warp 1 is below it. Which other warp has those rows?",
    ],
    solution="holders = [37, 101]",
    wrong="holders = [37]",
)
def who_holds_it(holders: object) -> None:
    """Who holds it?"""
    mistakes = {
        (37,): "That thread holds it, but so does one in the warp that has the same rows of C.",
        (69, 101): "The warps are numbered down M first, so warp 2 stands beside warp 0.",
        (5,): "That is the lane. A thread's number is 32 times its warp, plus its lane.",
    }
    advice = "Find the lane that holds (1, 3) in one call, and then the warps with rows 16 to 31."
    equal_value(sorted(require_integers(holders)), (37, 101), mistakes, advice=advice)


@exercise(
    hints=[
        "B is N x K. Cross M out of the tiler, and out of the block's place (3, 1, _).",
        "The last mode counts the tiles along K, and the strip begins with the first of them.",
    ],
    solution="strip_shape = (64, 32, 10)\nstrip_start = (64, 0)",
    wrong="strip_shape = (32, 64, 10)\nstrip_start = (0, 64)",
)
def strip_of_b(shape: object, start: object) -> None:
    """A strip of B"""
    mistakes = {
        (32, 64, 10): "CuTe's B is N x K, with K last.",
        (128, 32, 10): "That is gA. B has no M.",
        (64, 32): "That is one tile. The _ in the block's place keeps all the tiles along K.",
    }
    advice = "It is one tile's extents, and then the number of tiles."
    equal_value(shape, (64, 32, 10), mistakes, name="The shape", advice=advice)
    mistakes = {
        (0, 64): "CuTe's B is N x K, with K last.",
        (192, 32): "The Step crosses M out of the block's place too, so the 3 plays no part.",
    }
    advice = "The block's place is (m, n, _), and only n counts for B."
    equal_value(start, (64, 0), mistakes, name="The start", advice=advice)


_COLUMN = "column_mma = cute.make_tiled_mma(instruction, cute.Layout((4, 1, 1)), (64, {n}, 16))"


@exercise(
    hints=[
        "The layout of warps goes by (M, N, K). What do those four warps cover in one call?",
        "In one call a lane holds 8 values of A and 4 of B. Which extent of the tile doubles B?",
    ],
    solution=_COLUMN.format(n=16),
    wrong=_COLUMN.format(n=8),
)
def warps_in_a_column(answer: object) -> None:
    """Warps in a column"""
    mma = require_type(answer, cute.TiledMMA, "a TiledMMA")
    require(mma.op == _INSTRUCTION, f"Yours is made of {mma.op}. Use {_INSTRUCTION}.")
    warps = tuple(int(cute.size(mma.get_thr_layout_vmnk(), mode)) for mode in (1, 2, 3))
    require(
        warps == (4, 1, 1),
        f"Along (M, N, K) your warps number {warps}. All four should stand along M.",
        mma,
    )
    m, n, k = (int(cute.tile_size(mma, mode)) for mode in range(3))
    require(k == 16, f"Your tile's K is {k}, and it should stay 16.", mma)
    require(m >= 64, f"Your tile has {m} rows, and four warps of 16 rows each need more.")
    require(n >= 16, f"With N = {n}, a lane holds {n // 2} values of B, and x4 gives it 8.", mma)
    require((m, n) == (64, 16), f"{m} x {n} x {k} is larger than x4 needs.", mma)


def _multiplies(
    kernel: object,
    shape: tuple[int, int, int],
    *more: object,
    b_order: Literal["C", "F"],
    mistakes: dict[str, str],
    block: int,
    grid: tuple[int, int] | None = None,
) -> cute.Run:
    """Small whole numbers keep the product exact."""
    (m, n, k), random = shape, np.random.default_rng(0)
    a = random.integers(-9, 10, (m, k)).astype(np.float16)
    b = random.integers(-9, 10, (n, k)).astype(np.float16, order=b_order)
    c = np.full((m, n), 0.5, np.float32)
    with in_case(f"With M x N x K = {m} x {n} x {k}"):
        return kernel_writes(
            kernel,
            cute.from_numpy(a),
            cute.from_numpy(b),
            cute.from_numpy(c),
            *more,
            output=c,
            expected=a.astype(np.float32) @ b.T,
            unchanged=[a, b],
            mistakes=mistakes,
            grid=grid,
            block=block,
        )


_SHORTEST = """
    %%cute
    template <class TA, class TB, class TC, class Mma>
    __global__ void shortest(TA A, TB B, TC C, Mma mma) {
      auto tiler = Shape<_16, _16, _16>{};
      auto here = make_coord(blockIdx.x, blockIdx.y, _);
      auto user = mma.get_slice(threadIdx.x);
      auto gA = local_tile(A, tiler, here, Step<_1, X, _1>{});
      auto gB = local_tile(B, tiler, here, Step<X, _1, _1>{});
      auto gC = local_tile(C, tiler, here, Step<_1, _1, X>{});

      auto rA = user.partition_fragment_A(gA(_, _, 0));
      auto rB = user.partition_fragment_B(gB(_, _, 0));
      auto rC = user.partition_fragment_C(gC);
      clear(rC);
      for (int k = 0; k < size<2>(gA); ++k) {
        copy(user.partition_A(gA(_, _, k)), rA);
        copy(user.partition_B(gB(_, _, k)), rB);
        gemm(mma, rA, rB, rC);
      }
      copy(rC, user.partition_C(gC));
    }
"""


@exercise(
    hints=[
        "Take the three local_tile lines from product. The fragments can take their shapes from "
        "gA(_, _, 0), gB(_, _, 0) and gC.",
        "For each tile k, copy user.partition_A(gA(_, _, k)) into rA, do the same for B, and call "
        "gemm. Clear rC once before that loop, and store it once after.",
    ],
    solution=_SHORTEST,
    wrong=_SHORTEST.replace("Step<X, _1, _1>", "Step<_1, X, _1>"),
)
def shortest_gemm(kernel: object) -> None:
    """The shortest GEMM"""
    mma = cute.make_tiled_mma(_INSTRUCTION, cute.Layout((1, 1, 1)), (16, 16, 16))
    one_tile = "Clear rC first, fill rA and rB from the MMA's own partitions, and store rC last."
    many_tiles = (
        "One tile was right. So look at each matrix's Step, and see that the loop adds every "
        "tile of K to an rC that is cleared only once."
    )
    for (m, n, k), advice in ((16, 16, 16), one_tile), ((32, 48, 64), many_tiles):
        grid, mistakes = (m // 16, n // 16), {"output": advice}
        run = _multiplies(
            kernel, (m, n, k), mma, b_order="C", mistakes=mistakes, grid=grid, block=32
        )
    require(not run.shared_bytes, "The product is right, but this one should use no shared memory.")
    require(
        isinstance(run.work, PtxWorkload) and "mma.sync" in run.work.kernel.ptx,
        "The product is right, but no tensor core made it. Multiply with gemm(mma, ...).",
    )


_OTHER_WAY = """
    %%cute
    template <class TA, class TB, class TC>
    __global__ void other_way(TA A, TB B, TC C) {
      auto mma = make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, Layout<Shape<_1, _1, _1>>{},
                                Tile<_16, _16, _16>{});
      auto tile = Shape<_16, _16>{};
      __shared__ alignas(16) half_t tileA[256], tileB[256];
      auto sA = make_tensor(make_smem_ptr(tileA), tile, LayoutRight{});
      auto sB = make_tensor(make_smem_ptr(tileB), tile, LayoutLeft{});

      int t = threadIdx.x;
      auto user = mma.get_slice(t);
      auto gC = local_tile(C, tile, make_coord(0, 0));
      auto rA = user.partition_fragment_A(sA);
      auto rB = user.partition_fragment_B(sB);
      auto rC = user.partition_fragment_C(gC);
      clear(rC);

      for (int k = 0; k < size<1>(A); k += 16) {
        for (int i = t; i < 256; i += 32) {
          sA(i) = A(i % 16, k + i / 16);
          sB(i) = B(i % 16, k + i / 16);
        }
        __syncthreads();
        auto loadA = make_tiled_copy_A(Copy_Atom<SM75_U32x4_LDSM_N, half_t>{}, mma);
        auto loadB = make_tiled_copy_B(Copy_Atom<SM75_U16x8_LDSM_T, half_t>{}, mma);
        copy(loadA, loadA.get_slice(t).partition_S(sA), loadA.get_slice(t).retile_D(rA));
        copy(loadB, loadB.get_slice(t).partition_S(sB), loadB.get_slice(t).retile_D(rB));
        gemm(mma, rA, rB, rC);
        __syncthreads();
      }
      auto out = user.partition_C(gC);
      for (int i = 0; i < size(rC); ++i) out(i) = rC(i);
    }
"""


@exercise(
    hints=[
        "In C++, load_A is make_tiled_copy_A(Copy_Atom<SM75_U32x4_LDSM_N, half_t>{}, mma). The "
        "MMA wants the same elements of B as ever, so only B's atom can change.",
        "In sB, neighbours run along N and not along K. Lesson 13 has the form of ldmatrix for "
        "that: SM75_U16x8_LDSM_T.",
    ],
    solution=_OTHER_WAY,
    wrong=_OTHER_WAY.replace("loadB = make_tiled_copy_B", "loadB = make_tiled_copy_A"),
)
def b_the_other_way(kernel: object) -> None:
    """B the other way"""
    mistakes = {
        "output": "A and B are both 16 x 16 here, but the MMA deals them out differently. Each "
        "needs its own make_tiled_copy_A or _B, its own shared tile and its own fragment."
    }
    for k in 16, 48:
        try:
            run = _multiplies(kernel, (16, 16, k), b_order="F", mistakes=mistakes, block=32)
        except cute.CuteError as refusal:
            if "src failed to vectorize" in str(refusal):
                refusal.add_note(
                    "A lane must point at 8 neighbours. They run along K in sA and along N in sB, "
                    "so only one of the two takes the transposing ldmatrix."
                )
            raise
    reads = [cost for cost in run.costs if cost.unit == "wavefronts" and not cost.writes]
    for cost in reads:
        require(
            cost.op.startswith("ldmatrix.x4"),
            f"The product is right, but line {cost.line} reads {cost.tensor} by {cost.op}. One "
            "ldmatrix.x4 can fill each fragment.",
        )
    loads = sum(cost.instructions for cost in reads)
    require(
        loads == 6,
        f"The product is right, but three rounds took {loads} ldmatrix, and each should take two.",
    )
