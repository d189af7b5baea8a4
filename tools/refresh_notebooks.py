"""Run lessons and save their outputs, with the same bytes each time.

python -m tools.refresh_notebooks [--check] [NAME ...]
"""

import argparse
import sys
from pathlib import Path

import nbformat
from nbclient.exceptions import CellExecutionError
from nbconvert.filters import strip_ansi

from cute_teach.course.lessons import lessons
from cute_teach.course.running import LessonRun, run_lesson

MAX_BYTES = 700_000


def select(name: str) -> list[Path]:
    if Path(name).is_file():
        return [Path(name)]
    found = [path for path in lessons() if name in path.stem]
    return found or sys.exit(f"No lesson's name contains {name!r}.")


def faults(run: LessonRun, size: int) -> list[str]:
    found = [f"is over {MAX_BYTES // 1000} kB"] if size > MAX_BYTES else []
    for output in run.outputs():
        if output.get("name") == "stderr":
            found.append(f"writes to stderr: {output.text.strip()[:200]}")
        if " at 0x" in (text := output.get("data", {}).get("text/plain", "")):
            found.append(f"shows an address, which will change: {text[:200]}")
    return found


def refresh(path: Path, save: bool) -> bool:
    try:
        # What is saved is what a learner with no GPU sees, and holds no live timing.
        run = run_lesson(path, {"CUDA_VISIBLE_DEVICES": ""})
    except CellExecutionError as error:
        print(f"{path.stem} failed, and was not saved.\n{strip_ansi(str(error))}")
        return False
    content = (nbformat.writes(run.notebook) + "\n").encode()
    changed = content != path.read_bytes()
    if changed and save:
        path.write_bytes(content)
    print(
        f"{path.stem:40} {run.seconds:5.1f} s {run.peak_bytes / 1e6:5.0f} MB "
        f"{len(content) / 1e3:4.0f} kB  {'changed' if changed else 'same'}",
        flush=True,
    )
    found = faults(run, len(content))
    for fault in found:
        print(f"  {path.name} {fault}")
    return not found and (save or not changed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "names", nargs="*", help="a path, or part of a lesson's name (default: all)"
    )
    parser.add_argument(
        "--check", action="store_true", help="save nothing; fail if one would change"
    )
    options = parser.parse_args()
    paths = [path for name in options.names for path in select(name)] or lessons()
    results = [refresh(path, save=not options.check) for path in paths]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
