"""Exercises on cp.async's groups and waits, and on the units of a mask."""

from typing import Any

import numpy as np

import cute_teach as cute
from cute_teach.course.checks import (
    equal_value,
    exercise,
    kernel_writes,
    require,
    require_type,
    same_results,
)
from cute_teach.machine.store import State


@exercise(
    hints=["n counts the groups that may stay in flight.", "Which groups are newer than tile 1's?"],
    solution="n = 3",
    wrong="n = 2",
)
def largest_wait(n: int) -> None:
    """The largest wait that covers a tile"""
    too_strict = "That is safe, but it also waits for tile 2. n is how many groups you leave."
    equal_value(
        n,
        3,
        mistakes={
            **dict.fromkeys((0, 1, 2), too_strict),
            4: "That leaves tiles 1 to 4 in flight, and covers only tile 0.",
        },
    )


def _landed(steps: str, n: int) -> int:
    return steps.count("c") if n == 0 else "".join(steps.split("f")[: -1 - n]).count("c")


@exercise(
    hints=[
        'steps.split("f") gives the groups, and last of all the copies that no fence has closed.',
        "With n == 0 all have landed. Otherwise drop that last piece, and n groups more.",
    ],
    solution="""
        def landed(steps, n):
            if n == 0:
                return steps.count("c")
            groups = steps.split("f")[:-1]
            return sum(len(group) for group in groups[:-n])
    """,
    wrong="""
        def landed(steps, n):
            return max(steps.count("c") - n, 0)
    """,
)
def count_landed(function: Any) -> None:
    """Which copies a wait covers"""
    histories = ["ccfcf", "cfcfcf", "cfccf", "ccc", "cfcfc", "cfcff", "fcf", "cfccfcccfc"]
    same_results(function, _landed, [(steps, n) for steps in histories for n in (1, 0, 2, 3)])


@exercise(
    hints=[
        "By CuTe's count, how many bytes are 16 bools?",
        "It moves that many neighbouring bytes, starting at the thread's first address.",
    ],
    solution="arrive = [0, 1]",
    wrong="arrive = [0, 8]",
)
def sixteen_bools(values: list[int]) -> None:
    """What arrives of 16 bools"""
    require_type(values, (list, tuple, range, np.ndarray), "a list")
    equal_value(
        sorted(values),
        (0, 1),
        mistakes={
            (0, 8): "It does move two bytes. But CuTe thinks that value 8 is in the second byte.",
            (0,): "16 bits don't fit in one byte.",
        },
    )


@cute.kernel
def _load_packed(M: Any, seen: Any, tiled: Any) -> None:
    sM = cute.make_tensor(cute.shared_memory(cute.uint1_t, 32 * 256), M.layout)
    mine = tiled.get_slice(cute.threadIdx.x)
    cute.copy(tiled, mine.partition_S(M), mine.partition_D(sM))
    cute.cp_async_wait(0)
    cute.syncthreads()
    cute.copy(mine.partition_D(sM), mine.partition_D(seen))


_PACKED = """
    packed_type = cute.{element}
    packed_copy = cute.make_tiled_copy(
        cute.Copy_Atom(cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint128_t), packed_type),
        cute.Layout((32, 2), (2, 1)),
        cute.Layout((1, 128)),
    )
"""


@exercise(
    hints=[
        "Which type is 1 bit both to CuTe and to its pointer?",
        "One instruction moves 128 elements, so two threads fill a row.",
    ],
    solution=_PACKED.format(element="uint1_t"),
    wrong=_PACKED.format(element="bool_t"),
)
def packed_mask(element: Any, tiled: Any) -> None:
    """Load a mask of packed bits"""
    require_type(element, type(cute.uint1_t), "an element type, such as cute.half_t")
    require(
        element.storage_bits == 1,
        f"A pointer to {element} steps by {element.storage_bits} bits, and this mask by 1.",
    )
    require_type(tiled, cute.TiledCopy, "a TiledCopy")
    op = tiled.atom.op
    require(op.kind == "cp.async" and op.bits == 128, f"{op} is not a 128-bit cp.async.")
    threads = cute.size(tiled)
    require(threads == 64, f"Your TiledCopy has {threads} threads, and the block has 64.", tiled)
    mask = np.random.default_rng(0).integers(1, 256, (32, 32), dtype=np.uint8)
    seen, layout = np.zeros_like(mask), cute.Layout((32, 256), (256, 1))
    M, S = (cute.make_tensor(cute.make_gmem_ptr(element, x), layout) for x in (mask, seen))
    kernel_writes(_load_packed, M, S, tiled, grid=1, block=64, output=seen, expected=mask)


_TWO_TILES = """
    @cute.kernel
    def two_tiles(A, B, outA, outB):
        t = cute.threadIdx.x
        sA = cute.make_tensor(cute.shared_memory(cute.half_t, 32 * 16), tile)
        sB = cute.make_tensor(cute.shared_memory(cute.half_t, 32 * 16), tile)
        mine = load.get_slice(t)
        cute.copy(load, mine.partition_S(A), mine.partition_D(sA))
        cute.cp_async_fence()
        cute.copy(load, mine.partition_S(B), mine.partition_D(sB))
        cute.cp_async_fence()
        cute.cp_async_wait({leave})
        cute.syncthreads()
        cute.copy(sA[t, None], outA[t, None])
        cute.cp_async_wait(0)
        cute.syncthreads()
        cute.copy(sB[t, None], outB[t, None])
"""


@exercise(
    hints=[
        "Use the TiledCopy `load`, and give each tile a group of its own.",
        "The first wait leaves one group in flight. Each wait needs a barrier after it.",
    ],
    solution=_TWO_TILES.format(leave=1),
    wrong=_TWO_TILES.format(leave=0),
)
def overlap(kernel: Any) -> None:
    """Use one tile while another is in flight"""
    tiles = np.arange(1, 1025, dtype=np.float16).reshape(2, 32, 16)
    out = np.zeros_like(tiles)
    arguments = [cute.from_numpy(x) for x in (*tiles, *out)]
    run = kernel_writes(kernel, *arguments, grid=1, block=32, output=out, expected=tiles)
    trace = run.trace()
    first_output = next(
        done
        for done, step in enumerate(trace.steps)
        if step.writes and step.writes.buffer.space == "gmem"
    )
    shared = [tensor for tensor in trace.tensors.values() if tensor.pointer.space == "smem"]
    require(
        any((trace.contents(each, first_output)[1] == State.IN_FLIGHT).all() for each in shared),
        "The results are right, but B isn't in flight while outA is written. "
        "Start both loads first, and wait only for A's.",
        cute.show(run, step=first_output),
    )
