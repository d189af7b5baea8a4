"""The cp.async copies that are on their way, and why one has not arrived."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..algebra.arrays import Array, Bools, Ints
from .events import Sync
from .findings import Diagnosis
from .lanes import Place, at_place
from .store import States, Store


@dataclass(frozen=True)
class Cells:
    """Some cells of a store, by (call, cell of the operand, block, thread)."""

    store: Store
    cells: Ints

    def of(self, lanes: Bools) -> Ints:
        return self.cells if lanes.all() else np.where(lanes, self.cells, self.store.spare)


@dataclass
class InFlight:
    """One cp.async statement. `waiting` marks the lanes that have not yet waited for it."""

    line: int
    source: Cells
    target: Cells
    values: Array
    states: States
    group: Ints
    waiting: Bools
    # By line, latest last: each wait that left it pending, and the fences from copy to wait.
    passed_by: dict[int, tuple[Sync, Ints]] = field(default_factory=dict)


class Pending:
    def __init__(self, lanes: tuple[int, int]) -> None:
        self.copies: list[InFlight] = []
        self.groups = np.zeros(lanes, np.int64)  # how many each thread has closed

    def start(
        self, line: int, mask: Bools, source: Cells, target: Cells, values: Array, states: States
    ) -> None:
        waiting = np.broadcast_to(mask, self.groups.shape)
        self.copies.append(InFlight(line, source, target, values, states, self.groups, waiting))

    def fence(self, mask: Bools) -> None:
        self.groups = self.groups + mask

    def wait(self, wait: Sync) -> Iterator[tuple[InFlight, Bools]]:
        """Each copy that this finishes, and for which lanes."""
        for sent in self.copies:
            if not (done := sent.waiting & wait.mask).any():
                continue
            if wait.pending:
                fences = self.groups - sent.group
                sent.passed_by.pop(wait.line, None)
                sent.passed_by[wait.line] = wait, fences
                done = done & (fences > wait.pending)
            if done.any():
                yield sent, done
                sent.waiting = sent.waiting & ~done
        self.copies = [sent for sent in self.copies if sent.waiting.any()]

    def drop(self, target: Cells) -> None:
        """Forget copies that are wholly overtaken: a loop that never waits would pile them up."""
        self.copies = [
            sent
            for sent in self.copies
            if sent.target.store is not target.store
            or not np.array_equal(sent.target.cells, target.cells)
        ]

    def still_reads(self, these: Cells) -> Bools:
        """Which of these cells a copy may have yet to read."""
        store = these.store
        sources = [s.source.of(s.waiting).ravel() for s in self.copies if s.source.store is store]
        if not sources:
            return np.zeros((), bool)
        found = np.isin(these.cells, np.concatenate(sources))
        return np.asarray(found & (these.cells != store.spare))

    def diagnose(self, store: Store, cell: int) -> Diagnosis:
        """For a cell that is used too early. `what` follows the element's name."""
        for sent in reversed(self.copies):
            for side, toward in (sent.target, "to"), (sent.source, "from"):
                if side.store is store and len(hits := np.argwhere(side.of(sent.waiting) == cell)):
                    what = f" while line {sent.line}'s cp.async {toward} it may be under way"
                    return Diagnosis(what, *_why_pending(sent, tuple(hits[0][-2:])))
        raise AssertionError("no copy is pending there")


def _why_pending(sent: InFlight, sender: Place) -> tuple[str, str]:
    its_waits = [(w, fences) for w, fences in sent.passed_by.values() if at_place(w.mask, sender)]
    if not its_waits:
        return (
            "cp.async only starts a copy, and a barrier doesn't finish it. The thread that started "
            "this one has not waited since.",
            "Have the copying threads call cp_async_wait first. If other threads use the data, "
            "a syncthreads must follow the wait.",
        )
    wait, fences = its_waits[-1][0], at_place(its_waits[-1][1], sender)
    call = f"The cp_async_wait({wait.pending}) at line {wait.line}"
    if not fences:
        return (
            f"{call} waits only for groups that a fence has closed, and none had closed this one.",
            "Wait with 0, which needs no fence. In a pipeline, put cp_async_fence() after each "
            "copy, and wait with the number of groups that may stay pending after this one.",
        )
    newest = "the newest group" if wait.pending == 1 else f"the {wait.pending} newest groups"
    return (
        f"{call} leaves {newest} pending, and this copy's "
        + ("was the newest." if fences == 1 else f"had only {fences - 1} after it."),
        f"Wait with {fences - 1} there. Or, if some rounds skip their fence for want of a copy, "
        "fence in those too: an empty group counts.",
    )
