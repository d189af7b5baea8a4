"""Carries out an instruction that only computes on registers, and follows undefined bits."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ..algebra.arrays import Array, Bools
from ..machine.events import WarpInstruction
from ..machine.lanes import by_warp, lane_bits, over_lanes
from .active_lanes import Acting, Running, Wait
from .module import Instruction, Register, Scalar, all_set, bits_type
from .operations import Operation

CARRY = Register("carry flag", np.dtype(bool))
# With no rounding mode named, the assembler may fuse these with an addition.
_FUSABLE = {
    f"mul{ftz}.{kind}"
    for ftz in ("", ".ftz")
    for kind in ("f16", "f16x2", "bf16", "bf16x2", "f32", "f64")
}


def compute(here: Running, instruction: Instruction, operation: Operation) -> None:
    if not operation.is_exact or instruction.opcode in _FUSABLE:
        here.batch.work.inexact = instruction.opcode
    sources = instruction.sources + (CARRY,) * operation.reads_carry
    values = list(map(here.read, sources, operation.sources))
    results = _apply(here, operation, values)
    undefined: Sequence[Array | None] = [None] * len(results)
    if here.frame.undefined or operation.is_warp_wide:
        undefined = _undefined_results(here, instruction, operation, sources, values) or undefined
    if instruction.parts[0] in ("div", "rem") and values[1].dtype.kind in "iu":
        undefined = [_by_zero(here, instruction, values[1], undefined[0])]
    targets = instruction.results + (CARRY,) * operation.writes_carry
    for target, result, marks in zip(targets, results, undefined, strict=True):
        here.write(target, result, marks)


@np.errstate(all="ignore")  # idle lanes hold garbage
def _apply(here: Running, operation: Operation, values: list[Array]) -> tuple[Array, ...]:
    if not operation.is_warp_wide:
        results = operation.compute(*values)
        return results if isinstance(results, tuple) else (results,)
    threads, given = here.batch.lanes.geometry.threads, [here.mask, *values]
    shape = max(len(each) for each in given), threads
    results = operation.compute(*(by_warp(np.broadcast_to(x, shape), threads) for x in given))
    return tuple(
        np.broadcast_to(each, (*each.shape[:2], 32)).reshape(len(each), -1)[:, :threads]
        for each in (results if isinstance(results, tuple) else (results,))
    )


def _undefined_results(
    here: Running,
    instruction: Instruction,
    operation: Operation,
    sources: Sequence[Scalar],
    values: list[Array],
) -> list[Array] | None:
    marks = list(map(here.undefined_bits, sources, operation.sources))
    if instruction.parts[0] == "shfl":  # what an idle lane, or none at all, gives is undefined
        found = _from_idle_lanes(here, operation, values)
        if found is not None:
            if (here.mask & (found != 0)).any():
                here.batch.work.undefined_source = (
                    f"The shuffle at line {here.line(instruction)} reads from a lane that takes no "
                    "part: one that has returned, that is not in its mask, or that doesn't exist.",
                    "Keep whole warps until the shuffles are done, and give idle lanes a zero.",
                )
            moved = _spread(here, operation, values, marks) if marks[0] is not None else [0]
            return [np.bitwise_or(found, moved[0]), np.zeros((1, 1), bool)][
                : len(operation.results)
            ]
    return _spread(here, operation, values, marks) if any(x is not None for x in marks) else None


def _by_zero(
    here: Running, instruction: Instruction, divisor: Array, marks: Array | None
) -> Array | None:
    if not (zero := here.mask & (divisor == 0)).any():
        return marks
    here.batch.work.undefined_source = (
        f"Line {here.line(instruction)} divides an integer by zero.",
        "Check the divisor, or keep those threads away with an if.",
    )
    return np.asarray(np.bitwise_or(zero * all_set(divisor.dtype), 0 if marks is None else marks))


def _from_idle_lanes(here: Running, operation: Operation, values: list[Array]) -> Array | None:
    if here.mask.all() and here.batch.lanes.geometry.threads % 32 == 0:
        return None
    present = _apply(here, operation, [here.mask * np.uint32(0xFFFF_FFFF), *values[1:]])[0]
    return ~present.view(np.uint32)


def _spread(
    here: Running, operation: Operation, values: list[Array], marks: list[Array | None]
) -> list[Array]:
    """A bit that only moves is followed by trying both its values. Any other spoils the result."""
    if operation.moves_bits:
        tries = [
            _apply(here, operation, [_with(x, m, bit) for x, m in zip(values, marks, strict=True)])
            for bit in (False, True)
        ]
        return [np.bitwise_xor(_bits(low), _bits(high)) for low, high in zip(*tries, strict=True)]
    spoilt: Bools = reduce(np.logical_or, (each != 0 for each in marks if each is not None))
    if operation.is_warp_wide:
        threads = here.batch.lanes.geometry.threads
        spoilt = over_lanes(np.asarray(by_warp(spoilt & here.mask, threads).any(axis=-1)), threads)
    return [spoilt * all_set(dtype) for dtype in operation.results]


def _bits(value: Array) -> Array:
    return value.view(bits_type(value.dtype))


def _with(value: Array, marks: Array | None, bit: bool) -> Array:
    """`value` with all its undefined bits set to `bit`."""
    if marks is None:
        return value
    raised = np.bitwise_or(_bits(value), marks)
    return np.asarray(raised if bit else np.bitwise_xor(raised, marks)).view(value.dtype)


def compute_in_warp(
    here: Running, instruction: Instruction, operation: Operation
) -> Acting[Wait | None]:
    """The lanes that a member mask names wait for each other first."""
    event = WarpInstruction(here.line(instruction), here.mask, instruction.parts[0])
    if "aligned" in instruction.parts:
        yield event
    if "aligned" in instruction.parts or "sync" not in instruction.parts:
        compute(here, instruction, operation)
        return None
    batch = here.batch

    def poll(waiting: Bools) -> Acting[Bools]:
        absent = lane_bits(batch.alive & ~waiting, batch.lanes.geometry.threads)
        members = here.integers(instruction.sources[-1])
        if (met := waiting & (members & absent == 0)).any():
            compute(Running(batch, here.frame, met), instruction, operation)
        yield from ()
        return np.asarray(met)

    if here.is_everyone:
        compute(here, instruction, operation)
        return None
    return Wait(poll, [event], is_joint=True)
