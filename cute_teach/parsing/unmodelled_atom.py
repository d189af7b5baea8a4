"""An atom that is known only by its layouts. It can partition a tensor, and can't copy one."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NoReturn

from ..algebra import CuteError, Layout, size
from ..tensors import Copy_Atom
from ..tensors.copy_ops import CopyOp
from ..tensors.element_types import ElementType
from ..tensors.source_text import SelfWritten


def atom_with_layouts(
    ops: Iterable[CopyOp],
    name: str,
    dtype: ElementType,
    src: Layout,
    dst: Layout,
    reference: Layout | None = None,
    threads: Layout | None = None,
) -> Copy_Atom:
    """The atom of the first of `ops` that has these layouts, or else an unmodelled one."""
    for op in ops:
        with suppress(CuteError):
            atom = Copy_Atom(op, dtype)
            if (atom.src, atom.dst) == (src, dst) and reference in (None, atom.reference):
                return atom
    if any(len(side.shape if isinstance(side.shape, tuple) else ()) != 2 for side in (src, dst)):
        raise CuteError(f"An atom's layouts have two modes, unlike {src} or {dst}.")
    # The DSL prints no reference layout. It is the side with the registers, where no lanes repeat.
    held = reference or (src if _repeats(dst) else dst if _repeats(src) else src)
    return UnmodelledAtom(name, dtype, src, dst, held, threads or Layout(size(src, 0)))


def _repeats(side: Layout) -> bool:
    return any(int(extent) > 1 and stride == 0 for extent, stride in side.modes)


class UnmodelledOp(CopyOp):
    """It has a name, and refuses to say what it does."""

    def __init__(self, name: str) -> None:
        vars(self).update(name=name, argument=None)

    def __getattr__(self, field: str) -> NoReturn:
        if field not in CopyOp.__dataclass_fields__:
            raise AttributeError(field)
        raise CuteError(
            f"This package doesn't model {self.name}, so it can't say how it reaches memory.",
            why="It models ordinary loads and stores, cp.async, ldmatrix and stmatrix.",
            fix="The atom's layouts are known, so a TiledCopy of it can still partition a tensor.",
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UnmodelledOp) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)


class UnmodelledAtom(Copy_Atom, SelfWritten):
    def __init__(self, name: str, dtype: ElementType, *layouts: Layout) -> None:
        self.op, self.dtype = UnmodelledOp(name), dtype
        self.src, self.dst, self.reference, self.threads = layouts

    def as_python(self) -> NoReturn:
        raise CuteError(f"An atom of {self.op} can't be written as source text.")

    as_cpp = as_python

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UnmodelledAtom) and (other.op, str(other)) == (self.op, str(self))

    def __hash__(self) -> int:
        return hash(str(self))

    def __repr__(self) -> str:
        return super().__repr__().replace(str(Layout(size(self.src, 0))), str(self.threads), 1)
