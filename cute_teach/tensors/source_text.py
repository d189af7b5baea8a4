"""Source text that rebuilds a value, in Python or in C++."""

from __future__ import annotations

import numpy as np

from ..algebra.basis import Basis
from ..algebra.errors import CuteError
from ..algebra.integers import Dyn
from ..algebra.layout import Layout
from ..algebra.strides import Major
from ..algebra.swizzle import MixedBits, Swizzle
from ..algebra.swizzled_layout import ComposedLayout, smem_ptr_flag_bits
from ..algebra.tuples import all_static
from .atom import Copy_Atom
from .copy_ops import AutoVectorizingCopy, CopyOp, DefaultCopy
from .element_types import ElementType
from .tiled_copy import TiledCopy

__all__ = ["to_cpp", "to_python"]

_ALIASES = {DefaultCopy: "DefaultCopy", AutoVectorizingCopy: "AutoVectorizingCopy"}


class SelfWritten:
    """A value of a part that loads on first use, such as a TiledMMA. It knows its own text."""

    def as_python(self) -> str:
        raise NotImplementedError

    def as_cpp(self) -> str:
        raise NotImplementedError


class MadeByCall(SelfWritten):
    """A value whose function and arguments are the same in both languages."""

    def as_call(self) -> tuple[str, tuple[object, ...]]:
        raise NotImplementedError

    def as_python(self) -> str:
        return _python_call(*self.as_call())

    def as_cpp(self) -> str:
        return _cpp_call(*self.as_call())


def _python_call(name: str, args: tuple[object, ...]) -> str:
    return f"cute.{name}({', '.join(map(to_python, args))})"


def _cpp_call(name: str, args: tuple[object, ...]) -> str:
    return f"{name}({', '.join(map(to_cpp, args))})"


def _as_call(x: object) -> tuple[str, tuple[object, ...]]:
    """The function and arguments that make `x`. They are the same in both languages."""
    if type(x) is ComposedLayout:
        if x.flag:
            return "composition", (x.swizzle, x.flag, x.inner)
        if x.swizzle.bits == 0:  # composition would leave such a swizzle out
            return "ComposedLayout", (x.swizzle, x.offset, x.inner)
        plain = type(x.offset) is int and x.offset == 0
        return "composition", (x.swizzle, x.inner) if plain else (x.swizzle, x.offset, x.inner)
    if isinstance(x, TiledCopy):
        if x.made_from:
            return "make_tiled_copy", (x.atom, *x.made_from)
        return "make_tiled_copy_impl", (x.atom, x.layout_tv, x.tiler)
    raise CuteError(f"The {type(x).__name__} {x!r:.80} can't be written as source text.")


def to_python(x: object) -> str:
    """An expression over `import cute_teach as cute`.

    >>> to_python(Layout((4, 8), (8, 1)))
    'cute.Layout((4, 8), (8, 1))'
    """
    if x is None or type(x) is int or isinstance(x, np.integer):
        return str(x)
    if isinstance(x, tuple | list):
        return "(" + ", ".join(map(to_python, x)) + "," * (len(x) == 1) + ")"
    if isinstance(x, Dyn):
        return f"cute.dyn({int(x)})"
    if type(x) is Basis:
        return f"{to_python(x.scale)} * cute.E({', '.join(map(str, x.path))})"
    if isinstance(x, ElementType | Major):
        return f"cute.{x}"
    if isinstance(x, CopyOp):
        argument = "" if x.argument is None else f"({to_python(x.argument)})"
        return "cute." + _ALIASES.get(x, x.name + argument)
    if type(x) is Layout:
        return _python_call("Layout", (x.shape, x.stride))
    if type(x) is Swizzle:
        return _python_call("Swizzle", (x.bits, x.base, x.shift))
    if type(x) is smem_ptr_flag_bits:
        return _python_call("smem_ptr_flag_bits", (x.bits,))
    if isinstance(x, SelfWritten):
        return x.as_python()
    if isinstance(x, Copy_Atom):
        return _python_call("Copy_Atom", (x.op, x.dtype))
    return _python_call(*_as_call(x))


def to_cpp(x: object) -> str:
    """An expression over `using namespace cute`.

    >>> to_cpp(Layout((4, 8), (8, 1)))
    'Layout<Shape<_4, _8>, Stride<_8, _1>>{}'
    """
    if x is None:
        return "_"
    if type(x) is MixedBits:
        return f"MixedBits<{x.fixed}, {x.mask}>{{{int(x) & x.mask}}}"
    if isinstance(x, Dyn):
        return str(int(x))
    if isinstance(x, ElementType):
        return x.cpp
    if isinstance(x, tuple | list):
        return f"make_tuple({', '.join(map(to_cpp, x))})"
    if type(x) is Basis:
        return f"{to_cpp(x.scale)} * E<{', '.join(map(str, x.path))}>{{}}"
    if type(x) is Layout:
        if all_static((x.shape, x.stride)) and Basis not in (type(d) for _, d in x.modes):
            return f"Layout<{_cpp_type(x.shape, 'Shape')}, {_cpp_type(x.stride, 'Stride')}>{{}}"
        return f"make_layout({to_cpp(x.shape)}, {to_cpp(x.stride)})"
    if type(x) is smem_ptr_flag_bits:
        return f"smem_ptr_flag_bits<{x.bits}>{{}}"
    if isinstance(x, SelfWritten):
        return x.as_cpp()
    if type(x) is int or isinstance(x, np.integer | Major | Swizzle | CopyOp | Copy_Atom):
        return _cpp_type(x) + "{}"
    return _cpp_call(*_as_call(x))


def _cpp_type(x: object, tuple_name: str = "") -> str:
    if isinstance(x, tuple):
        return f"{tuple_name}<{', '.join(_cpp_type(mode, tuple_name) for mode in x)}>"
    if isinstance(x, int | np.integer):
        return f"_{x}" if 0 <= x <= 10 or x in (16, 32, 64, 128, 256, 512, 1024) else f"Int<{x}>"
    if type(x) is Swizzle:
        return f"Swizzle<{x.bits}, {x.base}, {x.shift}>"
    if isinstance(x, Copy_Atom):
        return f"Copy_Atom<{_cpp_type(x.op)}, {x.dtype.cpp}>"
    if isinstance(x, CopyOp):
        argument = "" if x.argument is None else f"<{getattr(x.argument, 'cpp', x.argument)}>"
        return _ALIASES.get(x, x.name + argument)
    return str(x)
