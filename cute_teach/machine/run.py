"""Simulate a kernel, and hold what came of it."""

from functools import cached_property
from typing import Any

import numpy as np

from ..algebra.display import Drawable
from ..algebra.errors import CuteError
from ..algebra.text import counted
from ..language.lineage import is_common, one_lane
from ..language.survey import Survey
from ..tensors.tensor import Tensor
from .cost_table import Costs, count_costs
from .events import Buffer, Naming
from .findings import FAULTS, Finding
from .limits import blocks_per_batch, require_within_limits
from .machine import Machine
from .store import State
from .trace import Trace

MOST_SHOWN = 10  # findings


class SharedTensors(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise CuteError(
            f"The kernel has no shared tensor named {name!r} that all its threads see alike.",
            fix=f"Ask for one of: {', '.join(self)}." if self else "",
        )


class Run(Drawable):
    """A simulation's findings, shared memory and costs. Making it writes the kernel's arrays.

    `shared` has the first block's tensors at the kernel's end, as NumPy arrays in logical order.
    `gpu` says what a GPU did with the same inputs, and is empty after `simulate`.
    """

    def __init__(self, survey: Survey) -> None:
        survey.require_sound()
        require_within_limits(survey)
        survey.require_writable()
        self.survey, self.name, self.geometry = survey, survey.facts.program.name, survey.geometry
        with_data = [buffer for buffer in survey.in_space("gmem") if buffer.array is not None]
        self.inputs = {buffer: buffer.download() for buffer in with_data}
        self.shared = SharedTensors()
        self.gpu = self.gpu_printed = ""
        self.on_gpu = False  # did a GPU run it to the end, and agree?

        machine = self._execute()
        self.findings: list[Finding] = machine.reporter.findings
        self.printed = "".join(machine.printed)
        self._contested = machine.contested
        for buffer in with_data:
            if buffer.is_written:
                buffer.upload(machine.stores[buffer].row_bytes())

    def _execute(self, contested: Any = None) -> Machine:
        survey = self.survey
        machine = Machine(survey, self.inputs, contested)
        named: dict[str, Tensor] = {}
        with survey.sweep("Simulating", blocks_per_batch(survey), follow_cuts=True) as batches:
            for lanes, events in batches:
                machine.start(lanes)
                for event in events:
                    machine.do(event)
                    if lanes.first == 0 and isinstance(event, Naming):
                        named.setdefault(event.name, event.tensor)
                if lanes.first == 0:
                    self._keep_shared(machine, named)
        return machine

    def _keep_shared(self, machine: Machine, named: dict[str, Tensor]) -> None:
        for name, tensor in named.items():
            if tensor.pointer.space == "smem" and is_common(tensor):
                values, _ = machine.stores[tensor.pointer.allocation].read(one_lane(tensor, (0, 0)))
                self.shared[name] = values.reshape(tensor.array_shape, order="F")

    @property
    def would_fault(self) -> bool:
        return any(finding.kind in FAULTS for finding in self.findings)

    def open_bytes(self) -> dict[Buffer, Any]:
        """For each written array, the bytes whose value on a GPU the mistakes leave open."""
        written = [buffer for buffer in self.inputs if buffer.is_written]
        if not self.findings:
            return {buffer: np.zeros(buffer.nbytes, bool) for buffer in written}
        # A race may come to light after its byte was read, so go again with all races known.
        machine = self._execute(self._contested)
        found = {}
        for buffer in written:
            store = machine.stores[buffer]
            unsure = (store.states != State.HELD)[: store.row] | self._contested.get(buffer, False)
            found[buffer] = store.by_byte(unsure)
        return found

    @cached_property
    def costs(self) -> Costs:
        """Wavefronts and sectors for each copy statement, counted by the hardware's rules."""
        return count_costs(self.survey)

    def trace(self, block: Any = 0) -> Trace:
        """One block's steps, by its number or its coordinate in the grid."""
        return Trace(self.survey, self.inputs, self.geometry.block_number(block))

    def __repr__(self) -> str:
        verdict = counted(len(self.findings), "finding") if self.findings else "no findings"
        head = f"{self.name}, simulated with {self.geometry}: {verdict}."
        gpu = [f"GPU: {self.gpu}"] if self.gpu else []
        shown = [str(finding) for finding in self.findings[:MOST_SHOWN]]
        if left := len(self.findings) - len(shown):
            shown.append(f".findings has {left:,} more. Many may follow from the first.")
        return "\n".join([head, *shown, *gpu])
