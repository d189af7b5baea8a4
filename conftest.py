"""Shared by all tests: nbval's set-up, the `gpu` marker, and CI's rule against other skips."""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parent

# --doctest-modules would import each of them under the one name "conftest".
collect_ignore_glob = ["*conftest.py"]
collect_ignore = ["notebooks/exercises"]  # the course loads these by their paths


def pytest_addoption(parser):
    parser.addoption(
        "--forbid-skips", action="store_true", help="fail any skipped test not marked `gpu`"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs an NVIDIA GPU, and skips without one")
    config.option.nbval_sanitize_with = str(ROOT / "tests" / "nbval_sanitize.cfg")
    config.option.nbval_current_env = True

    # Notebooks' kernels inherit these: they import this checkout, and keep no progress in it.
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    patch = pytest.MonkeyPatch()
    patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    patch.setenv("CUTE_TEACH_PROGRESS", scratch.name)
    patch.setenv("TMPDIR", scratch.name)  # nbval kills a kernel before it can clear up
    patch.setenv("CUTE_TEACH_QUIET", "1")  # whether progress shows depends on the machine's speed
    config.add_cleanup(scratch.cleanup)
    config.add_cleanup(patch.undo)
    if config.getoption("--forbid-skips"):
        config.pluginmanager.register(ForbidSkips())


def pytest_collection_modifyitems(items):
    """Without the DSL its lesson must still run, but it prints other text and can judge nothing."""
    if not find_spec("nvidia_cutlass_dsl"):
        items[:] = [item for item in items if "[20_python_dsl" not in item.name]
        for item in items:
            if item.path.name == "20_python_dsl.ipynb":
                item.options["check"] = False


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        from cute_teach.cuda.device import find_gpu, why_no_gpu

        if find_gpu() is None:
            pytest.skip(why_no_gpu())


class ForbidSkips:
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        return report if item.get_closest_marker("gpu") else self.fail_if_skipped(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self):
        return self.fail_if_skipped((yield))

    @staticmethod
    def fail_if_skipped(report):
        if report.skipped and not hasattr(report, "wasxfail"):
            report.outcome = "failed"
            report.longrepr = f"Only tests marked `gpu` may skip. {report.longrepr[-1]}"
        return report
