"""What the simulator found wrong: where, for whom, how often, why, and the usual fix."""

import re
import textwrap
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from math import ceil
from typing import TypeAlias

import numpy as np

from ..algebra.arrays import Bools, Ints
from ..algebra.text import counted
from ..algebra.tuples import IntTuple
from .events import Access
from .lanes import Lanes, Place

Spellings: TypeAlias = Sequence[tuple[str, str]]  # regular expressions and their replacements


class Kind(StrEnum):
    """Every kind of finding. Each equals its name as text, and docs/kernels.md explains it."""

    OUTSIDE_TENSOR = "outside-tensor"
    OUTSIDE_ALLOCATION = "outside-allocation"
    MISALIGNED = "misaligned"
    WRONG_SPACE = "wrong-space"
    RACE = "race"
    UNWAITED_ASYNC = "unwaited-async"
    UNINITIALIZED = "uninitialized"
    UNIT_MISMATCH = "unit-mismatch"
    SURPLUS_THREADS = "surplus-threads"
    MISSING_THREADS = "missing-threads"
    MISSING_BLOCKS = "missing-blocks"
    OVERLAPPING_LAYOUT = "overlapping-layout"
    DIVERGENT_BARRIER = "divergent-barrier"
    DEADLOCK = "deadlock"
    MISSING_FENCE = "missing-fence"

    def __repr__(self) -> str:
        return repr(self.value)


# A GPU may not survive these.
FAULTS = frozenset(
    {
        Kind.OUTSIDE_ALLOCATION,
        Kind.MISALIGNED,
        Kind.WRONG_SPACE,
        Kind.DIVERGENT_BARRIER,
        Kind.DEADLOCK,
    }
)


@dataclass(frozen=True)
class Diagnosis:
    """The first case of a mistake in words. `what` follows the name of the thread."""

    what: str
    why: str
    fix: str
    coordinate: IntTuple | None = None


@dataclass(frozen=True)
class Culprits:
    """The memory that a finding is about: `bits` from each of the `addresses` of an access."""

    access: Access
    addresses: Callable[[], Ints]  # listed only if there is a finding
    bits: int


@dataclass(repr=False)
class Finding:
    """One kind of mistake on one line. `block` and `thread` number the first thread to make it."""

    kind: Kind
    line: int
    statement: str
    block: int
    thread: int
    who: str
    diagnosis: Diagnosis
    noun: str  # what `count` counts
    count: int = 0
    buffer: str = ""
    writes: bool = False
    addresses: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # bits, in that block
    bits: int = 0  # from each of the addresses
    threads: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # all at fault there

    @property
    def coordinate(self) -> IntTuple | None:
        return self.diagnosis.coordinate

    @property
    def what(self) -> str:
        """The first case, as one sentence."""
        return f"{self.who[0].upper()}{self.who[1:]} {self.diagnosis.what}."

    @property
    def message(self) -> str:
        more = f" Likewise {counted(self.count - 1, 'more ' + self.noun)}." * (self.count > 1)
        return (
            f"{self.kind} at line {self.line}: {self.statement}\n"
            f"  {self.what}{more}\n"
            f"  Why: {self.diagnosis.why}\n"
            f"  Try: {self.diagnosis.fix}"
        )

    def __repr__(self) -> str:
        """The message, broken between words: a notebook would break it anywhere."""
        head, *rest = self.message.splitlines()
        wrapper = textwrap.TextWrapper(84, subsequent_indent="    ", break_on_hyphens=False)
        return "\n".join([head, *map(wrapper.fill, rest)])


class Reporter:
    """Gathers mistakes. Only the first of each kind on a line is put into words.

    Advice is written for Python kernels, and `spellings` turns its calls into another language's.
    """

    lanes: Lanes

    def __init__(self, statements: Mapping[int, str], spellings: Spellings = ()) -> None:
        self.statements, self.spellings = statements, spellings
        self.found: dict[Hashable, Finding] = {}
        self.line = 0
        self._flagged_now: set[tuple[Kind, Hashable]] = set()
        self._counted_threads: dict[Hashable, tuple[Lanes, Bools]] = {}

    def begin(self, lanes: Lanes, line: int) -> None:
        """What is flagged next belongs to this statement."""
        self.lanes, self.line = lanes, line
        self._flagged_now.clear()

    @property
    def findings(self) -> list[Finding]:
        return sorted(self.found.values(), key=lambda finding: finding.line)

    def has_just_flagged(self, kind: Kind, access: Access | None = None) -> bool:
        return (kind, _side(access)) in self._flagged_now

    def flag(
        self,
        kind: Kind,
        where: Bools,
        explain: Callable[[Place], Diagnosis],
        noun: str = "thread",
        culprits: Culprits | None = None,
        count: float | None = None,
    ) -> None:
        """`where` ends in the axes (block, thread). `explain` gets an index into it.

        `count` is the number of new cases, where that is not one for each entry of `where`.
        """
        if not np.any(where):
            return
        where = np.broadcast_to(where, np.broadcast_shapes(np.shape(where), self.lanes.shape))
        side = _side(culprits.access if culprits else None)
        key = kind, self.line, side
        if key not in self.found:
            self.found[key] = self._first_case(kind, where, explain, noun, culprits)
        if noun == "thread":
            self.found[key].count += self._new_threads(key, where)
        else:
            self.found[key].count += ceil(np.count_nonzero(where) if count is None else count)
        self._flagged_now.add((kind, side))

    def _first_case(
        self,
        kind: Kind,
        where: Bools,
        explain: Callable[[Place], Diagnosis],
        noun: str,
        culprits: Culprits | None,
    ) -> Finding:
        by_lane = np.asarray(where.reshape(-1, *self.lanes.shape).any(axis=0))
        row, column = map(int, np.unravel_index(by_lane.argmax(), by_lane.shape))
        within = np.unravel_index(where[..., row, column].argmax(), where.shape[:-2])
        block, thread = self.lanes.first + row, int(self.lanes.threads[0, column])
        who = self.lanes.geometry.name_thread(block, thread)
        diagnosis = explain((*map(int, within), row, column))
        for pattern, spelling in self.spellings:
            why, fix = (re.sub(pattern, spelling, x) for x in (diagnosis.why, diagnosis.fix))
            diagnosis = replace(diagnosis, why=why, fix=fix)
        statement = self.statements.get(self.line, "")
        finding = Finding(kind, self.line, statement, block, thread, who, diagnosis, noun)
        finding.threads = self.lanes.threads[0, by_lane[row]]
        if culprits:
            listed = np.broadcast_to(culprits.addresses(), where.shape)[..., row, :]
            finding.addresses, finding.bits = np.unique(listed[where[..., row, :]]), culprits.bits
            finding.buffer, finding.writes = culprits.access.buffer.name, culprits.access.writes
        return finding

    def _new_threads(self, key: Hashable, where: Bools) -> int:
        """A thread that repeats its mistake in a loop is still one thread."""
        now = np.asarray(where.reshape(-1, *self.lanes.shape).any(axis=0))
        lanes, before = self._counted_threads.get(key, (None, now))
        before = before if lanes == self.lanes else np.zeros_like(now)
        self._counted_threads[key] = self.lanes, now | before
        return int(np.count_nonzero(now & ~before))


def _side(access: Access | None) -> Hashable:
    return access and (access.buffer, access.writes)
