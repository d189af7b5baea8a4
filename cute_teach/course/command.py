"""The `cute-teach` command."""

import argparse
import math
import os
import shlex
import sys
import sysconfig
from collections.abc import Container, Iterable, Sequence
from difflib import get_close_matches
from importlib.metadata import version
from pathlib import Path

from ..algebra.errors import CuteError
from .catalogue import course_at
from .lessons import (
    RECORDS,
    Delivery,
    deliver,
    enclosing_course,
    is_course_folder,
    lessons,
    teachers_folder,
)
from .progress import summary_text

COURSE_FOLDER, HTML_FOLDER = "cute-lessons", "cute-html"
# Turns line numbers on, since findings cite them. It is a default, so a user's own setting wins.
_LAB_DEFAULTS = Path(__file__).with_name("jupyter_config")

COMMANDS = {
    "copy": "only copy the lessons to DIR",
    "summary": "print the exercises passed in DIR",
    "export": "write the course to OUT as HTML pages",
    "refresh": "save the outputs of your own lessons, and prove their exercises",
    "grade": "run handed-in notebooks, and write their marks as CSV",
    "doctor": "say what works on this machine",
}

_NOTES: dict[Delivery, str] = {
    "updated": "Updated {name}.",
    "edited and outdated": "Kept your {name}. To get the course's own too, rename yours.",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cute-teach",
        usage="cute-teach [DIR] [JupyterLab options]\n       cute-teach COMMAND ...",
        description="With no command, copy the lessons to DIR and open them in JupyterLab.",
        epilog=f"DIR is ./{COURSE_FOLDER} unless you are in a copy of the course, and OUT is "
        f"./{HTML_FOLDER}. A lesson or a page that you have edited is never overwritten.",
    )
    parser.add_argument("--version", action="version", version=version("cute-teach"))
    commands = parser.add_subparsers(title="commands", dest="command", prog="cute-teach")
    command = {
        name: commands.add_parser(name, help=purpose, description=purpose)
        for name, purpose in COMMANDS.items()
    }
    for name, label in ("copy", "DIR"), ("summary", "DIR"), ("export", "OUT"):
        command[name].add_argument("folder", nargs="?", type=_folder, metavar=label)
    command["copy"].add_argument(
        "--from", dest="source", type=_folder, metavar="FOLDER", help="a teacher's course folder"
    )
    add = command["refresh"].add_argument
    add("names", nargs="*", metavar="NAME", help="a notebook, or part of a lesson's name")
    add("--check", action="store_true", help="save nothing; fail if a lesson would change")
    add = command["grade"].add_argument
    add("paths", nargs="+", type=_folder, metavar="PATH", help="one learner's folder or notebook")
    add("--csv", required=True, type=_folder, metavar="FILE", help="where to write the marks")
    add("--seconds", type=positive, default=60, metavar="N", help="for each cell (60)")
    add("--gigabytes", type=positive, default=2, metavar="N", help="for each notebook (2)")
    return parser


def positive(word: str) -> float:
    if not 0 < float(word) < math.inf:
        raise ValueError(word)
    return float(word)


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        if words and words[0] in (*COMMANDS, "--version"):
            return _run_command(_parser().parse_args(words))
        if {"-h", "--help"} & set(words):
            _parser().print_help()
        else:
            _open_course(words)
    except (CuteError, OSError) as error:
        print(f"cute-teach: {error}", file=sys.stderr)
        return 1
    return 0


def _run_command(options: argparse.Namespace) -> int:
    if options.command == "doctor":
        from .doctor import examine

        return 0 if examine() else 1
    if options.command == "refresh":
        from .refreshing import refresh_course

        course = course_at(Path.cwd()) or Path.cwd()
        return 0 if refresh_course(course, options.names, save=not options.check) else 1
    if options.command == "grade":
        _grade(options)
    elif options.command == "export":
        _export(options.folder or Path(HTML_FOLDER))
    elif options.command == "summary":
        _summarise(options.folder or course_at(Path.cwd()) or Path(COURSE_FOLDER))
    else:
        _copy(options.folder or _default_folder(), options.source)
    return 0


def _folder(word: str) -> Path:
    return Path(word).expanduser()


def _default_folder() -> Path:
    course = enclosing_course(Path.cwd())
    return course if course and is_course_folder(course) else Path(COURSE_FOLDER)


def _export(folder: Path) -> None:
    from .export import export

    course = course_at(Path.cwd())
    for page in export(folder, course):
        print(f"Kept {page}, which may hold your edits. To get the course's own, rename yours.")
    print(f"Exported the lessons in {course or 'the package'}.")
    print(f"Open {(folder / 'index.html').absolute()}")


