"""Tries each part of the course on this machine, and says how to get what is missing."""

import json
import platform
import re
import shlex
import sys
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec

import numpy as np

from ..algebra import CuteError, Layout
from ..cuda.device import find_gpu, why_no_gpu
from ..cuda.toolchain import MissingToolError, find_toolchain
from ..kernel import kernel
from ..language import copy, threadIdx
from ..tensors import (
    SM80_CP_ASYNC_CACHEGLOBAL,
    SM75_U32x4_LDSM_N,
    SM90_U32x4_STSM_N,
    Tensor,
    from_numpy,
    local_tile,
    uint128_t,
)
from ..views import show
from .lessons import lessons


@dataclass(frozen=True)
class Checkup:
    works: bool
    detail: str
    remedy: str = ""  # empty if it works, or if nothing could make it work here


def examine() -> bool:
    """Print the report. True if there is nothing to mend."""
    print(f"Python {platform.python_version()} at {sys.executable}")
    parts = {"Lessons": _lessons, "Model": _model, "Real CuTe": _compiler, "DSL": _dsl, "GPU": _gpu}
    healthy = True
    for name, diagnose in parts.items():
        try:
            found = diagnose()
        except Exception as error:  # whatever breaks in one part, the others still get their turn
            found = Checkup(False, f"{type(error).__name__}: {error}", _install_command())
        print(f"{'yes' if found.works else 'no':4} {name:10} {found.detail}", flush=True)
        if found.remedy:
            print(f"{'':15} Run: {found.remedy}")
            healthy = False
    return healthy


def copy_tiles(A: Tensor, B: Tensor) -> None:
    copy(local_tile(A, (4,), threadIdx.x), local_tile(B, (4,), threadIdx.x))


def _tensors() -> tuple[Tensor, Tensor]:
    return from_numpy(np.arange(128, dtype=np.int32)), from_numpy(np.zeros(128, np.int32))


def _lessons() -> Checkup:
    if not find_spec("jupyterlab"):
        return Checkup(False, "JupyterLab is not installed.", _install_command())
    detail = f"{len(lessons())} notebooks, JupyterLab {metadata.version('jupyterlab')}"
    return Checkup(True, detail)


def _model() -> Checkup:
    source, destination = _tensors()
    run = kernel(copy_tiles).simulate(source, destination, block=32)
    if run.findings or int(destination[127]) != 127:
        raise CuteError("The simulator got a plain copy wrong.")
    show(Layout((4, 8)))._repr_mimebundle_()
    return Checkup(True, "simulated a kernel and drew a layout")


def _compiler() -> Checkup:
    try:
        tools = find_toolchain()
    except MissingToolError as missing:
        if sys.platform == "linux" or platform.machine() == "AMD64":
            return Checkup(False, missing.what, _install_command())
        return Checkup(False, "NVIDIA makes no compiler for this system. The lessons still run.")
    kernel(copy_tiles).compile(*_tensors())
    detail = f"compiled a kernel with CUTLASS {tools.cutlass_version}, NVRTC {tools.nvrtc_version}"
    return Checkup(True, detail)


def _dsl() -> Checkup:
    """It is optional, so its absence is nothing to mend."""
    if find_spec("nvidia_cutlass_dsl"):
        return Checkup(True, f"NVIDIA's Python DSL {metadata.version('nvidia-cutlass-dsl')}")
    if sys.platform != "linux":
        return Checkup(False, "NVIDIA makes its Python DSL for Linux. Only dsl_kernel needs it.")
    return Checkup(False, f"Only dsl_kernel needs it: {_install_command('dsl')}")


def _gpu() -> Checkup:
    gpu = find_gpu()
    if gpu is None:
        if extra := re.search(r"extra (cuda1[23])", why_no_gpu()):
            return Checkup(False, why_no_gpu(), _install_command(extra[1]))
        return Checkup(False, f"{why_no_gpu()} Kernels are simulated.")
    run = kernel(copy_tiles).run(*_tensors(), block=32)
    atoms = ", ".join(
        f"{op.family} {'yes' if gpu.capability >= op.capability else f'no (sm_{op.capability})'}"
        for op in (SM75_U32x4_LDSM_N, SM80_CP_ASYNC_CACHEGLOBAL(uint128_t), SM90_U32x4_STSM_N)
    )
    return Checkup(run.on_gpu, f"{run.gpu}\n{'':15} Atoms on sm_{gpu.capability}: {atoms}")


def _install_command(extra: str = "") -> str:
    """Install again from where this copy came. Never by bare name: the project is not on PyPI."""
    installed = next(iter(metadata.distributions(name="cute-teach")), None)
    origin = json.loads((installed and installed.read_text("direct_url.json")) or "{}")
    by_uv = installed and (installed.read_text("INSTALLER") or "").strip() == "uv"
    if by_uv and origin.get("dir_info", {}).get("editable"):
        return f"uv run {extra and f'--extra {extra} '}cute-teach"
    wanted = f".{extra and f'[{extra}]'}"
    if "url" in origin:
        vcs = origin.get("vcs_info")
        url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
        wanted = f"cute-teach{wanted[1:]} @ {url}"
    if by_uv:
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, wanted])
    return shlex.join([sys.executable, "-m", "pip", "install", wanted])
