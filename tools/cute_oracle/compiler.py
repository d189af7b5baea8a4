"""Real CuTe's answers to C++ expressions, from g++ and the installed CUTLASS headers."""

import re
import shutil
import subprocess
from pathlib import Path

from .answer import Answer

_ASSERTION = re.compile(r"error: static assertion failed(?:: (.*))?")
_CASE_LINE = re.compile(r"^case:(\d+):")


class Compiler:
    """Keeps a precompiled header in `folder`, and compiles many expressions at a time."""

    def __init__(self, folder: Path, includes: list[Path]) -> None:
        self.folder = folder
        self.command = ["g++", "-std=c++17", "-w", "-fno-access-control"]
        self.command += ["-ftemplate-backtrace-limit=0", "-fdiagnostics-plain-output"]
        self.command += [f"-I{include}" for include in includes]
        shutil.copy(Path(__file__).with_name("harness.hpp"), folder)
        header = self._compile("-x", "c++-header", "harness.hpp")
        if header.returncode:
            raise RuntimeError(f"g++ can't compile CuTe's headers:\n{header.stderr[:2000]}")

    def version(self) -> str:
        parts = (f"Int<CUTLASS_{part}>{{}}" for part in ("MAJOR", "MINOR", "PATCH"))
        return ".".join(str(answer.text).lstrip("_") for answer in self.answers(list(parts)))

    def answers(self, expressions: list[str]) -> list[Answer]:
        """g++ reports a faulty template once, so drop the refused cases until the rest build."""
        found: dict[int, Answer] = {}
        while waiting := {i: text for i, text in enumerate(expressions) if i not in found}:
            (self.folder / "cases.cpp").write_text(_program(waiting))
            build = self._compile("cases.cpp", "-o", "cases")
            news = _refusals(build.stderr) if build.returncode else self._run()
            if not news:
                raise RuntimeError(f"g++ failed outside every case:\n{build.stderr[:2000]}")
            found |= news
        return [found[i] for i in range(len(expressions))]

    def _compile(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [*self.command, *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def _run(self) -> dict[int, Answer]:
        output = subprocess.run([self.folder / "cases"], capture_output=True, text=True).stdout
        found = {}
        for report in output.split("\n#case ")[1:]:
            number, *lines = report.split("\n#")
            fields = dict(line.split(" ", 1) for line in lines)
            listing = fields.get("offsets", fields.get("coords", fields.get("descriptor")))
            found[int(number.split()[0])] = (  # device functions print a complaint on a host
                Answer(refusal="")
                if "crashes" in fields
                else Answer(
                    text=fields.get("prints", fields.get("layout")),
                    listing=None if listing is None else [int(n) for n in listing.split()],
                )
            )
        return found


def _program(expressions: dict[int, str]) -> str:
    """`#line` makes g++ name a case by its number, plus one."""
    cases = [
        f'#line {i + 1} "case"\nvoid case_{i}() {{ report({text}); }}'
        for i, text in expressions.items()
    ]
    runs = [f"run({i}, case_{i});" for i in expressions]
    main = ['#line 1 "main"', "int main() {", *runs, "}"]
    return "\n".join(['#include "harness.hpp"', *cases, *main])


def _refusals(diagnostics: str) -> dict[int, Answer]:
    """Each case's first error, which follows the line that says where it was required from."""
    found: dict[int, Answer] = {}
    case = None
    for line in diagnostics.splitlines():
        if place := _CASE_LINE.match(line):
            case = int(place[1]) - 1
        if " error: " in line and case is not None:
            assertion = _ASSERTION.search(line)
            found.setdefault(case, Answer(refusal=(assertion and assertion[1]) or ""))
    return found
