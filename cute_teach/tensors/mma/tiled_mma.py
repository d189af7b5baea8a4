"""A TiledMMA says which thread holds each element of A, B and C. Here it multiplies nothing.

It repeats an atom twice over: across threads, by `atom_layout`, and then across each thread's
values until `tile` is full. A copy that feeds it must give each thread just those elements.

>>> from cute_teach import SM80_16x8x16_F32F16F16F32_TN
>>> mma = make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN, Layout((2, 2, 1)))
>>> size(mma), tile_shape(mma)
(128, (32, 16, 16))
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ...algebra.complement import complement
from ...algebra.display import Drawable
from ...algebra.divide import logical_divide, zipped_divide
from ...algebra.errors import CuteError
from ...algebra.integers import Int, as_integer
from ...algebra.inverse import right_inverse
from ...algebra.layout import Layout, M, Tiler, join
from ...algebra.modes import get, is_static, pad_to_rank, rank, shape, size
from ...algebra.operation import explained, require_layout, unchecked
from ...algebra.product import tiled_product
from ...algebra.register_layouts import fragment_layout
from ...algebra.steps import note
from ...algebra.text import counted, to_text
from ...algebra.tilers import as_tiler, blanks
from ...algebra.tuples import IntTuple, leaves
from ..atom import Copy_Atom
from ..partition import place_of_thread
from ..predicate import TensorLike, layout_under, with_layout_changed
from ..source_text import MadeByCall
from ..tensor import Tensor, make_tensor, require_tensor
from ..tiled_copy import TiledCopy, make_tiled_copy_impl
from .mma_ops import MODES_OF, Matrix, MMA_Atom, MmaOp

__all__ = [
    "TiledMMA",
    "make_tiled_copy_A",
    "make_tiled_copy_B",
    "make_tiled_copy_C",
    "make_tiled_mma",
    "partition_fragment_C",
    "partition_shape_C",
    "tile_shape",
    "tile_size",
]


class _MakesFragments:
    """What a TiledMMA and one thread's slice of it can both do."""

    @property
    def op(self) -> MmaOp:
        raise NotImplementedError

    @explained
    def make_fragment_A(self, share: Tensor) -> Tensor:
        """Registers of the instruction's type for a `partition_A`, in the order of its strides."""
        return self._fragment("A", share)

    @explained
    def make_fragment_B(self, share: Tensor) -> Tensor:
        """Registers of the instruction's type for a `partition_B`, in the order of its strides."""
        return self._fragment("B", share)

    @explained
    def make_fragment_C(self, share: Tensor) -> Tensor:
        """Accumulators for a `partition_C`. They are column-major, whatever its strides."""
        return self._fragment("C", share)

    def _fragment(self, matrix: Matrix, share: Tensor) -> Tensor:
        layout = require_tensor(share, "What a fragment is made for").layout
        values = size(self.op.layout_of(matrix), 1)
        if rank(layout) < 3 or not is_static(size(layout, 0)) or size(layout, 0) != values:
            raise CuteError(
                f"{layout} is no thread's share of {matrix}.",
                why=f"A share has three modes or more, and its first has {counted(values, 'value')}"
                f": what one thread holds in one call of {self.op}.",
                fix=f"Pass the result of partition_{matrix}, or use partition_fragment_{matrix}.",
            )
        packed = Layout(layout.shape) if matrix == "C" else fragment_layout(layout)
        return make_tensor(self.op.type_of(matrix), packed)


