"""Finding the right NVRTC, and the advice for each driver, GPU and set of packages."""

import os
import subprocess
import sys
import venv
from types import SimpleNamespace

import pytest

from cute_teach.cuda import device, toolchain


def test_nvrtc_is_found_from_an_environment_that_is_laid_over_ours(tmp_path):
    """That is what `uv run --with` makes."""
    venv.create(tmp_path, symlinks=True)
    code = "from cute_teach.cuda.toolchain import *; print(find_toolchain().nvrtc_library)"
    path = {"PYTHONPATH": os.pathsep.join(sys.path)}
    found = subprocess.check_output([tmp_path / "bin/python", "-c", code], env=path, text=True)
    assert found.strip() == str(toolchain.find_toolchain().nvrtc_library)


@pytest.mark.parametrize("major", [12, 13])
def test_of_two_nvrtcs_the_bindings_own_is_loaded(tmp_path, monkeypatch, major):
    for name, version in ("nvidia_cuda_nvrtc", 13), ("nvidia_cuda_nvrtc_cu12", 12):
        (info := tmp_path / f"{name}-{version}.dist-info").mkdir()
        (info / "RECORD").write_text(f"libnvrtc.so.{version},,\n")
        (tmp_path / f"libnvrtc.so.{version}").touch()
    loaded = []
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("cuda.bindings.__version__", f"{major}.9.0")
    monkeypatch.setattr(toolchain, "load_nvrtc", loaded.append)
    toolchain._load_nvrtc_wheel()
    assert loaded == [tmp_path / f"libnvrtc.so.{major}"]


@pytest.mark.parametrize(
    ("cuda", "capability", "cupys", "advice"),
    [
        (11080, (8, 0), False, "update the driver."),
        (12040, (8, 0), False, "extra cuda12."),
        (13000, (7, 0), False, "extra cuda12."),
        (13020, (7, 5), False, "extra cuda13."),
        (14000, (9, 0), False, "extra cuda13."),
        (12040, (8, 0), True, "uninstall cupy-cuda12x and cupy-cuda13x, then install"),
    ],
)
def test_the_advice_suits_the_driver_and_the_gpu(monkeypatch, cuda, capability, cupys, advice):
    from cuda.bindings import driver

    success, attributes = driver.CUresult.CUDA_SUCCESS, iter(capability)
    monkeypatch.setattr(driver, "cuInit", lambda _: (success,))
    monkeypatch.setattr(driver, "cuDriverGetVersion", lambda: (success, cuda))
    monkeypatch.setattr(driver, "cuDeviceGetAttribute", lambda *_: (success, next(attributes)))
    monkeypatch.setattr(device, "_is_installed", lambda _: cupys)
    no_cupy = SimpleNamespace(util=SimpleNamespace(find_spec=lambda _: None))
    monkeypatch.setattr(device, "importlib", no_cupy)
    assert advice in device._setup_obstacle.__wrapped__()
