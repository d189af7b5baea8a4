"""Records what this machine's GPU, compute-sanitizer and Nsight Compute say of tests/ptx/corpus.

    python -m tools.measure_corpus tests/cases/h100/corpus.jsonl

It needs a Hopper GPU, CuPy, `ptxas`, `compute-sanitizer` and `ncu`. A kernel that might hang is
never launched, and one that would fault is launched only under memcheck.
"""

import argparse
import json
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cute_teach.cuda.device import require_gpu
from cute_teach.cuda.diagnostics import FILE_NAME
from cute_teach.cuda.launch import Launch
from tests.ptx.corpus.cases import COUNTERS, Case, digest
from tests.ptx.corpus.table import RIGHT, WRONG
from tools.measure_counters import profile
from tools.measure_hazards import TOOLS, launch_all, reports

CASES = [*RIGHT, *WRONG]


def prepare(case: Case, cubin: Path) -> tuple:
    """The launch with its memory.

    Its source files get the cubin's name in front, so that a report says whose it is. CuTe's unused
    constants are dropped, since ncu would save and restore each of them.
    """
    job, source = case.job(), cubin.with_suffix(".ptx")
    ptx = re.sub(r'(\.file\s+\d+\s+")(?:[^"]*/)?', rf"\1{cubin.stem}_", job.kernel.ptx)
    ptx = re.sub(r"(?m)^\.global .*", "", ptx).replace(job.kernel.entry, cubin.stem)
    source.write_text(ptx)
    subprocess.run(["ptxas", "-arch=sm_90a", "-lineinfo", source, "-o", cubin], check=True)
    shape = job.geometry.grid, job.geometry.block, job.shared
    launch = Launch(str(cubin), cubin.stem, job.parameters, *shape)
    return launch, [buffer.download() for buffer in job.buffers]


def add_reports(records: list[dict], tool: str, log: str) -> None:
    """Each distinct report goes to its kernel's record, with the lines of the .cu that it cites."""
    for report in reports(log):
        if not (owner := re.search(r"\bcase(\d+)", report)):
            print(f"{tool} names no kernel in: {report}")
            continue
        says = re.sub(r"( at |\.$).*", "", report.splitlines()[0])
        says += "".join(re.findall(r" is (?:misaligned|out of bounds)", report)[:1])
        lines = sorted({int(line) for line in re.findall(rf"_{FILE_NAME}:(\d+)", report)})
        found = records[int(owner[1])].setdefault("sanitizer", [])
        if (entry := {"tool": tool, "says": says, "lines": lines}) not in found:
            found.append(entry)


def measure(folder: Path) -> list[dict]:
    records, sound, faulting = [{"case": case.name} for case in CASES], {}, []
    for number, (case, record) in enumerate(zip(CASES, records, strict=True)):
        run, _ = case.simulate()
        if run.must_not_launch or (case.planted and case.planted.might_hang):
            record["launched"] = False
            continue
        record["sanitizer"] = []
        launch = prepare(case, folder / f"case{number}.cubin")
        if run.would_fault:
            faulting.append(launch)
        else:
            sound[number] = launch

    print(f"Launching {len(sound)} kernels, and {len(faulting)} that would fault...", flush=True)
    work = [(list(sound.values()), tool) for tool in ("", *TOOLS)]
    work += [([launch], "memcheck") for launch in faulting]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda each: launch_all(*each), work))
    for (_, tool), (_, log) in zip(work, results, strict=True):
        add_reports(records, tool, log)
    for number, outcome in zip(sound, results[0][0], strict=True):
        records[number]["output"] = outcome if isinstance(outcome, str) else digest(outcome)

    print("Counting...", flush=True)
    right = [number for number in sound if not CASES[number].planted]
    for number, counters in zip(right, profile([sound[n] for n in right]), strict=True):
        records[number]["counters"] = {name: counters[name] for name in COUNTERS}
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path, help="the file to write")
    record = parser.parse_args().record
    print(f"Measuring on this {require_gpu().name}.")
    with tempfile.TemporaryDirectory() as folder:
        record.write_text("".join(json.dumps(each) + "\n" for each in measure(Path(folder))))


if __name__ == "__main__":
    main()
