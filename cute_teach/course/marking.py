"""Runs one handed-in notebook within limits, and notes each verdict that `check` gives.

Nothing that the notebook saved, prints or records as progress counts. Its code does share a
process with the checks, so a learner who sets out to rewrite them can: see docs/teaching.md.
"""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from .running import NO_GPU, new_kernel, notebook_of

_MOST_STOPPED_CELLS = 3
_SETUP = "from cute_teach.course.marked_kernel import prepare; prepare({!r}, {!r}); del prepare"
_RESULTS = {"passed": "passed", "wrong": "failed", "unusable": "failed"}


@dataclass(frozen=True)
class Limits:
    seconds: int  # for each cell
    gigabytes: float  # resident, for a notebook's kernel and its children


@dataclass
class Marks:
    results: dict[str, str] = field(default_factory=dict)  # "passed" or "failed", by exercise
    notes: list[str] = field(default_factory=list)

    def add(self, exercise: str, result: str) -> None:
        """As in a learner's own summary, nothing undoes a pass."""
        if self.results.get(exercise) != "passed":
            self.results[exercise] = result


class _DeafClient(NotebookClient):
    """Keeps no output, so that a cell that never stops printing can't fill the teacher's memory."""

    def output(self, *_: object, **__: object) -> None:
        pass

    def handle_comm_msg(self, *_: object, **__: object) -> None:
        pass


def mark(cells: Mapping[int, str], files: Sequence[Path], course: Path, limits: Limits) -> Marks:
    """`cells` are the code cells by their numbers. They run beside copies of `files`.

    A cell that must be stopped takes its kernel with it. The notebook then starts again without it.
    """
    marks, remaining, problems = Marks(), dict(cells), dict[int, str]()
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        log, folder = Path(scratch, "verdicts"), Path(scratch, "learner", "work")
        log.touch()
        folder.mkdir(parents=True)
        for file in files:
            shutil.copyfile(file, folder / file.name)
        setup = _SETUP.format(str(folder), str(log))
        for _ in range(_MOST_STOPPED_CELLS):
            stopped = _run({0: setup, **remaining}, course, limits, problems)
            if stopped is None:
                break
            del remaining[stopped]
        else:
            marks.notes.append(f"nothing after cell {stopped} was run")
        for line in log.read_text("utf-8").splitlines():
            outcome, _, exercise = line.partition(" ")
            if outcome in _RESULTS:
                marks.add(exercise, _RESULTS[outcome])
            elif outcome == "unchecked":
                marks.notes.append(
                    f"{exercise} needs a tool that `cute-teach doctor` finds missing"
                )
    marks.notes[:0] = [f"cell {number} {problems[number]}" for number in sorted(problems)]
    return marks


def _run(
    cells: Mapping[int, str], course: Path, limits: Limits, problems: dict[int, str]
) -> int | None:
    """Run the cells, and add to `problems`. Returns the number of one that had to be stopped."""

    def note_error(cell_index: int, execute_reply: NotebookNode, **_: object) -> None:
        error = execute_reply["content"]
        message = str(error.get("evalue")).partition("\n")[0][:120]
        problems[numbers[cell_index]] = f"raised {error.get('ename')}: {message}".rstrip(": .")

    numbers, notebook = list(cells), notebook_of(cells.values())
    client = _DeafClient(notebook, allow_errors=True, shutdown_kernel="immediate")
    client.on_cell_error = note_error
    most_bytes = limits.gigabytes * 1e9
    environment = NO_GPU | {"CUTE_TEACH_COURSE": str(course.absolute())}
    with new_kernel(client, environment, most_bytes, output=subprocess.DEVNULL) as (_, watch):
        client.execute_cell(notebook.cells[0], 0)
        if 0 in problems:
            raise RuntimeError(f"the kernel's set-up {problems[0]}")
        client.timeout = limits.seconds
        for index, number in enumerate(numbers[1:], 1):
            try:
                client.execute_cell(notebook.cells[index], index)
            except CellTimeoutError:
                problems[number] = f"ran out of time, and was stopped after {limits.seconds} s"
                return number
            except DeadKernelError:
                hungry = f"took over {limits.gigabytes:g} GB of memory, and was stopped"
                problems[number] = hungry if watch.peak_bytes > most_bytes else "crashed its kernel"
                return number
    return None
