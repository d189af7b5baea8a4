"""One block's run, step by step, for a picture to play back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..algebra.arrays import Array, Bools, Bytes, Ints
from ..algebra.errors import CuteError
from ..tensors.tensor import Tensor
from .buffers import Buffer, buffer_of
from .core import Machine
from .events import Access, Event, Move, Naming, Print, Sync
from .findings import Finding
from .lanes import Lanes
from .lineage import is_common, one_lane
from .store import Store
from .workload import Workload

MAX_STEPS = 2000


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
    kind: str  # "copy", "fill", "print", "barrier", "fence" or "wait"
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

    def __init__(self, work: Workload, inputs: Mapping[Buffer, Bytes], block: int) -> None:
        self.block, self.sources, self.tensors = block, work.sources(), dict(work.tensors)
        self.steps: list[Step] = []
        self._changes: list[list[_Change]] = [[]]  # for each step

        lanes, machine = Lanes(work.geometry, block, 1), Machine(work, inputs)
        machine.start(lanes)
        machine.before_put = self._remember
        self._stores = machine.stores
        for event in work.events(lanes, with_lineage=True):
            machine.reporter.found = {}
            machine.do(event)
            if isinstance(event, Naming):
                if is_common(event.tensor):
                    self.tensors.setdefault(event.name, one_lane(event.tensor, (0, 0)))
                continue
            if len(self.steps) == MAX_STEPS:
                raise CuteError(
                    f"A block of this run takes more than {MAX_STEPS:,} steps, too many to play.",
                    fix="Run it on less data.",
                )
            self.steps.append(_step(event, lanes, machine.reporter.findings))
            self._changes.append([])
        self._done = len(self._changes)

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


def _step(event: Event, lanes: Lanes, findings: list[Finding]) -> Step:
    threads = np.broadcast_to(event.mask, lanes.shape)[0]
    if isinstance(event, Sync):
        return Step(event.line, event.kind, threads, findings=findings)
    assert isinstance(event, Move)
    kind = "print" if isinstance(event, Print) else "copy" if event.src else "fill"
    return Step(
        event.line, kind, threads, _touch(event.src, lanes), _touch(event.dst, lanes), findings
    )


def _touch(access: Access | None, lanes: Lanes) -> Touch | None:
    if access is None:
        return None
    shape = (*access.offsets.shape[:2], *lanes.shape)
    where = np.broadcast_to(access.addresses, shape).reshape(-1, shape[-1])
    made = np.broadcast_to(access.made, shape).reshape(-1, shape[-1])
    return Touch(access.buffer, access.instruction, access.bits, where, made)
