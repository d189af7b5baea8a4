"""Registers of bools that a kernel fills from coordinates, and then tests or gives to `copy_if`.

They decide addresses, so the walk keeps their values itself.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..algebra.arrays import Bools, Bytes, Ints
from ..algebra.errors import CuteError
from ..algebra.integers import value_of
from ..algebra.tuples import Coord
from ..tensors.memory import Allocation
from ..tensors.predicate import Predicate
from ..tensors.tensor import Tensor, offsets
from .actions import Action, Declaration, Transfer

FROM_COORDINATES = "Set each element from coordinates, as in pred[m] = elem_less(coords[m], shape)."
E = TypeVar("E", bound=np.generic)
_UNSET = 2  # besides 0 and 1


@dataclass(frozen=True, repr=False)
class FlagPredicate(Predicate):
    """The registers `inner`, as `copy_if` takes them. `read` gives the flags at some offsets."""

    read: Callable[[Ints], Bools]

    def at(self, coord: Coord) -> Bools:
        return self.read(offset_of(self.inner) + value_of(self.inner.layout.at(coord)))

    def __repr__(self) -> str:
        return repr(self.inner)


def offset_of(flags: Tensor) -> Ints:
    return np.asarray(flags.pointer.address // flags.pointer.dtype.storage_bits)


class PredicateValues:
    """What each lane's predicates hold, by (element, block, thread)."""

    def __init__(self, names: Mapping[Allocation | None, str]) -> None:
        self.names = names
        self.held: dict[Allocation | None, Bytes] = {}

    def carry_out(self, action: Action) -> bool:
        """If `action` makes, names or sets a predicate, do so and say so."""
        match action:
            case Declaration(tensor=flags) if flags.pointer.allocation in self.names:
                if action.fresh:
                    count = int(_listed(flags).max()) + 1
                    self.held[flags.pointer.allocation] = np.full((count, 1, 1), _UNSET, np.uint8)
                return True
            case Transfer(dst=Tensor() as flags) if flags.pointer.allocation in self.names:
                if action.src:
                    new = self.read(action.src, _listed(action.src), action.mask).view(np.uint8)
                else:
                    assert action.data is not None
                    new = action.data[..., 0]
                self._write(flags, _by_lane(new), _by_lane(action.mask))
                return True
        return False

    def read(self, flags: Tensor, at: Ints, mask: Bools) -> Bools:
        """`at` counts from the first of the registers, and its last two axes are the lanes'."""
        held = self.held[flags.pointer.allocation]
        found = held[self._inside(flags, at, mask), *_each_lane(held)]
        if (unset := (found == _UNSET) & mask).any():
            raise CuteError(
                f"This reads {self._first(flags, at, unset)}, which the thread has not set.",
                why="New registers hold anything, so a GPU could go either way.",
                fix="Set every element that is read. cute.clear(pred) starts them all as false.",
            )
        return np.asarray(found == 1)

    def _write(self, flags: Tensor, new: Bytes, mask: Bools) -> None:
        at, held = self._inside(flags, _listed(flags), mask), self.held[flags.pointer.allocation]
        lanes = np.broadcast_shapes(*(x.shape[-2:] for x in (held, at, new, mask)))
        if lanes != held.shape[1:]:
            held = np.broadcast_to(held, (len(held), *lanes)).copy()
            self.held[flags.pointer.allocation] = held
        places = at, *_each_lane(held)
        held[places] = np.where(mask, new, held[places])

    def _inside(self, flags: Tensor, at: Ints, mask: Bools) -> Ints:
        """`at`, with any element in place of an idle lane's."""
        count = len(self.held[flags.pointer.allocation])
        if (outside := ((at < 0) | (at >= count)) & mask).any():
            raise CuteError(
                f"This uses {self._first(flags, at, outside)}, which has only {count}.",
                fix="Check the coordinate against the predicate's shape.",
            )
        return at % count

    def _first(self, flags: Tensor, at: Ints, wrong: Bools) -> str:
        place = tuple(np.argwhere(wrong)[0])
        element = np.broadcast_to(at, wrong.shape)[place]
        name = self.names[flags.pointer.allocation]
        return f"element {element} of thread {place[-1]}'s predicate {name}"


def _listed(flags: Tensor) -> Ints:
    """The offset of each element, by (element, block, thread)."""
    listed = offsets(flags)
    return listed.reshape(len(listed), *(1, 1, *listed.shape[1:])[-2:])


def _by_lane(x: NDArray[E]) -> NDArray[E]:
    """Without the axes of length 1 that stand for a loop's round while steps are counted."""
    return x.reshape((1, 1, *x.shape)[-2:])


def _each_lane(held: Bytes) -> tuple[Ints, Ints]:
    return np.arange(held.shape[1])[:, None], np.arange(held.shape[2])
