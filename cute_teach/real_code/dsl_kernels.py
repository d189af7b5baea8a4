"""`dsl_kernel`: a `@cute.jit` function of NVIDIA's Python DSL, and the kernel that it launches."""

import inspect
import linecache
import re
import shlex
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from math import gcd
from pathlib import PurePath
from typing import TYPE_CHECKING

from ..algebra.errors import CuteError
from ..algebra.layout import Layout, integer_modes
from ..algebra.modes import depth
from ..algebra.pasted_noise import COLOUR
from ..cuda.cache import digest, keep, path_for
from ..cuda.compiler import Compiled
from ..cuda.ptx_job import SIMULATED, Memory, PtxJob, is_array
from ..cuda.toolchain import MissingToolError
from ..kernel import BaseKernel, Request
from ..machine.buffers import KernelPointer
from ..machine.lanes import Geometry
from ..ptx.ptx_workload import PtxKernel
from ..tensors.pointers import Pointer
from .dsl_host import find_launch

if TYPE_CHECKING:
    from cutlass.base_dsl.jit_executor import JitCompiledFunction

_DSL_TYPES = {
    "bool_t": "Boolean",
    "half_t": "Float16",
    "bfloat16_t": "BFloat16",
    **{f"{kind}{n}_t": f"{kind.title()}{n}" for kind in ("int", "uint") for n in (8, 16, 32, 64)},
    "int4_t": "Int4",
    "float32_t": "Float32",
    "float64_t": "Float64",
}
_WIDEST_ACCESS = 16  # bytes: the DSL is promised as much of this alignment as an array has
# The host's code sees array n at _FIRST_ADDRESS + n * _APART, which no number is likely to be.
_FIRST_ADDRESS, _APART = 0x7A5C << 48, 1 << 40


class DslRefusalError(CuteError):
    """`cause` has what the DSL's compiler said, if it got that far."""

    def __init__(self, error: Exception) -> None:
        self.cause = COLOUR.sub("", str(getattr(error, "cause", None) or ""))
        reason = re.search("' op (.*)", self.cause)
        said = reason[1] if reason else f"{COLOUR.sub('', str(error))}\n{self.cause}".strip()
        super().__init__(said or f"The DSL refuses this with a bare {type(error).__name__}.")


class DslKernel(BaseKernel):
    """Its own `.launch(...)` gives the grid, the block and the shared memory."""

    default_arch = f"sm_{SIMULATED}"

    def __init__(self, function: Callable[..., object]) -> None:
        if not callable(function):
            raise CuteError(f"dsl_kernel takes a @cute.jit function, not {function!r:.60}.")
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__)

    def job(self, request: Request) -> PtxJob:
        if not find_spec("nvidia_cutlass_dsl"):
            raise MissingToolError(
                f"{self.name} needs NVIDIA's Python DSL, which this Python lacks.",
                fix="Install cute-teach with the extra dsl. NVIDIA makes it for Linux.",
            )
        if (request.grid, request.block, request.shared, request.source) != (None, None, 0, None):
            raise CuteError(
                f"{self.name} launches its own kernel, so it takes no grid= or the like.",
                fix=f"Pass only its arguments: {self.name}.simulate(A, B).",
            )
        is_plain = inspect.isfunction(self.function) and not hasattr(self.function, "__wrapped__")
        if is_plain or getattr(self.function, "_decorator_kind", "") == "kernel":
            raise CuteError(
                f"{self.name} is no @cute.jit function.",
                fix="Give dsl_kernel the @cute.jit function that launches your @cute.kernel.",
            )
        named = self._named(request.args)
        for name, value in named.items():
            _refuse_foreign_memory(name, value)
        memory = Memory.of(named)
        traced, passed = _for_the_dsl(named, memory, inspect.signature(self.function))
        compiled, code = _compile(self.function, traced, self.default_arch)
        if "cp.async.bulk.tensor" in code.ptx and not request.only_compiles:
            raise CuteError(
                f"{self.name} uses TMA, which runs here only in a C++ kernel.",
                why="The DSL encodes its descriptors itself, in a format that is not published.",
                fix="Pass make_tma_copy(...) to a C++ kernel. compile(...) still works.",
            )
        launch = find_launch(self.name, compiled, code.ptx, passed)
        pointers = list(memory.pointers.values())
        return _DslJob(
            name=self.name,
            memory=memory,
            pieces=[list(_pieces(each, pointers)) for each in launch.parameters],
            geometry=Geometry.of(launch.grid, launch.block),
            shared=launch.shared,
            function=self.function,
            traced=traced,
            simulated=code,
            entry=launch.entry,
        )

    def _named(self, args: Sequence[object]) -> dict[str, object]:
        signature = inspect.signature(self.function)
        try:
            given = signature.bind(*args).arguments
        except TypeError as error:
            listed = ", ".join(signature.parameters)
            raise CuteError(f"{self.name} takes ({listed}): {error}.") from None
        names = [*given, *(f"argument {n + 1}" for n in range(len(given), len(args)))]
        return dict(zip(names, args, strict=False))

    def __repr__(self) -> str:
        return f"<DSL kernel {self.name}({', '.join(inspect.signature(self.function).parameters)})>"


