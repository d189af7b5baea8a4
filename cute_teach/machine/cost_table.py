"""What each statement's loads and stores cost the memory system, beside the ideal."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..hardware.costs import count_sectors, count_wavefronts, ideal_sectors, ideal_wavefronts
from ..hardware.counted_instructions import is_counted
from ..language.survey import Survey
from ..tensors.copy_ops import WARP
from .address_checks import check_faults
from .events import Access, Move
from .findings import Reporter
from .lanes import Lanes, by_warp
from .limits import BATCH

_UNITS = {"smem": "wavefronts", "gmem": "sectors"}


@dataclass
class Cost:
    """Totals over the whole grid. `count` is None where the hardware's rule isn't known."""

    line: int
    tensor: str
    op: str
    unit: str  # "wavefronts" in shared memory, "sectors" in global memory
    writes: bool
    instructions: int = 0  # warp-wide ones
    count: int | None = 0
    ideal: int = 0


class Costs(list[Cost]):
    """One entry for each side of each statement that touches shared or global memory.

    The totals leave out what isn't counted.
    """

    @property
    def wavefronts(self) -> int:
        return sum(cost.count or 0 for cost in self if cost.unit == "wavefronts")

    @property
    def sectors(self) -> int:
        return sum(cost.count or 0 for cost in self if cost.unit == "sectors")

    def __repr__(self) -> str:
        if not self:
            return "No access to shared or global memory is made, but for any that would fault."
        rows = [("line", "tensor", "instruction", "issued", "cost", "ideal", "ratio")]
        for cost in self:
            verdict = ("not counted", "", "")
            if cost.count is not None:
                ratio = cost.count / max(cost.ideal, 1)
                verdict = (f"{cost.count:,} {cost.unit}", f"{cost.ideal:,}", f"{ratio:.1f}x")
            rows.append((str(cost.line), cost.tensor, cost.op, f"{cost.instructions:,}", *verdict))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(
                f"{cell:{side}{width}}"
                for cell, side, width in zip(row, "><<>>>>", widths, strict=True)
            ).rstrip()
            for row in rows
        )


def count_costs(survey: Survey) -> Costs:
    costs: dict[Any, Cost] = {}
    reporter = Reporter(survey.facts.program)
    threads = survey.geometry.threads
    padding = -(-threads // WARP) * WARP // threads  # a short warp is counted as a whole one
    at_once = survey.blocks_at_once(4 * BATCH * survey.unit // padding)
    with survey.sweep("Counting the costs of", at_once) as batches:
        for lanes, events in batches:
            for move in events:
                if isinstance(move, Move):
                    reporter.begin(lanes, move.line)
                    _add_move(costs, move, reporter)
    return Costs(sorted(costs.values(), key=lambda cost: cost.line))


def _add_move(costs: dict[Any, Cost], move: Move, reporter: Reporter) -> None:
    if not move.dst:
        return
    for access, valid in zip(move.accesses, check_faults(move, reporter), strict=True):
        if (unit := _UNITS.get(access.buffer.space)) and valid.any():
            key = move.line, access.buffer.name, access.instruction, unit, access.writes
            _add(costs.setdefault(key, Cost(*key)), access, valid, move.dst, reporter.lanes)


def _add(cost: Cost, access: Access, valid: Any, target: Access, lanes: Lanes) -> None:
    def whole_batch(counts: Any) -> int:
        # Blocks with the same addresses share one entry of axis 2.
        return int(lanes.count // counts.shape[2] * counts.sum())

    threads, op = lanes.geometry.threads, access.instruction
    addresses, active = np.broadcast_arrays(
        by_warp(access.addresses >> 3, threads), by_warp(valid, threads)
    )
    cost.instructions += whole_batch(active.any(axis=-1))
    # An element smaller than a byte is read, changed and written back, as the compiler sees fit.
    if cost.count is None or access.bits < 8 or not (cost.unit == "sectors" or is_counted(op)):
        cost.count = None
    elif cost.unit == "wavefronts":
        cost.count += whole_batch(count_wavefronts(op, addresses, active))
        cost.ideal += whole_batch(ideal_wavefronts(op, addresses, active))
    else:
        into = by_warp(target.addresses >> 3, threads) if op.startswith("cp.async") else None
        cost.count += whole_batch(count_sectors(op, addresses, active, into))
        cost.ideal += whole_batch(ideal_sectors(op, addresses, active))
