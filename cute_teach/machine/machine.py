"""Carries out a kernel's events on simulated memory, for a batch of blocks at a time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..algebra.text import counted
from ..language.lineage import one_lane
from ..language.survey import Survey
from ..tensors.element_types import bool_t
from ..tensors.memory import Allocation, encode
from ..tensors.printing import tensor_text
from ..tensors.tensor import Tensor
from .address_checks import check_barrier, check_faults, check_meaning
from .data_checks import DataFlags, ShortHanded
from .events import Access, Buffer, Event, Move, Naming, Sync
from .exchange import exchange
from .findings import Reporter
from .lanes import Lanes
from .ordering import Clock, History, Moment
from .pending import Cells, Pending
from .store import State, Store, to_cells


class Machine:
    """`contested` marks cells that a race leaves open. Those known beforehand taint all reads."""

    def __init__(self, survey: Survey, inputs: dict[Buffer, Any], contested: Any = None) -> None:
        self.survey, self.reporter, self.clock = survey, Reporter(survey.facts.program), Clock()
        self.contested: dict[Buffer, Any] = contested or {}
        self.stores: dict[Buffer, Store] = {}
        self.histories: dict[Buffer, History] = {}
        self.printed: list[str] = []
        self.short_handed = ShortHanded(survey.geometry.threads)
        self.before_put: Callable[[Store, Any], None] = lambda store, cells: None
        for buffer in survey.in_space("gmem"):
            self._create(buffer, Lanes(survey.geometry, 0, 1), inputs.get(buffer))

    def start(self, lanes: Lanes) -> None:
        self.lanes = lanes
        self.clock.start(lanes)
        self.pending = Pending(lanes.shape)
        for buffer in self.survey.in_space("smem") + self.survey.in_space("rmem"):
            self._create(buffer, lanes, None)

    def _create(self, buffer: Buffer, lanes: Lanes, contents: Any) -> None:
        self.stores[buffer] = store = Store(buffer, self.survey.unit, lanes, contents)
        if buffer.is_written and buffer.space != "rmem":
            self.histories[buffer] = History(store, self.clock)

    def do(self, event: Event) -> None:
        self.reporter.begin(self.lanes, event.line)
        match event:
            case Move():
                self._move(event)
            case Sync(kind="barrier"):
                check_barrier(event, self.reporter)
                self.clock.barrier(event.mask)
            case Sync(kind="fence"):
                self.pending.fence(event.mask)
            case Sync(kind="wait"):
                self._wait(event)
            case Naming(fresh=True):  # in a loop, last round's values are gone
                store = self.stores[event.tensor.pointer.allocation]
                if (used := np.flatnonzero(store.states != State.EMPTY)[:-1]).size:
                    self._put(store, used, 0, State.EMPTY)

    def _move(self, move: Move) -> None:
        check_meaning(move, self.reporter)
        cells = [
            self.stores[access.buffer].cells(access, valid, self.lanes)
            for access, valid in zip(move.accesses, check_faults(move, self.reporter), strict=True)
        ]
        stamps = self.clock.tick(Moment(move.line, move.kind == "cp.async"))
        # Where a copy reads what it has just written, the order of its calls matters.
        in_place = move.src and move.dst and move.src.buffer is move.dst.buffer
        if in_place and _overlap(self.stores[move.accesses[0].buffer], *cells):
            for call in range(len(cells[0])):
                self._transfer(move, [side[call : call + 1] for side in cells], stamps)
        else:
            self._transfer(move, cells, stamps)

    def _transfer(self, move: Move, cells: list[Any], stamps: Any) -> None:
        if move.src:
            values, states = self._load(move.src, cells[0], stamps)
        else:
            assert move.dst
            dtype = move.dst.tensor.pointer.dtype
            parts = to_cells(encode(np.atleast_2d(move.constant), dtype), self.survey.unit)
            values = np.moveaxis(parts[..., : cells[0].shape[1]], -1, 0)
            states = np.uint8(State.HELD)
        if not move.dst:
            self._print(move)
            return
        if _repacks_bools(move):
            states = np.uint8(State.OPEN)
        elif move.plan and move.plan.op and move.src:
            op = move.plan.op
            if move.kind.endswith("matrix"):
                values, states = (exchange(op, self.survey.unit, x) for x in (values, states))
            if op.zero_fills:
                states = np.where(move.src.made, states, np.uint8(State.HELD))
        self._store(move, move.dst, cells, values, states, stamps)

    def _load(self, access: Access, cells: Any, stamps: Any) -> tuple[Any, Any]:
        store = self.stores[access.buffer]
        flags = DataFlags(self.reporter, access, store, cells)
        if history := self.histories.get(access.buffer):
            self._note_races(history.read(cells, stamps), flags)
        values, states = store.values[cells], store.states[cells]
        if states.any():
            flags.uninitialized(states == State.EMPTY, self.short_handed)
            flags.unwaited(states == State.IN_FLIGHT, self.pending)
            states[states != State.HELD] = State.OPEN
        if access.buffer in self.contested:
            states[self.contested[access.buffer][cells % store.row] & (cells != store.spare)] = (
                State.OPEN
            )
        return values, states

    def _store(
        self, move: Move, access: Access, sides: list[Any], values: Any, states: Any, stamps: Any
    ) -> None:
        store, cells = self.stores[access.buffer], sides[-1]
        flags, target = DataFlags(self.reporter, access, store, cells), Cells(store, cells)
        if history := self.histories.get(access.buffer):
            self._note_races(history.write(cells, stamps), flags)
        if self.pending.copies and store.buffer.space != "rmem":
            early = (store.states[cells] == State.IN_FLIGHT) | self.pending.still_reads(target)
            if early.any():
                flags.unwaited(early, self.pending)
                self._contest(store, cells[early])
                self.pending.drop(target)
        if store.buffer.space == "smem":
            self.short_handed.note(access, move.line)
        if move.src and move.kind == "cp.async" and store.buffer.space == "smem":
            self._put(store, cells, None, State.IN_FLIGHT)
            source = Cells(self.stores[move.src.buffer], sides[0])
            self.pending.start(move.line, move.mask, source, target, values, states)
        else:
            self._put(store, cells, values, states)

    def _wait(self, wait: Sync) -> None:
        """A cp.async counts as reading and writing up to its thread's wait for it."""
        for sent, done in self.pending.wait(wait):
            stamps = self.clock.tick(Moment(sent.line, True, wait.line))
            store, cells = sent.target.store, sent.target.of(done)
            self._put(store, cells, sent.values, sent.states)
            self.histories[store.buffer].note_write(cells, stamps)
            if history := self.histories.get(sent.source.store.buffer):
                history.note_read(sent.source.of(done), stamps)

    def _put(self, store: Store, cells: Any, values: Any, states: Any) -> None:
        self.before_put(store, cells)
        store.put(cells, values, states)

    def _note_races(self, races: Any, flags: DataFlags) -> None:
        racing = np.False_
        for where, others, does in races:
            flags.race(where & ~racing, others, does, self.clock)
            racing = racing | where
        if racing.any():
            self._contest(flags.store, flags.cells[racing])

    def _contest(self, store: Store, cells: Any) -> None:
        marks = self.contested.setdefault(store.buffer, np.zeros(store.row, bool))
        per_byte = max(8 // store.unit, 1)
        marks.reshape(-1, per_byte)[cells % store.row // per_byte] = True

    def _print(self, move: Move) -> None:
        assert move.src
        printing = np.argwhere(np.broadcast_to(move.mask, self.lanes.shape))
        lane = (int(printing[0][0]), int(printing[0][1]))
        tensor, store = one_lane(move.src.tensor, lane), self.stores[move.src.buffer]
        row = np.broadcast_to(store.row_starts, self.lanes.shape)[lane] // store.row
        memory = store.row_bytes(row)
        if "outside-allocation" not in (key[0] for key in self.reporter.flagged_now):
            pointer = replace(tensor.pointer, allocation=Allocation(len(memory), memory))
            self.printed.append(tensor_text(Tensor(pointer, tensor.layout)))
        if len(printing) > 1:
            self.printed.append(
                f"(So do {counted(len(printing) - 1, 'more thread')}, and a GPU mixes their lines. "
                "Print under `if cute.thread0():`.)\n"
            )


def _repacks_bools(move: Move) -> bool:
    """CuTe keeps bools in registers as bits. We keep bytes, which shows only if a vector moves."""
    in_registers = any(
        a.tensor.pointer.packed and a.tensor.pointer.dtype == bool_t for a in move.accesses
    )
    return in_registers and move.plan is not None and move.plan.counted_bits == 1


def _overlap(store: Store, reads: Any, writes: Any) -> bool:
    return len(reads) > 1 and bool(
        np.isin(writes[:-1][writes[:-1] != store.spare], reads[1:]).any()
    )
