"""Where the lessons are, and how a learner gets a copy of their own."""

import hashlib
import json
import os
import re
import tempfile
from pathlib import Path
from typing import Literal

RECORDS = ".cute-teach"

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the notebooks inside the package; a checkout has them beside it.
ORIGINALS = (_PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent) / "notebooks"

Delivery = Literal["added", "updated", "same", "edited", "edited and outdated"]


def lessons(folder: Path | None = None) -> list[Path]:
    """The notebooks in a folder, by default the course's own, in reading order."""
    return sorted((folder or ORIGINALS).glob("[!.]*.ipynb"))


def lesson_name(notebook: Path) -> str:
    """
    >>> lesson_name(Path("07_banks_and_swizzles.ipynb"))
    'banks_and_swizzles'
    """
    return notebook.stem.partition("_")[2]


def lesson_title(notebook: Path) -> str:
    """The lesson's first heading, as plain text."""
    cells = json.loads(notebook.read_bytes())["cells"]
    prose = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    heading = re.search(r"^# (.+)", prose, re.MULTILINE)
    return heading[1].replace("`", "") if heading else notebook.stem


def exercise_files() -> dict[str, Path]:
    """Each `exercises/NAME.py` beside the course's own lessons, by NAME."""
    return {path.stem: path for path in sorted(ORIGINALS.glob("exercises/[!._]*.py"))}


def is_course_folder(folder: Path) -> bool:
    """Whether the folder holds a learner's copy of the lessons."""
    return os.path.isdir(_receipts(folder))  # which, unlike Path's, is false if we may not look


def enclosing_course(folder: Path) -> Path | None:
    """The nearest folder of lessons that is `folder` or contains it: a copy, or the originals."""
    folder = folder.resolve()
    around = (folder, *folder.parents)
    return next((x for x in around if is_course_folder(x) or x == ORIGINALS.resolve()), None)


def deliver(folder: Path) -> dict[str, Delivery]:
    """Copy the course into `folder`, replacing a file only if it is still as it was delivered."""
    _receipts(folder).mkdir(parents=True, exist_ok=True)
    return {original.name: _deliver(original, folder / original.name) for original in lessons()}


def _deliver(original: Path, copy: Path) -> Delivery:
    latest = original.read_bytes()
    theirs = copy.read_bytes() if copy.exists() else None
    if theirs not in (None, latest) and not _receipt(copy, theirs).exists():
        return "edited" if _receipt(copy, latest).exists() else "edited and outdated"
    _receipt(copy, latest).touch()
    if theirs == latest:
        return "same"
    write_whole(copy, latest)
    return "added" if theirs is None else "updated"


def write_whole(path: Path, content: bytes) -> None:
    """Write all of a file or none of it. Half a file would later pass for the user's edit."""
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        Path(scratch, path.name).write_bytes(content)
        os.replace(Path(scratch, path.name), path)


def _receipts(folder: Path) -> Path:
    return folder / RECORDS / "delivered-v1"


def _receipt(copy: Path, content: bytes) -> Path:
    """An empty file whose name says that this content was once delivered as `copy`."""
    return _receipts(copy.parent) / f"{copy.stem}.{hashlib.sha256(content).hexdigest()[:16]}"
