"""Learn NVIDIA CuTe's layouts, swizzles and TiledCopy: `import cute_teach as cute`."""

# Only the model loads with the package. Every other room loads when one of its names is first used.
# ruff: noqa: F403
import sys as _sys
import types as _types
import typing as _typing
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec

from .algebra import *
from .algebra.swizzled_layout import composition as composition  # editors would find the inner one
from .tensors import *

if _typing.TYPE_CHECKING:  # what editors and type checkers see
    from .course import *
    from .hardware import *
    from .kernel import Kernel as Kernel
    from .kernel import kernel as kernel
    from .language import *
    from .machine.findings import Finding as Finding
    from .machine.run import Run as Run
    from .parsing import *
    from .real_code import *
    from .tensors.mma import *
    from .tensors.tma import *
    from .views import *

# Each of these adds the names in its `__all__`. A search for a name tries them in this order.
_ROOMS = (
    "tensors.mma",
    "tensors.tma",
    "hardware",
    "language",
    "parsing",
    "real_code",
    "views",
    "course",
)
_MODULE_OF = {
    "Finding": "machine.findings",
    "Kernel": "kernel",
    "Run": "machine.run",
    "kernel": "kernel",
}


def _load(module: str) -> _types.ModuleType:
    return _import_module(f"{__name__}.{module}")


def _public_names() -> list[str]:
    rooms = map(_load, ("algebra", "tensors", *_ROOMS))
    return sorted({*_MODULE_OF, *(name for room in rooms for name in room.__all__)})


def _find(name: str) -> object:
    if name == "__all__":
        return _public_names()
    if name in _MODULE_OF:
        return getattr(_load(_MODULE_OF[name]), name)
    if not name.startswith("_") and name.isidentifier():  # tools probe for private names
        if _find_spec(f"{__name__}.{name}"):
            return _load(name)
        for room in map(_load, _ROOMS):
            if name in room.__all__:
                return getattr(room, name)
    message = f"module {__name__!r} has no attribute {name!r}"
    if not name.startswith("_") or name == "_" or name[1:].isdigit():  # CuTe has _ and _8
        message += ". " + _load("other_spellings").pointer_for(name, _public_names())
    raise AttributeError(message.rstrip())


class _LazyPackage(_types.ModuleType):
    def __getattr__(self, name: str) -> object:
        return vars(self).setdefault(name, _find(name))

    def __setattr__(self, name: str, value: object) -> None:
        # Importing kernel.py would put that module in the place of the decorator `kernel`.
        if not (name in _MODULE_OF and isinstance(value, _types.ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*_public_names(), *vars(self)})


def _register_magic() -> None:
    """In IPython, `%%cute` works from this import on. Its room loads when a cell first uses it."""

    def cute(line: str, cell: str) -> None:
        """A cell of CUDA C++. Each __global__ function becomes a kernel of that name."""
        _load("real_code.magic").define_kernels(line, cell, shell.user_ns)

    if (ipython := _sys.modules.get("IPython")) and (shell := ipython.get_ipython()):
        shell.register_magic_function(cute, "cell")


_sys.modules[__name__].__class__ = _LazyPackage
_register_magic()
