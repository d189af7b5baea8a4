"""Launches compiled kernels, bare or under compute-sanitizer, for tools/measure_corpus.py."""

import pickle
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cute_teach.cuda.launch import Launch, to_gpu

TOOLS = {
    "memcheck": ["--padding", "8192"],  # so that an overrun doesn't land in the next array
    "racecheck": ["--racecheck-num-workers", "2"],
    # A warp that the tool ended would leave the others waiting.
    "synccheck": ["--missing-barrier-init-is-fatal", "no"],
    "initcheck": [],
}
_OPTIONS = ["--print-limit", "0", "--show-backtrace", "device", "--num-cuda-barriers", "8"]
_OPTIONS += ["--report-api-errors", "no", "--check-exit-code", "no", "--max-connections", "64"]
_SECONDS = 20  # for one launch


def launch_all(launches: list[tuple[Launch, list]], tool: str = "") -> tuple[list, str]:
    """The arrays after each launch, or its fault, and the tool's log.

    A fault ends a process's use of the GPU, so a new process takes the launches after it.
    """
    outcomes, log = [], ""
    sanitizer = ["compute-sanitizer", "--tool", tool, *_OPTIONS, *TOOLS[tool]] if tool else []
    while len(outcomes) < len(launches):
        with tempfile.TemporaryDirectory() as folder:
            jobs, results = Path(folder, "launches"), Path(folder, "outcomes")
            jobs.write_bytes(pickle.dumps(launches[len(outcomes) :]))
            command = [*sanitizer, sys.executable, "-m", "tools.measure_hazards", jobs, results]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if not results.exists():
                sys.exit(log + done.stdout + done.stderr)
            outcomes += pickle.loads(results.read_bytes())
            log += done.stdout
    return outcomes, log


def reports(log: str) -> list[str]:
    """The log's paragraphs, less its heads and summaries."""
    text = re.sub(r"(?m)^=+ ?((COMPUTE-SANITIZER|\w+ SUMMARY).*)?", "", log)
    return [each.strip() for each in re.split(r"\n\s*\n", text) if each.strip()]


def _launch_until_a_fault(launches: list[tuple[Launch, list]]) -> Iterator[list | str]:
    import cupy

    cupy.cuda.set_allocator(None)  # CuPy's pool would hide each array's end from memcheck
    for launch, contents in launches:
        signal.alarm(_SECONDS)
        memory = [to_gpu(each) for each in contents]
        try:
            launch.run(memory)
        except cupy.cuda.runtime.CUDARuntimeError as error:
            yield str(error)
            return
        yield [each.get() for each in memory]


if __name__ == "__main__":
    (jobs, results), outcomes = map(Path, sys.argv[1:]), []
    for outcome in _launch_until_a_fault(pickle.loads(jobs.read_bytes())):
        outcomes.append(outcome)
        results.write_bytes(pickle.dumps(outcomes))  # each time, since the next may end the process
