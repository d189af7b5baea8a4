"""Launch what was just simulated, on the same inputs, and compare the two bit for bit."""

import re

import numpy as np

from ..algebra.arrays import Bools
from ..algebra.errors import CuteError
from ..algebra.text import counted
from ..machine.buffers import Buffer
from ..machine.run import Run
from ..ptx.ptx_workload import PtxWorkload
from ..tensors.memory import read_values
from .device import find_gpu, why_no_gpu
from .diagnostics import CompileError
from .isolated import run_isolated, run_on_copies
from .launch import HostBytes
from .launchable import Launchable

# How far rounding may move a result, as a share of the largest: about half of each type's digits.
_ROUNDING = {"half_t": 2**-5, "bfloat16_t": 2**-4, "float32_t": 2**-10, "float64_t": 2**-20}


class MismatchError(RuntimeError):
    """The GPU and the simulator disagree on a byte that nothing leaves open."""


def compare_on_gpu(run: Run, job: Launchable) -> None:
    """Fill in `run.gpu`. The arrays end up as the GPU left them, unless it faulted."""
    gpu = find_gpu()
    if gpu is None:
        run.gpu = f"not launched, so this is the simulation alone. {why_no_gpu()}"
        return
    if run.must_not_launch:
        run.gpu = f"not launched, so this is the simulation alone. {run.must_not_launch}"
        return
    inputs = [run.inputs.get(buffer, buffer.nbytes) for buffer in job.buffers]
    # In real code any mistake may decide an address.
    is_risky = run.would_fault or (bool(run.findings) and not job.has_fixed_addresses)
    try:
        outcome = (run_isolated if is_risky else run_on_copies)(job.launch_on(gpu), inputs)
    except CompileError:
        raise
    except CuteError as error:
        run.gpu = f"not launched, so this is the simulation alone. {error.what}"
        return

    launched = f"launched on this {gpu.name}"
    if run.would_fault or outcome.fault:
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
    inexact = run.work.inexact if isinstance(run.work, PtxWorkload) else ""
    equal = left_open = 0
    notes = []
    for buffer, unsure in run.open_bytes().items():
        differs = (results[buffer] != buffer.download()) & ~unsure
        if differs.any():
            largest = _rounding(run, buffer, results[buffer], differs) if inexact else None
            if largest is None:
                raise MismatchError(
                    f"The GPU and the simulation differ in {counted(int(differs.sum()), 'byte')} "
                    f"of {buffer.name}, first at byte {differs.argmax()}. "
                    + f"Unless a rounding in {inexact} decides that much, " * bool(inexact)
                    + f"{'that' if inexact else 'That'} is a fault in cute_teach."
                )
            notes.append(
                f"The rest of {buffer.name} differs only by rounding, by at most {largest:.3g}: "
                f"a GPU rounds {inexact} in its own way."
            )
        if unsure.any() or differs.any():
            buffer.upload(results[buffer])
        equal += int(np.count_nonzero(~(unsure | differs)))
        left_open += int(np.count_nonzero(unsure))
    if left_open:
        notes.append(f"The findings leave {left_open:,} open: those are as the GPU gave them.")
    return " ".join(
        [f"{'all ' * (not notes)}{equal:,} bytes of output equal the simulation.", *notes]
    )


def _rounding(run: Run, buffer: Buffer, from_gpu: HostBytes, differs: Bools) -> float | None:
    """The largest difference between floats, or None if it is more than rounding explains."""
    written = (each.name for each in buffer.arguments if each.is_written)
    types = {run.work.tensors[name].pointer.dtype for name in written}
    if len(types) != 1 or not (dtype := types.pop()).is_float:
        return None
    starts = np.arange(8 * buffer.nbytes // dtype.bits) * dtype.bits
    ours, theirs = (
        read_values(memory, starts, dtype).astype(float) for memory in (buffer.download(), from_gpu)
    )
    changed = np.unique(8 * np.flatnonzero(differs) // dtype.bits)
    changed = changed[~(np.isnan(ours[changed]) & np.isnan(theirs[changed]))]
    largest = float(np.abs(ours[changed] - theirs[changed]).max(initial=0))
    scale = np.abs(ours[np.isfinite(ours)]).max(initial=0)
    return largest if largest <= _ROUNDING[dtype.name] * scale else None


def _without_addresses(text: str) -> str:
    return re.sub(r"\]\((\(nil\)|0x[0-9a-fA-F]+)", "](", text)