@dataclass(frozen=True, repr=False)
class TiledMMA(_MakesFragments, MadeByCall, Drawable):
    """Build one with `make_tiled_mma`."""

    atom: MMA_Atom
    atom_layout: Layout  # (M, N, K) -> which group of threads makes that call
    permutation: tuple[Tiler, ...]  # for each of M, N and K: an extent, a layout or a blank

    @property
    def op(self) -> MmaOp:
        return self.atom.op

    @cached_property
    def thread_layout(self) -> Layout:
        """(thread in an atom, atom along M, along N, along K) -> the thread's index."""
        with unchecked():
            return tiled_product(self.op.thread_ids, self.atom_layout)

    @property
    def threads(self) -> int:
        return int(size(self.thread_layout))

    @cached_property
    def atoms(self) -> tuple[int, ...]:
        """How many atoms work side by side along M, N and K."""
        return tuple(int(size(self.atom_layout, mode)) for mode in range(3))

    @cached_property
    def tiler(self) -> tuple[Tiler, ...]:
        """`permutation`, with what the threads cover in one call in place of each blank."""
        modes = zip(self.permutation, self.op.shape, self.atoms, strict=True)
        return tuple(extent * count if given is None else given for given, extent, count in modes)

    def tile_of(self, matrix: Matrix) -> tuple[int, ...]:
        """The rows and columns of one tile of A, B or C."""
        return tuple(tile_size(self, mode) for mode in MODES_OF[matrix])

    def dealt_out(self, matrix: Matrix, whole: M) -> M:
        """((ThreadInAtom, (AtomRow, AtomColumn)), (ValueInAtom, (RestRows, RestColumns, ...)))"""
        tile, atom, atoms = (
            tuple(along[mode] for mode in MODES_OF[matrix])
            for along in (self.tiler, self.op.shape, self.atoms)
        )
        note("1. Take the rows and the columns in the order of the tile {}", tile)
        ordered = logical_divide(whole, tile)
        note("2. Cut that into atoms of {}: (Atom, Rest)", atom)
        pieces = zipped_divide(ordered, atom)
        note("3. Address an atom by (thread, value), through the instruction's layout")
        held = pieces.compose(self.op.layout_of(matrix), None)
        note("4. Deal the atoms out to {} groups of threads: (Thread, Value)", atoms)
        return zipped_divide(held, (None, atoms))

    def layout_tv(self, matrix: Matrix) -> Layout:
        """(thread, value) -> an element of one tile of A, B or C, counted down the columns."""
        shares = self.dealt_out(matrix, Layout(self.tile_of(matrix)))
        if matrix != "C":
            note("The groups along {} all hold the same {}: stride 0", "NM"[matrix == "B"], matrix)
            groups = Layout(self.atoms[:2], (1, 0) if matrix == "A" else (0, 1))
            shares = shares.compose((None, (groups, None)), None)
        note("Put the threads in the order of their indices, by inverting {}", self.thread_layout)
        numbering = right_inverse(join([self.thread_layout, complement(self.thread_layout)]))
        return shares.compose(Layout((self.threads, 1), (1, 0)).compose(numbering), None)

    def get_layoutA_TV(self) -> Layout:
        return self.layout_tv("A")

    def get_layoutB_TV(self) -> Layout:
        return self.layout_tv("B")

    def get_layoutC_TV(self) -> Layout:
        return self.layout_tv("C")

    def get_thr_layout_vmnk(self) -> Layout:
        return self.thread_layout

    def get_slice(self, thread: Int) -> ThrMMA:
        """This MMA as one thread sees it."""
        return ThrMMA(self, as_integer(thread, "a thread's index"))

    get_thread_slice = get_slice

    def as_call(self) -> tuple[str, tuple[object, ...]]:
        tile = (self.permutation,) * (self.permutation != (None,) * 3)
        return "make_tiled_mma", (self.op, self.atom_layout, *tile)

    @property
    def brief(self) -> str:
        return f"TiledMMA of {self.threads} threads over {to_text(tile_shape(self))}"

    def __repr__(self) -> str:
        return (
            "TiledMMA\n"
            f"  ThrLayoutVMNK:  {self.thread_layout}\n"
            f"  PermutationMNK: {to_text(self.permutation)}\n{self.atom}"
        )


@dataclass(frozen=True, repr=False)
class ThrMMA(_MakesFragments):
    tiled: TiledMMA
    thread: Int

    @property
    def op(self) -> MmaOp:
        return self.tiled.op

    @cached_property
    def place(self) -> IntTuple:
        """(thread in its atom, atom along M, along N, along K)"""
        return place_of_thread(self.tiled.thread_layout, self.thread)

    @explained
    def partition_A(self, tensor: TensorLike) -> TensorLike:
        """This thread's share of an M x K tensor: (MMA, MMA_M, MMA_K, ...)."""
        return self.partition("A", tensor)

    @explained
    def partition_B(self, tensor: TensorLike) -> TensorLike:
        """This thread's share of an N x K tensor: (MMA, MMA_N, MMA_K, ...)."""
        return self.partition("B", tensor)

    @explained
    def partition_C(self, tensor: TensorLike) -> TensorLike:
        """This thread's share of an M x N tensor: (MMA, MMA_M, MMA_N, ...)."""
        return self.partition("C", tensor)

    def partition(self, matrix: Matrix, tensor: TensorLike) -> TensorLike:
        modes = _require_matrix(layout_under(tensor, "What is partitioned").shape, matrix)
        shares = with_layout_changed(tensor, lambda whole: self.tiled.dealt_out(matrix, whole))
        lane, *group = leaves(self.place)
        place = lane, tuple(group[mode] for mode in MODES_OF[matrix])
        note("5. Thread {} is {} of those. Keep its values", self.thread, place)
        return shares.sliced((place, (None, blanks(modes))))

    def partition_fragment_A(self, tensor: Tensor) -> Tensor:
        return self.make_fragment_A(self.partition_A(tensor))

    def partition_fragment_B(self, tensor: Tensor) -> Tensor:
        return self.make_fragment_B(self.partition_B(tensor))

    def partition_fragment_C(self, tensor: Tensor) -> Tensor:
        return self.make_fragment_C(self.partition_C(tensor))

    @property
    def brief(self) -> str:
        return f"thread {self.thread}"

    def __repr__(self) -> str:
        return f"ThrMMA\n  Thr VMNK: {to_text(self.place)}\n{self.tiled}"


