"""Use the GPU from a worker process, because a fault ends a process's use of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..algebra.errors import CuteError
from .launch import HostBytes, Launch, reporting_full_memory, to_gpu
from .worker import Result, Worker, WorkerDiedError

TIMEOUT = 30  # seconds


class GpuFaultError(Exception):
    """The kernel faulted, or never ended."""


@dataclass(frozen=True)
class LaunchOutcome:
    memory: list[HostBytes]
    printed: str = ""
    fault: str = ""


def run_isolated(launch: Launch, memory: list[HostBytes | int]) -> LaunchOutcome:
    """`memory` has NumPy arrays of bytes, or sizes. They are left as they are."""
    try:
        return in_own_process(partial(run_on_copies, launch, memory))
    except GpuFaultError as fault:
        return LaunchOutcome([], fault=str(fault))


def run_on_copies(launch: Launch, contents: list[HostBytes | int]) -> LaunchOutcome:
    memory = [to_gpu(each) for each in contents]
    printed = launch.run(memory)
    return LaunchOutcome([each.get() for each in memory], printed)


def in_own_process(work: Callable[[], Result]) -> Result:
    import cupy

    on_this_gpu, worker = partial(_on_device, cupy.cuda.Device().id, work), Worker()
    try:
        return worker.call(on_this_gpu, TIMEOUT)
    except TimeoutError as error:
        raise GpuFaultError(str(error)) from None
    except WorkerDiedError as error:
        raise CuteError(f"The launch's process {error}") from None
    finally:
        worker.stop()


def _on_device(device: int, work: Callable[[], Result]) -> Result:
    import cupy

    with reporting_full_memory():
        cupy.cuda.Device(device).use()
    try:
        return work()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise GpuFaultError(str(error)) from None
