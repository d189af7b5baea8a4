"""CuTe C++ to PTX and machine code, by NVRTC."""

import os
import re
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..algebra.errors import CuteError
from .cache import digest, keep, path_for
from .compiler_process import compiler_process
from .diagnostics import explain_log
from .toolchain import MissingToolError, find_toolchain

# NVRTC's own cache would double ours, and start the driver in the compiler's process.
_OPTIONS = ("-std=c++17", "-default-device", "-DNDEBUG", "-w", "-no-cache")
_ACCESS = re.compile(
    r"^\s*(?:@!?%\w+\s+)?((?:ld|st)\.(?:global|shared)|cp\.async\.c[ag]|(?:ld|st)matrix)(\S*)(.*)",
    re.M,
)
_locks: dict[int, threading.Lock] = {}  # by process: a fork may inherit one that is held


class Listing(str):
    """Text that shows without quotes when it ends a cell."""

    __slots__ = ()
    __repr__ = str.__str__


@dataclass(frozen=True, repr=False)
class Compiled:
    """What real CuTe made of a kernel."""

    arch: str
    ptx: str
    cubin: Path

    @property
    def instructions(self) -> Counter[tuple[str, int]]:
        """How often each (memory instruction, bits for each thread) stands in the PTX."""
        return Counter((name, _bits(name, *rest)) for name, *rest in _ACCESS.findall(self.ptx))

    def lines(self, text: str) -> Listing:
        """The lines of the PTX that hold `text`."""
        found = (" ".join(line.split()) for line in self.ptx.splitlines() if text in line)
        return Listing("\n".join(found) or f"No line of the PTX holds {text!r}.")

    def __repr__(self) -> str:
        rows = (
            f"\n{n:5} x {name}, {bits} bits"
            for (name, bits), n in sorted(self.instructions.items())
        )
        return "Real CuTe compiles it. Memory instructions in the PTX:" + ("".join(rows) or " none")


@dataclass(frozen=True, repr=False)
class NotCompiled:
    """Stands in where there is no compiler, so that a lesson goes on."""

    reason: MissingToolError

    def __getattr__(self, name: str) -> Any:
        if name in ("ptx", "cubin", "instructions"):
            raise self.reason
        raise AttributeError(name)

    def lines(self, text: str) -> Listing:
        return Listing(self)

    def __repr__(self) -> str:
        return f"Not compiled. {self.reason}"


def _bits(name: str, modifiers: str, operands: str) -> int:
    if name.startswith("cp.async"):
        return 8 * int(re.findall(r"\], (\d+)", operands)[0])
    count = re.search(r"\.[vx](\d)", modifiers)
    each = 32 if name.endswith("matrix") else int(re.findall(r"\d+", modifiers)[-1])
    return each * (int(count[1]) if count else 1)


def arch_name(arch: Any) -> str:
    if not (found := re.fullmatch(r"(?:sm_?|compute_)?(\d{1,2})\.?(\d[af]?)", str(arch).strip())):
        raise CuteError(f"{arch!r:.60} is no GPU architecture.", fix='Write "sm_90" for an H100.')
    return f"sm_{found[1]}{found[2]}"


def compile_source(
    source: str, arch: str, *, identity: str | None = None, expect_edits: bool = False
) -> Compiled:
    """Sources with one `identity` share their result. It is the whole text, unless given.

    `expect_edits` spends memory and disk to make later versions of generated source quicker.
    """
    toolchain = find_toolchain()
    versions = toolchain.nvrtc_version, toolchain.cutlass_version
    key = digest(str(identity or source), arch, _OPTIONS, *versions)
    cubin, ptx = path_for(f"{key}.cubin"), path_for(f"{key}.ptx")
    if not (cubin.exists() and ptx.exists()):
        options = [*_OPTIONS, f"-arch={arch}", *(f"-I{folder}" for folder in toolchain.includes)]
        with _locks.setdefault(os.getpid(), threading.Lock()):
            answer = compiler_process().compile(source, options, expect_edits)
        if answer.error_log is not None:
            raise explain_log(answer.error_log, source)
        keep(ptx, answer.ptx)
        keep(cubin, answer.cubin)
    return Compiled(arch, ptx.read_text(encoding="utf-8"), cubin)
