"""The `cute-teach` command."""

import argparse
import os
import shlex
import sys
import sysconfig
from collections.abc import Container, Iterable, Sequence
from difflib import get_close_matches
from importlib.metadata import version
from pathlib import Path

from ..algebra.errors import CuteError
from .lessons import RECORDS, Delivery, deliver, enclosing_course, is_course_folder
from .progress import summary_text

COURSE_FOLDER, HTML_FOLDER = "cute-lessons", "cute-html"
# Turns line numbers on, since findings cite them. It is a default, so a user's own setting wins.
_LAB_DEFAULTS = Path(__file__).with_name("jupyter_config")

COMMANDS = {
    "copy": "only copy the lessons to DIR",
    "summary": "print the exercises passed in DIR",
    "export": "write the course to OUT as HTML pages",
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
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if name != "doctor":
            label = "OUT" if name == "export" else "DIR"
            command.add_argument("folder", nargs="?", type=_folder, metavar=label)
    return parser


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
    if options.command == "export":
        _export(options.folder or Path(HTML_FOLDER))
    elif options.command == "summary":
        _summarise(options.folder or enclosing_course(Path.cwd()) or Path(COURSE_FOLDER))
    else:
        _copy(options.folder or _default_folder())
    return 0


def _folder(word: str) -> Path:
    return Path(word).expanduser()


def _default_folder() -> Path:
    course = enclosing_course(Path.cwd())
    return course if course and is_course_folder(course) else Path(COURSE_FOLDER)


def _export(folder: Path) -> None:
    from .export import export

    for page in export(folder):
        print(f"Kept {page}, which may hold your edits. To get the course's own, rename yours.")
    print(f"Open {(folder / 'index.html').absolute()}")


def _summarise(folder: Path) -> None:
    if not ((folder / RECORDS).is_dir() or (folder.is_dir() and enclosing_course(folder))):
        raise CuteError(
            f"There is no copy of the course in {folder.absolute()}.",
            fix="name the folder that holds your notebooks: cute-teach summary DIR",
        )
    print(summary_text(folder))


def _copy(folder: Path) -> dict[str, Delivery]:
    if folder.is_file():
        raise CuteError(f"{folder} is a file.", fix="name a folder for the lessons")
    delivered = deliver(folder)
    for name, delivery in delivered.items():
        if delivery in _NOTES:
            print(_NOTES[delivery].format(name=name))
    added = [*delivered.values()].count("added")
    print(f"Your {len(delivered)} lessons ({added} new) are in {folder.absolute()}", flush=True)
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
