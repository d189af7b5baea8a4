"""Holds the model to real CuTe, and the simulator to a GPU, on the seeded random kernels.

On a GPU, this checks them all in parallel and prints the records that CI checks against:

    python -m tests.language.differential [SEED ...] > tests/cases/h100/random_kernels.jsonl
"""

import hashlib
import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import cute_teach as cute
from cute_teach.cuda.device import require_gpu
from cute_teach.cuda.diagnostics import CompileError
from tests.language.random_kernels import build


def model_verdict(case):
    """(the assertion that the model quotes, its run); one of them, or neither if it is unsound."""
    try:
        return None, case.kernel.simulate(*case.args, grid=case.grid, block=case.block)
    except cute.UnsoundError:
        return None, None
    except cute.CuteError as error:
        assert error.assertion, error
        return error.assertion, None


def real_refusal(case):
    """All that real CuTe says against the kernel, or None."""
    try:
        assert case.kernel.compile(*case.args).ptx
    except CompileError as error:
        return error.log
    return None


def digest_of_defined_bytes(run, output):
    (unsure,) = run.open_bytes().values()
    return hashlib.sha256(np.where(unsure, 0, output).tobytes()).hexdigest()[:16]


def observe(seed):
    """Check one kernel against the compiler and the GPU, and return what those two gave."""
    case = build(seed)
    (assertion, simulated), log = model_verdict(case), real_refusal(case)
    assert (assertion is None) == (log is None), f"seed {seed}: {assertion}; {log and log[:600]}"
    if log:
        assert assertion in log, f"seed {seed}: {assertion}; {log[:600]}"
        return {"seed": seed, "rejects": assertion}
    if simulated is None:
        return {"seed": seed, "unsound": True}

    case = build(seed)
    run = case.kernel.run(*case.args, grid=case.grid, block=case.block)
    if run.would_fault:
        return {"seed": seed, "faulted": "and faulted" in run.gpu}
    assert run.on_gpu, f"seed {seed}: {run.gpu}"
    case = build(seed)  # so that what is recorded has been through the GPU alone
    case.kernel.launch(*case.args, grid=case.grid, block=case.block)
    return {"seed": seed, "output": digest_of_defined_bytes(run, case.output)}


def _observe_or_report(seed):
    try:
        return observe(seed)
    except Exception as error:
        return {"seed": seed, "failure": f"{type(error).__name__}: {error}"}


if __name__ == "__main__":
    require_gpu()
    seeds, failed = [int(seed) for seed in sys.argv[1:]] or range(240), False
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for record in pool.map(_observe_or_report, seeds):
            print(json.dumps(record), flush=True)
            failed |= "failure" in record
    sys.exit(failed)
