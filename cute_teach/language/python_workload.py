"""A checked Python kernel with its arrays and its launch, measured and ready for the machine."""

import ast
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..machine import lineage
from ..machine.binding import bind
from ..machine.buffers import Buffer, KernelPointer
from ..machine.events import Event
from ..machine.lanes import Geometry, Lanes
from ..machine.limits import blocks_per_batch
from ..machine.workload import SourceText, Workload
from ..tensors.memory import Allocation
from ..tensors.pointers import Pointer
from ..tensors.tensor import Tensor
from .checked_kernel import CheckedKernel
from .cpp import translate
from .hurried_walker import MOST_LANES, HurriedWalker, simple_loops
from .intrinsics import Axis
from .step_count import require_short_run
from .values import Storage
from .walker import LineageWalker, Walker


@dataclass(kw_only=True)
class PythonWorkload(Workload):
    checked: CheckedKernel
    pointers: dict[str, KernelPointer]  # each argument's
    allocated: dict[ast.AST, Buffer]  # by the call that allocates it
    loops_in_one_step: set[ast.For] | None = None

    def events(self, lanes: Lanes, with_lineage: bool = False) -> Iterator[Event]:
        if not self.loops_in_one_step:
            return self._walker(lanes, LineageWalker if with_lineage else Walker).events()
        walker = self._walker(lanes, HurriedWalker)
        assert isinstance(walker, HurriedWalker)
        walker.loops = self.loops_in_one_step
        return walker.events()

    def hurried(self) -> Workload:
        lanes = min(blocks_per_batch(self), self.geometry.blocks) * self.geometry.threads
        loops = simple_loops(self.checked) if lanes <= MOST_LANES and self.steps > 200 else None
        return replace(self, loops_in_one_step=loops) if loops else self

    def _walker(self, lanes: Lanes, kind: type[Walker] = Walker) -> Walker:
        arguments: dict[str, object] = self.checked.arguments | self.pointers | self.tensors
        return kind(self.checked, arguments, self.allocated, lanes)

    def require_short(self) -> None:
        at_once = blocks_per_batch(self)
        self.steps = require_short_run(
            self,
            self.checked,
            lambda: map(self._walker, self.geometry.batches(at_once)),
            -(-self.geometry.blocks // at_once),
        )

    def axes_read(self, variable: str) -> list[int]:
        axes = (each.value for each in self.checked.captured.values())
        return sorted({x.index for x in axes if isinstance(x, Axis) and x.variable == variable})

    def sources(self) -> list[SourceText]:
        lines, cpp = self.checked.program.lines, translate(self.checked)
        first, python = min(lines), textwrap.dedent("\n".join(lines.values()))
        return [
            SourceText("Python", python, {line: line - first for line in lines}, first),
            SourceText("C++", cpp.source.rstrip(), {k: v - 1 for k, v in cpp.lines.items()}),
        ]


def make_workload(
    checked: CheckedKernel, args: Sequence[object], geometry: Geometry
) -> PythonWorkload:
    program = checked.program
    given = zip(program.parameters, args, strict=True)
    in_memory = {name: arg for name, arg in given if isinstance(arg, Tensor | Pointer)}
    buffers, pointers = bind(in_memory)
    allocated = {
        call: Buffer(storage.nbytes, name=storage.name, space=storage.space)
        for call, storage in checked.storage.items()
    }
    work = PythonWorkload(
        program.name,
        {number: line.split("#")[0].strip() for number, line in program.lines.items()},
        geometry,
        [*buffers, *allocated.values()],
        shared_bytes=checked.shared_bytes,
        checked=checked,
        pointers=pointers,
        allocated=allocated,
    )
    for name, arg in in_memory.items():
        if isinstance(arg, Tensor):
            work.tensors[name] = lineage.named(lineage.with_earlier_cuts(arg, name), name)
            work.tensors[name].pointer = pointers[name]
    _measure(work)
    return work


def _measure(work: PythonWorkload) -> None:
    """Find what is read and written, and the narrowest and the widest of the accesses."""
    checked = work.checked
    local: dict[Allocation | None, Buffer] = {
        storage: work.allocated[call] for call, storage in checked.storage.items()
    }
    for transfer in checked.transfers:
        if checked.is_predicate(transfer.dst) and checked.hides_predicates:
            continue
        for tensor, writes in (transfer.src, False), (transfer.dst, True):
            if tensor and isinstance(storage := tensor.pointer.allocation, Storage):
                argument = None if storage in local else work.pointers[storage.name].argument
                (argument or local[storage]).note_use(writes)
        for bits, accesses in transfer.widths:
            work.unit = min(work.unit, bits)
            work.widest_statement = max(work.widest_statement, bits * accesses)
    if any(op.transposes for op in checked.ops):
        work.unit = min(work.unit, 16)  # it deals out 16-bit halves