def _require_matrix(extents: IntTuple, matrix: Matrix) -> int:
    if rank(extents) < 2:
        rows, columns = ("MNK"[mode] for mode in MODES_OF[matrix])
        raise CuteError(
            f"The shape {to_text(extents)} has one mode, and {matrix} needs two.",
            why=f"{matrix} is {rows} x {columns}. Further modes, such as stages, are kept whole.",
            fix="Pass a matrix, or reshape this with .with_shape(rows, columns).",
        )
    return rank(extents)


def _require_mma(x: object) -> TiledMMA:
    if not isinstance(x, TiledMMA):
        raise CuteError(f"Expected a TiledMMA, not {x!r:.80}.", fix="Use make_tiled_mma first.")
    return x


def make_tiled_mma(
    op: MmaOp | MMA_Atom, atom_layout: Layout | None = None, tile: Tiler = None
) -> TiledMMA:
    """Repeat an instruction across threads by `atom_layout`, and then across values up to `tile`.

    Both go by (M, N, K). An entry of `tile` is an extent, `None`, or a layout that reorders a mode.
    """
    atom = op if isinstance(op, MMA_Atom) else MMA_Atom(op)
    atom_layout = Layout((1, 1, 1)) if atom_layout is None else atom_layout
    checked = as_tiler((None,) if tile is None else tile)
    entries = checked if isinstance(checked, tuple) else (checked,)
    if max(rank(require_layout(atom_layout, "The layout of the atoms")), len(entries)) > 3:
        raise CuteError(
            f"The atoms' layout {atom_layout} or the tile {to_text(tile)} has more than 3 modes.",
            why="Their modes stand for M, N and K.",
            fix="Drop the extra modes, or group them with parentheses.",
            assertion="N > tuple_size<T>::value",
        )
    for part in atom_layout, *entries:
        if isinstance(part, tuple):
            raise CuteError(
                f"Each entry of an MMA's tile is an extent, a layout or None, not {to_text(part)}.",
                fix=f"To reorder a mode, write Layout({part}, stride).",
            )
        if part is not None and not is_static(part):
            raise CuteError(
                f"{to_text(part)} has a run-time integer.",
                why="The compiler must know which thread holds each value of a TiledMMA.",
                fix="Use plain Python ints.",
                assertion="TiledMMA requires static permutations of MNK." * (part in entries),
            )
        if part is not None:
            Layout(shape(part))  # an extent is 1 or more
    return TiledMMA(atom, pad_to_rank(atom_layout, 3), (*entries, None, None)[:3])


def tile_size(mma: TiledMMA, mode: int) -> int:
    """The extent of an MMA's tile along M (0), N (1) or K (2)."""
    return int(size(shape(get(_require_mma(mma).tiler, mode))))


def tile_shape(mma: TiledMMA) -> tuple[int, ...]:
    """An MMA's tile: (M, N, K)."""
    return tuple(tile_size(mma, mode) for mode in range(3))


def partition_shape_C(mma: TiledMMA, extents: IntTuple) -> IntTuple:
    """The shape of each thread's share of a C with these extents."""
    whole = Layout(shape(extents))
    modes = _require_matrix(whole.shape, "C")
    return _require_mma(mma).dealt_out("C", whole).sliced((0, (None, blanks(modes)))).shape


def partition_fragment_C(mma: TiledMMA, extents: IntTuple) -> Tensor:
    """Each thread's accumulators for a C with these extents."""
    return make_tensor(_require_mma(mma).op.type_of("C"), partition_shape_C(mma, extents))


def _copy_for(matrix: Matrix, atom: Copy_Atom, mma: TiledMMA) -> TiledCopy:
    return make_tiled_copy_impl(atom, _require_mma(mma).layout_tv(matrix), mma.tile_of(matrix))


@explained
def make_tiled_copy_A(atom: Copy_Atom, mma: TiledMMA) -> TiledCopy:
    """A copy in which each thread's registers are the elements of A that it holds in `mma`."""
    return _copy_for("A", atom, mma)


@explained
def make_tiled_copy_B(atom: Copy_Atom, mma: TiledMMA) -> TiledCopy:
    """A copy in which each thread's registers are the elements of B that it holds in `mma`."""
    return _copy_for("B", atom, mma)


@explained
def make_tiled_copy_C(atom: Copy_Atom, mma: TiledMMA) -> TiledCopy:
    """A copy in which each thread's registers are the elements of C that it holds in `mma`."""
    return _copy_for("C", atom, mma)
