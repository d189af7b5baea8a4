"""Launch in a worker process, because a fault ends a process's use of the GPU."""

from dataclasses import dataclass
from functools import partial

from ..algebra.errors import CuteError
from .launch import HostBytes, Launch, reporting_full_memory, to_gpu
from .worker import Worker, WorkerDiedError

TIMEOUT = 30  # seconds


@dataclass(frozen=True)
class LaunchOutcome:
    memory: list[HostBytes]
    printed: str = ""
    fault: str = ""


def run_isolated(launch: Launch, memory: list[HostBytes | int]) -> LaunchOutcome:
    """`memory` has NumPy arrays of bytes, or sizes. They are left as they are."""
    import cupy

    work, worker = partial(_launch, launch, memory, cupy.cuda.Device().id), Worker()
    try:
        return worker.call(work, TIMEOUT)
    except TimeoutError as error:
        return LaunchOutcome([], fault=str(error))
    except WorkerDiedError as error:
        raise CuteError(f"The launch's process {error}") from None
    finally:
        worker.stop()


def _launch(launch: Launch, contents: list[HostBytes | int], device: int) -> LaunchOutcome:
    import cupy

    with reporting_full_memory():
        cupy.cuda.Device(device).use()
    memory = [to_gpu(each) for each in contents]
    try:
        printed = launch.run(memory)
    except cupy.cuda.runtime.CUDARuntimeError as error:
        return LaunchOutcome([], fault=str(error))
    return LaunchOutcome([each.get() for each in memory], printed)
