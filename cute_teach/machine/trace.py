"""One block's run, step by step, for a picture to play back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..algebra.errors import CuteError
from ..language.cpp import translate
from ..language.lineage import is_common, one_lane
from ..language.survey import Survey
from ..tensors.tensor import Tensor
from .events import Access, Buffer, Move, Naming, Sync
from .findings import Finding
from .lanes import Lanes
from .machine import Machine
from .store import Store

MAX_STEPS = 2000


@dataclass(frozen=True)
class Touch:
    """One side of a step. `addresses` (in bits) and `active` are by (load or store, thread)."""

    buffer: Buffer
    instruction: str
    bits: int
    addresses: Any
    active: Any  # false where a thread isn't at this line, or its predicate masks the access


@dataclass
class Step:
    line: int
    kind: str  # "copy", "fill", "print", "barrier", "fence" or "wait"
    threads: Any  # which of the block's threads are here
    reads: Touch | None = None
    writes: Touch | None = None
    findings: list[Finding] = field(default_factory=list)


class Trace:
    """The block runs alone, so a race between blocks shows only in the run's own findings.

    `tensors` has each named tensor of data that all the block's threads see alike, and each
    thread's registers. `tensor.pointer.allocation` is its `Buffer`, with `.name` and `.space`.
    `python` maps line numbers to text, and `cpp_lines` maps them to lines of `cpp`, from 1.
    """

    def __init__(self, survey: Survey, inputs: dict[Buffer, Any], block: int) -> None:
        translation = translate(survey.facts)
        self.block, self.python = block, survey.facts.program.lines
        self.cpp, self.cpp_lines = translation.source, translation.lines
        self.steps: list[Step] = []
        self.tensors = {n: t for n, t in survey.facts.arguments.items() if isinstance(t, Tensor)}
        self._changes: list[list[list[Any]]] = [[]]  # for each step: store, cells, values, states

        lanes, machine = Lanes(survey.geometry, block, 1), Machine(survey, inputs)
        machine.start(lanes)
        machine.before_put = self._remember
        self._stores = machine.stores
        for event in survey.walk(lanes, follow_cuts=True):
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

    def contents(self, tensor: Tensor, done: int, thread: int = 0) -> tuple[Any, Any]:
        """Each element's value and `State` once `done` steps are done, in 1-D coordinate order.

        `thread` says whose registers. An element outside the allocation is zero and EMPTY.
        """
        self._seek(done)
        store = self._stores[tensor.pointer.allocation]
        return store.read(tensor, thread if store.buffer.space == "rmem" else 0)

    def _remember(self, store: Store, cells: Any) -> None:
        self._changes[-1].append([store, cells, store.values[cells], store.states[cells]])

    def _seek(self, done: int) -> None:
        """A change holds what memory doesn't, so undoing and redoing it are the same swap."""
        while self._done != done:
            forward = self._done < done
            changes = self._changes[self._done if forward else self._done - 1]
            for change in changes if forward else reversed(changes):
                store, cells, values, states = change
                change[2:] = store.values[cells], store.states[cells]
                store.put(cells, values, states)
            self._done += 1 if forward else -1


def _step(event: Any, lanes: Lanes, findings: list[Finding]) -> Step:
    threads = np.broadcast_to(event.mask, lanes.shape)[0]
    if isinstance(event, Sync):
        return Step(event.line, event.kind, threads, findings=findings)
    assert isinstance(event, Move)
    kind = "copy" if event.plan else "fill" if event.dst else "print"
    return Step(
        event.line, kind, threads, _touch(event.src, lanes), _touch(event.dst, lanes), findings
    )


def _touch(access: Access | None, lanes: Lanes) -> Touch | None:
    if access is None:
        return None
    shape = (*access.offsets.shape[:2], *lanes.shape)
    where, made = (
        np.broadcast_to(x, shape).reshape(-1, shape[-1]) for x in (access.addresses, access.made)
    )
    return Touch(access.buffer, access.instruction, access.bits, where, made)
