"""Before a launch: would the kernel fault? This needs addresses only, so it takes any size."""

from collections.abc import Iterator

from .events import Event, Move, Sync
from .fault_checks import check_barrier, check_faults
from .findings import Finding, Reporter
from .lanes import Lanes
from .sweep import sweep
from .workload import Workload

_BATCH_BITS = 1 << 26


def preflight(work: Workload) -> tuple[list[Finding], int]:
    """The faults, and how many bytes of global memory all threads read and write."""
    reporter, bits = Reporter(work.lines), 0

    def see(lanes: Lanes, events: Iterator[Event]) -> None:
        nonlocal bits
        for event in () if reporter.found else events:
            reporter.begin(lanes, event.line)
            if isinstance(event, Move):
                check_faults(event, reporter)
                in_global = (side for side in event.accesses if side.buffer.space == "gmem")
                bits += sum(side.count(lanes.shape) * side.bits for side in in_global)
            elif isinstance(event, Sync) and event.kind == "barrier":
                check_barrier(event.mask, event.absent, reporter)

    at_once = min(_BATCH_BITS // work.widest_statement, 1 << 19) // work.geometry.threads
    sweep(work, "Checking the addresses of", work.geometry.batches(max(at_once, 1)), see)
    return reporter.findings, bits // 8
