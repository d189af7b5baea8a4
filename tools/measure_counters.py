"""Reads a GPU's memory counters with Nsight Compute, for the other measuring scripts.

Kernels are compiled beforehand, so that the process under the profiler does nothing but launch.
"""

import csv
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from cute_teach.cuda.launch import Launch, to_gpu

COUNTERS = {
    "shared_loads": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "shared_stores": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
    "shared_all": "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
    "global_loads": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_stores": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
}


def profile(launches: list[tuple[Launch, list]]) -> list[dict[str, int]]:
    """The counters of each launch over its arrays of bytes, all from one run of ncu."""
    with tempfile.TemporaryDirectory() as folder:
        log, jobs = Path(folder, "counters.csv"), Path(folder, "launches.pickle")
        jobs.write_bytes(pickle.dumps(launches))
        options = ["--clock-control", "none", "--cache-control", "none", "--csv", "--page", "raw"]
        options += ["--print-units", "base", "--metrics", ",".join(COUNTERS.values())]
        command = [
            "ncu",
            *options,
            "--log-file",
            log,
            sys.executable,
            "-m",
            "tools.measure_counters",
            jobs,
        ]
        if subprocess.run(command, check=False).returncode:
            sys.exit(log.read_text())
        table = [line for line in log.read_text().splitlines() if line.startswith('"')]
    _units, *rows = csv.DictReader(table)
    return [
        {name: int(row[metric].replace(",", "")) for name, metric in COUNTERS.items()}
        for row in rows
    ]


if __name__ == "__main__":
    for launch, memory in pickle.loads(Path(sys.argv[1]).read_bytes()):
        launch.run([to_gpu(contents) for contents in memory])
