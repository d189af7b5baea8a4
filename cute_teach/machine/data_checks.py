"""Words for the mistakes that depend on what happened to memory before."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..algebra.arrays import Bools, Ints
from ..algebra.integers import value_of
from .buffers import Buffer
from .element_names import name_element
from .events import Access
from .findings import Culprits, Diagnosis, Kind, Reporter
from .history import Race
from .lanes import Place, at_place
from .lineage import cuts
from .mbarrier import MBarrier
from .ordering import LANE, STEP_SHIFT, Clock, Moment, mbarrier_of
from .pending import Pending
from .store import Store


class OversizedPartitions:
    """Notes what is written through a partition that was made for more threads than the block's."""

    def __init__(self, block: int) -> None:
        self.block = block
        self.seen: dict[Buffer, tuple[int, int, int]] = {}  # line, threads, highest index in use

    def note(self, write: Access, line: int) -> None:
        for share in (cut.share for cut in cuts(write.tensor)) if write.tensor else ():
            if share and share.threads > self.block and np.ndim(value_of(share.thread)):
                *_, before = self.seen.get(write.buffer, (0,))
                highest = max(before, int(np.max(value_of(share.thread))))
                self.seen[write.buffer] = line, share.threads, highest

    @property
    def most_threads(self) -> int:
        return max((threads for _, threads, _ in self.seen.values()), default=0)

    def cause(self, buffer: Buffer) -> tuple[str, str] | None:
        """Why part of the buffer was never written, and the fix, if this is the reason."""
        line, threads, highest = self.seen.get(buffer, (0, 0, 0))
        if highest >= threads - 1:  # each thread may have stood in for several
            return None
        return (
            f"Line {line} deals its tile out to {threads} threads, and the block has only "
            f"{self.block}. The others' shares are never copied.",
            f"Launch {threads} threads, or make the partition for {self.block}.",
        )