def dsl_kernel(jit_function: Callable[..., object]) -> DslKernel:
    """A kernel from a `@cute.jit` function that launches one. Call `.simulate(*arrays)`."""
    return DslKernel(jit_function)


@dataclass(kw_only=True)
class _DslJob(PtxJob):
    function: Callable[..., object]
    traced: list[object]
    simulated: Compiled
    entry: str

    @property
    def kernel(self) -> PtxKernel:
        """Findings cite the file, or the cell, that holds the `@cute.kernel` function."""
        ptx = self.simulated.ptx
        files = dict(re.findall(r'\.file\s+(\d+)\s+"([^"]*)"', ptx))
        first = re.search(r"\.loc\s+(\d+)", ptx)
        path = files[first[1]] if first else ""
        lines = linecache.getlines(path) or linecache.getlines(PurePath(path).name)
        return PtxKernel(self.name, ptx, self.entry, "Python", path, "".join(lines))

    @property
    def code(self) -> Sequence[str]:
        return re.sub(r"(//|\.loc\b|\.file\b).*", "", self.simulated.ptx).split()

    def compile(self, arch: str) -> Compiled:
        if arch == self.simulated.arch:
            return self.simulated
        return _compile(self.function, self.traced, arch)[1]


def _refuse_foreign_memory(name: str, value: object) -> None:
    """The DSL would take its address as it is, and the simulator knows no array there."""
    if isinstance(value, tuple | list):
        for part in value:
            _refuse_foreign_memory(name, part)
    elif type(value).__module__ == "cutlass.cute.runtime" or (
        hasattr(value, "__dlpack__") and not is_array(value)
    ):
        raise CuteError(
            f"The argument {name} is another library's tensor or pointer.",
            fix="Pass the NumPy or CuPy array itself, without from_dlpack or make_ptr.",
        )


def _compile(
    function: Callable[..., object], args: Sequence[object], arch: str
) -> tuple["JitCompiledFunction", Compiled]:
    from cutlass import cute

    with tempfile.TemporaryDirectory() as folder:
        kept = f"--keep-ptx --keep-cubin --dump-dir {shlex.quote(folder)}"
        try:
            compiled = cute.compile(
                function, *args, options=f"--gpu-arch {arch} --generate-line-info {kept}"
            )
        except Exception as error:
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            modules = type(error).__module__, frame.f_globals.get("__name__", "")
            if not any(module.startswith("cutlass.") for module in modules):
                raise  # a slip in the user's own Python, which its traceback shows best
            raise DslRefusalError(error) from None
        ptx, machine_code = compiled.__ptx__ or "", compiled.__cubin__ or b""
    cubin = path_for(f"{digest(machine_code)}.cubin")
    keep(cubin, machine_code)
    return compiled, Compiled(arch, ptx.rstrip("\0"), cubin)


def _for_the_dsl(
    named: dict[str, object], memory: Memory, signature: inspect.Signature
) -> tuple[list[object], list[object]]:
    """The arguments to compile with, and those to call the host's code with.

    An array becomes a tensor with a static layout, of which only the address crosses.
    """
    import cutlass
    from cutlass.cute.runtime import make_fake_tensor, make_ptr

    traced, passed = dict(named), dict(named)
    for number, (name, pointer) in enumerate(memory.pointers.items()):
        layout = memory.tensors[name].layout
        if not (pointer.dtype.name in _DSL_TYPES and type(layout) is Layout and depth(layout) < 2):
            raise CuteError(
                f"The argument {name}, of {pointer.dtype} with the layout {layout}, has no "
                "counterpart among the DSL's arguments.",
                fix="Pass a plain array, and tile, recast or swizzle it in the @cute.jit function.",
            )
        dtype = getattr(cutlass, _DSL_TYPES[pointer.dtype.name])
        aligned = gcd(_WIDEST_ACCESS, int(pointer.address) // 8)
        address = _FIRST_ADDRESS + number * _APART + int(pointer.address) // 8
        passed[name] = make_ptr(dtype, address, cutlass.AddressSpace.gmem, assumed_align=aligned)
        declared = signature.parameters[name].annotation if name in signature.parameters else None
        if isinstance(named[name], Pointer) or declared is cutlass.cute.Pointer:
            traced[name] = passed[name]
        else:
            modes = zip(*((int(n), int(step)) for n, step in integer_modes(layout)), strict=True)
            traced[name] = make_fake_tensor(dtype, *modes, assumed_align=aligned)
    return list(traced.values()), list(passed.values())


def _pieces(parameter: bytes, pointers: list[KernelPointer]) -> Iterator[bytes | KernelPointer]:
    """Each word that holds an address in an array becomes a pointer into that argument."""
    for start in range(0, len(parameter), 8):
        word = parameter[start : start + 8]
        distance = int.from_bytes(word, "little") - _FIRST_ADDRESS
        number = round(distance / _APART)
        if 0 <= number < len(pointers):
            yield replace(pointers[number], address=8 * (distance - number * _APART))
        else:
            yield word
