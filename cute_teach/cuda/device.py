"""Is there a GPU that we can launch on, and if not, why?"""

import importlib.util
from dataclasses import dataclass
from functools import cache
from importlib import metadata

from ..algebra.errors import CuteError
from .toolchain import MissingToolError, find_toolchain

_OLDEST_FOR_CUDA_13 = 75  # sm_75


class GpuLimitError(CuteError):
    """The kernel may be right, but this GPU is too old or too small for it."""


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: int  # 90 is sm_90
    shared_bytes: int  # the most that a block can have


def find_gpu() -> Gpu | None:
    found = _probe()
    return found if isinstance(found, Gpu) else None


def why_no_gpu() -> str:
    found = _probe()
    return "" if isinstance(found, Gpu) else found


def require_gpu() -> Gpu:
    if gpu := find_gpu():
        return gpu
    raise MissingToolError(
        f"Can't launch. {why_no_gpu()}",
        fix="Use .run(...), which simulates anywhere. `cute-teach doctor` says what is missing.",
    )


def _probe() -> Gpu | str:
    """CuPy's current device, or why there is none to launch on."""
    if obstacle := _setup_obstacle():
        return obstacle
    import cupy

    return _describe(cupy.cuda.Device().id)


@cache
def _setup_obstacle() -> str:
    """What the driver or the installed packages lack, or "" if nothing."""
    try:
        from cuda.bindings import driver

        (status,) = driver.cuInit(0)
    except ImportError:
        return "NVIDIA's CUDA packages aren't installed here."
    except RuntimeError:
        return "This machine has no NVIDIA driver."
    if status != driver.CUresult.CUDA_SUCCESS:
        return f"The NVIDIA driver finds no GPU to use ({status.name})."
    cuda = driver.cuDriverGetVersion()[1] // 1000
    if cuda < 12:
        return f"The NVIDIA driver knows CUDA {cuda}, and launching needs 12: update the driver."
    names = driver.CUdevice_attribute
    major = driver.cuDeviceGetAttribute(names.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0)[1]
    minor = driver.cuDeviceGetAttribute(names.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0)[1]
    usable = min(cuda, 13) if 10 * major + minor >= _OLDEST_FOR_CUDA_13 else 12
    return _package_obstacle(usable)


def _package_obstacle(cuda: int) -> str:
    """`cuda` is the newest major version that both the driver and the GPU can use."""
    extra = f"install cute-teach with the extra cuda{cuda}"
    cupys = [name for name in ("cupy-cuda12x", "cupy-cuda13x") if _is_installed(name)]
    if len(cupys) > 1:
        return f"Two CuPys overwrite each other: uninstall {' and '.join(cupys)}, then {extra}."
    if not importlib.util.find_spec("cupy"):
        return f"There is a GPU, but no CuPy to launch with: {extra}."
    try:
        compiler = int(find_toolchain().nvrtc_version.split(".")[0])
    except CuteError as error:
        return error.what
    if cuda < compiler:
        return f"This GPU and driver need CUDA {cuda}, and the compiler is {compiler}'s: {extra}."
    try:
        import cupy

        cupy.cuda.Device()
    except (ImportError, RuntimeError, TypeError) as error:
        return f"CuPy doesn't start ({str(error).strip().splitlines()[0]}): {extra}."
    return ""


def _is_installed(name: str) -> bool:
    return any(metadata.distributions(name=name))


@cache
def _describe(device: int) -> Gpu | str:
    import cupy
    from cuda.bindings import nvrtc

    found = cupy.cuda.runtime.getDeviceProperties(device)
    capability = 10 * found["major"] + found["minor"]
    if capability not in nvrtc.nvrtcGetSupportedArchs()[1]:
        return (
            f"NVRTC {find_toolchain().nvrtc_version} can't compile for this GPU, sm_{capability}."
        )
    return Gpu(found["name"].decode(), capability, found["sharedMemPerBlockOptin"])
