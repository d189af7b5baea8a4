"""Runs the host's part of a DSL function on the CPU, to learn how it would launch its kernel.

The DSL compiles that part too, into code that calls CUDA's runtime. Here it calls us instead.
"""

import ctypes
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..algebra.errors import CuteError

if TYPE_CHECKING:
    from cutlass.base_dsl.jit_executor import JitCompiledFunction

_PARAMETER = re.compile(r"\.param\b[^,]*?\.[a-z]+(\d+)\b[^,\[]*(?:\[(\d+)\])?")
_GLOBAL_ACCESS = re.compile(r"llvm\.load .*: !llvm\.ptr<1> ->|llvm\.store .*, !llvm\.ptr<1>$", re.M)


class _Configuration(ctypes.Structure):
    """The start of CUDA's cudaLaunchConfig_t."""

    _fields_ = (
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared", ctypes.c_size_t),
    )


_LaunchKernel = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(_Configuration), ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p)
)
_SUCCEED = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 0)


@dataclass(frozen=True)
class HostLaunch:
    entry: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared: int
    parameters: list[bytes]


def find_launch(
    name: str, compiled: "JitCompiledFunction", ptx: str, args: Sequence[object]
) -> HostLaunch:
    from cutlass._mlir.execution_engine import ExecutionEngine

    entries = re.findall(r"\.entry (\w+)\(([^)]*)\)", ptx)
    _require_one(name, len(entries))
    (entry, declared), launches = entries[0], []
    sizes = [int(bits) // 8 * int(count or 1) for bits, count in _PARAMETER.findall(declared)]
    host_code = str(compiled.ir_module)
    if _GLOBAL_ACCESS.search(host_code):
        raise CuteError(
            f"{name} reads or writes a tensor's elements on the host.",
            why="They lie in the GPU's memory, so that would crash.",
            fix="Move that into the @cute.kernel function.",
        )

    def note(
        given: "ctypes._Pointer[_Configuration]", _: int, values: "ctypes.Array[ctypes.c_void_p]"
    ) -> int:
        parameters = [ctypes.string_at(values[i] or 0, size) for i, size in enumerate(sizes)]
        shape = given.contents
        launches.append(
            HostLaunch(entry, (*shape.grid,), (*shape.block,), shape.shared, parameters)
        )
        return 0

    engine, launch_kernel = ExecutionEngine(compiled.ir_module, opt_level=0), _LaunchKernel(note)
    for function in re.findall(r"llvm\.func @(_cu\w+)\(", host_code):
        stand_in = launch_kernel if function == "_cudaLaunchKernelEx" else _SUCCEED
        engine.raw_register_runtime(function, ctypes.cast(stand_in, ctypes.c_void_p))
    passed = compiled.execution_args.get_rectified_args_from_original_args(args, {})
    addresses, _owners = compiled.generate_execution_args(*passed)
    status = ctypes.c_int()
    packed = (ctypes.c_void_p * (len(addresses) + 1))(*addresses, ctypes.addressof(status))
    engine.lookup(compiled.function_name)(packed)
    _require_one(name, len(launches))
    return launches[0]


def _require_one(name: str, launches: int) -> None:
    if launches != 1:
        raise CuteError(
            f"{name} launches {launches or 'no'} kernels, and a run is of exactly one.",
            fix="Give dsl_kernel a @cute.jit function that calls kernel(...).launch(...) once.",
        )
