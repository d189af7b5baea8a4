"""Exercises of lesson 11, "Producer and consumer warps"."""

from collections.abc import Mapping

import numpy as np

from cute_teach.course.checks import exercise, in_case, require, require_function, require_integer
from cute_teach.course.trial_copies import counting, kernel_copies, require_threads, try_copy
from cute_teach.machine.run import Run


def _hands_over(
    kernel: object, rows: int, mistakes: Mapping[str, str], *, grid: int = 1, producer: int = 0
) -> Run:
    """The kernel copies A to B, and only the producer reads A and only the other warp writes B."""
    a = counting((rows, 4), np.int32)
    with in_case(f"On a matrix of {rows} rows"):
        run = kernel_copies(kernel, a, np.zeros_like(a), grid=grid, block=64, mistakes=mistakes)
        for step in (step for block in range(grid) for step in run.trace(block).steps):
            for touch, warp, job in (
                (step.reads, producer, "reads"),
                (step.writes, 1 - producer, "writes"),
            ):
                if touch and touch.buffer.space == "gmem":
                    for thread in np.flatnonzero(touch.active.any(axis=0)):
                        require(
                            thread // 32 == warp,
                            f"At line {step.line}, thread {thread} {job} {touch.buffer.name}. "
                            f"That is the job of warp {warp}.",
                            run,
                        )
    return run


@exercise(
    hints=[
        "The consumers are threads 32 to 159. The TiledCopy has places 0 to 127.",
        "Each place must be taken once. Count from the role's first thread.",
    ],
    solution="""
        def consumer_index(t):
            return t - 32
    """,
    wrong="""
        def consumer_index(t):
            return t % 32
    """,
)
def role_index(function: object) -> None:
    """Four consumer warps"""
    index_of = require_function(function)
    taken: dict[int, int] = {}
    for thread in range(32, 160):
        with in_case(f"Given {thread}"):
            index = require_integer(index_of(thread))
        require(
            index in range(128),
            f"Thread {thread} gets {index}, and the TiledCopy has only places 0 to 127. Count from "
            "the role's first thread.",
        )
        other = taken.setdefault(index, thread)
        require(
            other == thread,
            f"Threads {other} and {thread} both get slice {index}. The four warps share one "
            "TiledCopy, so each of their 128 threads needs a place of its own.",
        )


@exercise(
    hints=[
        "Three warps are 96 threads, and 128 bits are 1x4 values.",
        "Four threads fill a row. How many rows do 96 cover, and does that divide 48?",
    ],
    solution="three_warps = cute.make_tiled_copy(wide, cute.Layout((24, 4), (4, 1)), "
    "cute.Layout((1, 4)))",
    wrong="three_warps = cute.make_tiled_copy(wide, cute.Layout((96, 1)), cute.Layout((1, 4)))",
)
def role_copy(tiled: object) -> None:
    """Three consumer warps"""
    run = try_copy(require_threads(tiled, 96), counting((48, 16), np.int32), static=True)
    for cost in run.costs:
        bits = cost.op.rpartition(".b")[2]
        require(
            bits == "128", f"Your consumers read {bits} bits at a time. Use the atom `wide`.", tiled
        )


_ASYNC_HAND_OVER = """
    @cute.kernel
    def async_hand_over(A, B):
        t = cute.threadIdx.x
        sA = cute.make_tensor(cute.shared_memory(cute.int32_t, 64 * 4), tile)
        if t // 32 == 0:
            producer = async_load.get_slice(t)
            cute.copy(async_load, producer.partition_S(A), producer.partition_D(sA))
        if t // 32 == {waiter}:
            cute.cp_async_wait(0)
        cute.syncthreads()
        if t // 32 == 1:
            consumer = read.get_slice(t - 32)
            cute.copy(read, consumer.partition_S(sA), consumer.partition_D(B))
"""


