"""Carries out a kernel's events on simulated memory, for a batch of blocks at a time."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from ..algebra.arrays import Array, Bools, Bytes, Ints
from ..algebra.text import counted
from ..tensors.element_types import bool_t
from ..tensors.memory import Allocation
from ..tensors.printing import tensor_text
from ..tensors.tensor import Tensor
from .buffers import Buffer, buffer_of
from .data_checks import CellFlags, OversizedPartitions
from .events import Access, Event, Move, Naming, Print, Sync
from .exchange import exchange
from .fault_checks import check_barrier, check_faults
from .findings import Kind, Reporter
from .history import History, Race
from .lanes import Lanes
from .lineage import one_lane
from .ordering import Clock, Moment
from .overlap_check import OverlapCheck
from .pending import Cells, Pending
from .store import State, States, Store, to_cells
from .tensor_checks import check_tensors
from .workload import Workload


class Machine:
    """`contested` marks each buffer's cells whose value a race decides.

    A cell that an earlier pass found in a race reads as undefined from the start.
    """

    def __init__(
        self,
        work: Workload,
        inputs: Mapping[Buffer, Bytes],
        contested: dict[Buffer, Bools] | None = None,
    ) -> None:
        self.work, self.reporter, self.clock = work, Reporter(work.lines), Clock()
        self.contested = contested or {}
        self.stores: dict[Buffer, Store] = {}
        self.histories: dict[Buffer, History] = {}
        self.overlaps: dict[Buffer, OverlapCheck] = {}
        self.printed: list[str] = []
        self.partitions = OversizedPartitions(work.geometry.threads)
        self.before_put: Callable[[Store, Ints], None] = lambda store, cells: None
        for buffer in work.in_space("gmem"):
            self._create(buffer, Lanes(work.geometry, 0, 1), inputs.get(buffer))

    def start(self, lanes: Lanes) -> None:
        self.lanes = lanes
        self.clock.start(lanes)
        self.pending = Pending(lanes.shape)
        for buffer in self.work.in_space("smem") + self.work.in_space("rmem"):
            self._create(buffer, lanes, None)

    def _create(self, buffer: Buffer, lanes: Lanes, contents: Bytes | None) -> None:
        self.stores[buffer] = store = Store(buffer, self.work.unit, lanes, contents)
        self.overlaps[buffer] = OverlapCheck(store)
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
                store = self.stores[buffer_of(event.tensor)]
                if (used := np.flatnonzero(store.states != State.EMPTY)[:-1]).size:
                    self._put(store, used, 0, State.EMPTY)

    def _move(self, move: Move) -> None:
        check_tensors(move, self.reporter)
        valid = check_faults(move, self.reporter)
        cells = list(map(self._cells, move.accesses, valid))
        if move.dst and move.dst.tensor:
            self.partitions.note(move.dst, move.line)
            self.overlaps[move.dst.buffer].write(move.dst, move.dst.tensor, self.reporter)
        stamps = self.clock.tick(Moment(move.line, bool(move.op and move.op.is_async)))
        # Where a copy reads what it has just written, the order of its calls matters.
        in_place = move.src and move.dst and move.src.buffer is move.dst.buffer
        if in_place and _reads_own_writes(self.stores[move.accesses[0].buffer], *cells):
            for call in range(len(cells[0])):
                self._transfer(move, [side[call : call + 1] for side in cells], stamps)
        else:
            self._transfer(move, cells, stamps)

    def _cells(self, access: Access, valid: Bools) -> Ints:
        store = self.stores[access.buffer]
        cells = store.cells(access, valid, self.lanes)
        is_known = self.reporter.has_just_flagged(Kind.OUTSIDE_TENSOR, access)
        if store.buffer.arguments and not is_known:
            self._flags(access, cells).outside_argument(~store.inside(access, cells))
        return cells

    def _flags(self, access: Access, cells: Ints) -> CellFlags:
        store, clashes = self.stores[access.buffer], self.overlaps[access.buffer].clashes
        return CellFlags(self.reporter, access, store, cells, clashes)

    def _transfer(self, move: Move, cells: list[Ints], stamps: Ints) -> None:
        states: States
        if move.src:
            values, states = self._load(move.src, cells[0], stamps)
        else:
            assert move.data is not None
            parts = to_cells(move.data, self.work.unit)[..., : cells[0].shape[1]]
            values, states = np.moveaxis(parts, -1, 0), State.HELD
        if _repacks_bools(move):
            states = State.UNDEFINED
        elif move.op and move.op.is_warp_wide:
            values = exchange(move.op, self.work.unit, values)
            states = exchange(move.op, self.work.unit, np.asarray(states))
        elif move.dst and move.dst.zeroed is not None:
            states = np.where(move.dst.zeroed[:, None], np.uint8(State.HELD), states)
        if move.dst:
            self._store(move, move.dst, cells, values, states, stamps)
        elif isinstance(move, Print):
            self._print(move)

    def _load(self, access: Access, cells: Ints, stamps: Ints) -> tuple[Array, Bytes]:
        store, flags = self.stores[access.buffer], self._flags(access, cells)
        if history := self.histories.get(access.buffer):
            self._note_races(history.read(cells, stamps), flags)
        values, states = store.values[cells], store.states[cells]
        if states.any():
            flags.uninitialized(states == State.EMPTY, self.partitions)
            flags.unwaited(states == State.IN_FLIGHT, self.pending)
            states[states != State.HELD] = State.UNDEFINED
        if (marks := self.contested.get(access.buffer)) is not None:
            states[marks[cells % store.row] & (cells != store.spare)] = State.UNDEFINED
        return values, states

    def _store(
        self,
        move: Move,
        access: Access,
        sides: list[Ints],
        values: Array,
        states: States,
        stamps: Ints,
    ) -> None:
        store, cells = self.stores[access.buffer], sides[-1]
        flags, target = self._flags(access, cells), Cells(store, cells)
        if history := self.histories.get(access.buffer):
            self._note_races(history.write(cells, stamps), flags)
        if self.pending.copies and store.buffer.space != "rmem":
            early = (store.states[cells] == State.IN_FLIGHT) | self.pending.still_reads(target)
            if early.any():
                flags.unwaited(early, self.pending)
                self._contest(store, cells[early])
                self.pending.drop(target)
        if store.buffer.space == "gmem":
            store.written[cells] = True
        if move.src and move.op and move.op.is_async and store.buffer.space == "smem":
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

    def _put(self, store: Store, cells: Ints, values: Array | int | None, states: States) -> None:
        self.before_put(store, cells)
        store.put(cells, values, states)

    def _note_races(self, races: Iterable[Race], flags: CellFlags) -> None:
        racing = np.zeros((), bool)
        for race in races:
            flags.race(race._replace(where=race.where & ~racing), self.clock)
            racing = racing | race.where
        if racing.any():
            self._contest(flags.store, flags.cells[racing])

    def _contest(self, store: Store, cells: Ints) -> None:
        marks = self.contested.setdefault(store.buffer, np.zeros(store.row, bool))
        per_byte = max(8 // store.unit, 1)
        marks.reshape(-1, per_byte)[cells % store.row // per_byte] = True

    def _print(self, move: Print) -> None:
        assert move.src and move.src.tensor
        printing = np.argwhere(np.broadcast_to(move.mask, self.lanes.shape))
        lane = (int(printing[0][0]), int(printing[0][1]))
        tensor, store = one_lane(move.src.tensor, lane), self.stores[move.src.buffer]
        row = np.broadcast_to(store.row_starts, self.lanes.shape)[lane] // store.row
        memory = store.row_bytes(row)
        if not self.reporter.has_just_flagged(Kind.OUTSIDE_ALLOCATION, move.src):
            pointer = replace(tensor.memory_pointer, allocation=Allocation(len(memory), memory))
            self.printed.append(tensor_text(Tensor(pointer, tensor.layout)))
        if len(printing) > 1:
            self.printed.append(
                f"(So do {counted(len(printing) - 1, 'more thread')}, and a GPU mixes their lines. "
                "Print under `if cute.thread0():`.)\n"
            )


def _repacks_bools(move: Move) -> bool:
    """CuTe keeps bools in registers as bits. We keep bytes, which shows only if a vector moves."""
    if move.plan is None or move.plan.counted_bits != 1:
        return False
    pointers = (access.tensor.pointer for access in move.accesses if access.tensor)
    return any(pointer.packed and pointer.dtype == bool_t for pointer in pointers)


def _reads_own_writes(store: Store, reads: Ints, writes: Ints) -> bool:
    return len(reads) > 1 and bool(
        np.isin(writes[:-1][writes[:-1] != store.spare], reads[1:]).any()
    )
