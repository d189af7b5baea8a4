"""What the machine is given to run: a kernel with its arguments, grid and block."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from ..algebra.errors import CuteError
from ..tensors.pointers import Space
from ..tensors.tensor import Tensor
from .buffers import Argument, Buffer
from .events import Event
from .lanes import Geometry, Lanes
from .progress_bar import progress


@dataclass(frozen=True)
class SourceText:
    """A kernel in one language. `lines` maps an event's line number to its place in `text`."""

    language: str
    text: str
    lines: Mapping[int, int]  # places count from 0
    first_number: int | None = None  # of the text's first line, if findings cite its numbers


@dataclass
class Workload(ABC):
    name: str
    lines: Mapping[int, str]  # the statements that findings quote
    geometry: Geometry
    buffers: list[Buffer]
    tensors: dict[str, Tensor] = field(default_factory=dict)  # known before the kernel starts
    unit: int = 128  # the bits of the narrowest access
    widest_statement: int = 1  # the most bits that one thread moves in one statement
    shared_bytes: int = 0
    steps: int = 0  # the events of one batch of blocks, where that is known beforehand

    @abstractmethod
    def events(self, lanes: Lanes, with_lineage: bool = False) -> Iterator[Event]:
        """What these lanes do. `with_lineage`, each tensor also knows how it was cut."""

    @abstractmethod
    def require_short(self) -> None:
        """Refuse a run that is known to take too long."""

    @abstractmethod
    def sources(self) -> list[SourceText]:
        """The kernel's text, for a view to show."""

    @abstractmethod
    def axes_read(self, variable: str) -> list[int]:
        """Which of x (0), y and z the kernel reads of `threadIdx` or `blockIdx`."""

    def in_space(self, space: Space) -> list[Buffer]:
        return [buffer for buffer in self.buffers if buffer.space == space]

    @property
    def arguments(self) -> list[Argument]:
        return [argument for buffer in self.buffers for argument in buffer.arguments]

    def require_writable(self) -> None:
        for argument in self.arguments:
            if argument.is_written and not argument.writable:
                raise CuteError(
                    f"The kernel writes to {argument.name}, whose array is read-only.",
                    fix="Pass a .copy() of the array.",
                )

    def blocks_at_once(self, bits: int) -> int:
        """How many blocks move about `bits` in their widest statement, or hold as many."""
        threads = self.geometry.threads
        held = threads * sum(b.nbytes for b in self.in_space("rmem")) + self.shared_bytes
        return max(1, bits // max(self.widest_statement * threads, 2 * held))

    def sweep(
        self,
        doing: str,
        at_once: int,
        see: Callable[[Lanes, Iterator[Event]], None],
        with_lineage: bool = False,
    ) -> None:
        """Go through the whole grid, `at_once` blocks at a time, and show how far it has come."""

        def events(lanes: Lanes) -> Iterator[Event]:
            for done, event in enumerate(self.events(lanes, with_lineage)):
                part = min(done / max(self.steps, 1), 0.99)
                advance((lanes.first + part * lanes.count) / self.geometry.blocks)
                yield event

        with progress(f"{doing} {self.name}") as advance:
            for lanes in self.geometry.batches(at_once):
                see(lanes, events(lanes))
