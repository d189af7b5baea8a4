"""The instructions on an mbarrier. The token that an arrival returns is its phase's number."""

from dataclasses import replace

import numpy as np

from ..algebra.arrays import Bools
from ..machine.events import Access, MBarrierUse, Reply
from ..machine.lanes import distinct
from .active_lanes import Acting, Running, Wait
from .memory_access import ONE_ACCESS, locate, spoil
from .module import Address, Instruction, Operand, flattened

_ONE, _NONE = np.ones((1, 1), np.int64), np.zeros((1, 1), np.int64)


def mbarriers_at(here: Running, instruction: Instruction, operand: Operand) -> Acting[list[Access]]:
    """One access for each mbarrier that the lanes point at."""
    found = []
    for region, mask, offsets in (yield from locate(here, instruction, operand, "shared", False)):
        assert region.buffer
        for offset in distinct(offsets, mask):
            lanes = (mask & (offsets == offset))[None]
            found.append(
                Access(region.buffer, False, "mbarrier", 64, 8 * offset, ONE_ACCESS, lanes)
            )
    return found


def track_copies(here: Running, instruction: Instruction) -> Acting[None]:
    """`cp.async.mbarrier.arrive`. Without `.noinc`, it also adds the arrival that it makes."""
    amount = _ONE if "noinc" in instruction.parts else _NONE
    for barrier in (yield from mbarriers_at(here, instruction, instruction.operands[0])):
        yield MBarrierUse(here.line(instruction), barrier.reached, "track copies", barrier, amount)


def use_mbarrier(here: Running, instruction: Instruction) -> Acting[Wait | None]:
    name, line, parts = instruction.parts[1], here.line(instruction), instruction.parts
    at = next((i for i, x in enumerate(instruction.operands) if isinstance(x, Address)), None)
    if at is None or name not in ("init", "inval", "arrive", "expect_tx", "try_wait", "test_wait"):
        here.unsupported(instruction)
    rest = instruction.operands[at + 1 : at + 2]
    yield from here.require_defined(instruction, flattened(rest), "gives an mbarrier")
    amount = here.integers(rest[0]) if rest else _ONE
    barriers = yield from mbarriers_at(here, instruction, instruction.operands[at])
    if not barriers:
        spoil(here, instruction)
    if name.endswith("wait"):
        return _wait(
            here, instruction, [MBarrierUse(line, x.reached, "wait", x, amount) for x in barriers]
        )
    for barrier in barriers if name != "inval" else ():
        use = MBarrierUse(
            line, barrier.reached, "init" if name == "init" else "arrive", barrier, amount
        )
        if "expect_tx" in parts:
            use = replace(use, amount=_ONE if name == "arrive" else _NONE, nbytes=amount)
        yield use
        if instruction.results:
            here.where(use.mask).write_bytes(
                instruction.results, np.dtype(np.uint64), use.reply.data, None
            )
    return None


def _wait(here: Running, instruction: Instruction, waits: list[MBarrierUse]) -> Wait | None:
    """A try that fails would only be repeated, so the lanes rather stay until it would succeed."""
    if not waits:
        here.refuse(instruction, "This waits on an address that is not in shared memory.")

    def answer(lanes: Bools, passed: bool) -> None:
        here.where(lanes).write(instruction.results[0], np.full((1, 1), passed))

    def poll(waiting: Bools) -> Acting[Bools]:
        passing = np.zeros((1, 1), bool)
        for wait in waits:
            if (lanes := wait.mask & waiting).any():
                yield (use := replace(wait, mask=lanes, reply=Reply()))
                passing = passing | use.reply.lanes
        if passing.any():
            answer(passing, True)
        return passing

    return Wait(poll, waits, give_up=lambda lanes: answer(lanes, False))
