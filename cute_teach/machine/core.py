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
from .events import (
    Access,
    Atomic,
    BarrierArrival,
    BulkCopy,
    Event,
    Hang,
    Load,
    MBarrierUse,
    Move,
    Naming,
    Print,
    Release,
    Reply,
    SkippedBarrier,
    Stray,
    Sync,
    Text,
    UndefinedUse,
    WarpArrival,
    WarpInstruction,
)
from .exchange import exchange
from .fault_checks import check_barrier, check_faults, check_whole_warps, flag_stray
from .findings import Diagnosis, Finding, Kind, Reporter
from .history import History, Race
from .lanes import EVERYONE, Lanes
from .lineage import one_lane
from .mbarrier import MBarrier
from .ordering import Clock, Moment
from .overlap_check import OverlapCheck
from .pending import Cells, Pending
from .store import State, States, Store, by_lane, to_cells
from .synchronizer import Synchronizer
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
        self.work, self.reporter, self.clock = work, Reporter(work.lines, work.spellings), Clock()
        self.contested = contested or {}
        self.stores: dict[Buffer, Store] = {}
        self.histories: dict[Buffer, History] = {}
        self.overlaps: dict[Buffer, OverlapCheck] = {}
        self.printed: list[str] = []
        self.idle_loads: set[int] = set()  # lines that load what was never written
        self.undefined_was_used = self.has_mbarriers = False
        self.partitions = OversizedPartitions(work.geometry.threads)
        self.before_put: Callable[[Store, Ints], None] = lambda store, cells: None
        for buffer in work.in_space("gmem"):
            self._create(buffer, Lanes(work.geometry, 0, 1), inputs.get(buffer))

    def start(self, lanes: Lanes) -> None:
        self.batch = self.lanes = lanes  # `lanes` are those of the present event
        self.clock.start(lanes)
        self.queues = {lanes.only: Pending(lanes)}  # cp.async's, then each thread's bulk stores
        self.synchronizer = Synchronizer(lanes, self.clock, self.reporter)
        for buffer in self.work.in_space("smem") + self.work.in_space("rmem"):
            self._create(buffer, lanes, None)

    def finish(self) -> None:
        """Bulk stores arrive even if nobody waits for them."""
        self.do(Sync(self.reporter.line, EVERYONE, "wait", is_bulk=True))

    @property
    def findings(self) -> list[Finding]:
        """A compiler may load what was never written, so that counts only if it is then used."""
        harmless = () if self.undefined_was_used else self.idle_loads
        found = self.reporter.findings
        return [f for f in found if not (f.kind == Kind.UNINITIALIZED and f.line in harmless)]

    def _create(self, buffer: Buffer, lanes: Lanes, contents: Bytes | None) -> None:
        self.stores[buffer] = store = Store(buffer, self.work.unit, lanes, contents)
        self.overlaps[buffer] = OverlapCheck(store)
        self.histories.pop(buffer, None)

    def _history(self, store: Store) -> History | None:
        """Only memory that threads share, and that is written, can have a race."""
        buffer = store.buffer
        if buffer not in self.histories and buffer.is_written and buffer.space != "rmem":
            self.histories[buffer] = History(store, self.clock)
        return self.histories.get(buffer)

    def do(self, event: Event) -> None:
        only = event.only if isinstance(event, Move) else None
        self.lanes = self.batch if only is None else replace(self.batch, only=only)
        self.reporter.begin(self.lanes, event.line)
        match event:
            case Move():
                self._move(event)
            case Sync():
                self._sync(event)
            case Naming(fresh=True):  # in a loop, last round's values are gone
                store = self.stores[buffer_of(event.tensor)]
                if (used := np.flatnonzero(store.states != State.EMPTY)[:-1]).size:
                    self._put(store, used, 0, State.EMPTY)
            case BarrierArrival() | WarpArrival():
                self.synchronizer.arrive(event)
            case SkippedBarrier():
                check_barrier(event.mask, event.others, self.reporter)
            case Release():
                event.reply.lanes = self.synchronizer.release(event.mask)
            case MBarrierUse():
                self._use_mbarrier(event)
            case Hang():
                self.synchronizer.flag_hang(event)
            case WarpInstruction():
                check_whole_warps(event.mask[None], event.family, self.reporter)
            case Stray():
                flag_stray(event, self.reporter)
            case Text():
                self.printed.append(event.text)
            case UndefinedUse():
                self._use_undefined(event.mask, event.what)

    def _sync(self, sync: Sync) -> None:
        if sync.kind == "barrier":
            check_barrier(sync.mask, sync.absent, self.reporter)
            self.clock.barrier(sync.mask)
        elif sync.kind == "proxy fence":
            self.clock.proxy_fence(sync.mask)
        for only, queue in self.queues.items():
            if sync.is_bulk == (only is not None) and sync.kind == "fence":
                queue.fence(sync.mask)
            elif sync.is_bulk == (only is not None) and sync.kind == "wait":
                self._wait(queue, sync)

    def _mbarrier(self, access: Access, mask: Bools) -> tuple[MBarrier, Bools]:
        """The mbarrier at an address, and the lanes of the batch that don't fault on it."""
        self.reporter.begin(self.batch, self.reporter.line)
        (valid,) = check_faults(Move(self.reporter.line, mask, access, None), self.reporter)
        self.has_mbarriers = True
        return self.synchronizer.mbarrier(access), valid[0, 0]

    def _use_mbarrier(self, use: MBarrierUse) -> None:
        barrier, mask = self._mbarrier(use.barrier, use.mask)
        if use.kind == "init":
            barrier.init(mask, use.amount)
        elif use.kind == "wait":
            use.reply.lanes = barrier.wait(barrier.usable(mask), use.amount)
        else:
            mask = barrier.usable(mask)
            if use.kind == "track copies":
                barrier.has_copies = True
                self._wait(self.queues[None], Sync(use.line, mask, "wait"), barrier.number)
            use.reply.data = barrier.arrive(mask, use.amount, use.nbytes)[..., None].view(np.uint8)

    def _use_undefined(self, mask: Bools, what: str) -> None:
        """Unless an earlier finding explains the value, it was in a register from the start."""
        self.undefined_was_used |= bool(mask.any())
        if not self.reporter.found:
            diagnosis = Diagnosis(
                f"{what} a register that was never written",
                "Registers start with leftovers, and a masked-off copy leaves them.",
                "Clear the fragment or the variable first, or give this use the same predicate.",
            )
            self.reporter.flag(Kind.UNINITIALIZED, mask, lambda _: diagnosis)

    def _move(self, move: Move) -> None:
        barrier = None
        if isinstance(move, BulkCopy) and move.barrier:
            barrier, mask = self._mbarrier(move.barrier, move.barrier.reached)
            barrier.has_copies, mask = True, barrier.usable(mask)
            self.reporter.begin(self.lanes, move.line)
        check_tensors(move, self.reporter)
        valid = check_faults(move, self.reporter)
        cells = list(map(self._cells, move.accesses, valid))
        if move.dst and move.dst.tensor:
            self.partitions.note(move.dst, move.line)
            self.overlaps[move.dst.buffer].write(move.dst, move.dst.tensor, self.reporter)
        moment = Moment(move.line, bool(move.op and move.op.is_async))
        stamps = self.clock.tick(moment, barrier.number if barrier else 0)[:, self.lanes.columns]
        # Where a copy reads what it has just written, the order of its calls matters.
        in_place = move.src and move.dst and move.src.buffer is move.dst.buffer
        if isinstance(move, Atomic):
            self._update(move, move.accesses[0], cells[0], stamps)
        elif in_place and _reads_own_writes(self.stores[move.accesses[0].buffer], *cells):
            for call in range(len(cells[0])):
                self._transfer(move, [side[call : call + 1] for side in cells], stamps)
        else:
            self._transfer(move, cells, stamps)
        if barrier and isinstance(move, BulkCopy):
            barrier.deliver(mask, move.nbytes)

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
            values, states = self._load(move, move.src, cells[0], stamps)
        else:
            values, states = self._given(move)
        if _repacks_bools(move):
            states = State.UNDEFINED
        elif move.op and move.op.is_warp_wide:
            shape = (*values.shape[:2], *self.lanes.shape)
            values = exchange(move.op, self.work.unit, np.broadcast_to(values, shape))
            states = exchange(move.op, self.work.unit, np.full(shape, states, np.uint8))
        elif move.dst and move.dst.zeroed is not None:
            states = np.where(move.dst.zeroed[:, None], np.uint8(State.HELD), states)
        if move.dst:
            self.undefined_was_used |= isinstance(move, BulkCopy) and bool(np.any(states))
            self._store(move, move.dst, cells, values, states, stamps)
        elif isinstance(move, Load):
            self._reply(move.reply, values, np.asarray(states))
        elif isinstance(move, Print):
            self._print(move)

    def _given(self, move: Move) -> tuple[Array, States]:
        """The cells of the data that a store brings with it."""
        assert move.data is not None and move.dst
        unit = self.work.unit
        count = move.dst.bits // unit if move.dst.bits < 8 else None  # part of a byte
        values = to_cells(move.data, unit)[..., :count].transpose(2, 0, 1)[None]
        if move.undefined is None:
            return values, State.HELD
        undefined = np.asarray(
            move.undefined.reshape(*move.undefined.shape[:2], -1, unit // 8).any(axis=-1)
        )
        if move.dst.buffer.space == "gmem":
            self._use_undefined(move.mask & undefined.any(axis=-1), "stores")
        return values, undefined.transpose(2, 0, 1)[None] * np.uint8(State.UNDEFINED)

    def _reply(self, reply: Reply, values: Array, states: Bytes) -> None:
        reply.data = by_lane(values)
        if states.any():
            reply.undefined = np.repeat(by_lane(states) != 0, self.work.unit // 8, axis=-1)

    def _load(self, move: Move, access: Access, cells: Ints, stamps: Ints) -> tuple[Array, Bytes]:
        store, flags = self.stores[access.buffer], self._flags(access, cells)
        if history := self._history(store):
            check = history.update if isinstance(move, Atomic) else history.read
            self._note_races(check(cells, stamps), flags)
            if isinstance(move, BulkCopy) and store.buffer.space == "smem":
                writers = history.last_writers(cells)
                flags.unfenced(self.clock.lacks_proxy_fence(writers), writers, self.clock)
        values, states = store.values[cells], store.states[cells]
        if states.any():
            if (empty := states == State.EMPTY).any():
                flags.uninitialized(empty, self.partitions)
                self.idle_loads |= {move.line} if isinstance(move, Load) else set()
            flags.unwaited(states == State.IN_FLIGHT, self.queues.values())
            states[states != State.HELD] = State.UNDEFINED
        if (marks := self.contested.get(access.buffer)) is not None:
            states[marks[cells % store.row] & (cells != store.spare)] = State.UNDEFINED
        return values, states

    def _update(self, move: Atomic, access: Access, cells: Ints, stamps: Ints) -> None:
        store = self.stores[access.buffer]
        values, states = self._load(move, access, cells, stamps)
        self._reply(move.reply, values, states)
        given = replace(move, data=move.update(cells[0, 0], move.reply.data))
        values, operand_states = self._given(given)
        if store.buffer.space == "gmem":
            store.written[cells] = True
        self._put(store, cells, values, np.maximum(states, np.uint8(operand_states)))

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
        if history := self._history(store):
            self._note_races(history.write(cells, stamps), flags)
        if store.buffer.space != "rmem":
            self._check_queues(target, flags)
        if store.buffer.space == "gmem":
            store.written[cells] = True
        is_cp_async = move.op and move.op.is_async and store.buffer.space == "smem"
        if move.src and (is_cp_async or (isinstance(move, BulkCopy) and not move.barrier)):
            if move.only not in self.queues:
                self.queues[move.only] = Pending(self.lanes)
            self._put(store, cells, None, State.IN_FLIGHT)
            source = Cells(self.stores[move.src.buffer], sides[0])
            self.queues[move.only].start(move.line, move.mask, source, target, values, states)
        else:
            self._put(store, cells, values, states)

    def _check_queues(self, target: Cells, flags: CellFlags) -> None:
        """Is a copy to or from these cells still under way?"""
        if queues := [queue for queue in self.queues.values() if queue.copies]:
            early = target.store.states[target.cells] == State.IN_FLIGHT
            for queue in queues:
                early |= queue.still_reads(target)
            if early.any():
                flags.unwaited(early, queues)
                self._contest(target.store, target.cells[early])
                for queue in queues:
                    queue.drop(target)

    def _wait(self, queue: Pending, wait: Sync, mbarrier: int = 0) -> None:
        """A copy counts as reading and writing up to its thread's wait for it."""
        for sent, done in queue.wait(wait):
            moment = Moment(sent.line, True, wait.line)
            stamps = self.clock.tick(moment, mbarrier)[:, queue.lanes.columns]
            if not wait.reads_only:
                store, cells = sent.target.store, sent.target.of(done)
                self._put(store, cells, sent.values, sent.states)
                self.histories[store.buffer].note_write(cells, stamps)
            if history := self._history(sent.source.store):
                history.note_read(sent.source.of(done & sent.reading), stamps)

    def _put(self, store: Store, cells: Ints, values: Array | int | None, states: States) -> None:
        self.before_put(store, cells)
        store.put(cells, values, states)

    def _note_races(self, races: Iterable[Race], flags: CellFlags) -> None:
        racing = np.zeros((), bool)
        for race in races:
            new = race._replace(where=race.where & ~racing)
            flags.race(new, self.clock, self.synchronizer.mbarriers)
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
