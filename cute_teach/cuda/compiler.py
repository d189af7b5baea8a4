"""CuTe C++ to PTX and machine code, by NVRTC."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ..algebra.errors import CuteError
from .cache import digest, keep, path_for
from .headers import headers_key, mended_headers
from .nvrtc import run_nvrtc
from .toolchain import MissingToolError, find_toolchain

_OPTIONS = (
    "-std=c++17",
    "-default-device",
    "-DNDEBUG",
    "-no-cache",  # NVRTC's own cache would double ours, and start the driver in its process
)
_ACCESS = re.compile(
    r"^\s*(?:@!?%\w+\s+)?"
    r"((?:ld|st)\.(?:global|shared|local)|cp\.async\.c[ag]|(?:ld|st)matrix)(\S*)(.*)",
    re.M,
)
_TRAP = re.compile(r"^\s*(?:@!?%\w+\s+)?(?:trap|brkpt);", re.M)
_STRING = re.compile(r"\$str\S*\[\d+\] = \{([\d, ]+)\}")


class PtxLines(str):
    """Text that shows without quotes when it ends a cell."""

    __slots__ = ()
    __repr__ = str.__str__


@dataclass(frozen=True, repr=False)
class Compiled:
    """What real CuTe made of a kernel."""

    arch: str
    ptx: str
    cubin: Path | None  # the machine code, of which a `compute_` architecture has none
    warnings: str = ""  # as `own_warnings` lists them

    @property
    def instructions(self) -> Counter[tuple[str, int]]:
        """How often each (memory instruction, bits for each thread) stands in the PTX."""
        return Counter((name, _bits(name, *rest)) for name, *rest in _ACCESS.findall(self.ptx))

    @property
    def missing_instruction(self) -> str:
        """CuTe's complaint, if it put a trap in place of an atom that the architecture lacks."""
        strings = (bytes(map(int, codes.split(","))) for codes in _STRING.findall(self.ptx))
        complaints = (s for s in strings if re.match(rb"(Trying|Attempting) to use|Support for", s))
        found = next(complaints, b"") if _TRAP.search(self.ptx) else b""
        return found.decode(errors="replace").rstrip("\0\n")

    def lines(self, text: str) -> PtxLines:
        """The lines of the PTX that hold `text`."""
        found = (" ".join(line.split()) for line in self.ptx.splitlines() if text in line)
        return PtxLines("\n".join(found) or f"No line of the PTX holds {text!r}.")

    def __repr__(self) -> str:
        rows = (
            f"\n{n:5} x {name}, {bits} bits"
            for (name, bits), n in sorted(self.instructions.items())
        )
        verdict = "Real CuTe compiles it."
        if _TRAP.search(self.ptx):
            verdict = "The compiled code has a trap, which stops the kernel if a thread reaches it."
        return f"{verdict} Memory instructions in the PTX:" + ("".join(rows) or " none")


@dataclass(frozen=True, repr=False)
class NotCompiled:
    """Stands in where there is no compiler, so that a lesson goes on."""

    reason: MissingToolError

    def __getattr__(self, name: str) -> NoReturn:
        if name in ("ptx", "cubin", "instructions"):
            raise self.reason
        raise AttributeError(name)

    def lines(self, text: str) -> PtxLines:
        return PtxLines(self)

    def __repr__(self) -> str:
        return f"Not compiled. {self.reason}"


def _bits(name: str, modifiers: str, operands: str) -> int:
    if name.startswith("cp.async"):
        return 8 * int(re.findall(r"\], (\d+)", operands)[0])
    count = re.search(r"\.[vx](\d)", modifiers)
    each = 32 if name.endswith("matrix") else int(re.findall(r"\d+", modifiers)[-1])
    return each * (int(count[1]) if count else 1)


def arch_name(arch: str | float) -> str:
    """NVRTC's name for an architecture: "sm_90" for 90, and "sm_100a" for 100."""
    if not (found := re.fullmatch(r"(?:sm_?|compute_)?(\d{1,2})\.?(\d[af]?)", str(arch).strip())):
        raise CuteError(f"{arch!r:.60} is no GPU architecture.", fix='Write "sm_90" for an H100.')
    number = found[1] + found[2]
    if number.isdigit() and 100 <= int(number) <= 121:
        return f"sm_{number}a"  # for the plain targets, CuTe compiles stmatrix to a trap
    return f"sm_{number}"


def compile_source(
    source: str, arch: str, *, options: Sequence[str] = (), identity: str | None = None
) -> Compiled:
    """Compile, or fetch from the cache. An `arch` such as "compute_90a" stops at the PTX.

    `options` are further options for NVRTC. Sources with one `identity` share their result. It is
    the whole text, unless given.
    """
    toolchain, headers = find_toolchain(), headers_key(source, options)
    key = digest(str(identity or source), arch, _OPTIONS, tuple(options), headers)
    ptx, cubin, warnings = paths = [path_for(f"{key}.{kind}") for kind in ("ptx", "cubin", "log")]
    if not all(path.exists() for path in paths):
        includes = [f"-I{folder}" for folder in (mended_headers(), *toolchain.includes)]
        outputs = run_nvrtc(source, [*_OPTIONS, f"-arch={arch}", *includes, *options], headers)
        for path, contents in zip(paths, outputs, strict=True):
            keep(path, contents)
    machine_code = None if arch.startswith("compute_") else cubin
    return Compiled(arch, ptx.read_text("utf-8"), machine_code, warnings.read_text("utf-8"))
