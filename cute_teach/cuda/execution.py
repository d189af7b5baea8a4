"""`launch` and `bench`.

The check before a launch may cover only some blocks of real code, so that runs in a process of its
own. A fault would otherwise end this process's use of the GPU.
"""

from functools import partial

import numpy as np

from ..algebra.errors import CuteError
from ..machine.progress_bar import progress
from . import timing
from .device import GpuLimitError, find_gpu, require_gpu
from .isolated import GpuFaultError, in_own_process, run_isolated
from .launch import Launch, to_gpu
from .launchable import Launchable


def launch(job: Launchable) -> None:
    job.require_sound()
    gpu = require_gpu()
    prepared = job.launch_on(gpu)
    job.require_safe()
    job.work.require_writable()
    (_launch_here if job.has_fixed_addresses else _launch_apart)(job, prepared)


def _launch_here(job: Launchable, prepared: Launch) -> None:
    memory = [to_gpu(b.nbytes if b.array is None else b.as_bytes()) for b in job.buffers]
    print(prepared.run(memory), end="")
    for buffer, result in zip(job.buffers, memory, strict=True):
        if not buffer.is_written or buffer.array is None:
            continue
        if not buffer.on_gpu:
            result.get(out=buffer.as_bytes())
        elif result.data.ptr != buffer.start:  # a copy of an array on another GPU
            buffer.upload(result.get())


def _launch_apart(job: Launchable, prepared: Launch) -> None:
    inputs = [b.nbytes if b.array is None else b.download() for b in job.buffers]
    with progress(f"Running {job.name}"):
        outcome = run_isolated(prepared, inputs)
    if outcome.fault:
        raise _faulted(job, outcome.fault)
    print(outcome.printed, end="")
    for buffer, before, after in zip(job.buffers, inputs, outcome.memory, strict=True):
        if buffer.array is not None and np.any(before != after):
            buffer.upload(after)


def _faulted(job: Launchable, fault: str) -> CuteError:
    return CuteError(
        f"{job.name} faulted on the GPU: {fault}.",
        why="It ran in a process of its own, so your arrays and this one are unharmed.",
        fix="On a few tiles' worth of data, .simulate(...) names the line and the thread.",
    )


def bench(job: Launchable) -> timing.Timing:
    job.require_sound()
    if (gpu := find_gpu()) is None:
        return timing.recorded(job.key)
    try:
        prepared, moved = job.launch_on(gpu), job.require_safe()
        if prepared.prints:
            raise CuteError("A kernel that prints can't be timed.", fix="Remove what prints.")
        # Real code may take its addresses from its inputs, so it is timed on a copy of them.
        copied = not job.has_fixed_addresses
        contents = [
            b.download() if copied and b.is_read and b.array is not None else int(b.nbytes)
            for b in job.buffers
        ]
        measure = partial(timing.measure, prepared, contents, moved, gpu.name)
        with progress(f"Timing {job.name}"):
            measured = measure() if job.has_fixed_addresses else in_own_process(measure)
    except GpuFaultError as fault:
        raise _faulted(job, str(fault)) from None
    except GpuLimitError as error:
        return timing.recorded(job.key, obstacle=error.what)
    timing.record(job.key, job.name, measured)
    return measured
