"""Exercises of lesson 12, "Async copies and bool masks"."""

import re
from dataclasses import replace
from itertools import product

import numpy as np

import cute_teach as cute
from cute_teach import Layout, Tensor
from cute_teach.course.checks import (
    Wrong,
    equal_value,
    exercise,
    kernel_writes,
    require,
    require_integers,
    require_output,
    require_type,
    same_results,
)
from cute_teach.course.trial_copies import counting, require_threads, static_tensor, try_async_load
from cute_teach.machine.run import Run
from cute_teach.machine.store import State
from cute_teach.tensors.element_types import ElementType


@exercise(
    hints=["n counts the groups that may stay in flight.", "Which groups are newer than tile 1's?"],
    solution="n = 3",
    wrong="n = 2",
)
def largest_wait(n: object) -> None:
    """How many to leave?"""
    too_strict = "That is safe, but it also waits for tile 2. n is how many groups you leave."
    mistakes = {
        **dict.fromkeys((0, 1, 2), too_strict),
        4: "That leaves tiles 1 to 4 in flight, and covers only tile 0.",
    }
    equal_value(n, 3, mistakes, advice="Count the groups that are newer than tile 1's.")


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
def count_landed(function: object) -> None:
    """Be the hardware"""
    histories = ["ccfcf", "cfcfcf", "cfccf", "ccc", "cfcfc", "cfcff", "fcf", "cfccfcccfc", ""]
    same_results(
        function,
        _landed,
        product(histories, (1, 0, 2, 3, 4)),
        {
            lambda steps, n: max(
                steps.count("c") - n, 0
            ): "n counts groups, and not single copies.",
            lambda steps, n: "".join(steps.split("f")[: -1 - n]).count("c"): (
                "cp_async_wait(0) is special: it also waits for copies that no fence has closed."
            ),
            lambda steps, n: _landed(re.sub("f+", "f", steps.lstrip("f")), n): (
                "An empty group counts among the n newest too."
            ),
        },
    )


@exercise(
    hints=[
        "By CuTe's count, how many bytes are 16 bools?",
        "It moves that many neighbouring bytes, starting at the thread's first address.",
    ],
    solution="arrive = [0, 1]",
    wrong="arrive = [0, 8]",
)
def sixteen_bools(values: object) -> None:
    """A wider mistake"""
    mistakes = {
        (0, 8): "It does move two bytes, but they are neighbours. CuTe looks for values 8 to 15 "
        "in the second byte. Which bool really lies there?",
        (0,): "16 bits don't fit in one byte.",
    }
    listed = tuple(sorted(require_integers(values)))
    advice = "CuTe counts 16 bits, and moves that many neighbouring bytes of a bool each."
    require(listed == (0, 1), f"It isn't {list(listed)}. {mistakes.get(listed, advice)}")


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
def packed_mask(element: object, tiled: object) -> None:
    """A packed mask"""
    dtype = require_type(element, ElementType, "an element type, such as cute.half_t")
    require(
        dtype.storage_bits == 1,
        f"A pointer to {dtype} steps by {dtype.storage_bits} bits, and this mask by 1.",
    )
    mask = np.random.default_rng(0).integers(1, 256, (32, 32), dtype=np.uint8)
    run = try_async_load(require_threads(tiled, 64), mask, dtype, (32, 256))
    for cost in run.costs:
        require(
            not cost.op.startswith("cp.async") or cost.op.endswith(".b128"),
            f"The mask arrives, but by {cost.op}. One instruction can move 128 bits.",
        )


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


def _require_b_in_flight(run: Run) -> None:
    """Both tiles are loaded by cp.async, and all of B is on its way at each write to outA."""
    trace = run.trace()
    A, B, outA = (tensor.pointer.allocation for tensor in [*trace.tensors.values()][:3])
    landing = []  # where in shared memory each ordered vector of B is going
    for done, step in enumerate(trace.steps):
        if not (step.reads and step.writes):
            continue
        source, target = step.reads.buffer, step.writes.buffer
        if source in (A, B):
            require(
                step.reads.instruction.startswith("cp.async"),
                f"The results are right, but line {step.line} reads {source.name} directly, "
                "so it is never in flight. Load both tiles with `load`.",
            )
        if source is B:
            start = replace(cute.make_smem_ptr(cute.half_t), allocation=target)
            for address in step.writes.addresses[step.writes.active].tolist():
                landing.append(Tensor(start + address // 16, Layout(step.writes.bits // 16)))
        if target is outA:
            states = [state for each in landing for state in trace.contents(each, done)[1]]
            if states.count(State.IN_FLIGHT) < 32 * 16:
                raise Wrong(
                    "The results are right, but B isn't in flight while outA is written. "
                    "Start both loads first, and wait only for A's.",
                    cute.show(run, step=done),
                )


@exercise(
    hints=[
        "Use the TiledCopy `load`, and give each tile a group of its own.",
        "The first wait leaves one group in flight. Each wait needs a barrier after it.",
    ],
    solution=_TWO_TILES.format(leave=1),
    wrong=_TWO_TILES.format(leave=0),
)
def overlap(kernel: object) -> None:
    """Use one while the other flies"""
    a, b = (np.copy(tile) for tile in counting((2, 32, 16), np.float16))
    out_a, out_b, zeros = (np.zeros_like(a) for _ in range(3))
    tensors = [static_tensor(array) for array in (a, b, out_a, out_b)]
    mistakes = {
        "unwaited-async": "Close each tile's group with a fence. To read a tile, wait for its "
        "group, and then pass a barrier.",
        "output": "This output is outA.",
    }
    run = kernel_writes(
        kernel,
        *tensors,
        grid=1,
        block=32,
        output=out_a,
        expected=a,
        unchanged=[a, b],
        mistakes=mistakes,
    )
    require_output(out_b, b, zeros, "This output is outB.", run)
    _require_b_in_flight(run)
