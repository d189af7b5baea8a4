"""Install the last commit in each way that a user can, outside the checkout, and take the course.

python -m tools.check_installs [WAY ...] [--python 3.13] [--lessons 04] [--keep DIR]

Each install must open JupyterLab on every lesson, pass `cute-teach doctor`, and run the lessons
with their saved outputs from an empty compile cache. Needs uv, git, and for conda micromamba.
"""

import argparse
import os
import resource
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cute_teach.course.lessons import lessons
from cute_teach.course.running import MemoryWatch
from tools.servers import ask, free_port, serving

ROOT = Path(__file__).parents[1]
DSL_LESSON = "20_python_dsl.ipynb"
BINDER_BYTES = 2 * 10**9


@dataclass
class Site:
    """A scratch folder with a clone, and the environment that is made from it."""

    clone: Path
    prefix: Path
    home: Path
    python: str

    def variables(self) -> dict[str, str]:
        ours = ("PYTHONPATH", "VIRTUAL_ENV", "CUDA_HOME", "CUDA_PATH", "LD_LIBRARY_PATH")
        return {
            **{name: value for name, value in os.environ.items() if name not in ours},
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "CUTE_TEACH_CACHE": str(self.home / "cache"),
            "CUTE_TEACH_QUIET": "1",
            "TMPDIR": str(self.home),
            "JUPYTER_RUNTIME_DIR": str(self.home / "runtime"),
        }

    def run(self, *command: str | Path, cwd: Path | None = None, **options: Any) -> str:
        options = {"check": True, "stdout": subprocess.PIPE, "text": True, **options}
        return str(
            subprocess.run(command, cwd=cwd or self.home, env=self.variables(), **options).stdout
        )

    def install(self, *requirements: str | Path) -> None:
        if not self.prefix.exists():
            self.run("uv", "venv", "--quiet", "--python", self.python, self.prefix)
        self.run("uv", "pip", "install", "--quiet", "--python", self.prefix, *requirements)

    def wheel(self) -> Path:
        self.run("uv", "build", "--quiet", "--out-dir", self.home / "dist", self.clone)
        return next((self.home / "dist").glob("*.whl"))

    def conda(self, file: str) -> None:
        self.run("micromamba", "create", "-qy", "-p", self.prefix, "-f", file, cwd=self.clone)


def wheel(site: Site) -> None:
    site.install(site.wheel())


def git(site: Site) -> None:
    site.install(f"git+{site.clone.as_uri()}")


def cuda12(site: Site) -> None:
    site.install(f"{site.wheel()}[cuda12]")


def cuda13(site: Site) -> None:
    site.install(f"{site.wheel()}[cuda13]")


def macos(site: Site) -> None:
    """Resolve for an Apple machine, from wheels alone, and install just those packages here."""
    (site.home / "wanted.in").write_text(f"cute-teach[cuda13] @ {site.wheel().as_uri()}")
    target = ("--python-platform", "aarch64-apple-darwin", "--only-binary", ":all:")
    site.run("uv", "pip", "compile", "-q", "wanted.in", "-o", "mac.txt", "-p", site.python, *target)
    site.install("--no-deps", "--requirement", "mac.txt")


def conda(site: Site) -> None:
    site.conda("environment.yml")


def binder(site: Site) -> None:
    site.conda("binder/environment.yml")
    site.run("binder/postBuild", cwd=site.clone, preexec_fn=limit_memory)
    shutil.rmtree(site.home / "cache")


WAYS: dict[str, Callable[[Site], None]] = {
    way.__name__: way for way in (wheel, git, cuda12, cuda13, macos, conda, binder)
}


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (BINDER_BYTES, BINDER_BYTES))


def require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def check_doctor(site: Site, way: str) -> None:
    report = site.run("cute-teach", "doctor", check=way != "macos")  # on Linux that is a fault
    print(report)
    wanted = {"macos": "no   Real CuTe", "cuda12": "NVRTC 12."}.get(way, "NVRTC 13.")
    require(wanted in report, f"the doctor did not say {wanted!r}")


def take_course(site: Site, way: str, selection: str) -> int:
    """Run the lessons while JupyterLab serves them. Returns the peak memory of it all."""
    port, token = free_port(), secrets.token_hex()
    lab = ["--no-browser", "--allow-root", f"--port={port}", f"--IdentityProvider.token={token}"]
    sanitize = f"--nbval-sanitize-with={site.clone / 'tests/nbval_sanitize.cfg'}"
    pytest = ["python", "-m", "pytest", "-q", "--nbval-current-env", sanitize]
    # With no compiler, or no DSL, some cells say so, and their output can't be compared.
    nbval = "--nbval-lax" if way == "macos" else "--nbval"
    runs = [nbval, "-k", selection, "--ignore", DSL_LESSON], ["--nbval-lax", DSL_LESSON]
    with (
        MemoryWatch(os.getpid) as watch,
        serving(["cute-teach", "course", "--ip=127.0.0.1", *lab], site.home, site.variables()),
    ):
        listed = sorted(entry["name"] for entry in ask(port, "/api/contents", token)["content"])
        wanted = [path.name for path in lessons(site.clone / "notebooks")]
        require(listed == wanted != [], f"JupyterLab lists {listed}")
        cap = limit_memory if way == "binder" else None
        for chosen in runs:
            site.run(*pytest, *chosen, cwd=site.home / "course", stdout=None, preexec_fn=cap)
    require(way != "binder" or watch.peak_bytes < BINDER_BYTES, "it took over Binder's 2 GB")
    site.run("cute-teach", "summary", "course")
    site.run("cute-teach", "export")
    return watch.peak_bytes


def check(way: str, site: Site, selection: str) -> str:
    start = time.perf_counter()
    try:
        site.run("git", "clone", "--quiet", ROOT, site.clone)
        WAYS[way](site)
        megabytes = site.run("du", "-sm", site.prefix).split()[0]
        version = site.run("python", "--version").strip()
        check_doctor(site, way)
        site.install("nbval")
        peak = take_course(site, way, selection)
    except (subprocess.CalledProcessError, AssertionError, OSError) as error:
        print(getattr(error, "stdout", None) or "")
        return f"FAILED {way}: {error}"
    seconds = time.perf_counter() - start
    figures = f"{megabytes} MiB on disk, peak {peak / 1e6:.0f} MB, {seconds:.0f} s"
    return f"ok     {way}: {version}, {figures}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("ways", nargs="*", metavar="WAY", help=f"{', '.join(WAYS)} (default: all)")
    parser.add_argument("--python", default=sys.executable, help="a version or an interpreter")
    parser.add_argument("--lessons", default="", help="only lessons that match, as in pytest -k")
    parser.add_argument("--keep", type=Path, help="leave each environment in DIR/WAY, a new folder")
    options = parser.parse_args()
    for way in options.ways:
        if way not in WAYS:
            parser.error(f"there is no way called {way}")
    results = []
    for way in options.ways or WAYS:
        with tempfile.TemporaryDirectory() as scratch:
            prefix = Path(options.keep or scratch).absolute() / way
            if prefix.exists():
                parser.error(f"{prefix} exists already")
            site = Site(Path(scratch) / "clone", prefix, Path(scratch), options.python)
            print(f"== {way}", flush=True)
            results.append(check(way, site, options.lessons))
    print("\n".join(results))
    return any(result.startswith("FAILED") for result in results)


if __name__ == "__main__":
    sys.exit(main())