@dataclass
class CellFlags:
    """Reports on the cells of one access. Each diagnosis goes on after the element's name."""

    reporter: Reporter
    access: Access
    store: Store
    cells: Ints
    explained: Bools | None = None  # the store's cells whose trouble has had its cause named

    def flag(self, kind: Kind, where: Bools, explain: Callable[[Place], Diagnosis]) -> None:
        access, store = self.access, self.store

        def with_element(place: Place) -> Diagnosis:
            address = int(store.address_of(self.cells[place]))
            (element, coordinate), rest = name_element(access, address, place), explain(place)
            return replace(rest, what=f"{access.verb} {element}{rest.what}", coordinate=coordinate)

        if self.explained is not None:
            where = where & ~self.explained[self.cells]
        bits = access.tensor.pointer.dtype.storage_bits if access.tensor else access.bits
        culprits = Culprits(access, lambda: store.address_of(self.cells), store.unit)
        self.reporter.flag(kind, where, with_element, "element", culprits, store.unit / bits)

    def outside_argument(self, where: Bools) -> None:
        diagnosis = Diagnosis(
            f", in memory that {self.access.name} doesn't cover",
            f"{self.access.name} is only a part of a larger array, so a GPU doesn't fault. The "
            "access hits a row's padding, or data that lies beside it.",
            "Check the layout and the offset against its shape, and guard a ragged edge.",
        )
        self.flag(Kind.OUTSIDE_TENSOR, where, lambda _: diagnosis)

    def uninitialized(self, where: Bools, partitions: OversizedPartitions) -> None:
        why, fix = partitions.cause(self.access.buffer) or (
            "Shared memory and registers start with leftovers, and a masked-off copy leaves them.",
            "Copy or clear it first, use a _ZFILL atom, or give this copy the same predicate.",
        )
        diagnosis = Diagnosis(" before anything was written there", why, fix)
        self.flag(Kind.UNINITIALIZED, where, lambda _: diagnosis)

    def unwaited(self, where: Bools, queues: Iterable[Pending]) -> None:
        def explain(place: Place) -> Diagnosis:
            found = (queue.diagnose(self.store, self.cells[place]) for queue in queues)
            return next(filter(None, found))

        self.flag(Kind.UNWAITED_ASYNC, where, explain)

    def unfenced(self, where: Bools, writers: Ints, clock: Clock) -> None:
        def explain(place: Place) -> Diagnosis:
            stamp = at_place(writers, place)
            line, thread = clock.moment_of(stamp).line, clock.thread_of(stamp)
            return Diagnosis(
                f" with a bulk copy, and no proxy fence follows thread {thread}'s write to it at "
                f"line {line}",
                "A bulk copy reaches shared memory by another path than threads do, the async "
                "proxy. A barrier alone doesn't make their writes visible there.",
                "Have the writing threads call tma_store_fence() before the barrier that precedes "
                "the copy.",
            )

        self.flag(Kind.MISSING_FENCE, where, explain)

    def race(self, race: Race, clock: Clock, mbarriers: Sequence[MBarrier]) -> None:
        def unwaited(place: Place) -> Diagnosis:
            stamp = np.asarray(at_place(race.others, place))
            lane = place[-2], int(self.reporter.lanes.threads[0, place[-1]])
            toward, line = (
                "to" if race.verb == "writes" else "from",
                clock.moment_of(int(stamp)).line,
            )
            what = f" while line {line}'s copy {toward} it may be under way"
            return Diagnosis(
                what,
                *mbarriers[int(mbarrier_of(stamp)) - 1].why_unordered(
                    lane, self.access.writes and race.verb == "writes"
                ),
            )

        def explain(place: Place) -> Diagnosis:
            stamp, lanes = at_place(race.others, place), self.reporter.lanes
            block, thread = divmod(stamp & LANE, clock.threads)
            other = clock.moment_of(stamp)
            part = "a byte of " if self.store.unit < 8 else ""
            what = f", {part}which {lanes.geometry.name_thread(block, thread)} {race.verb}"
            at_once = stamp >> STEP_SHIFT == clock.now
            what += " in this same statement" if at_once else f" at line {other.line}"
            if block != lanes.first + place[-2]:
                why = "Blocks run in any order, and no barrier orders them."
                fix = "Give each block its own elements: check the tile and the grid."
            elif at_once and self.store.unit < 8:
                why = "To store part of a byte, a thread reads and rewrites all of it."
                fix = "Give each thread whole bytes, with an atom of 8 bits or more."
            elif at_once:
                why = "Two threads own the same element, and either may come last."
                fix = "Give each element one owner: check the tile and the threads."
            else:
                looped = other.line >= self.reporter.line
                what += " in an earlier round" * looped
                why, fix = _missing_barrier(other, looped, clock.has_partial_barriers)
            if len(sharing := self.access.buffer.arguments) > 1:
                why += f" {' and '.join(each.name for each in sharing)} lie in the same array."
            return Diagnosis(what, why, fix)

        same_block = clock.block_of(race.others) == self.reporter.lanes.blocks
        by_copy = (mbarrier_of(race.others) != 0) & same_block
        self.flag(Kind.UNWAITED_ASYNC, race.where & by_copy, unwaited)
        self.flag(Kind.RACE, race.where & ~by_copy, explain)


def _missing_barrier(other: Moment, looped: bool, partial: bool) -> tuple[str, str]:
    if partial:
        return (
            "No barrier orders the two, so either may come first. A barrier for some threads "
            "orders only what they did before arriving with what those who waited do afterwards.",
            f"Have that thread arrive at a barrier after line {other.wait_line or other.line}, and "
            "this one wait for it first. Check each barrier's count of threads, and its phase.",
        )
    if other.wait_line:
        return (
            "A thread waits only for its own cp.async copies, and no barrier follows that thread's "
            f"wait at line {other.wait_line}.",
            "Put cute.syncthreads() after the cp_async_wait.",
        )
    why = "No barrier stands between the two, so either may come first."
    if other.is_async:
        return why, "Put cute.syncthreads() between them, after the cp_async_wait."
    if looped:
        return why, (
            f"Put cute.syncthreads() after line {other.line} and any if around it, before the loop "
            "comes round."
        )
    return why, "Put cute.syncthreads() between them."
