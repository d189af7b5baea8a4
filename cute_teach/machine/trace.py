"""One block's run, step by step, for a picture to play back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..algebra.arrays import Array, Bools, Bytes, Ints
from ..algebra.errors import CuteError
from ..tensors.tensor import Tensor
from .buffers import Buffer, buffer_of
from .core import Machine
from .events import (
    Access,
    BarrierArrival,
    Event,
    Hang,
    MBarrierUse,
    Move,
    Naming,
    Print,
    Sync,
    WarpArrival,
)
from .findings import Finding
from .lanes import Lanes
from .lineage import is_common, one_lane
from .store import Store
from .workload import Workload

MAX_STEPS = 2000
SYNCS = {
    "barrier": "reach the barrier",
    "warp barrier": "meet the others of their warp",
    "fence": "close a group of asynchronous copies",
    "wait": "wait for their asynchronous copies",
    "proxy fence": "make their writes visible to bulk copies",
    "mbarrier init": "initialize an mbarrier",
    "mbarrier arrive": "arrive at an mbarrier",
    "mbarrier track copies": "have an mbarrier track their copies",
    "mbarrier wait": "pass an mbarrier",
    "hang": "wait for ever",
}


@dataclass(frozen=True)
class Touch:
    """One side of a step. `addresses` (in bits) and `active` are by (load or store, thread)."""

    buffer: Buffer
    instruction: str
    bits: int
    addresses: Ints
    active: Bools  # false where a thread isn't at this line, or its predicate masks the access


@dataclass
class Step:
    line: int
    kind: str  # "copy", "fill", "print", or a key of SYNCS
    threads: Bools  # which of the block's threads are here
    reads: Touch | None = None
    writes: Touch | None = None
    findings: list[Finding] = field(default_factory=list)


@dataclass
class _Change:
    """It holds what memory doesn't, so undoing and redoing it are the same swap."""

    store: Store
    cells: Ints
    values: Array
    states: Bytes

    def swap(self) -> None:
        values, states = self.store.values[self.cells], self.store.states[self.cells]
        self.store.put(self.cells, self.values, self.states)
        self.values, self.states = values, states


class Trace:
    """The block runs alone, so a race between blocks shows only in the run's own findings.

    `tensors` has each named tensor of data that all the block's threads see alike, and each
    thread's registers. `tensor.pointer.allocation` is its `Buffer`, with `.name` and `.space`.
    `sources` has the kernel's text in each language, with the line of each step.
    """

    def __init__(
        self, work: Workload, inputs: Mapping[Buffer, Bytes], block: int, findings: list[Finding]
    ) -> None:
        self.block, self.sources, self.tensors = block, work.sources(), dict(work.tensors)
        self.steps: list[Step] = []
        self._changes: list[list[_Change]] = [[]]  # for each step

        lanes, machine = Lanes(work.geometry, block, 1), Machine(work, inputs)
        machine.start(lanes)
        machine.before_put = self._remember
        self._stores, upheld = machine.stores, {(each.kind, each.line) for each in findings}
        for event in work.events(lanes, with_lineage=True):
            machine.reporter.found = {}
            machine.do(event)
            found = [f for f in machine.reporter.findings if (f.kind, f.line) in upheld]
            if isinstance(event, Naming) and is_common(event.tensor):
                self.tensors.setdefault(event.name, one_lane(event.tensor, (0, 0)))
            elif step := _step(event, lanes, found):
                self._add(step, may_merge=work.needs_data)
            elif self.steps:
                self.steps[-1].findings += found
        machine.finish()
        if self.steps:
            self._changes[-2] += self._changes[-1]
            self._changes[-1] = []
        self._done = len(self._changes)

    def _add(self, step: Step, may_merge: bool) -> None:
        """A line of real code becomes many instructions, which make one step."""
        if may_merge and self.steps and (merged := _merged(self.steps[-1], step)):
            self.steps[-1] = merged
            self._changes[-2].extend(self._changes[-1])
            self._changes.pop()
        elif len(self.steps) == MAX_STEPS:
            raise CuteError(
                f"A block of this run takes more than {MAX_STEPS:,} steps, too many to play.",
                fix="Run it on less data.",
            )
        else:
            self.steps.append(step)
        self._changes.append([])

    def contents(self, tensor: Tensor, done: int, thread: int = 0) -> tuple[Array, Bytes]:
        """Each element's value and `State` once `done` steps are done, in 1-D coordinate order.

        `thread` says whose registers. An element outside the allocation is zero and EMPTY.
        """
        self._seek(done)
        store = self._stores[buffer_of(tensor)]
        return store.read(tensor, thread if store.buffer.space == "rmem" else 0)

    def _remember(self, store: Store, cells: Ints) -> None:
        self._changes[-1].append(_Change(store, cells, store.values[cells], store.states[cells]))

    def _seek(self, done: int) -> None:
        while self._done != done:
            forward = self._done < done
            changes = self._changes[self._done if forward else self._done - 1]
            for change in changes if forward else reversed(changes):
                change.swap()
            self._done += 1 if forward else -1


def _step(event: Event, lanes: Lanes, findings: list[Finding]) -> Step | None:
    mask, reads, writes = event.mask, None, None
    match event:
        case Move():
            kind = "print" if isinstance(event, Print) else "copy" if event.src else "fill"
            own = replace(lanes, only=event.only)
            reads, writes = _touch(event.src, own), _touch(event.dst, own)
            mask = mask if event.only is None else mask & (lanes.threads == event.only)
        case Sync():
            kind = event.kind
        case MBarrierUse():
            kind = f"mbarrier {event.kind}"
            mask = event.reply.lanes if event.kind == "wait" else mask
        case BarrierArrival() | WarpArrival() | Hang():
            kind = {BarrierArrival: "barrier", WarpArrival: "warp barrier", Hang: "hang"}[
                type(event)
            ]
        case _:
            return None
    threads = np.broadcast_to(mask, lanes.shape)[0]
    return Step(event.line, kind, threads, reads, writes, findings) if threads.any() else None


def _touch(access: Access | None, lanes: Lanes) -> Touch | None:
    if access is None:
        return None
    shape = (*access.offsets.shape[:2], 1, lanes.geometry.threads)
    where = np.broadcast_to(access.addresses, shape).reshape(-1, shape[-1])
    made = np.zeros(shape, bool)
    made[..., lanes.columns] = access.made
    return Touch(access.buffer, access.instruction, access.bits, where, made.reshape(where.shape))


def _merged(first: Step, second: Step) -> Step | None:
    """One step for two of the same line, if each side has one memory and one instruction."""
    if first.line != second.line or not {first.kind, second.kind} <= {"copy", "fill"}:
        return None
    sides = []
    for a, b in (first.reads, second.reads), (first.writes, second.writes):
        if a and b:
            if (a.buffer, a.instruction) != (b.buffer, b.instruction):
                return None
            addresses, active = (
                np.vstack([a.addresses, b.addresses]),
                np.vstack([a.active, b.active]),
            )
            a = replace(a, addresses=addresses, active=active)
        sides.append(a or b)
    kind, threads = "copy" if sides[0] else "fill", first.threads | second.threads
    return Step(first.line, kind, threads, sides[0], sides[1], first.findings + second.findings)
