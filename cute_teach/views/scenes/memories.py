"""One memory of a block during a run: which part of it to draw, and what it holds at each step."""

from dataclasses import dataclass, replace

import numpy as np

from ...algebra import Layout, size
from ...machine.buffers import Buffer, buffer_of
from ...machine.trace import Step, Touch, Trace
from ...tensors import Tensor, offsets, uint8_t
from ...tensors.copy_ops import WARP
from ...tensors.pointers import Pointer
from .cell_text import Array, Text
from .grid import MOST_CELLS, Grid, check_size
from .layout_scenes import pitch
from .scene import PanelAxis

_SMALL = 64 * 64  # a tensor up to this size is drawn whole, though the block touches only a part
_SPACES = {"gmem": "global", "smem": "shared", "rmem": "registers"}


def covered(starts: Array, bits: int, element: int) -> Array:
    """The offsets of the elements that accesses of `bits` cover, along a new last axis."""
    return np.asarray(starts[..., None] // element + np.arange(max(bits // element, 1)))


def sides(step: Step, buffer: Buffer) -> list[tuple[Touch, bool]]:
    """The step's touches of this buffer, and whether each writes."""
    both = (step.reads, False), (step.writes, True)
    return [(touch, writes) for touch, writes in both if touch and touch.buffer is buffer]


@dataclass(frozen=True)
class Window:
    """A grid of a buffer's elements. `where` holds their offsets, and `drawn` those that exist."""

    name: str
    tensor: Tensor  # one that views the buffer, for its pointer
    where: Array
    drawn: Array
    rows: PanelAxis
    columns: PanelAxis
    place: Text
    first_thread: int | None = None  # of registers: each column is one thread's
    is_logical: bool = False

    @property
    def buffer(self) -> Buffer:
        return buffer_of(self.tensor)

    @property
    def bits(self) -> int:
        return int(self.tensor.pointer.dtype.storage_bits)

    @property
    def title(self) -> str:
        return f"{self.name} ({_SPACES[self.buffer.space]})"

    def contents(self, trace: Trace, done: int) -> tuple[Array, Array]:
        """Each cell's value and state."""

        def read(where: Array, thread: int) -> tuple[Array, Array]:
            pointer = self.tensor.pointer.moved_to(where.ravel() * self.bits)
            return trace.contents(Tensor(pointer, Layout(1)), done, thread)

        if self.first_thread is None:
            values, states = read(self.where, 0)
            return values.reshape(self.where.shape), states.reshape(self.where.shape)
        columns = [read(own, self.first_thread + i) for i, own in enumerate(self.where.T)]
        values, states = (np.stack(part, axis=1) for part in zip(*columns, strict=True))
        return values, states

    def threads_at(self, touch: Touch, chosen: Array) -> Array:
        """For each cell, a thread whose chosen access covers it, or -1."""
        access, thread = np.nonzero(chosen)
        elements = covered(touch.addresses[access, thread], touch.bits, self.bits)
        keys, mine = elements.ravel(), self.where
        thread = np.repeat(thread, elements.shape[-1])
        if self.first_thread is not None:
            keys = keys * 1024 + thread
            mine = mine * 1024 + self.first_thread + np.arange(mine.shape[1])
        if not len(keys):
            return np.full(mine.shape, -1)
        order = np.argsort(keys, kind="stable")
        found = order[np.searchsorted(keys, mine, sorter=order).clip(max=len(keys) - 1)]
        return np.where(keys[found] == mine, thread[found], -1)


def busy_warp(trace: Trace) -> int:
    """The first warp that fills registers. Where warps have roles, others may never do so."""
    for step in trace.steps:
        if step.writes and step.writes.buffer.space == "rmem":
            return int(step.threads.argmax()) // WARP
    return 0


def windows(trace: Trace, warp: int, threads: int) -> list[Window]:
    """One for each buffer that the block touches, in the order in which data flows."""
    steps = sorted(trace.steps, key=lambda step: step.kind != "copy")
    touches = [touch for step in steps for touch in (step.reads, step.writes) if touch]
    found = []
    for buffer in dict.fromkeys(touch.buffer for touch in touches):
        named = {n: t for n, t in trace.tensors.items() if t.pointer.allocation is buffer}
        if not named:  # no tensor of it is the same for all threads, so draw its bytes
            named = {buffer.name: Tensor(Pointer(uint8_t, buffer.space, buffer), Layout(1))}
        if buffer.space == "rmem":
            found.append(_registers(*next(iter(named.items())), warp, threads))
        else:
            found.append(_window(named, [touch for touch in touches if touch.buffer is buffer]))
    return found


def _registers(name: str, tensor: Tensor, warp: int, threads: int) -> Window:
    thread = np.arange(warp * WARP, min(warp * WARP + WARP, threads))[None]
    check_size(int(size(tensor)) * WARP, f"One warp's {name}")
    where = np.repeat(offsets(tensor)[:, None], thread.size, axis=1)
    axes = PanelAxis("value" if len(where) > 1 else ""), PanelAxis("thread", thread[0].tolist())
    place = (f"{name}[", np.arange(len(where))[:, None], "] of thread ", thread)
    return Window(name, tensor, where, np.ones(where.shape, bool), *axes, place, warp * WARP)


def _window(named: dict[str, Tensor], touches: list[Touch]) -> Window:
    """The first small tensor that holds all that is touched, or else the smallest, or memory."""
    fitting = {name: t for name, t in named.items() if int(size(t)) <= MOST_CELLS}
    for name in sorted(fitting, key=lambda name: max(int(size(fitting[name])), _SMALL)):
        tensor = fitting[name]
        if np.isin(_touched(touches, tensor), offsets(tensor)).all():
            grid = Grid(tensor.shape)
            where = grid.place(offsets(tensor))
            place: Text = (f"{name}[", grid.brief, "], offset ", where)
            axes = grid.rows, grid.columns
            return Window(name, tensor, where, grid.index >= 0, *axes, place, is_logical=True)
    name, tensor = next(iter(named.items()))
    wanted = _touched(touches, tensor)
    if int(size(tensor)) <= _SMALL:
        wanted = np.concatenate([wanted, offsets(tensor)])
    width = pitch(tensor.layout, wanted)
    while len(lines := np.unique(wanted // width)) * width > max(4 * len(wanted), _SMALL):
        width = max(width // 2, 1)
    check_size(len(lines) * width, f"What this block touches of {name}")
    where = lines[:, None] * width + np.arange(width)
    axes = PanelAxis("", where[:, 0].tolist()), PanelAxis("offset = row start + column")
    place = (f"{name}'s memory, offset ", where)
    return Window(name, tensor, where, np.ones(where.shape, bool), *axes, place)


def _touched(touches: list[Touch], tensor: Tensor) -> Array:
    element = tensor.pointer.dtype.storage_bits
    parts = [covered(t.addresses[t.active], t.bits, element).ravel() for t in touches]
    return np.concatenate(parts)
