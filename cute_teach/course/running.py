"""Runs a lesson in a new Jupyter kernel, and removes all that would differ between two runs."""

import hashlib
import math
import os
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import nbformat
import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbformat import NotebookNode

from ..views.saving import WIDGET
from .catalogue import course_at
from .lessons import exercise_files

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
# What Jupyter and Jupytext note in metadata. Anything else there, such as nbgrader's, is kept.
_PASSING_NOTES = ("widgets", "execution", "collapsed", "scrolled", "trusted", "lines_to_")
_METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


@dataclass(frozen=True)
class LessonRun:
    notebook: NotebookNode
    seconds: float  # from the kernel's start to the last cell's end
    peak_bytes: int  # resident, of the kernel and its children together

    def outputs(self) -> list[NotebookNode]:
        return [output for cell in self.notebook.cells for output in cell.get("outputs", [])]


def notebook_of(sources: Iterable[str]) -> NotebookNode:
    cells = [*map(nbformat.v4.new_code_cell, sources)]
    notebook: NotebookNode = nbformat.v4.new_notebook(cells=cells)  # type: ignore[no-untyped-call]
    return notebook


def run_lesson(path: Path, environment: Mapping[str, str] | None = None) -> LessonRun:
    notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    return run_notebook(notebook, course_at(path.parent), environment or {})


def run_notebook(
    notebook: NotebookNode, course: Path | None, environment: Mapping[str, str]
) -> LessonRun:
    """Run every cell, beside nothing but the course's exercises."""
    client = NotebookClient(notebook, record_timing=False)
    start = time.perf_counter()
    with new_kernel(client, environment) as (folder, watch):
        (folder / "exercises").mkdir()
        for file in exercise_files(course).values():
            shutil.copy(file, folder / "exercises")
        for index, cell in enumerate(notebook.cells):
            client.execute_cell(cell, index, execution_count=client.code_cells_executed + 1)
        seconds = time.perf_counter() - start
    _make_repeatable(notebook)
    return LessonRun(notebook, seconds, watch.peak_bytes)


@contextmanager
def new_kernel(
    client: NotebookClient,
    environment: Mapping[str, str],
    most_bytes: float = math.inf,
    output: int | None = None,
) -> Iterator[tuple[Path, "MemoryWatch"]]:
    """Give the client a kernel of this interpreter, in an empty folder, with no one's progress."""
    # With no folders to search, "python3" can only be the interpreter that runs this.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client.km, client.startup_timeout = manager, 600
    watch = MemoryWatch(lambda: getattr(manager.provisioner, "pid", None), most_bytes)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, watch:
        if os.name == "posix":  # private to this user, and no race for ports between kernels
            manager.transport, manager.ip = "ipc", f"{folder}/.kernel"
        variables = {
            **os.environ,
            "CUTE_TEACH_PROGRESS": folder,
            "CUTE_TEACH_QUIET": "1",
            "TMPDIR": folder,  # a kernel that is slow to stop is killed before it can clear up
            **environment,
        }
        streams = {"stdout": output, "stderr": output}
        with client.setup_kernel(cwd=folder, env=variables, cleanup_kc=True, **streams):
            yield Path(folder), watch


class MemoryWatch(threading.Thread):
    """Samples the resident memory of a process, once it has an id, and of its children.

    It kills them all if together they take more than `most_bytes`.
    """

    def __init__(self, find_pid: Callable[[], int | None], most_bytes: float = math.inf) -> None:
        super().__init__(daemon=True)
        self.find_pid, self.most_bytes = find_pid, most_bytes
        self.peak_bytes, self.finished = 0, threading.Event()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.finished.set()
        self.join()

    def run(self) -> None:
        while not self.finished.wait(0.1):
            if pid := self.find_pid():
                with suppress(psutil.Error):
                    parent = psutil.Process(pid)
                    family = [parent, *parent.children(recursive=True)]
                    resident = sum(process.memory_info().rss for process in family)
                    self.peak_bytes = max(self.peak_bytes, resident)
                    if resident > self.most_bytes:
                        for process in family:
                            process.kill()


def _make_repeatable(notebook: NotebookNode) -> None:
    """Drop all that differs from run to run: widgets' ids and state, versions, random cell ids."""
    notebook.metadata, notebook.nbformat_minor = _lasting(notebook.metadata) | _METADATA, 5
    if "formats" not in notebook.metadata.get("jupytext", {}):  # it is paired with no script
        notebook.metadata.pop("jupytext", None)
    seen: Counter[str] = Counter()
    for cell in notebook.cells:
        seen[cell.source] += 1
        cell.id = hashlib.sha256(f"{seen[cell.source]} {cell.source}".encode()).hexdigest()[:8]
        cell.metadata = _lasting(cell.metadata)
        if cell.cell_type == "code":
            cell.outputs = _join_streams(cell.outputs)
            for output in cell.outputs:
                output.get("data", {}).pop(WIDGET, None)


def _lasting(metadata: Mapping[str, object]) -> dict[str, object]:
    return {k: v for k, v in metadata.items() if v != [] and not k.startswith(_PASSING_NOTES)}


def _join_streams(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Printed text arrives in pieces, cut wherever a timer fell."""
    joined: list[NotebookNode] = []
    for output in outputs:
        if joined and output.output_type == "stream" and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined
