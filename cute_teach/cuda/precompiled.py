"""What NVRTC can carry over from one compile to the next. It suits only the process that saved it.

It saves its state after a file's leading #includes. That spares parsing CuTe's headers again. If a
copy of an earlier kernel is included too, it also spares the templates that the two have in common,
which after an edit is most of them.
"""

import re
from pathlib import Path

from ..language.cpp import HEADER
from .diagnostics import FILE_NAME

_ENTRY = r'(?m)^extern "C" __global__ (void \w+)'
_APART = "CUTE_earlier"  # of a form that no kernel's C++ name has


class Precompiled:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Under this name and with the same lines, its errors read like the kernel's own.
        self._earlier = folder / f"earlier_{FILE_NAME}"
        self._adopted: str | None = None
        self._latest: str | None = None
        self.options = ["-pch", f"--pch-dir={folder}", "--pch-messages=false", f"-I{folder}"]

    def adopt(self, source: str) -> bool:
        """Make generated `source` the earlier kernel, if that should pay. It yields no code.

        Saving takes as long as three edits gain. So only the first kernel is adopted, and later one
        that comes twice in a row, since that is the one being worked on.
        """
        entry = re.findall(_ENTRY, source)[0]
        again, self._latest = entry == self._latest, entry
        if self._adopted and (entry == self._adopted or not again):
            return False
        self.forget()
        inert = source.replace("using namespace", f"namespace {_APART} {{ using namespace", 1)
        inert = re.sub(_ENTRY, r"static __device__ \1", inert)
        inert = re.sub(r"(?m)^  ::", f"  {_APART}::", inert)
        self._earlier.write_text(inert + "}\n", encoding="utf-8")
        self._adopted = entry
        return True

    def forget(self) -> None:
        self._adopted = None
        for saved in self._folder.glob("*.pch"):
            saved.unlink()

    def with_earlier_kernel(self, source: str) -> str:
        if self._adopted and source.startswith(HEADER):
            return source.replace("<cute/tensor.hpp>", f"<{self._earlier.name}>", 1)
        return source
