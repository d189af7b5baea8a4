"""Records what a Hopper GPU and its driver make of the cases in tests/ptx/random_tma.py.

python -m tools.measure_tma [FILE.npz]     FILE gets the bytes themselves, to study a difference.
"""

import json
import sys
from pathlib import Path

import numpy as np

from cute_teach.algebra.errors import CuteError
from cute_teach.cuda.device import require_gpu
from cute_teach.cuda.isolated import run_on_copies
from cute_teach.cuda.launch import to_gpu
from cute_teach.cuda.tensor_maps import encode
from cute_teach.kernel import Request
from tests.ptx.random_tma import CASES, doubtful_descriptor

RECORDS = Path(__file__).parents[1] / "tests/cases/h100/tma.jsonl"
DESCRIPTORS = 350


def launch(case, gpu):
    """In this process, since one for each case would take minutes."""
    job = case.kernel.job(Request(case.args, **case.launch))
    job.require_safe()
    outcome = run_on_copies(job.launch_on(gpu), [buffer.download() for buffer in job.buffers])
    for buffer, contents in zip(job.buffers, outcome.memory, strict=True):
        buffer.upload(contents)


def driver_accepts(seed, memory):
    descriptor, base = doubtful_descriptor(seed)
    try:
        encode(descriptor, memory.data.ptr + base)
    except CuteError:
        return False
    return True


if __name__ == "__main__":
    gpu, memory, raw = require_gpu(), to_gpu(1024), {}
    accepted = "".join(str(int(driver_accepts(seed, memory))) for seed in range(DESCRIPTORS))
    with RECORDS.open("w", buffering=1, encoding="utf-8") as file:
        print(json.dumps({"device": gpu.name, "accepted": accepted}), file=file)
        for family, (make, seeds) in CASES.items():
            for seed in range(seeds):
                launch(case := make(seed), gpu)
                print(json.dumps({"family": family, "seed": seed, **case.digests()}), file=file)
                raw |= {f"{family} {seed} {name}": x for name, x in case.outputs.items()}
    if sys.argv[1:]:
        np.savez_compressed(sys.argv[1], **raw)
