"""Goes through a workload's whole grid, a batch of blocks at a time, and shows the progress."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from .core import Machine
from .events import Event
from .lanes import Lanes
from .progress_bar import progress
from .workload import Remeasured, Workload

Result = TypeVar("Result")


def until_measured(attempt: Callable[[], Result]) -> Result:
    """Start again each time that the workload learns more of its own accesses."""
    while True:
        with suppress(Remeasured):
            return attempt()


def sweep(
    work: Workload,
    doing: str,
    batches: Iterable[Lanes],
    see: Callable[[Lanes, Iterator[Event]], None],
    machine: Machine | None = None,
    with_lineage: bool = False,
) -> None:
    """`see` gets each batch's events. With a `machine`, each has just been carried out there."""

    def events(lanes: Lanes) -> Iterator[Event]:
        if machine:
            machine.start(lanes)
        for done, event in enumerate(work.events(lanes, with_lineage)):
            part = min(done / work.steps, 0.99) if work.steps else 0
            advance((lanes.first + part * lanes.count) / work.geometry.blocks)
            if machine:
                machine.do(event)
            yield event
        if machine:
            machine.finish()

    with progress(f"{doing} {work.name}") as advance:
        for lanes in batches:
            see(lanes, events(lanes))
