"""A Python kernel with its arguments: compiles it, checks its addresses, prepares its launch."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from ..algebra.errors import CuteError, UnsoundError
from ..language.checked_kernel import CheckedKernel
from ..language.cpp import Translation, translate
from ..language.python_workload import PythonWorkload
from ..language.values import Storage
from ..machine.buffers import Buffer
from ..machine.preflight import preflight
from ..machine.progress_bar import progress
from ..tensors.pointers import Pointer
from .cache import digest, keep, package_digest, path_for
from .compiler import Compiled, arch_name, compile_source
from .device import Gpu, GpuLimitError
from .diagnostics import CompileError
from .launch import Launch

_KNOWN_GPUS = {75: "a T4", 80: "an A100", 90: "an H100"}


@dataclass(frozen=True)
class Job:
    """`edited` is C++ that the learner changed, to use in place of the kernel's own."""

    work: PythonWorkload
    edited: str | None = None

    @property
    def checked(self) -> CheckedKernel:
        return self.work.checked

    @cached_property
    def translation(self) -> Translation:
        return translate(self.checked)

    @property
    def name(self) -> str:
        return self.checked.program.name

    @property
    def buffers(self) -> list[Buffer]:
        return self.work.in_space("gmem")

    @cached_property
    def parameters(self) -> tuple[int | tuple[int, int], ...]:
        return tuple(
            self._place(p.value) if isinstance(p.value, Pointer) else p.value
            for p in self.translation.parameters
        )

    def _place(self, pointer: Pointer) -> tuple[int, int]:
        assert isinstance(pointer.allocation, Storage)
        bound = self.work.pointers[pointer.allocation.name]
        assert bound.argument
        return self.buffers.index(bound.argument.buffer), int(bound.address) // 8

    @cached_property
    def code(self) -> list[str]:
        """The generated C++ without its comments and spacing."""
        return re.sub(r"//.*", "", self.translation.source).split()

    @cached_property
    def key(self) -> str:
        """A hash of all that decides a timing: the code, the arguments' memory and the launch."""
        geometry, shared = self.work.geometry, int(self.checked.shared_bytes)
        sizes = [int(buffer.nbytes) for buffer in self.buffers]
        arguments = json.dumps(self.parameters)  # says which pointers share an array, and where
        return digest(self.code, arguments, sizes, geometry.grid, geometry.block, shared)

    def compile(self, arch: str) -> Compiled:
        if self.edited is None:
            self.require_instructions(int(re.findall(r"\d+", arch)[0]), arch)
        source, identity = self.edited or self.translation.source, self.edited or repr(self.code)
        try:
            with progress(f"Compiling {self.name} with real CuTe"):
                compiled = compile_source(source, arch, identity=identity)
        except CompileError as error:
            if self.edited is None:
                self._add_python_line_and_advice(error)
            raise error.with_traceback(None) from None
        if complaint := compiled.missing_instruction:
            raise GpuLimitError(
                f"For {arch}, CuTe compiles an atom of {self.name} to a trap: {complaint}",
                fix="Use a UniversalCopy atom there, or an architecture that has the instruction.",
            )
        return compiled

    def _add_python_line_and_advice(self, error: CompileError) -> None:
        checked = self.checked
        for python, cpp in self.translation.lines.items():
            if cpp == error.cpp_line:
                error.place = checked.program.place(python)
        if checked.error and not isinstance(checked.error, UnsoundError):
            error.why, error.fix = f"{checked.error.what} {checked.error.why}", checked.error.fix

    def require_instructions(self, capability: int, target: str) -> None:
        for op in self.checked.ops:
            if op.capability > capability:
                raise GpuLimitError(
                    f"{target} is too old for {op.family}: {op} needs sm_{op.capability} "
                    f"({_KNOWN_GPUS[op.capability]}) or later.",
                    fix="Use a UniversalCopy atom there. The simulator runs every atom.",
                )

    def launch_on(self, gpu: Gpu) -> Launch:
        shared, geometry = self.checked.shared_bytes, self.work.geometry
        if self.edited is None:
            self.require_instructions(gpu.capability, f"This {gpu.name} (sm_{gpu.capability})")
        if shared > gpu.shared_bytes:
            raise GpuLimitError(
                f"{self.name} needs {shared:,} bytes of shared memory, and this {gpu.name} gives a "
                f"block {gpu.shared_bytes:,}.",
                fix="Use a smaller tile, or fewer stages.",
            )
        compiled = self.compile(arch_name(gpu.capability))
        if self.edited is not None:
            self._require_same_entry(compiled)
        prints = self.checked.prints or self.edited is not None
        entry = self.translation.entry
        return Launch(
            str(compiled.cubin),
            entry,
            self.parameters,
            geometry.grid,
            geometry.block,
            shared,
            prints,
        )

    def _require_same_entry(self, compiled: Compiled) -> None:
        entry, expected = self.translation.entry, self.translation.parameters
        signature = re.search(rf"\.entry {entry}\(([^)]*)\)", compiled.ptx)
        widths = re.findall(r"\.param \.\w(\d+)", signature[1]) if signature else None
        if widths != ["32" if p.cpp_type == "int" else "64" for p in expected]:
            listed = ", ".join(f"{p.cpp_type} {p.name}" for p in expected)
            raise CuteError(
                "The edited C++ no longer has the function that the launch calls.",
                fix=f'Keep extern "C" __global__ void {entry}({listed}).',
            )

    def require_safe(self) -> int:
        """Refuse a kernel that would fault. Returns the bytes of global memory that it moves."""
        verdict = path_for(f"{digest(self.key, package_digest())}.safe")
        if verdict.exists():
            return int(verdict.read_text())
        faults, moved = preflight(self.work)
        if faults:
            raise CuteError(
                f"{self.name} was not launched, because it would fault.\n{faults[0].message}"
            )
        keep(verdict, str(moved).encode())
        return moved
