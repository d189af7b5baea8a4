"""Runs a lesson in a new Jupyter kernel, and removes all that would differ between two runs."""

import hashlib
import os
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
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


def run_lesson(path: Path, environment: Mapping[str, str] | None = None) -> LessonRun:
    """Run every cell under this interpreter, in an empty folder, with no learner's progress."""
    notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    # With no folders to search, "python3" can only be the interpreter that runs this.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(notebook, km=manager, record_timing=False, startup_timeout=600)
    times = [time.perf_counter()]
    client.on_cell_executed = lambda **_: times.append(time.perf_counter())
    watch = MemoryWatch(lambda: getattr(manager.provisioner, "pid", None))
    with tempfile.TemporaryDirectory() as folder, watch:
        if os.name == "posix":  # private to this user, and no race for ports between kernels
            manager.transport, manager.ip = "ipc", f"{folder}/.kernel"
        variables = {
            **os.environ,
            "CUTE_TEACH_PROGRESS": folder,
            "CUTE_TEACH_QUIET": "1",
            "TMPDIR": folder,  # a kernel that is slow to stop is killed before it can clear up
            **(environment or {}),
        }
        client.execute(cwd=folder, env=variables, cleanup_kc=True)
    _make_repeatable(notebook)
    return LessonRun(notebook, times[-1] - times[0], watch.peak_bytes)


class MemoryWatch(threading.Thread):
    """Samples the resident memory of a process, once it has an id, and of its children."""

    def __init__(self, find_pid: Callable[[], int | None]) -> None:
        super().__init__()
        self.find_pid, self.peak_bytes, self.finished = find_pid, 0, threading.Event()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.finished.set()
        self.join()

    def run(self) -> None:
        while not self.finished.wait(0.1):
            if pid := self.find_pid():
                with suppress(psutil.NoSuchProcess):
                    parent = psutil.Process(pid)
                    family = [parent, *parent.children(recursive=True)]
                    resident = sum(process.memory_info().rss for process in family)
                    self.peak_bytes = max(self.peak_bytes, resident)


def _make_repeatable(notebook: NotebookNode) -> None:
    """Drop all that differs from run to run: widgets' ids and state, versions, random cell ids."""
    notebook.metadata, notebook.nbformat_minor = _METADATA, 5
    seen: Counter[str] = Counter()
    for cell in notebook.cells:
        seen[cell.source] += 1
        cell.id = hashlib.sha256(f"{seen[cell.source]} {cell.source}".encode()).hexdigest()[:8]
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
        if cell.cell_type == "code":
            cell.outputs = _join_streams(cell.outputs)
            for output in cell.outputs:
                output.get("data", {}).pop(WIDGET, None)


def _join_streams(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Printed text arrives in pieces, cut wherever a timer fell."""
    joined: list[NotebookNode] = []
    for output in outputs:
        if joined and output.output_type == "stream" and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined
