"""Words for the mistakes that depend on what happened to memory before."""

from typing import Any

import numpy as np

from ..algebra.integers import value_of
from ..language.lineage import ancestry, at_place
from .events import Access, Buffer
from .findings import Account, Reporter, name_element, verb
from .ordering import LANE, Clock, Moment
from .pending import Pending
from .store import Store


class ShortHanded:
    """Notes what is written through a TiledCopy that has more threads than the block."""

    def __init__(self, block: int) -> None:
        self.block = block
        self.seen: dict[Buffer, tuple[int, int, int]] = {}  # line, threads, highest index in use

    def note(self, write: Access, line: int) -> None:
        for slicer in (cut.slicer for cut in ancestry(write.tensor) if cut.slicer):
            if (threads := slicer.tiled.threads) > self.block:
                *_, before = self.seen.get(write.buffer, (0,))
                self.seen[write.buffer] = (
                    line,
                    threads,
                    max(before, np.max(value_of(slicer.thread))),
                )

    def account(self, buffer: Buffer) -> tuple[str, str] | None:
        line, threads, highest = self.seen.get(buffer, (0, 0, 0))
        if highest >= threads - 1:  # each thread may have stood in for several
            return None
        return (
            f"Line {line} deals its tile out to {threads} threads, and the block has only "
            f"{self.block}. The others' shares are never copied.",
            f"Launch {threads} threads, or make a TiledCopy for {self.block}.",
        )


class DataFlags:
    """Reports on the cells of one access."""

    def __init__(self, reporter: Reporter, access: Access, store: Store, cells: Any) -> None:
        self.reporter, self.access, self.store, self.cells = reporter, access, store, cells

    def _flag(self, kind: str, where: Any, words: Any) -> None:
        def explain(place: tuple[int, ...]) -> Account:
            address = int(self.store.address_of(self.cells[place]))
            element, coordinate = name_element(self.access, address, place)
            what, why, fix = words(place)
            return Account(f"{verb(self.access)} {element}{what}", why, fix, coordinate)

        bits, unit = self.access.tensor.pointer.dtype.storage_bits, self.store.unit
        self.reporter.flag(
            kind,
            where,
            explain,
            "element",
            self.access,
            lambda: self.store.address_of(self.cells),
            nouns_each=unit / bits,
        )

    def uninitialized(self, where: Any, short_handed: ShortHanded) -> None:
        why, fix = short_handed.account(self.access.buffer) or (
            "Shared memory and registers start with leftovers, and a masked-off copy leaves them.",
            "Copy or clear it first, use a _ZFILL atom, or give this copy the same predicate.",
        )
        words = " before anything was written there", why, fix
        self._flag("uninitialized", where, lambda _: words)

    def unwaited(self, where: Any, pending: Pending) -> None:
        def words(place: tuple[int, ...]) -> tuple[str, str, str]:
            return pending.account(self.store, self.cells[place])

        self._flag("unwaited-async", where, words)

    def race(self, where: Any, others: Any, does: str, clock: Clock) -> None:
        def words(place: tuple[int, ...]) -> tuple[str, str, str]:
            stamp, lanes = at_place(others, place), self.reporter.lanes
            block, thread = divmod(stamp & LANE, clock.threads)
            other = clock.moments[stamp >> 32]
            part = "a byte of " if self.store.unit < 8 else ""
            what = f", {part}which {lanes.geometry.name_thread(block, thread)} {does}"
            at_once = stamp >> 32 == len(clock.moments) - 1
            what += " in this same statement" if at_once else f" at line {other.line}"
            if block != lanes.first + place[-2]:
                why = "Blocks run in any order, and no barrier orders them."
                return what, why, "Give each block its own elements: check the tile and the grid."
            if at_once and self.store.unit < 8:
                why = "To store part of a byte, a thread reads and rewrites all of it."
                return what, why, "Give each thread whole bytes, with an atom of 8 bits or more."
            if at_once:
                why = "Two threads own the same element, and either may come last."
                return what, why, "Give each element one owner: check the tile and the threads."
            looped = other.line >= self.reporter.line
            return what + " in an earlier round" * looped, *_missing_barrier(other, looped)

        self._flag("race", where, words)


def _missing_barrier(other: Moment, looped: bool) -> tuple[str, str]:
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
