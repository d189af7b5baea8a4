"""Compares the simulator's costs of whole kernels with this machine's GPU counters.

    python -m tools.measure_kernels [--record tests/cases/h100/kernels.jsonl]

It needs CuPy, Nsight Compute (`ncu`) and `ptxas`.
The kernels are in tests/hardware/counted_kernels.py.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import cute_teach as cute
from cute_teach.cuda.device import require_gpu
from cute_teach.cuda.job import Job
from tests.hardware.counted_kernels import CASES
from tools.measure_counters import profile


def without_constants(ptx: str, arch: str, cubin: Path) -> str:
    """The same machine code, less the 2,000 unused constants that CuTe's headers leave in it.

    ncu saves and restores each of them at every launch, which takes seconds.
    """
    source = cubin.with_suffix(".ptx")
    source.write_text(re.sub(r"(?m)^\.global .*", "", ptx))
    subprocess.run(["ptxas", f"-arch={arch}", source, "-o", cubin], check=True)
    return str(cubin)


def prepare(case, cubin: Path) -> tuple:
    """Checks that the GPU gives the right matrix, and returns the launch with its memory."""
    a, b = case.arrays()
    run = case.kernel.simulate(cute.from_numpy(a), cute.from_numpy(b), **case.launch)
    b[:] = 0
    case.kernel.launch(cute.from_numpy(a), cute.from_numpy(b), **case.launch)
    np.testing.assert_array_equal(b, a)
    job, gpu = Job(run.work), require_gpu()
    compiled = job.compile(f"sm_{gpu.capability}")
    launch = replace(
        job.launch_on(gpu), cubin=without_constants(compiled.ptx, compiled.arch, cubin)
    )
    return launch, [int(buffer.nbytes) for buffer in job.buffers]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=Path, help="write the GPU's counters to this file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        launches = [prepare(c, Path(folder, f"{i}.cubin")) for i, c in enumerate(CASES.values())]
        print(f"All {len(CASES)} kernels gave the right matrix. Counting...", flush=True)
        measured = profile(launches)
    lines, same = [], 0
    for (name, case), counters in zip(CASES.items(), measured, strict=True):
        simulated = case.totals()
        counted = {counter: counters[counter] for counter in simulated}
        lines.append(json.dumps({"kernel": name, **counted}) + "\n")
        same += counted == simulated
        for counter, count in counted.items():
            if count != simulated[counter]:
                print(f"{name}: {counter} counted {count}, simulated {simulated[counter]}")
    if options.record:
        options.record.write_text("".join(lines))
    print(f"{same} of {len(CASES)} kernels have the counters that the simulator gives.")
    return int(same < len(CASES))


if __name__ == "__main__":
    sys.exit(main())