def _grade(options: argparse.Namespace) -> None:
    from .grading import grade
    from .marking import Limits

    limits = Limits(math.ceil(options.seconds), options.gigabytes)
    rows = grade(options.paths, options.csv, course_at(Path.cwd()) or Path.cwd(), limits)
    noted = sum(bool(row.notes) for row in rows)
    print(f"Wrote {options.csv}. Rows with a note to read: {noted} of {len(rows)}.")


def _summarise(folder: Path) -> None:
    if not ((folder / RECORDS).is_dir() or (folder.is_dir() and course_at(folder))):
        raise CuteError(
            f"There is no copy of the course in {folder.absolute()}.",
            fix="name the folder that holds your notebooks: cute-teach summary DIR",
        )
    print(summary_text(folder))


def _copy(folder: Path, source: Path | None = None) -> dict[str, Delivery]:
    if folder.is_file():
        raise CuteError(f"{folder} is a file.", fix="name a folder for the lessons")
    if source and not lessons(source):
        raise CuteError(f"There is no lesson in {source}.", fix="name the teacher's course folder")
    if source and source.resolve() == folder.resolve():
        raise CuteError(
            f"{folder} would be copied onto itself.", fix="cute-teach copy --from FOLDER DIR"
        )
    delivered = deliver(folder, source)
    if not delivered:
        print(f"Nothing was updated: your teacher's folder {teachers_folder(folder)} is not there.")
    for name, delivery in delivered.items():
        if delivery in _NOTES:
            print(_NOTES[delivery].format(name=name))
    present = lessons(folder)
    added = sum(delivered.get(lesson.name) == "added" for lesson in present)
    print(f"Your {len(present)} lessons ({added} new) are in {folder.absolute()}", flush=True)
    return delivered


def split_folder(words: list[str], flags: Container[str]) -> tuple[str | None, list[str]]:
    """Tell DIR from an option's value. `flags` are the options that take none.

    >>> split_folder(["--port", "9999", "--no-browser", "mine"], {"no-browser"})[1]
    ['--port', '9999', '--no-browser']
    """
    for place, word in enumerate(words):
        last = words[place - 1] if place else ""
        is_value = last.startswith("-") and "=" not in last and last.lstrip("-") not in flags
        if not word.startswith("-") and not is_value:
            return word, words[:place] + words[place + 1 :]
    return None, words


def _refuse_near_miss(word: str, meant: Iterable[str], advice: str = "") -> None:
    for nearest in get_close_matches(word.lower(), meant, n=1, cutoff=0.7):
        command = nearest if nearest in COMMANDS else f"--{nearest}"
        raise CuteError(f"{word!r} is not a command here.", fix=f"cute-teach {command}{advice}")


def _refuse_mistyped_command(
    folder: str | None, options: list[str], lab_options: Container[str]
) -> None:
    """Without this, `cute-teach sumary` would make a folder of that name and start JupyterLab."""
    ours = [*COMMANDS, "help", "version"]
    if folder and Path(folder).name == folder and not Path(folder).exists():
        advice = f"\nFor a new folder of that name: cute-teach {shlex.quote(f'./{folder}')}"
        _refuse_near_miss(folder, ours, advice)
    for option in options:
        name = option.lstrip("-").partition("=")[0]
        if option.startswith("-") and "." not in name and name not in lab_options:
            _refuse_near_miss(option, ours)


def _open_course(words: list[str]) -> None:
    # The lessons need this environment's kernel, not a "python3" that the user has registered.
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")
    searched = [os.environ.get("JUPYTER_CONFIG_PATH"), str(_LAB_DEFAULTS)]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, searched))
    from jupyterlab.labapp import LabApp

    from ..views.saving import LAB_OPTION

    named, options = split_folder(words, LabApp.flags)
    _refuse_mistyped_command(named, options, {*LabApp.flags, *LabApp.aliases})
    folder = _folder(named) if named else _default_folder()
    defaults = {}
    for name, delivery in [*_copy(folder).items()][:1]:
        if delivery == "added":
            defaults["default_url"] = f"--LabApp.default_url=/lab/tree/{name}"

    # Kernels and terminals inherit this PATH, and so find `cute-teach` however it was started.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if os.name == "posix" and not sys.stdout.isatty():
        # JupyterLab would now start login shells, which set a PATH of their own.
        shell = shlex.quote(os.environ.get("SHELL") or "sh")
        defaults["terminado_settings"] = f"--ServerApp.terminado_settings=shell_command={shell}"
    ours = [f"--ServerApp.root_dir={folder.absolute()}", LAB_OPTION]
    ours += [option for name, option in defaults.items() if name not in " ".join(options)]
    LabApp.launch_instance([*ours, *options])  # type: ignore[no-untyped-call]
