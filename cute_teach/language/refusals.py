"""What a kernel is told when it says something that C++ allows and this small language doesn't."""

from ..algebra.errors import CuteError

_SMALL = "C++ allows that, but Python kernels are a small language for copies."
_ONLY_MOVES = (
    "C++ allows that, but a Python kernel only moves data, and where it goes never depends on it."
)
WAY_TO_CPP = (
    "Write the kernel in C++, in a %%cute cell or with cute.cpp_kernel(source). For a start, take "
    "out what is refused: kernel.cpp(*args) then gives the C++ of the rest."
)


def only_in_cpp(what: str, instead: str = "", why: str = _SMALL) -> CuteError:
    """`instead` is a way to stay in Python, where there is one."""
    fix = f"{instead} Or w{WAY_TO_CPP[1:]}" if instead else WAY_TO_CPP
    return CuteError(f"A Python kernel can't {what}.", why=why, fix=fix)


def depends_on_data(what: str, instead: str = "") -> CuteError:
    return only_in_cpp(what, instead, _ONLY_MOVES)
