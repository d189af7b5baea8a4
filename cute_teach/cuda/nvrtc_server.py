"""The compiler's process: answers each pickled (source, file name, options) on its stdin.

It runs as a plain script, so that it starts without importing the package.
"""

import os
import pickle
import shutil
import signal
import sys
from contextlib import suppress

ANSWER_FOLLOWS = b"An answer follows.\n"
_HEAP = 1 << 30  # reserved, not used: the headers take 276 MB, and a swizzled kernel as much again


def _compile(source: str, file_name: str, options: list[str]) -> dict[str, object]:
    from cuda.bindings import nvrtc

    def fetch(what: str) -> bytes:
        contents: bytes = b" " * getattr(nvrtc, f"nvrtcGet{what}Size")(program)[1]
        getattr(nvrtc, f"nvrtcGet{what}")(program, contents)
        return contents

    success, flags = nvrtc.nvrtcResult.NVRTC_SUCCESS, [option.encode() for option in options]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), file_name.encode(), 0, [], [])
    try:
        if nvrtc.nvrtcCompileProgram(program, len(flags), flags) != (success,):
            return {"error_log": fetch("ProgramLog").decode(errors="replace").rstrip("\0")}
        saved = nvrtc.nvrtcGetPCHCreateStatus(program) == (success,)
        return {"ptx": fetch("PTX").rstrip(b"\0"), "cubin": fetch("CUBIN"), "saved_headers": saved}
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _serve(folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Jupyter interrupts all of a kernel's processes
    from cuda.bindings import nvrtc

    nvrtc.nvrtcSetPCHHeapSize(_HEAP)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # nothing that NVRTC prints may get between the answers
    with suppress(EOFError, BrokenPipeError):
        while True:
            answer = _compile(*pickle.load(sys.stdin.buffer))
            answers.write(b"\n" + ANSWER_FOLLOWS + pickle.dumps(answer))
            answers.flush()
    shutil.rmtree(folder, ignore_errors=True)  # the notebook's process is gone


if __name__ == "__main__":
    _serve(sys.argv[1])
