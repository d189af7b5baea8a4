"""One trial walk through every statement, as a compiler would make it.

It refuses what CuTe refuses, even in a branch that no thread takes, and measures the kernel.
"""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..algebra.errors import CuteError, UnsoundError
from ..algebra.integers import Dyn
from ..machine.events import Buffer, Event, Move, Naming
from ..machine.lanes import Geometry, Lanes
from ..machine.progress_bar import progress
from ..tensors.copy_ops import CopyOp
from .arguments import bind_arguments
from .arithmetic import holds
from .evaluator import is_data
from .facts import Facts
from .program import Program
from .syntax import check
from .walker import Walker, count_trips

SHARED_ALIGNMENT = 128
MAX_SHARED_BYTES = 227 * 1024  # the most that any GPU gives a block
Batches = Iterator[tuple[Lanes, Iterator[Event]]]


@dataclass
class Survey:
    """A kernel with its arguments, checked and measured."""

    facts: Facts
    geometry: Geometry
    buffers: dict[Any, Buffer]
    ops: set[CopyOp] = field(default_factory=set)
    unit: int = 128  # the bits of the narrowest access
    widest_statement: int = 1  # the most bits that one thread moves in one statement
    bits_per_thread: int = 0  # over the whole kernel, by the first thread's loop counts
    steps: int = 0  # the events of one walk, counted likewise
    prints: bool = False

    def walk(self, lanes: Lanes, follow_cuts: bool = False) -> Iterator[Event]:
        return Walker(self.facts, self.buffers, lanes, follow_cuts).walk()

    @contextmanager
    def sweep(self, doing: str, at_once: int, follow_cuts: bool = False) -> Iterator[Batches]:
        """Walk the whole grid, `at_once` blocks at a time, and show how far it has come."""

        def events(lanes: Lanes) -> Iterator[Event]:
            for done, event in enumerate(self.walk(lanes, follow_cuts)):
                part = min(done / max(self.steps, 1), 0.99)
                advance((lanes.first + part * lanes.count) / self.geometry.blocks)
                yield event

        with progress(f"{doing} {self.facts.program.name}") as advance:
            yield ((lanes, events(lanes)) for lanes in self.geometry.batches(at_once))

    def require_sound(self) -> None:
        if self.facts.error:
            raise self.facts.error.with_traceback(None)

    def require_writable(self) -> None:
        for buffer in self.in_space("gmem"):
            if buffer.is_written and not buffer.writable:
                raise CuteError(
                    f"The kernel writes to {buffer.name}, whose array is read-only.",
                    fix="Pass a .copy() of the array.",
                )

    def in_space(self, space: str) -> list[Buffer]:
        return [buffer for buffer in self.buffers.values() if buffer.space == space]

    def blocks_at_once(self, bits: int) -> int:
        """How many blocks move about `bits` in their widest statement, or hold as many."""
        threads = self.geometry.threads
        held = threads * sum(b.nbytes for b in self.in_space("rmem")) + self.facts.shared_bytes
        return max(1, bits // max(self.widest_statement * threads, 2 * held))


def survey(program: Program, args: tuple[Any, ...], geometry: Geometry | None = None) -> Survey:
    """A refusal that C++ would also make is kept in `facts.error`. Any other is raised."""
    captured = check(program)
    arguments, buffers = bind_arguments(program, args)
    result = Survey(Facts(program, captured, arguments), geometry or Geometry.of(1, 1), buffers)
    surveyor = _Surveyor(result)
    for event in surveyor.walk():
        _measure(result, event, surveyor.repeats)
    _place_shared_memory(result)
    return result


def _measure(result: Survey, event: Event, repeats: int) -> None:
    result.steps += repeats
    if isinstance(event, Naming):
        buffer = event.tensor.pointer.allocation
        buffer.name = buffer.name or event.name
    elif isinstance(event, Move):
        for access in event.accesses:
            access.buffer.is_read |= not access.writes
            access.buffer.is_written |= access.writes
            bits = access.offsets.shape[0] * access.offsets.shape[1] * access.bits
            result.unit = min(result.unit, access.bits)
            result.widest_statement = max(result.widest_statement, bits)
        result.bits_per_thread += bits * repeats
        result.prints |= event.dst is None
        if event.plan and event.plan.op:
            result.ops.add(event.plan.op)
            if event.plan.op.name.endswith("_T"):  # transposing deals out 16-bit halves
                result.unit = min(result.unit, 16)


def _place_shared_memory(result: Survey) -> None:
    facts = result.facts
    for node, buffer in result.buffers.items():
        if buffer.space == "smem":
            buffer.name = buffer.name or f"the shared memory of line {node.lineno}"
            facts.shared_offsets[node] = (
                -(-facts.shared_bytes // SHARED_ALIGNMENT) * SHARED_ALIGNMENT
            )
            facts.shared_bytes = facts.shared_offsets[node] + buffer.nbytes
    if facts.shared_bytes > MAX_SHARED_BYTES:
        raise CuteError(
            f"{facts.program.name} asks for {facts.shared_bytes:,} bytes of shared memory, and no "
            f"GPU gives a block more than {MAX_SHARED_BYTES:,}.",
            fix="Use a smaller tile, or fewer stages.",
        )


class _Unknown(Exception):
    """A value that rests on something CuTe refused."""


class _Surveyor(Walker):
    """One idle thread, which enters every branch and goes round every loop once."""

    def __init__(self, result: Survey) -> None:
        grid, block = result.geometry.grid, result.geometry.block
        super().__init__(result.facts, result.buffers, _FirstLane(Geometry(grid, block), 0, 1))
        self.mask = np.zeros((1, 1), bool)
        self.repeats = 1
        self.line = 0
        self.register_names: set[str] = set()
        self.whole_value: ast.expr = ast.Constant(None)

    def block(self, statements: list[ast.stmt]) -> Iterator[Event]:
        outer = dict(self.names), set(self.register_names)
        for statement in statements:
            self.line = statement.lineno
            try:
                yield from self.statement(statement)
            except CuteError as error:
                self.keep(error)
            except _Unknown:
                pass
        self.names, self.register_names = outer

    def keep(self, error: CuteError) -> None:
        error.place = error.place or self.facts.program.place(self.line)
        if not (error.assertion or isinstance(error, UnsoundError)):
            raise (self.facts.error or error).with_traceback(None) from None
        self.facts.error = self.facts.error or error

    def values(self, *nodes: ast.expr) -> list[Any]:
        for node in nodes:
            try:
                self.facts.values[node] = self.value(node)
            except CuteError as error:
                self.keep(error)
            except _Unknown:
                pass
        if not all(node in self.facts.values for node in nodes):
            raise _Unknown
        return [self.facts.values[node] for node in nodes]

    def value(self, node: ast.expr) -> Any:
        is_own = node not in self.facts.captured
        if isinstance(node, ast.Name) and is_own and node.id not in self.names:
            raise _Unknown
        value = super().value(node)
        chosen = self.facts.chosen
        if _is_new_registers(value) and chosen(node) is not chosen(self.whole_value):
            raise CuteError(
                "New registers need a name of their own.",
                why="In C++ they would vanish at the end of this statement.",
                fix=f"Write r = {ast.unparse(node)} on a line above.",
            )
        return value

    def assign(self, name: str, source: ast.expr) -> Iterator[Event]:
        self.whole_value = source
        yield from super().assign(name, source)
        if isinstance(old := self.facts.chosen(source), ast.Name) and old.id in self.register_names:
            raise CuteError(
                f"{name} would be a second name for the registers {old.id}.",
                why="C++ would copy them, and the two names would then drift apart.",
                fix=f"Go on using {old.id}.",
            )
        if _is_new_registers(self.facts.values[source]):
            self.register_names.add(name)

    def branch(self, node: ast.If) -> Iterator[Event]:
        try:
            test = self.values(node.test)[0]
        except _Unknown:
            test = Dyn(0)
        taken = bool(holds(test).all())
        for statements, live in (node.body, taken), (node.orelse, not taken):
            if live or not isinstance(test, int):
                yield from self.block(statements)
            else:
                self.try_dead(statements)

    def try_dead(self, statements: list[ast.stmt]) -> None:
        """C++ shows a branch that a static condition rules out, if it would compile there."""
        error, self.facts.error, buffers = self.facts.error, None, dict(self.buffers)
        scope = dict(self.names), set(self.register_names)
        try:
            list(self.block(statements))
        except CuteError as refusal:
            self.facts.error = refusal
        if self.facts.error or error or len(self.buffers) > len(buffers):
            self.facts.dead.update(statements)
        for node in self.buffers.keys() - buffers.keys():
            del self.buffers[node]
        self.facts.error, (self.names, self.register_names) = error, scope

    def loop(self, node: ast.For) -> Iterator[Event]:
        try:
            start, stop, step = self.bounds(node)
        except _Unknown:
            start, stop, step = 0, 1, 1
        before = self.repeats
        self.repeats *= max(int(np.max(count_trips(start, stop, step))), 1)
        self.names[ast.unparse(node.target)] = Dyn(start + np.zeros((1, 1), np.int64))
        yield from self.block(node.body)
        self.repeats = before


class _FirstLane(Lanes):
    @property
    def threads(self) -> Any:
        return np.zeros((1, 1), np.int64)


def _is_new_registers(value: Any) -> bool:
    return is_data(value) and not isinstance(value.pointer.allocation, Buffer)
