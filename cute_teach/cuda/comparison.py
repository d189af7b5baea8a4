"""Launch what was just simulated, on the same inputs, and compare the two bit for bit."""

import re

import numpy as np

from ..algebra.errors import CuteError
from ..algebra.text import counted
from ..machine.buffers import Buffer
from ..machine.run import Run
from .device import find_gpu, why_no_gpu
from .diagnostics import CompileError
from .isolated import LaunchOutcome, run_isolated
from .job import Job
from .launch import HostBytes, to_gpu


class MismatchError(RuntimeError):
    """The GPU and the simulator disagree on a byte that nothing leaves open."""


def compare_on_gpu(run: Run, job: Job) -> None:
    """Fill in `run.gpu`. The arrays end up as the GPU left them, unless it faulted."""
    gpu = find_gpu()
    if gpu is None:
        run.gpu = f"not launched, so this is the simulation alone. {why_no_gpu()}"
        return
    inputs = [run.inputs.get(buffer, buffer.nbytes) for buffer in job.buffers]
    try:
        launch = job.launch_on(gpu)
        if run.would_fault:
            outcome = run_isolated(launch, inputs)
        else:
            memory = [to_gpu(contents) for contents in inputs]
            printed = launch.run(memory)
            outcome = LaunchOutcome([each.get() for each in memory], printed)
    except CompileError:
        raise
    except CuteError as error:
        run.gpu = f"not launched, so this is the simulation alone. {error.what}"
        return

    launched = f"launched on this {gpu.name}"
    if run.would_fault:
        result = f"faulted: {outcome.fault}" if outcome.fault else "happened not to fault"
        run.gpu = (
            f"{launched}, in a process of its own, and {result}. The arrays are the simulation's."
        )
        return
    run.gpu = f"{launched}: {_compare(run, dict(zip(job.buffers, outcome.memory, strict=True)))}"
    if outcome.printed:
        same = _without_addresses(outcome.printed) == _without_addresses(run.printed)
        run.gpu += " It printed the same." if same else " It printed other text: see .gpu_printed."
    run.gpu_printed, run.on_gpu = outcome.printed, True


def _compare(run: Run, results: dict[Buffer, HostBytes]) -> str:
    equal = left_open = 0
    for buffer, unsure in run.open_bytes().items():
        differs = (results[buffer] != buffer.download()) & ~unsure
        if differs.any():
            raise MismatchError(
                f"The GPU and the simulation differ in {counted(int(differs.sum()), 'byte')} of "
                f"{buffer.name}, first at byte {differs.argmax()}. That is a fault in cute_teach."
            )
        if count := int(np.count_nonzero(unsure)):
            buffer.upload(results[buffer])
        equal, left_open = equal + buffer.nbytes - count, left_open + count
    if not left_open:
        return f"all {equal:,} bytes of output equal the simulation."
    return (
        f"{equal:,} bytes of output equal the simulation. The findings leave {left_open:,} open: "
        "those are as the GPU gave them."
    )


def _without_addresses(text: str) -> str:
    return re.sub(r"\]\((\(nil\)|0x[0-9a-fA-F]+)", "](", text)
