"""Before a launch: would the kernel fault? This needs addresses only, so it takes any size."""

from ..language.survey import Survey
from .address_checks import check_barrier, check_faults
from .events import Move, Sync
from .findings import Finding, Reporter

_BATCH_BITS = 1 << 26


def preflight(survey: Survey) -> tuple[list[Finding], int]:
    """The faults, and how many bytes of global memory all threads read and write."""
    reporter, bits, geometry = Reporter(survey.facts.program), 0, survey.geometry
    at_once = min(_BATCH_BITS // survey.widest_statement, 1 << 19) // geometry.threads
    with survey.sweep("Checking the addresses of", max(at_once, 1)) as batches:
        for lanes, events in batches:
            for event in events:
                reporter.begin(lanes, event.line)
                if isinstance(event, Move):
                    check_faults(event, reporter)
                    in_global = (side for side in event.accesses if side.buffer.space == "gmem")
                    bits += sum(side.count(lanes.shape) * side.bits for side in in_global)
                elif isinstance(event, Sync) and event.kind == "barrier":
                    check_barrier(event, reporter)
            if reporter.found:
                break
    return reporter.findings, bits // 8
