"""Runs a lesson's cells in this process, where a test can watch them and run them again."""

from cute_teach.course.lessons import cell_sources
from cute_teach.course.proving import run_cell as run  # noqa: F401


def code_cells(notebook):
    return list(cell_sources(notebook, "code").values())


def new_namespace():
    return {"__name__": "__main__", "display": lambda *_: None}
