"""A TiledCopy is a tiler, then a thread-value layout.

The tiler cuts a tensor into tiles. The thread-value layout says, for (thread, value), which element
of a tile that is. The atom says how many of a thread's values one instruction moves.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from ..algebra.coalesce import coalesce
from ..algebra.display import Drawable
from ..algebra.divide import zipped_divide
from ..algebra.errors import CuteError
from ..algebra.integers import Int, as_integer
from ..algebra.inverse import right_inverse
from ..algebra.layout import Layout, Tiler, split
from ..algebra.modes import is_static, rank, size
from ..algebra.operation import explained, require_layout, unchecked
from ..algebra.product import logical_product, pair_modes, raked_product
from ..algebra.recast import upcast
from ..algebra.steps import note
from ..algebra.swizzled_layout import LayoutLike
from ..algebra.text import counted, to_text
from ..algebra.tilers import as_tiler, blanks
from ..algebra.tuples import IntTuple, product_each, wrap
from .atom import Copy_Atom
from .predicate import TensorLike, layout_under, with_layout_changed
from .tensor import Tensor, require_tensor

__all__ = [
    "TiledCopy",
    "make_tiled_copy",
    "make_tiled_copy_D",
    "make_tiled_copy_S",
    "make_tiled_copy_impl",
]


@dataclass(frozen=True, repr=False)
class TiledCopy(Drawable):
    """Build one with `make_tiled_copy`, or with `make_tiled_copy_impl` from its parts."""

    atom: Copy_Atom
    layout_tv: Layout
    tiler: Tiler
    made_from: tuple[Layout, Layout] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        tile = Layout(_shape_of(self.tiler))
        _require_parts(self.atom, **{"thread-value": self.layout_tv, "tile's": tile})
        if rank(self.layout_tv) != 2:
            raise CuteError(
                f"A thread-value layout has two modes, and {self.layout_tv} has "
                f"{rank(self.layout_tv)}.",
                fix="Group its modes as (threads, values).",
            )
        object.__setattr__(self, "tiler", as_tiler(self.tiler))
        for mode, short, noun in (0, "thrs", "thread"), (1, "vals", "value"):
            have, need = size(self.layout_tv, mode), size(self.atom.reference, mode)
            if have % need:
                raise CuteError(
                    f"This TiledCopy has {counted(have, noun)}{' for each thread' * mode}, but "
                    f"its atom takes {need} at a time.",
                    why=f"A TiledCopy is made of whole calls of {self.atom.brief}.",
                    fix=f"Give the {noun} layout a size that is a multiple of "
                    f"{need}, or use a smaller atom.",
                    assertion=f"TiledCopy uses too few {short} for selected CopyAtom",
                )

    @property
    def threads(self) -> int:
        return int(size(self.layout_tv, 0))

    @property
    def tile_shape(self) -> IntTuple:
        return _shape_of(self.tiler)

    @cached_property
    def source_tv(self) -> Layout:
        return self._side_tv(self.atom.src)

    @cached_property
    def destination_tv(self) -> Layout:
        return self._side_tv(self.atom.dst)

    def _side_tv(self, side: Layout) -> Layout:
        """(Thread, (ValueInCall, Call)) -> element. For ldmatrix the two sides differ."""
        reference = self.atom.reference
        with unchecked():
            calls = zipped_divide(self.layout_tv, product_each(reference.shape))  # (Atom, Calls)
            calls = calls.compose(right_inverse(reference).compose(side), None)
            return coalesce(pair_modes(*split(calls)), (1, (1, 1)))

    def get_layoutS_TV(self) -> Layout:
        """(thread, value) -> the element of a tile that it reads, as a column-major index."""
        return self._over_one_tile(self.source_tv)

    def get_layoutD_TV(self) -> Layout:
        """(thread, value) -> the element of a tile that it writes, as a column-major index."""
        return self._over_one_tile(self.destination_tv)

    def _over_one_tile(self, side_tv: Layout) -> Layout:
        return Layout(self.tile_shape).compose(side_tv)

    def get_slice(self, thread: Int) -> ThrCopy:
        """This copy as one thread sees it."""
        return ThrCopy(self, as_integer(thread, "a thread's index"))

    get_thread_slice = get_slice

    @property
    def brief(self) -> str:
        return f"TiledCopy of {self.threads} threads over {to_text(self.tiler)}"

    def __repr__(self) -> str:
        return (
            "TiledCopy\n"
            f"  Tiler_MN:       {to_text(self.tiler)}\n"
            f"  TiledLayout_TV: {self.layout_tv}\n{self.atom}"
        )


@dataclass(frozen=True, repr=False)
class ThrCopy:
    tiled: TiledCopy
    thread: Int

    @explained
    def partition_S(self, tensor: TensorLike) -> TensorLike:
        """What this thread reads: (CPY, CPY_M, CPY_N, ...), with CPY its values in one tile."""
        return self._partition(tensor, self.tiled.source_tv)

    @explained
    def partition_D(self, tensor: TensorLike) -> TensorLike:
        """What this thread writes: (CPY, CPY_M, CPY_N, ...), with CPY its values in one tile."""
        return self._partition(tensor, self.tiled.destination_tv)

    def _partition(self, tensor: TensorLike, side_tv: Layout) -> TensorLike:
        tiler, layout = self.tiled.tiler, layout_under(tensor, "What is partitioned")
        if rank(layout) < len(wrap(_shape_of(tiler))):
            cause = "Its rank is the cause, not that of the thread-value layout."
            cure = f"Give make_tiled_copy_impl a tiler of rank {rank(layout)}"
            if self.tiled.made_from:
                cause = (
                    "It has as many modes as the thread or the value layout, whichever has more."
                )
                cure = f"Use thread and value layouts of rank {rank(layout)}"
            raise CuteError(
                f"The tensor {layout} has {counted(rank(layout), 'mode')}, fewer than the "
                f"TiledCopy's tile {to_text(tiler)}.",
                why=f"The tiler cuts the tensor mode by mode. {cause}",
                fix=f"{cure}, or append a mode of size 1 to the tensor.",
                assertion="Rank of tensor to be partitioned too small.",
            )

        def dealt_out(whole: LayoutLike) -> LayoutLike:
            note("1. Cut the tensor into tiles of {}: (Tile, Rest)", tiler)
            tiles = zipped_divide(whole, tiler)
            note("2. Address a tile by (thread, value), through the copy's layout {}", side_tv)
            return tiles.compose(side_tv, None).sliced(((None, None), None))

        shares = with_layout_changed(tensor, dealt_out)
        note("3. Of (Thread, Value, Rest) = {}, keep thread {}", shares.inner, self.thread)
        share = shares.sliced((self.thread, None, blanks(rank(layout))))
        note("4. What is left is (its values in one tile, which tile along each mode)")
        return share

    @explained
    def retile_D(self, tensor: Tensor) -> Tensor:
        """A thread's registers, regrouped so that mode 0 is this copy's values in one tile."""
        tiled, layout = self.tiled, require_tensor(tensor, "What is retiled").layout
        held = size(layout, 0)
        if type(held) is not int:
            raise CuteError(
                f"Can't retile {layout}: the size of its mode 0 is known only at run time.",
                why="Mode 0 holds a thread's values in one tile, and the compiler must count them.",
                fix="Retile registers, or a partition of a tile whose shape is static.",
            )
        # Where in a tile each of the thread's groups of `held` values lies.
        owners = right_inverse(tiled.layout_tv).with_shape(tiled.tile_shape)
        groups = upcast(owners, tiled.threads * held)
        values = logical_product(Layout(held), right_inverse(groups))
        by_call = zipped_divide(values, Layout(size(tiled.atom.reference, 1)))
        regrouped = zipped_divide(layout, (held, *product_each(groups.shape))).compose(
            by_call, None
        )
        rest = (0,) + (None,) * (rank(layout) - 1) if rank(layout) > 1 else 0
        return tensor.around(regrouped.sliced((None, rest)))

    retile_S = retile_D

    @property
    def brief(self) -> str:
        return f"thread {self.thread}"

    def __repr__(self) -> str:
        return f"ThrCopy\n  ThrIdx: {to_text(self.thread)}\n{self.tiled}"


def _shape_of(tiler: Tiler) -> IntTuple:
    if isinstance(tiler, tuple | list):
        return tuple(map(_shape_of, tiler))
    return tiler.shape if type(tiler) is Layout else as_integer(tiler, "each entry of a tiler")


def _require_tiled(x: object) -> TiledCopy:
    if not isinstance(x, TiledCopy):
        raise CuteError(f"Expected a TiledCopy, not {x!r:.80}.", fix="Use make_tiled_copy first.")
    return x


def _require_parts(atom: object, **layouts: object) -> None:
    if not isinstance(atom, Copy_Atom):
        raise CuteError(
            f"A TiledCopy starts with a Copy_Atom, not {atom!r:.80}.",
            fix="Give the instruction an element type: Copy_Atom(instruction, float32_t).",
        )
    for role, layout in layouts.items():
        if not is_static(require_layout(layout, f"The {role} layout")):
            raise CuteError(
                f"The {role} layout {layout} has a run-time integer.",
                why="A TiledCopy is a C++ type, and holds no values.",
                fix="Use plain Python ints.",
            )


@explained
def make_tiled_copy(atom: Copy_Atom, threads: Layout, values: Layout | None = None) -> TiledCopy:
    """Arrange threads by one layout, and give each a block of values arranged by another.

    >>> from cute_teach import UniversalCopy, float32_t, uint128_t
    >>> atom = Copy_Atom(UniversalCopy(uint128_t), float32_t)
    >>> make_tiled_copy(atom, Layout((32, 8)), Layout((4, 1))).tiler
    (128, 8)
    """
    values = Layout(1) if values is None else values
    _require_parts(atom, thread=threads, value=values)
    note(
        "1. Give each thread a block of values. Place (m, n) of the tile then has the number "
        "thread + {} * value",
        size(threads),
    )
    owners = raked_product(threads, values)
    note("2. Turn that around: (thread, value) -> place in the tile, counted down the columns")
    layout_tv = right_inverse(owners).with_shape(size(threads), size(values))
    tiler = product_each(owners.shape)
    note("3. That is TiledLayout_TV. Tiler_MN is the threads' shape times the values': {}", tiler)
    return TiledCopy(atom, layout_tv, tiler, (threads, values))


@explained
def make_tiled_copy_impl(atom: Copy_Atom, layout_tv: Layout, tiler: Tiler) -> TiledCopy:
    """A TiledCopy from its thread-value layout and its tiler."""
    return TiledCopy(atom, layout_tv, tiler)


def make_tiled_copy_S(atom: Copy_Atom, tiled: TiledCopy) -> TiledCopy:
    """Another atom, with the same owners as the source side of `tiled`."""
    return make_tiled_copy_impl(atom, _require_tiled(tiled).get_layoutS_TV(), tiled.tiler)


def make_tiled_copy_D(atom: Copy_Atom, tiled: TiledCopy) -> TiledCopy:
    """Another atom, with the same owners as the destination side of `tiled`."""
    return make_tiled_copy_impl(atom, _require_tiled(tiled).get_layoutD_TV(), tiled.tiler)
