"""An mbarrier: a word of shared memory that counts arrivals and bytes, one phase after another."""

import numpy as np
from numpy.typing import NDArray

from ..algebra.arrays import Bools, Ints
from ..algebra.text import counted
from .findings import Diagnosis, Kind, Reporter
from .lanes import Lanes, Place, Scalar, at_place, distinct
from .ordering import Clock, Knowledge, Moment

_PHASES_KEPT = 6
_PARITY = (
    "Check the parity: it starts at 0 and flips with each use of this barrier, and a producer's "
    "first wait for an empty stage takes 1."
)


class MBarrier:
    """One address, in each block of a batch. `number` is its field in a stamp."""

    def __init__(self, name: str, number: int, lanes: Lanes, clock: Clock, reporter: Reporter):
        self.name, self.number, self.lanes = name, number, lanes
        self.clock, self.reporter = clock, reporter
        self.column = clock.threads + number - 1  # of its copies, in what a thread knows
        self.initialized = np.zeros((lanes.count, 1), np.int64)  # the stamp of that
        self.count, self.missing, self.phase = np.zeros((3, lanes.count), np.int64)
        self.announced, self.delivered = np.zeros((2, lanes.count), np.int64)  # bytes, this phase
        self.was_seen = np.ones(lanes.count, bool)  # has a thread waited for the last phase?
        width = clock.known.shape[-1]
        self.gathered = np.zeros((lanes.count, width), np.int32)  # what this phase's arrivals know
        self.past = np.zeros((_PHASES_KEPT, lanes.count, width), np.int32)  # likewise, latest first
        self.miscounts: dict[int, tuple[int, int]] = {}  # by block: bytes announced and delivered
        self.idle_waits = np.zeros(lanes.shape, np.int64)  # the line of a wait that ordered nothing
        self.has_copies = False

    def init(self, mask: Bools, count: Ints) -> None:
        stamps, blocks = self.clock.tick(Moment(self.reporter.line)), self._blocks(mask)
        self.initialized[blocks] = np.max(stamps * mask, axis=1, keepdims=True)[blocks]
        self.count[blocks] = self.missing[blocks] = self._full(count * mask).max(axis=1)[blocks]
        self.phase[blocks] = self.announced[blocks] = self.delivered[blocks] = 0
        self.was_seen[blocks], self.past[:, blocks] = True, 0

    def usable(self, mask: Bools) -> Bools:
        """The lanes for which it is initialized. That must be ordered before their use."""
        stamps, ready = self.clock.tick(Moment(self.reporter.line)), self.initialized != 0
        fix = "Have one thread initialize it, and then put __syncthreads() before any use."
        why = "Until then it holds leftovers, and a wait on it may pass at once or never."
        never = Diagnosis(f"uses {self.name} before it is initialized", why, fix)
        self.reporter.flag(Kind.UNINITIALIZED, mask & ~ready, lambda _: never)

        def too_early(place: Place) -> Diagnosis:
            stamp = int(self.initialized[place[0], 0])
            line, thread = self.clock.moment_of(stamp).line, self.clock.thread_of(stamp)
            what = f"uses {self.name}, which thread {thread} initializes at line {line}"
            return Diagnosis(what, f"No barrier stands between the two. {why}", fix)

        unordered = self.clock.unordered(self._full(self.initialized), stamps, across_blocks=False)
        self.reporter.flag(Kind.RACE, mask & ready & unordered, too_early)
        return np.asarray(mask & ready)

    def arrive(self, mask: Bools, count: Ints, nbytes: Ints | None) -> Ints:
        """Returns the phase in which each lane arrived."""
        left, phases = self._full(mask), np.zeros(self.lanes.shape, np.int64)
        while left.any():
            before = np.cumsum(count * left, axis=1) - count * left
            now = left & ((before < self.missing[:, None]) | (self.missing[:, None] <= 0))
            self._check_room(now & (count > 0), before + count)
            if nbytes is not None:
                self.announced += np.sum(nbytes * now, axis=1)
            self.missing -= np.sum(count * now, axis=1)
            self.gathered = np.maximum(self.gathered, self.clock.release(now))
            phases, left = np.where(now, self.phase[:, None], phases), left & ~now
            self._advance()
        return phases

    def deliver(self, mask: Bools, nbytes: int) -> None:
        """A copy's bytes count at once. Its data is ordered only for those who wait."""
        self.delivered += nbytes * self._blocks(mask)
        self.gathered = np.maximum(self.gathered, self.clock.release(mask))
        self._advance()

    def wait(self, mask: Bools, parity: Ints) -> Bools:
        """The lanes that pass. Each is taken to come as early as it could, whenever it was run.

        A wait passes while the phase of its parity is not the present one. So it waits only if
        that is the first phase which the thread doesn't know to be over.
        """
        mask = self._full(mask)
        behind, unknown = np.zeros(self.lanes.shape, np.int64), mask
        for phase in self.past:
            if not (unknown := unknown & ~self._knows(phase)).any():
                break
            behind += unknown
        at_once = mask & ((self.phase[:, None] - behind ^ parity) & 1 == 1)
        served = mask & ~at_once & (behind > 0)
        for age in distinct(behind, served):
            self.clock.acquire(served & (behind == age), self.past[age - 1])
        self._flag_stale(at_once & (behind > 0), parity)
        self.idle_waits[at_once], self.idle_waits[served] = self.reporter.line, 0
        self.was_seen |= (at_once | (served & (behind == 1))).any(axis=1)
        return np.asarray(at_once | served)

    def _flag_stale(self, stale: Bools, parity: Ints) -> None:
        def explain(place: Place) -> Diagnosis:
            return Diagnosis(
                f"waits on {self.name} with parity {at_place(parity, place) & 1}, which is not "
                "that of the phase under way",
                "If the thread comes before that phase ends, it passes at once. If it comes after, "
                "it waits for the next one, perhaps for ever.",
                _PARITY,
            )

        self.reporter.flag(Kind.RACE, stale, explain)

    def _knows(self, phase: Knowledge) -> Bools:
        """Who has waited for that phase, or knows of every arrival of one that had no copies."""
        clock, known = self.clock, self.clock.known
        knows = known[..., self.column] >= phase[:, None, self.column]
        if not knows.all() and not self.has_copies:
            steps = phase[:, None, : clock.threads]
            by_barrier = steps <= clock.barrier_steps[:, None, None]
            own = np.eye(clock.threads, dtype=bool)
            knows |= ((known[..., : clock.threads] >= steps) | by_barrier | own).all(axis=-1)
        return np.asarray(knows)

    def _advance(self) -> None:
        done = (self.missing <= 0) & (self.delivered >= self.announced) & (self.count > 0)
        if not done.any():
            return
        self.clock.tick(Moment(self.reporter.line))
        overfull = done & (self.delivered > self.announced)
        for block in np.flatnonzero(overfull):
            self.miscounts[int(block)] = int(self.announced[block]), int(self.delivered[block])
        self.gathered[done & ~overfull, self.column] = self.clock.now
        self.past[1:, done], self.past[0, done] = self.past[:-1, done], self.gathered[done]
        self.gathered[done] = self.announced[done] = self.delivered[done] = 0
        self.missing[done], self.was_seen[done] = self.count[done], False
        self.phase += done

    def _check_room(self, arriving: Bools, total: Ints) -> None:
        def explain(place: Place) -> Diagnosis:
            count = counted(int(self.count[place[0]]), "arrival")
            return Diagnosis(
                f"arrives at {self.name} after a phase has had its {count}, and before anyone has "
                "waited for that phase",
                "The arrival counts towards the next phase, so a wait may pass early or never.",
                "Initialize it with the number of threads that arrive in one phase. A producer "
                "must not start a stage's next round until its consumers have emptied it.",
            )

        surplus = (total > self.missing[:, None]) | ~self.was_seen[:, None]
        self.reporter.flag(Kind.RACE, arriving & surplus, explain)

    def why_unordered(self, place: Place, overwrites: bool) -> tuple[str, str]:
        """Why a lane doesn't know that a copy which counts here has arrived, and the fix."""
        block = place[0]
        announced, delivered = self.miscounts.get(block, (0, 0))
        if not delivered and self.delivered[block] > self.announced[block]:
            return (
                f"An earlier phase of {self.name} was complete without this copy's "
                f"{self.delivered[block] - self.announced[block]:,} bytes, or none expected them.",
                "Expect the bytes of all the copies that a phase is for, added up.",
            )
        if delivered:
            return (
                f"A phase of {self.name} was told to expect {announced:,} bytes, and its copies "
                f"bring {delivered:,}. So it can end before all have arrived.",
                f"Expect {delivered:,} bytes.",
            )
        if overwrites:
            return (
                "The stage is filled again, and nothing says that its last contents have arrived "
                "and been used.",
                "First wait until the consumers are done with it, at a barrier of their own.",
            )
        if line := self.idle_waits[place]:
            return (
                f"The wait at line {line} can pass at once, because it names the parity of a phase "
                f"of {self.name} that was over before this copy began.",
                _PARITY,
            )
        if self.clock.known[(*place, self.column)]:
            return (
                f"This thread has waited on {self.name}, but only for an earlier phase than this "
                "copy's. So the stage is filled again too soon, or this round lacks its wait.",
                "Have the producer wait until the readers are done with the stage, and the "
                "readers wait in every round.",
            )
        return (
            f"Only a wait on {self.name} shows that the copy has arrived, and none is ordered "
            "before this access.",
            "Wait on the barrier first, or follow another thread's wait with __syncthreads().",
        )

    def describe(self, place: Place) -> str:
        block = place[0]
        if not self.initialized[block, 0]:
            return f"on {self.name}, which was never initialized"
        missing, count = int(self.missing[block]), int(self.count[block])
        expected = int(self.announced[block] - self.delivered[block])
        arrivals = f"{count - missing} of its {count:,} arrivals"
        if count == 1:
            arrivals = "not had its one arrival" if missing else "had its one arrival"
        unpaid = f" and still expects {expected:,} bytes" * (expected > 0)
        return (
            f"on {self.name} for the end of phase {self.phase[block]}, which has {arrivals}{unpaid}"
        )

    def advice(self, place: Place) -> str:
        block = place[0]
        if self.announced[block] > self.delivered[block]:
            return (
                f"The phase was told to expect {self.announced[block]:,} bytes, and its copies "
                f"brought {self.delivered[block]:,}. Make the two equal."
            )
        if 0 < self.missing[block] < self.count[block]:
            return "Initialize the barrier with the number of threads that really arrive."
        return f"{_PARITY} Check too that someone arrives."

    def _blocks(self, mask: Bools) -> Bools:
        return np.broadcast_to(mask.any(axis=1), self.count.shape)

    def _full(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        return np.broadcast_to(values, self.lanes.shape)
