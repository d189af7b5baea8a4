"""A learner edits a kernel and runs one cell again. What that cell says must still be true."""

import numpy as np
import pytest

import cute_teach as cute
from cute_teach.course.lessons import lessons
from cute_teach.kernel import BaseKernel

from .cells import code_cells, new_namespace, run

pytestmark = pytest.mark.parametrize("notebook", lessons(), ids=lambda path: path.stem)


class Launches:
    """Stands in for a kernel's `simulate`: keeps the arrays, and can spoil what comes of a run."""

    def __init__(self, patch):
        self.arrays, self.reused, self.broken = [], False, False
        real = BaseKernel.simulate

        def simulate(kernel, *args, **launch):
            tensors = [x for x in args if isinstance(x, cute.Tensor) and not x.holds_coordinates]
            arrays = [x.data().allocation.array for x in tensors if x.data().allocation]
            arrays += [x for x in args if isinstance(x, np.ndarray)]
            self.reused |= any(np.may_share_memory(a, b) for a in arrays for b in self.arrays)
            self.arrays += arrays
            result = real(kernel, *args, **launch)
            if self.broken:
                # As if the fault on show were cured, but the copy went backwards and cost nothing.
                result.findings.clear()
                result.costs.clear()
                for array in arrays:
                    array[...] = 0
            return result

        patch.setattr(BaseKernel, "simulate", simulate)
        patch.setattr(BaseKernel, "run", simulate)  # what a GPU adds is not at stake here


def test_each_cell_can_be_run_again(notebook, monkeypatch):
    monkeypatch.setattr(cute, "check", lambda *_: None)
    launches, namespace, first_runs = Launches(monkeypatch), new_namespace(), []
    for source in code_cells(notebook):
        before = len(launches.arrays)
        printed = run(source, namespace)
        first_runs.append((source, printed, len(launches.arrays) > before))

    for source, printed, launched in first_runs:
        at_the_end = dict(namespace)
        if launched:
            launches.broken = True
            assert "True" not in run(source, namespace), f"It trusts a changed input:\n{source}"
            launches.broken = False
        assert run(source, namespace) == printed, f"A later cell changed its names:\n{source}"
        assert not launches.reused, f"It launches on the arrays of an earlier run:\n{source}"
        namespace.update(at_the_end)
