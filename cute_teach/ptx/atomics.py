"""`atom` and `red`. Lanes that update one address do so in the order of their numbers."""

from dataclasses import dataclass, field

import numpy as np

from ..algebra.arrays import Array, Bools, Bytes, Ints
from ..machine.events import Atomic
from .active_lanes import Acting, Running
from .memory_access import FLAGS, access_to, locate, space_of, spoil, type_of
from .module import Address, Instruction, flattened
from .operations import find_operation
from .operations.registry import Compute

_OWN: dict[str, Compute] = {
    "exch": lambda _, new: new,
    "cas": lambda old, expected, new: np.asarray(np.where(old == expected, new, old)),
    "inc": lambda old, limit: np.where(old >= limit, 0 * old, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
}
_ASSOCIATIVE = ("add", "min", "max", "and", "or", "xor", "exch")


@dataclass
class _Update:
    """The machine calls it with what memory holds. `found` is then what each lane saw there."""

    combine: Compute
    is_associative: bool
    lanes: Bools
    operands: list[Array]
    found: Array = field(init=False)

    @np.errstate(all="ignore")
    def __call__(self, cells: Ints, held: Bytes) -> Bytes:
        lanes, values = self.lanes, held.view(self.operands[0].dtype)[..., 0]
        self.found, kept = values.copy(), values.copy()
        given = [np.broadcast_to(each, lanes.shape)[lanes] for each in self.operands]
        self.found[lanes], kept[lanes] = self._one_by_one(cells[lanes], values[lanes], given)
        return kept[..., None].view(np.uint8)

    def _one_by_one(self, cells: Ints, held: Array, given: list[Array]) -> tuple[Array, Array]:
        """What each lane finds in its cell, and what that cell holds in the end."""
        order = np.argsort(cells, kind="stable")
        cells, held, given = cells[order], held[order], [each[order] for each in given]
        first, end = np.searchsorted(cells, cells), np.searchsorted(cells, cells, side="right")
        turn, distance = np.arange(len(cells)) - first, 1
        left = np.where(turn == 0, self.combine(held, *given), given[0])
        while distance <= turn.max():
            if self.is_associative:  # a scan, which doubles its reach in each round
                later = np.flatnonzero(turn >= distance)
                left[later] = self.combine(left[later - distance], left[later])
                distance *= 2
            else:
                now = np.flatnonzero(turn == distance)
                left[now] = self.combine(left[now - 1], *(each[now] for each in given))
                distance += 1
        back = np.argsort(order)
        return np.where(turn == 0, held, np.roll(left, 1))[back], left[end - 1][back]


def update(here: Running, instruction: Instruction) -> Acting[None]:
    parts, work, bits = instruction.parts, here.batch.work, type_of(instruction)
    name = next((part for part in parts if part in (*_OWN, *_ASSOCIATIVE)), "")
    operation = find_operation(f"{name}.{parts[-1]}", 1, 2)
    combine = operation.compute if operation else _OWN.get(name)
    if {"acquire", "release", "acq_rel"} & {*parts}:
        work.doubt = here.not_followed(instruction, FLAGS)  # it may order what seems to race
    if not combine or {"v2", "v4", "v8", "b128", "async"} & {*parts}:
        here.unsupported(instruction)
    at = next(i for i, operand in enumerate(instruction.operands) if isinstance(operand, Address))
    operands = flattened(instruction.operands[at + 1 :])[: 2 if name == "cas" else 1]
    given = [here.read(each, operation.sources[0] if operation else bits) for each in operands]
    undefined, line = here.read_bytes(operands[-1:], bits)[1], here.line(instruction)
    places = yield from locate(
        here, instruction, instruction.operands[at], space_of(instruction), True
    )
    spoil(here, instruction)
    for region, mask, offsets in places:
        if not region.buffer:
            here.unsupported(instruction, "It updates a thread's own memory.")
        lanes, op = (
            np.broadcast_to(mask, here.batch.lanes.shape),
            f"{parts[0]}.{region.space}.b{8 * bits.itemsize}",
        )
        access = access_to(here, region.buffer, True, op, bits.itemsize, offsets, mask)
        change = _Update(combine, name in _ASSOCIATIVE, lanes, given)
        yield (event := Atomic(line, mask, None, access, undefined=undefined, update=change))
        data = change.found[..., None].view(np.uint8)
        here.where(mask).write_bytes(instruction.results, bits, data, event.reply.undefined)
    if parts[-1][0] == "f" or parts[-1].startswith("bf"):
        work.inexact = instruction.opcode
    if name in ("exch", "cas") or any(map(here.frame.flow.is_read, instruction.results)):
        work.unpredictable = f"the order of the atomics at line {line} matters"
