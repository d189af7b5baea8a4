"""What `simulate`, `run`, `compile`, `launch` and `bench` need of a kernel with its arguments."""

from abc import ABC, abstractmethod

from ..algebra.errors import CuteError
from ..machine.buffers import Buffer, KernelPointer
from ..machine.findings import Finding
from ..machine.workload import Workload
from .compiler import Compiled
from .device import Gpu, GpuLimitError
from .launch import Launch, Place


class Launchable(ABC):
    name: str
    # Its addresses rest on no data, so all of them can be checked, at any size, before a launch.
    has_fixed_addresses = False

    @property
    @abstractmethod
    def work(self) -> Workload:
        """What the simulator runs."""

    @property
    @abstractmethod
    def buffers(self) -> list[Buffer]:
        """The global memory behind the arguments."""

    @property
    @abstractmethod
    def key(self) -> str:
        """A hash of all that decides a timing: the code, the arguments' memory and the launch."""

    @abstractmethod
    def compile(self, arch: str) -> Compiled: ...

    @abstractmethod
    def launch_on(self, gpu: Gpu) -> Launch: ...

    @abstractmethod
    def require_safe(self) -> int:
        """Refuse a kernel that would fault or hang. Returns the global bytes that it moves."""

    def require_sound(self) -> None:  # noqa: B027
        """Raise what the model knows that CuTe would refuse, or get wrong."""

    def require_compilable(self) -> None:  # noqa: B027
        """Raise what the model knows that CuTe would refuse."""

    def place_of(self, pointer: KernelPointer) -> Place:
        assert pointer.argument
        return self.buffers.index(pointer.argument.buffer), int(pointer.address) // 8

    def require_shared_memory(self, nbytes: int, gpu: Gpu) -> None:
        if nbytes > gpu.shared_bytes:
            raise GpuLimitError(
                f"{self.name} needs {nbytes:,} bytes of shared memory, and this {gpu.name} gives a "
                f"block {gpu.shared_bytes:,}.",
                fix="Use a smaller tile, or fewer stages.",
            )

    def require_no_trap(self, compiled: Compiled) -> Compiled:
        if complaint := compiled.missing_instruction:
            raise GpuLimitError(
                f"For {compiled.arch}, CuTe compiles an atom of {self.name} to a trap: {complaint}",
                fix="Use a UniversalCopy atom there, or an architecture that has the instruction.",
            )
        return compiled

    def refuse(self, findings: list[Finding]) -> None:
        if findings:
            harm = "hang" if findings[0].kind == "deadlock" else "fault"
            raise CuteError(
                f"{self.name} was not launched, because it would {harm}.\n{findings[0].message}"
            )
