"""Exercises of lesson 19, "Barriers that count bytes".

Their kernels are given no pointer to their inputs, so TMA is their only way to read them.
"""

import numpy as np

import cute_teach as cute
from cute_teach.course.checks import (
    equal_value,
    exercise,
    in_case,
    kernel_writes,
    require,
    same_results,
)
from cute_teach.course.trial_copies import counting
from cute_teach.machine.run import Run

_TILE = cute.Layout((64, 4), (4, 1))


@exercise(
    hints=[
        "Add up all the copies that report to the barrier. A half_t has 2 bytes.",
        "What does TMA write to the rows of the tile that lie outside the matrix?",
    ],
    solution="stage_bytes = (128 * 64 + 32 * 64) * 2",
    wrong="stage_bytes = (100 * 64 + 32 * 64) * 2",
)
def byte_count(answer: object) -> None:
    """How many bytes?"""
    mistakes = {
        (100 + 32) * 64 * 2: "The rows outside the matrix are filled with zeros, which count too.",
        (128 + 32) * 64: "That counts elements, and the barrier counts bytes.",
        128 * 64 * 2: "That is A's tile alone. B's reports to the same barrier.",
    }
    equal_value(answer, (128 + 32) * 64 * 2, mistakes)


@exercise(
    hints=[
        "Tile k is in lap k // stages, and each barrier goes through one phase a lap.",
        "The consumers wait for this lap's phase, and the producer for the one before.",
    ],
    solution="""
        def waits_for(k, stages):
            lap = k // stages
            return k % stages, lap % 2, (lap + 1) % 2
    """,
    wrong="""
        def waits_for(k, stages):
            return k % stages, k % 2, (k + 1) % 2
    """,
)
def parities(function: object) -> None:
    """Stage and parity"""
    same_results(
        function,
        lambda k, n: (k % n, k // n % 2, 1 - k // n % 2),
        [(k, stages) for stages in (2, 3, 1, 4) for k in range(13)],
        mistakes={
            lambda k, n: (k % n, k % 2, 1 - k % 2): (
                "Each stage has its own barriers, so a parity changes once a lap, not once a tile."
            ),
            lambda k, n: (k % n, k // n % 2, k // n % 2): (
                "The producer waits for the previous lap. With this parity it would hang at once."
            ),
        },
    )


_ADD = """\
%%cute
template <class LoadA, class LoadB, class Tile>
__global__ void add(__grid_constant__ LoadA const load_a, __grid_constant__ LoadB const load_b,
                    Tile tile, int rows, int64_t* sum) {
  alignas(128) __shared__ int smem_a[256];
  alignas(128) __shared__ int64_t smem_b[256];
  __shared__ uint64_t full;
  Tensor sA = make_tensor(make_smem_ptr(smem_a), tile);
  Tensor sB = make_tensor(make_smem_ptr(smem_b), tile);
  auto extents = make_shape(rows, 4);
  Tensor gA = local_tile(load_a.get_tma_tensor(extents), shape(tile), make_coord(_, 0));
  Tensor gB = local_tile(load_b.get_tma_tensor(extents), shape(tile), make_coord(_, 0));
  auto loader_a = load_a.get_slice(0);
  auto loader_b = load_b.get_slice(0);

  if (threadIdx.x == 0) initialize_barrier(full, 1);
  for (int k = 0; k < rows / 64; ++k) {
    __syncthreads();  // the barrier is set up, and the stage is empty
    if (threadIdx.x == 0) {
      set_barrier_transaction_bytes(full, sizeof(smem_a) + sizeof(smem_b));
      copy(load_a.with(full), loader_a.partition_S(gA(_, _, k)), loader_a.partition_D(sA));
      copy(load_b.with(full), loader_b.partition_S(gB(_, _, k)), loader_b.partition_D(sB));
    }
    wait_barrier(full, k % 2);
    for (int i = threadIdx.x; i < 256; i += 32) sum[256 * k + i] = smem_a[i] + smem_b[i];
  }
}
"""


@exercise(
    hints=[
        "One thread announces the bytes and starts both copies. Then every thread waits.",
        "Announcing is also the phase's one arrival, so announce once, for both tiles together.",
        "There is one stage, so each tile is a new lap. Which parity does tile k have?",
    ],
    solution=_ADD,
    wrong=_ADD.replace("wait_barrier(full, k % 2)", "wait_barrier(full, 0)"),
)
def two_loads(kernel: object) -> None:
    """Two loads, one barrier"""
    mistakes = {
        "race": "Each round is one phase. So one thread announces, once, and then all wait with "
        "that phase's parity, which changes from round to round.",
        "output": "Round k must load tile k of each matrix: gA(_, _, k).",
    }
    for rows in 64, 192, 256:
        a, b = counting((rows, 4), np.int32), counting((rows, 4), np.int64) * 10_000
        total = np.zeros_like(b)
        with in_case(f"On {rows} rows"):
            kernel_writes(
                kernel,
                *(
                    cute.make_tma_copy(cute.SM90_TMA_LOAD, cute.from_numpy(x), _TILE)
                    for x in (a, b)
                ),
                _TILE,
                rows,
                total,
                block=32,
                output=total,
                expected=np.add(a, b),
                mistakes=mistakes,
            )


_DEEPER = """\
%%cute
template <class Load, class Read, class Tile, class Matrix>
__global__ void deeper(__grid_constant__ Load const load, Read read, Tile tile, Matrix B) {
  constexpr int Stages = 3;
  alignas(128) __shared__ int smem[Stages * 256];
  __shared__ uint64_t full[Stages], empty[Stages];
  auto sA = [&](int stage) { return make_tensor(make_smem_ptr(smem + 256 * stage), tile); };
  Tensor gA = local_tile(load.get_tma_tensor(shape(B)), shape(tile), make_coord(_, 0));
  Tensor gB = local_tile(B, shape(tile), make_coord(_, 0));  // (64, 4, tiles)

  if (threadIdx.x == 0)
    for (int stage = 0; stage < Stages; ++stage) {
      initialize_barrier(full[stage], 1);
      initialize_barrier(empty[stage], 64);
    }
  __syncthreads();

  if (threadIdx.x == 64) {  // the producer
    auto producer = load.get_slice(0);
    for (int k = 0; k < size<2>(gA); ++k) {
      int stage = k % Stages, lap = k / Stages;
      wait_barrier(empty[stage], (lap + 1) % 2);
      set_barrier_transaction_bytes(full[stage], size(tile) * sizeof(int));
      Tensor from = producer.partition_S(gA(_, _, k));
      copy(load.with(full[stage]), from, producer.partition_D(sA(stage)));
    }
  } else if (threadIdx.x < 64) {  // the consumers
    auto consumer = read.get_slice(threadIdx.x);
    for (int k = 0; k < size<2>(gB); ++k) {
      int stage = k % Stages, lap = k / Stages;
      wait_barrier(full[stage], lap % 2);
      copy(read, consumer.partition_S(sA(stage)), consumer.partition_D(gB(_, _, k)));
      arrive_barrier(empty[stage]);
    }
  }
}
"""


def _require_pipeline(run: Run, stages: int) -> None:
    """Each warp keeps to its role, the loads fill so many stages, and no `__syncthreads` helps."""
    loaders: set[int] = set()
    writers: set[int] = set()
    filled: set[int] = set()
    for step in run.trace().steps:
        require(
            step.kind != "barrier" or len(filled) == 0,
            f"The result is right, but the barrier at line {step.line} keeps the warps in step. "
            "Leave the hand-over to full and empty.",
        )
        for touch in step.touches:
            if touch.buffer.space == "gmem":
                warps = np.flatnonzero(touch.active.any(axis=0)) // 32
                (writers if touch.writes else loaders).update(warps.tolist())
            elif touch.writes and touch.instruction.startswith("cp.async.bulk"):
                filled.update(touch.addresses[touch.active].tolist())
    require(loaders == {2}, "The result is right, but warp 2 alone should load A.")
    require(writers == {0, 1}, "The result is right, but warps 0 and 1 should share the writing.")
    used = len(filled) // 64  # a load touches each of a tile's rows once
    require(used == stages, f"The result is right, but it uses {used} of the stages, not {stages}.")


@exercise(
    hints=[
        "Start from stream, with flip at 1. Which thread is the producer now?",
        "The consumers are threads 0 to 63. What do they pass to get_slice?",
        "How many threads arrive at an empty barrier in each phase?",
    ],
    solution=_DEEPER,
    wrong=_DEEPER.replace("empty[stage], 64", "empty[stage], 32"),
)
def deeper_pipeline(kernel: object) -> None:
    """A deeper pipeline"""
    wide = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.int32_t)
    read = cute.make_tiled_copy(wide, cute.Layout((64, 1)), cute.Layout((1, 4)))
    mistakes = {
        "race": "A stage is empty only when all 64 consumers have read their own rows of it. Check "
        "the count that empty is initialized with, the consumers' slices, and both parities.",
        "output": "Each role loops over all size<2>(gB) tiles.",
    }
    for rows in 448, 640, 128:
        a, b = counting((rows, 4), np.int32), np.zeros((rows, 4), np.int32)
        with in_case(f"On {rows} rows"):
            run = kernel_writes(
                kernel,
                cute.make_tma_copy(cute.SM90_TMA_LOAD, cute.from_numpy(a), _TILE),
                read,
                _TILE,
                cute.from_numpy(b),
                block=96,
                output=b,
                expected=a,
                mistakes=mistakes,
            )
            _require_pipeline(run, stages=min(3, rows // 64))
