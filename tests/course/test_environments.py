"""The conda environments and the lock file say what pyproject.toml says."""

import re
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYPI_NAMES = {"matplotlib-base": "matplotlib", "nbconvert-core": "nbconvert"}
MACOS = {"sys_platform": "darwin", "platform_machine": "arm64"}
LINUX = {"sys_platform": "linux", "platform_machine": "x86_64"}


def required_on(platform, lines):
    requirements = map(Requirement, lines)
    return {
        r.name: r.specifier for r in requirements if not r.marker or r.marker.evaluate(platform)
    }


def conda_requirements(file):
    environment = yaml.safe_load((ROOT / file).read_text())
    assert environment["channels"] == ["conda-forge", "nodefaults"]
    lines = [line for line in environment["dependencies"] if isinstance(line, str)]
    found = required_on({}, [re.sub(r"(?<=\w)=(?=\d)", "==", line) for line in lines])
    return {PYPI_NAMES.get(name, name): specifier for name, specifier in found.items()}


@pytest.mark.parametrize("file", ["environment.yml", "binder/environment.yml"])
def test_conda_supplies_every_dependency_but_nvidias_wheels(file):
    conda = conda_requirements(file)
    (python,) = conda.pop("python")
    assert python.version in Requirement("python" + PROJECT["requires-python"]).specifier
    del conda["pip"]
    assert conda == required_on(MACOS, PROJECT["dependencies"])


def test_both_environments_install_the_project_with_its_dependencies():
    assert {"pip": ["."]} in yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    assert "pip install --no-cache-dir .\n" in (ROOT / "binder/postBuild").read_text()


@pytest.mark.parametrize("major", [12, 13])
def test_an_extra_chooses_one_cuda_for_cupy_bindings_and_compiler(major):
    lines = PROJECT["optional-dependencies"][f"cuda{major}"]
    extra, base = required_on(LINUX, lines), required_on(LINUX, PROJECT["dependencies"])
    assert f"cupy-cuda{major}x" in extra
    for name in ("cuda-bindings", "cuda-toolkit"):
        allowed = (extra[name] & base[name]).filter(["12.9", "13.0"])
        assert [version[:2] for version in allowed] == [str(major)]
    assert required_on(MACOS, lines) == {}


def test_every_cuda_13_that_works_is_admitted_since_pytorch_pins_its_own():
    allowed = required_on(LINUX, PROJECT["dependencies"])["cuda-toolkit"]
    assert all(version in allowed for version in ("13.0.3", "13.1.2", "13.2.2", "13.3.1", "13.4.3"))


def test_the_lock_names_only_pypi():
    hosts = set(re.findall(r"\w+://([^/\"]+)", (ROOT / "uv.lock").read_text()))
    assert hosts == {"pypi.org", "files.pythonhosted.org"}
