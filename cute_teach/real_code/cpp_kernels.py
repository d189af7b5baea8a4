"""`cpp_kernel`: a `__global__` function of CUDA C++, with Python as its host program."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..algebra.errors import CuteError
from ..cuda.compiler import Compiled
from ..cuda.diagnostics import CompileError
from ..cuda.edited_source import clean_source
from ..cuda.ptx_job import SIMULATED, CppJob
from ..kernel import BaseKernel, Request
from ..ptx.ptx_workload import PtxWorkload
from ..tensors.element_types import ElementType
from ..tensors.source_text import to_cpp
from .device_code import HELPERS, device_code, host_code, is_for_device, without_macros
from .entry import NAME, Entry
from .mismatches import explain_call
from .outline import declarations
from .own_types import own_types
from .signature import Signature, words
from .slips import HOST_FUNCTION, HOST_VARIABLE, UNFILLED, Slips
from .wrapping import unwrapped

_LOOKS_LIKE_CUTE = re.compile(r"\b(cute|cutlass|Tensor|Layout|make_tensor|half_t|Int)\b")
_DEFINE_BEFORE_CUTE = re.compile(
    r"#\s*define\s+(CUTE|CUTLASS)_[\s\S]*#\s*include\s*.(cute|cutlass)/"
)
_UNKNOWN_NAME = re.compile("is undefined|not a template|no member|must be a class or namespace")


class CppFile:
    def __init__(self, source: str) -> None:
        self.source = clean_source(unwrapped(source) if isinstance(source, str) else source)
        self.declarations = list(declarations(self.source))
        self.left_out = list(host_code(self.declarations, self.source))
        self.kernels = [found for each in self.declarations if (found := Signature.read(each))]
        if re.fullmatch(r"[^\n;{]+\.(cuh?|[ch]pp|cc|h)", source.strip()):
            raise CuteError(
                f"{source.strip()!r:.200} is a file's name, and the C++ itself is needed.",
                fix=f"Read it: cpp_kernel(open({source.strip()!r:.200}).read()).",
            )
        if not self.kernels:
            raise CuteError(
                "This C++ defines no __global__ function.",
                why="A kernel is not found if a macro or an #include hides its head, or if a "
                "bracket above it is never closed.",
                fix="Give the text of the kernel itself: __global__ void name(...) { ... }.",
            )
        self.paths = list(dict.fromkeys(each.path for each in self.kernels))

    def line_at(self, position: int) -> int:
        return self.source.count("\n", 0, position) + 1

    def advise(self, error: CompileError) -> None:
        """Add what the outline of the file knows of the cause."""
        last = self.declarations[-1]
        if not error.cpp_line and last.code.count("{") > last.code.count("}"):
            error.what = (
                f"What begins at line {self.line_at(last.start)} has a {{ that is never closed."
            )
            error.cpp_line = self.line_at(last.start)
        if error.fix or not _UNKNOWN_NAME.search(error.what):
            return
        name = "".join(re.findall(r'identifier "(\w+)"', error.what))
        for each in self.left_out:
            if name in words(each.code.partition("{")[0]):
                error.why = (
                    f"What begins at line {self.line_at(each.start)} was left out, since it is "
                    "the host's code, which a kernel can't use."
                )
                return
        for each in self.declarations:
            start, end = self.line_at(each.start), self.line_at(each.end)
            if start <= error.cpp_line <= end and not is_for_device(each):
                lines = f"line {start}" if start == end else f"lines {start} to {end}"
                error.fix = f"If only the host needs {lines}, delete that: Python is the host here."


class CppKernel(BaseKernel):
    """`kernel[cute.half_t, 128]` gives it template arguments, as does `kernel["half_t, 128"]`."""

    default_arch = f"sm_{SIMULATED}"

    def __init__(self, file: CppFile, path: str, template: str = "") -> None:
        self.file, self.path, self.template = file, path, template
        self.overloads = [each for each in file.kernels if each.path == path]
        self.name = self.overloads[0].name

    def __getitem__(self, given: object) -> "CppKernel":
        listed = map(_template_argument, given if isinstance(given, tuple) else (given,))
        return CppKernel(self.file, self.path, ", ".join(listed))

    __iter__ = None  # or Python would take it for an endless sequence

    def job(self, request: Request) -> CppJob:
        if request.source is not None:
            return CppKernel(*_choose(request.source, self.path), self.template)._job(request)
        return self._job(request)

    def _job(self, request: Request) -> CppJob:
        fitting = (each for each in self.overloads if each.takes(len(request.args)))
        types = dict(own_types(self.file.declarations))
        entry = Entry(next(fitting, self.overloads[0]), self.template, request.args, types)
        return _FileJob(
            name=self.name,
            memory=entry.memory,
            pieces=list(entry.parameters.values()),
            geometry=request.geometry(self.name),
            shared=int(request.shared),
            source=self.file.source,
            entry_name=NAME,
            file=self.file,
            entry=entry,
        )

    def __repr__(self) -> str:
        template = f"<{self.template}>" if self.template else ""
        parameters = ", ".join(each.name for each in self.overloads[0].parameters)
        return f"<C++ kernel {self.path}{template}({parameters})>"


@dataclass(kw_only=True)
class _FileJob(CppJob):
    file: CppFile
    entry: Entry
    _warnings: str = ""  # of the latest compile

    @property
    def code(self) -> Sequence[str]:
        return *super().code, self.entry.source()

    @cached_property
    def _slips(self) -> Slips:
        kept = [each for each in self.file.declarations if each not in self.file.left_out]
        return Slips(self.source, kept, self.file.left_out, self.entry.kernel)

    @cached_property
    def work(self) -> PtxWorkload:
        work = super().work
        self._slips.refuse(self._warnings, UNFILLED)
        work.known_findings += self._slips.unset_variables(self._warnings)
        return work

    def compile(self, arch: str) -> Compiled:
        try:
            compiled = self._compile_with_or_without_cute(arch)
        except CompileError as error:
            self.file.advise(error)
            raise explain_call(error, self.entry).with_traceback(None) from None
        self._warnings = compiled.warnings
        for mark in HOST_FUNCTION, HOST_VARIABLE:
            self._slips.refuse(compiled.warnings, mark)
        return compiled

    def _compile_with_or_without_cute(self, arch: str) -> Compiled:
        """An excerpt, which has no #include, is given CuTe's names if it needs them.

        Plain CUDA is not: it compiles sooner without, and may have its own `Tile` or `X`.
        """
        source, entry = self.source, self.entry
        text = device_code(source, self.file.left_out, entry.kernel, self._slips.insertions())
        generated = set(words(entry.source())) - set(words(entry.template))
        text += without_macros(source, generated) + entry.source()
        is_excerpt = not re.search(r"#\s*include", source)
        looks_like_cute = bool(_LOOKS_LIKE_CUTE.search(source))
        if not (is_excerpt and looks_like_cute):
            early = (looks_like_cute or entry.needs_cute) and not _DEFINE_BEFORE_CUTE.search(source)
            try:
                return self.compile_text(text, arch, with_cute=early, top=HELPERS)
            except CompileError as error:
                if not (is_excerpt and _UNKNOWN_NAME.search(error.log)):
                    raise
        return self.compile_text(
            text, arch, with_cute=True, top=f"{HELPERS}using namespace cute;\n"
        )


def _template_argument(value: object) -> str:
    if isinstance(value, str | int):
        return str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())
    return value.cpp if isinstance(value, ElementType) else f"decltype(cute::{to_cpp(value)})"


def _choose(source: str, name: str | None) -> tuple[CppFile, str]:
    file = CppFile(source)
    wanted = f"::{name.lstrip(':')}" if name else ""
    found = [path for path in file.paths if f"::{path}".endswith(wanted)]
    found = [name] if name and name in found else found
    if len(found) != 1:
        raise CuteError(
            f"This C++ has several kernels: {', '.join(found)}."
            if found
            else f"This C++ has no kernel named {name!r:.60}, only {', '.join(file.paths)}.",
            fix=f'Choose one: cpp_kernel(source, name="{(found or file.paths)[0]}").',
        )
    return file, found[0]


def cpp_kernel(source: str, name: str | None = None) -> CppKernel:
    """A kernel from CUDA C++: an excerpt, or a whole .cu file, whose host code is left out.

    `name` picks among several `__global__` functions, and may give template arguments that the
    call doesn't decide: `name="transpose<float, 32>"`.
    """
    parts = re.fullmatch(r"\s*([\w:]*)\s*(?:<(.*)>)?\s*", str(name or ""), re.DOTALL)
    if not parts:
        raise CuteError(f"{name!r:.60} is no kernel's name.", fix='Write "k" or "k<float, 128>".')
    return CppKernel(*_choose(source, parts[1]), _template_argument(parts[2] or ""))
