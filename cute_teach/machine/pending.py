"""The asynchronous copies that end in groups and are on their way, and why one has not arrived."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..algebra.arrays import Array, Bools, Ints
from .events import Sync
from .findings import Diagnosis, Kind, Reporter
from .lanes import Lanes, Place, at_place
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
    """One statement's copies. `waiting` marks the lanes that have not yet waited for them."""

    line: int
    source: Cells
    target: Cells
    values: Array
    states: States
    group: Ints
    waiting: Bools
    reading: Bools  # the lanes whose source may yet be read
    # By line, latest last: each wait that left it pending, and the fences from copy to wait.
    passed_by: dict[int, tuple[Sync, Ints]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Wording:
    copy: str
    fence: str
    wait: str
    counted_wait: str


_CP_ASYNC = _Wording("cp.async", "cp_async_fence()", "cp_async_wait", "cp_async_wait({})")
_BULK = _Wording("bulk store", "tma_store_arrive()", "tma_store_wait", "tma_store_wait<{}>")


class Pending:
    """The cp.async copies of all lanes, or the bulk stores of one thread in each block."""

    def __init__(self, lanes: Lanes) -> None:
        self.lanes, self.copies = lanes, list[InFlight]()
        self.groups = np.zeros(lanes.shape, np.int64)  # how many each thread has closed
        self.wording = _CP_ASYNC if lanes.only is None else _BULK

    def start(
        self, line: int, mask: Bools, source: Cells, target: Cells, values: Array, states: States
    ) -> None:
        lanes = np.broadcast_to(mask, self.groups.shape)
        self.copies.append(
            InFlight(line, source, target, values, states, self.groups, lanes, lanes)
        )

    def fence(self, mask: Bools) -> None:
        self.groups = self.groups + self.lanes.pick(mask)

    def wait(self, wait: Sync) -> Iterator[tuple[InFlight, Bools]]:
        """Each copy that this finishes, or whose reads it finishes, and for which lanes."""
        wait = replace(wait, mask=self.lanes.pick(wait.mask))
        for sent in self.copies:
            if not (done := (sent.reading if wait.reads_only else sent.waiting) & wait.mask).any():
                continue
            if wait.pending is not None:
                fences = self.groups - sent.group
                sent.passed_by.pop(wait.line, None)
                sent.passed_by[wait.line] = wait, fences
                done = done & (fences > wait.pending)
            if done.any():
                yield sent, done
                sent.reading = sent.reading & ~done
                sent.waiting = sent.waiting if wait.reads_only else sent.waiting & ~done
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
        reading = (s for s in self.copies if s.source.store is store and s.reading.any())
        if not (sources := [sent.source.of(sent.reading).ravel() for sent in reading]):
            return np.zeros((), bool)
        found = np.isin(these.cells, np.concatenate(sources))
        return np.asarray(found & (these.cells != store.spare))

    def flag_unread(self, reporter: Reporter) -> None:
        """The block ends, and its shared memory goes to the next."""
        diagnosis = Diagnosis(
            "starts a bulk store, and the block ends with no wait for it",
            "The next block gets this shared memory, and may write it before the copy has read it.",
            f"End with {_BULK.fence} and then {_BULK.counted_wait.format(0)} in that thread.",
        )
        for sent in self.copies:
            reporter.begin(self.lanes, sent.line)
            reporter.flag(Kind.UNWAITED_ASYNC, sent.reading, lambda _: diagnosis)

    def diagnose(self, store: Store, cell: int) -> Diagnosis | None:
        """For a cell that is used too early. `what` follows the element's name."""
        for sent in reversed(self.copies):
            sides = (sent.target, sent.waiting, "to"), (sent.source, sent.reading, "from")
            for side, lanes, toward in sides:
                if side.store is store and len(hits := np.argwhere(side.of(lanes) == cell)):
                    what = f"line {sent.line}'s {self.wording.copy} {toward} it may be under way"
                    why, fix = _why_pending(sent, tuple(hits[0][-2:]), self.wording)
                    return Diagnosis(f" while {what}", why, fix)
        return None


def _why_pending(sent: InFlight, sender: Place, words: _Wording) -> tuple[str, str]:
    its_waits = [(w, fences) for w, fences in sent.passed_by.values() if at_place(w.mask, sender)]
    if not at_place(sent.reading, sender):
        return (
            "Its thread has waited only until the source was read, not until the data arrived.",
            "Wait with cp.async.bulk.wait_group, without .read.",
        )
    if not its_waits:
        return (
            f"A {words.copy} only starts a copy, and a barrier doesn't finish it. The thread that "
            "started this one has not waited since.",
            f"Have the copying threads call {words.wait} first. If other threads use the data, "
            "a syncthreads must follow the wait.",
        )
    wait, fences = its_waits[-1][0], at_place(its_waits[-1][1], sender)
    call = f"The {words.counted_wait.format(wait.pending)} at line {wait.line}"
    if not fences:
        return (
            f"{call} waits only for groups that a fence has closed, and none had closed this one.",
            f"Put {words.fence} after each copy, and wait with the number of groups that may stay "
            "pending after this one.",
        )
    newest = "the newest group" if wait.pending == 1 else f"the {wait.pending} newest groups"
    return (
        f"{call} leaves {newest} pending, and this copy's "
        + ("was the newest." if fences == 1 else f"had only {fences - 1} after it."),
        f"Wait with {fences - 1} there. Or, if some rounds skip their fence for want of a copy, "
        "fence in those too: an empty group counts.",
    )
