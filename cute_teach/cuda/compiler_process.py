"""NVRTC in a process of its own.

In ours, an interrupt would hang it for good, and running out of memory would end the notebook.
"""

import atexit
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..algebra.errors import CuteError
from .diagnostics import FILE_NAME
from .nvrtc_server import ANSWER_FOLLOWS
from .precompiled import Precompiled

_FOLDER = "cute-teach-headers-"


class Answer(NamedTuple):
    error_log: str | None = None
    ptx: bytes = b""
    cubin: bytes = b""
    saved_headers: bool = False


class CompilerProcess:
    def __init__(self) -> None:
        _remove_abandoned_folders()
        self._folder = Path(tempfile.mkdtemp(prefix=f"{_FOLDER}{os.getpid()}-"))
        self._messages = self._folder / "stderr.txt"
        self._precompiled = Precompiled(self._folder)
        with self._messages.open("wb") as messages:
            self._child = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("nvrtc_server.py"), self._folder],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=messages,
            )

    @property
    def usable(self) -> bool:
        return self._child.poll() is None and self._folder.exists()  # temporary folders get swept

    def compile(self, source: str, options: list[str], expect_edits: bool) -> Answer:
        saved = self._precompiled
        try:
            adopted = expect_edits and saved.adopt(source)
            answer = self._ask(saved.with_earlier_kernel(source), options + saved.options)
            if adopted and not answer.saved_headers:
                saved.forget()
        except BaseException:  # left running, it would give this answer to the next question
            self.stop()
            raise
        return answer

    def _ask(self, source: str, options: list[str]) -> Answer:
        questions, answers = self._child.stdin, self._child.stdout
        assert questions and answers
        try:
            pickle.dump((str(source), FILE_NAME, options), questions)
            questions.flush()
            while answers.readline() not in (ANSWER_FOLLOWS, b""):
                pass  # what Python's own start-up printed
            return Answer(**pickle.load(answers))
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self._child.wait()
            last_words = self._messages.read_text(errors="replace").strip().splitlines()[-1:]
            raise CuteError(
                f"The compiler's process ended, with status {status}. {''.join(last_words)}",
                why="That is most often a lack of memory: a compile takes up to 1 GB.",
                fix="Shut down other notebooks, and run the cell again. Nothing here was lost.",
            ) from None

    def stop(self) -> None:
        with suppress(OSError), self._child:  # which closes the pipes, and waits
            self._child.kill()
        shutil.rmtree(self._folder, ignore_errors=True)


def _remove_abandoned_folders() -> None:
    import psutil

    for folder in Path(tempfile.gettempdir()).glob(f"{_FOLDER}[0-9]*-*"):
        if not psutil.pid_exists(int(re.findall(r"\d+", folder.name)[0])):  # it was killed
            shutil.rmtree(folder, ignore_errors=True)


_by_owner: dict[int, CompilerProcess] = {}  # a forked process must not use its parent's


def compiler_process() -> CompilerProcess:
    running = _by_owner.get(os.getpid())
    if running is None or not running.usable:
        stop_compiler_process()
        running = _by_owner[os.getpid()] = CompilerProcess()
    return running


@atexit.register
def stop_compiler_process() -> None:
    if running := _by_owner.pop(os.getpid(), None):
        running.stop()
