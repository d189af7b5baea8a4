"""Runs a lesson's cells in this process, where a test can watch them and run them again."""

import io
import itertools
import linecache
from contextlib import redirect_stdout

import nbformat

from cute_teach.real_code.magic import define_kernels

_numbers = itertools.count()


def code_cells(notebook):
    cells = nbformat.read(notebook, as_version=4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


def new_namespace():
    return {"__name__": "__main__", "display": lambda *_: None}


def run(source, namespace):
    """Run source as a cell runs, so that its functions can find their text. Returns its prints."""
    filename = f"<cell {next(_numbers)}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    with redirect_stdout(io.StringIO()) as printed:
        if source.startswith("%%cute\n"):
            define_kernels("", source.partition("\n")[2], namespace)
        else:
            exec(compile(source, filename, "exec"), namespace)
    return printed.getvalue()