@exercise(
    hints=[
        "Two things must happen: the bytes must land, and the consumer must learn of it.",
        "The threads that started the copies call cute.cp_async_wait(0). Then everyone meets.",
    ],
    solution=_ASYNC_HAND_OVER.format(waiter=0),
    wrong=_ASYNC_HAND_OVER.format(waiter=1),
)
def who_waits(kernel: object) -> None:
    """Who waits?"""
    order = "The producer must wait for its own copies, and then all must meet at a barrier."
    mistakes = dict.fromkeys(("unwaited-async", "race", "divergent-barrier"), order)
    run = _hands_over(kernel, 64, mistakes)
    require(
        all(
            cost.op.startswith("cp.async")
            for cost in run.costs
            if cost.unit == "sectors" and not cost.writes
        ),
        "The result is right, but A is not loaded by cp.async. Keep the producer's copy as it was.",
    )


_TAKE_TURNS = """
    @cute.kernel
    def take_turns(A, B):
        t = cute.threadIdx.x
        sA = cute.make_tensor(cute.shared_memory(cute.int32_t, 64 * 4), tile)
        for k in range(cute.size(A, 0) // 64):
            if t // 32 == 0:
                producer = load.get_slice(t)
                gA = cute.local_tile(A, (64, 4), (k, 0))
                cute.copy(load, producer.partition_S(gA), producer.partition_D(sA))
            cute.syncthreads()  # the stage is full
            if t // 32 == 1:
                consumer = read.get_slice(t - 32)
                gB = cute.local_tile(B, (64, 4), (k, 0))
                cute.copy(read, consumer.partition_S(sA), consumer.partition_D(gB))
"""


@exercise(
    hints=[
        "Put the body of hand_over in a loop over the tiles, and see what the simulator finds.",
        "There are two dangers, and with one stage each needs a barrier of its own.",
    ],
    solution=_TAKE_TURNS + "            cute.syncthreads()  # the stage is empty",
    wrong=_TAKE_TURNS,
)
def one_stage(kernel: object) -> None:
    """Taking turns"""
    mistakes = {
        "race": "The stage must be full before it is read, and empty before it is written again. "
        "Each of those needs a barrier.",
        "output": "Loop over all the tiles: there are cute.size(A, 0) // 64.",
    }
    for rows in 192, 128, 64, 320:
        used = _hands_over(kernel, rows, mistakes).shared_bytes
        require(used < 2 * 1024, f"You use {used:,} bytes of shared memory. One stage is 1,024.")


_ANY_ROWS = """
    @cute.kernel
    def any_rows(A, B):
        t = cute.threadIdx.x
        block = (cute.blockIdx.x, 0)
        gA = cute.local_tile(A, (64, 4), block)
        gB = cute.local_tile(B, (64, 4), block)
        cA = cute.local_tile(cute.make_identity_tensor(cute.shape(A)), (64, 4), block)
        sA = cute.make_tensor(cute.shared_memory(cute.int32_t, 64 * 4), tile)
        if t // 32 == 1:
            producer = load.get_slice(t - 32)
            to_load = cute.in_bounds(producer.partition_S(cA), cute.shape(A))
            cute.copy_if(load, to_load, producer.partition_S(gA), producer.partition_D(sA))
        cute.syncthreads()
        if t // 32 == 0:
            consumer = read.get_slice(t)
            to_read = cute.in_bounds(consumer.partition_S(cA), cute.shape(A))
            cute.{call}, consumer.partition_S(sA), consumer.partition_D(gB))
"""


@exercise(
    hints=[
        "Start from hand_over. Which role has to subtract 32 now?",
        "Both roles meet the ragged edge: one when it reads A, the other when it writes B.",
        "Tile one identity tensor. Each role partitions it with its own slice, for its copy_if.",
    ],
    solution=_ANY_ROWS.format(call="copy_if(read, to_read"),
    wrong=_ANY_ROWS.format(call="copy(read"),
)
def ragged_roles(kernel: object) -> None:
    """The 65th row"""
    mistakes = {
        "surplus-threads": "The roles are swapped, so now the producer must subtract 32.",
        "outside-tensor": "Both roles meet the ragged edge, so each needs a predicate of its own.",
    }
    for rows in 65, 150, 7:
        _hands_over(kernel, rows, mistakes, grid=-(-rows // 64), producer=1)
