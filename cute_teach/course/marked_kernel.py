"""Prepares the Jupyter kernel in which a handed-in notebook is about to run."""

import os
import sys

from . import learner
from .exercise import Verdict


def prepare(folder: str, log: str) -> None:
    """From here on, each verdict adds a line to `log`: the outcome, and the exercise's name."""

    def note(exercise: str, verdict: Verdict) -> None:
        with open(log, "a", encoding="utf-8") as file:
            print(verdict.outcome, exercise, file=file)

    learner.listeners.append(note)
    os.chdir(folder)  # only now, so that no module of the learner's has been taken for ours
    shell = sys.modules["IPython"].get_ipython()
    shell.ask_exit = lambda: None  # after `exit()` the next cell would get the blame
    shell.display_formatter.format = lambda *_, **__: ({}, {})  # nobody will see the pictures
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
