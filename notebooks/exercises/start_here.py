"""Exercises of lesson 0, "Start here"."""

import numpy as np

import cute_teach as cute
from cute_teach.course.checks import (
    Wrong,
    equal_value,
    exercise,
    kernel_writes,
    require,
    require_integer,
)
from cute_teach.course.run_checks import require_through_shared
from cute_teach.course.trial_copies import counting, static_tensor

_LOAD = "ld.shared.b32"


def _column(apart: int) -> list[int]:
    """The byte addresses at which 32 threads read a column of floats."""
    return [4 * apart * thread for thread in range(32)]


@exercise(
    hints=[
        "Run the slider's cell, and move `apart` to 40.",
        "The picture has one row for each wavefront.",
    ],
    solution="rounds = 8",
    wrong="rounds = 32",
)
def count_the_rounds(rounds: object) -> None:
    """Count the rounds"""
    mistakes = {
        32: "That is for rows 32 apart, where the slider starts. Move it to 40.",
        4: "That is the number of banks in use. How long is the queue at each?",
        1: "That is the ideal, which needs a bank for each thread.",
    }
    try:
        equal_value(rounds, cute.wavefronts(_LOAD, _column(40)), mistakes)
    except Wrong as wrong:
        told = f"{wrong}\nHere is the picture for rows 40 apart, with a row for each wavefront."
        raise Wrong(told, cute.show_banks(_LOAD, _column(40))) from None


@exercise(
    hints=[
        "Move the slider from end to end, and note each distance that takes one wavefront.",
        "33, 35, 37... What do they have in common?",
    ],
    solution="distance = 65",
    wrong="distance = 64",
)
def no_queue(distance: object) -> str:
    """No queue"""
    apart = require_integer(distance)
    require(49 <= apart <= 100, f"{apart} is not between 49 and 100.")
    if (rounds := cute.wavefronts(_LOAD, _column(apart))) > 1:
        raise Wrong(
            f"With rows {apart} apart, a column takes {rounds} wavefronts. An even distance "
            f"skips banks, and this one reaches only {32 // rounds} of the 32.",
            cute.show_banks(_LOAD, _column(apart)),
        )
    return "Any odd distance works: its steps visit all 32 banks before they repeat one."


@exercise(
    hints=[
        "Thread 0 reads what thread 63 writes. What must be over before anybody reads?",
        "The barrier goes after the line that writes scratch, and before the line that reads it.",
    ],
    solution="""
        @cute.kernel
        def reverse(A, B):
            scratch = cute.make_tensor(cute.shared_memory(cute.float32_t, 64), cute.Layout(64))
            scratch[cute.threadIdx.x] = A[cute.threadIdx.x]
            cute.syncthreads()
            B[cute.threadIdx.x] = scratch[63 - cute.threadIdx.x]
    """,
    wrong="""
        @cute.kernel
        def reverse(A, B):
            scratch = cute.make_tensor(cute.shared_memory(cute.float32_t, 64), cute.Layout(64))
            cute.syncthreads()
            scratch[cute.threadIdx.x] = A[cute.threadIdx.x]
            B[cute.threadIdx.x] = scratch[63 - cute.threadIdx.x]
    """,
)
def first_fix(reverse: object) -> str:
    """Your first fix"""
    a, b = counting((64,)), np.zeros(64, np.float32)
    mistakes = {"race": "A barrier helps only if it stands between that write and that read."}
    tensors = static_tensor(a), static_tensor(b)
    run = kernel_writes(
        reverse,
        *tensors,
        grid=1,
        block=64,
        output=b,
        expected=a[::-1],
        unchanged=[a],
        mistakes=mistakes,
    )
    require_through_shared(run)
    return "You have fixed your first kernel."
