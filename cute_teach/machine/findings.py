"""What the simulator found wrong: where, for whom, how often, why, and the usual fix."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..algebra.modes import size
from ..algebra.text import counted
from ..algebra.tuples import crd2idx, idx2crd, product_each, wrap
from ..language.lineage import at_place, name_of, trace_back
from ..language.program import Program
from ..tensors.copying import each_element
from .events import Access
from .lanes import Lanes

FAULTS = frozenset({"outside-allocation", "misaligned", "wrong-space", "divergent-barrier"})


@dataclass(frozen=True)
class Account:
    """The first case of a mistake in words. `what` follows the name of the thread."""

    what: str
    why: str
    fix: str
    coordinate: Any = None


@dataclass(repr=False)
class Finding:
    """One kind of mistake on one line. `block` and `thread` number the first thread to make it."""

    kind: str
    line: int
    statement: str
    block: int
    thread: int
    who: str
    account: Account
    noun: str
    count: int = 0
    buffer: str = ""
    addresses: Any = field(default_factory=lambda: np.zeros(0, np.int64))  # bits, in that block

    @property
    def coordinate(self) -> Any:
        return self.account.coordinate

    @property
    def message(self) -> str:
        more = f" Likewise {counted(self.count - 1, 'more ' + self.noun)}." * (self.count > 1)
        return (
            f"{self.kind} at line {self.line}: {self.statement}\n"
            f"  {self.who.capitalize()} {self.account.what}.{more}\n"
            f"  Why: {self.account.why}\n"
            f"  Try: {self.account.fix}"
        )

    def __repr__(self) -> str:
        """The message, broken between words: a notebook would break it anywhere."""
        head, *rest = self.message.splitlines()
        wrapper = textwrap.TextWrapper(84, subsequent_indent="    ", break_on_hyphens=False)
        return "\n".join([head, *map(wrapper.fill, rest)])


class Reporter:
    """Gathers mistakes. Only the first of each kind on a line is put into words."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.found: dict[tuple[Any, ...], Finding] = {}
        self.lanes: Lanes
        self.counted_threads: dict[tuple[Any, ...], tuple[Lanes, Any]] = {}
        self.line = 0
        self.flagged_now: set[tuple[Any, ...]] = set()

    def begin(self, lanes: Lanes, line: int) -> None:
        """What is flagged next belongs to this statement."""
        self.lanes, self.line = lanes, line
        self.flagged_now.clear()

    @property
    def findings(self) -> list[Finding]:
        return sorted(self.found.values(), key=lambda finding: finding.line)

    def flag(
        self,
        kind: str,
        where: Any,
        explain: Callable[[tuple[int, ...]], Account],
        noun: str = "thread",
        access: Access | None = None,
        addresses: Callable[[], Any] | None = None,
        nouns_each: float = 1,
    ) -> None:
        """`where` ends in the axes (block, thread). `explain` gets an index into it."""
        if not np.any(where):
            return
        where = np.broadcast_to(where, np.broadcast_shapes(np.shape(where), self.lanes.shape))
        key = (kind, self.line, access and (access.buffer, access.writes))
        if key not in self.found:
            by_lane = where.reshape(-1, *self.lanes.shape).any(axis=0)
            block, thread = map(int, np.unravel_index(by_lane.argmax(), by_lane.shape))
            within = np.unravel_index(where[..., block, thread].argmax(), where.shape[:-2])
            number = self.lanes.first + block
            self.found[key] = finding = Finding(
                kind,
                self.line,
                self.program.lines[self.line].split("#")[0].strip(),
                number,
                thread,
                self.lanes.geometry.name_thread(number, thread),
                explain((*map(int, within), block, thread)),
                noun,
            )
            if access and addresses:
                listed = np.broadcast_to(addresses(), where.shape)[..., block, :]
                finding.buffer = access.buffer.name
                finding.addresses = np.unique(listed[where[..., block, :]])
        if noun == "thread":
            self.found[key].count += self._new_threads(key, where)
        else:
            self.found[key].count += max(int(np.count_nonzero(where) * nouns_each), 1)
        self.flagged_now.add(key)

    def _new_threads(self, key: tuple[Any, ...], where: Any) -> int:
        """A thread that repeats its mistake in a loop is still one thread."""
        lanes, before = self.counted_threads.get(key, (None, False))
        before = before if lanes == self.lanes else False
        now = where.reshape(-1, *self.lanes.shape).any(axis=0) | before
        self.counted_threads[key] = self.lanes, now
        return int(np.count_nonzero(now) - np.count_nonzero(before))


def verb(access: Access) -> str:
    return "writes" if access.writes else "reads"


def name_element(access: Access, address: int, lane: tuple[int, ...]) -> tuple[str, Any]:
    """Words for the element at `address`, and its coordinate in the tensor it was cut from."""
    tensor, bits = access.tensor, access.tensor.pointer.dtype.storage_bits
    offsets = each_element(tensor).offsets[:, 0]
    mine = offsets[
        :, *(i if n > 1 else 0 for i, n in zip(lane[-2:], offsets.shape[1:], strict=True))
    ]
    distance = address - at_place(tensor.pointer.address, lane) - mine
    matches = np.flatnonzero((distance >= 0) & (distance < bits))
    if not len(matches):
        return f"byte {address // 8} of {access.buffer.name}", None
    root, index = tensor, int(matches[0])
    for origin, found, outside in trace_back(tensor, np.full((1, 1), index)):
        root, coordinate = origin.parent, at_place(found, lane)  # type: ignore[assignment]
        if at_place(outside, lane):  # further back, it would pass for another element
            if root.origin and root.origin.name:
                return f"{name_of(root)}{list(wrap(coordinate))}", coordinate
            return f"element {coordinate} of {name_of(root)}", coordinate
        index = int(crd2idx(coordinate, at_place(origin.extents, lane)))
    coordinate = idx2crd(index, at_place(product_each(root.shape), lane))
    name = name_of(root)
    return (name if at_place(size(root), lane) == 1 else f"{name}{list(coordinate)}"), coordinate
