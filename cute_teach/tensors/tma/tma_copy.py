"""A TMA copy: one thread asks for a whole box of a global tensor, by the box's coordinates.

The addresses are in a descriptor, which is built once on the host. So a kernel tiles a tensor of
coordinates, from `get_tma_tensor`, where it would otherwise tile the data.

>>> from cute_teach import LayoutRight, float32_t, make_gmem_ptr, make_tensor
>>> matrix = make_tensor(make_gmem_ptr(float32_t), (100, 200), LayoutRight)
>>> make_tma_copy(SM90_TMA_LOAD, matrix, Layout((16, 32), LayoutRight)).descriptor
TmaDescriptor(shape=(200, 100), strides=(800,), box=(32, 16), swizzle=0, dtype=float32_t)
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ...algebra.basis import Stride, add
from ...algebra.coalesce import coalesce
from ...algebra.display import Drawable
from ...algebra.divide import logical_divide
from ...algebra.errors import CuteError
from ...algebra.integers import Int, as_integer
from ...algebra.inverse import right_inverse
from ...algebra.layout import Layout, Tiler, integer_modes, join, make_identity_layout
from ...algebra.modes import UNIT, get, is_static, plain_layout, rank, shape, size
from ...algebra.operation import explained, require_layout, unchecked
from ...algebra.product import tile_to_shape
from ...algebra.steps import note
from ...algebra.swizzled_layout import ComposedLayout, LayoutLike
from ...algebra.text import counted, to_text
from ...algebra.tilers import as_tiler
from ...algebra.tuples import IntTuple, map_leaves, product_each
from ..atom import Copy_Atom
from ..copy_ops import CopyOp, UniversalCopy
from ..element_types import ElementType, require_type, uint8_t
from ..pointers import CoordinateOrigin, Space
from ..source_text import SelfWritten, to_cpp, to_python
from ..tensor import Tensor, require_tensor
from ..tiled_copy import TiledCopy
from .box import find_box
from .descriptor import (
    TmaDescriptor,
    coordinate_strides,
    describe,
    require_aligned_base,
    require_format,
    swizzle_bytes,
)

__all__ = [
    "SM90_TMA_LOAD",
    "SM90_TMA_LOAD_MULTICAST",
    "SM90_TMA_STORE",
    "make_tma_atom",
    "make_tma_copy",
    "tma_partition",
]


def _tma_op(name: str, src: Space, dst: Space) -> CopyOp:
    return replace(
        UniversalCopy(uint8_t),
        name=name,
        argument=None,
        instruction="cp.async.bulk.tensor",
        capability=90,
        family="cp.async.bulk.tensor",
        src_space=src,
        dst_space=dst,
        is_async=True,
        is_tma=True,
    )


SM90_TMA_LOAD = _tma_op("SM90_TMA_LOAD", "gmem", "smem")
SM90_TMA_STORE = _tma_op("SM90_TMA_STORE", "smem", "gmem")
SM90_TMA_LOAD_MULTICAST = _tma_op("SM90_TMA_LOAD_MULTICAST", "gmem", "smem")  # only to be refused


@dataclass(unsafe_hash=True, repr=False)
class TmaAtom(Copy_Atom, SelfWritten, Drawable):
    """Build one with `make_tma_atom`. It keeps what it was made from."""

    tensor: Tensor
    smem_layout: LayoutLike
    cta_tiler: Tiler
    internal_type: ElementType  # the descriptor's element type
    tile: Layout = field(init=False, compare=False)  # a place in the tile -> a global coordinate
    descriptor: TmaDescriptor = field(init=False, compare=False)
    coordinate_strides: Stride = field(init=False, compare=False)

    def __post_init__(self) -> None:
        matrix = require_layout(self.tensor.layout, "The layout of a TMA's global tensor")
        integer_modes(matrix)
        with unchecked():
            self.tile = make_identity_layout(matrix.shape).compose(self.cta_tiler)
        box = find_box(matrix, plain_layout(self.smem_layout), self.tile)
        require_format(self.internal_type)
        swizzle = swizzle_bytes(self.smem_layout, self.dtype)
        require_aligned_base(int(self.tensor.pointer.address), self.dtype)
        self.descriptor = describe(matrix, box, swizzle, self.internal_type)
        self.coordinate_strides = coordinate_strides(matrix, box, self.descriptor)
        self.src = self.dst = self.reference = Layout((1, size(box)))
        self._note_descriptor()

    def _note_descriptor(self) -> None:
        made, calls = self.descriptor, int(size(self.tile)) // self.src_values
        note(f"4. The box is {made.box}, innermost mode first: {made.box_bytes:,} bytes. A tile "
             f"takes {counted(calls, 'instruction')}")  # fmt: skip
        note(f"5. In that order the global shape is {made.shape}, and the strides after the first "
             f"are {made.strides} bytes")  # fmt: skip
        if isinstance(shared := self.smem_layout, ComposedLayout) and made.swizzle:
            note("6. {} on byte addresses is TMA's {}-byte swizzle", shared.swizzle, made.swizzle)

    @property
    def boxes(self) -> Layout:
        """(element of a box, which box) -> a place in the tile, counted down the columns."""
        with unchecked():
            one_box = right_inverse(plain_layout(self.smem_layout)).compose(self.src_values)
            return tile_to_shape(join([one_box]), size(self.tile))

    def get_tma_tensor(self, extents: IntTuple) -> Tensor:
        """In place of each element of the global tensor, its coordinate in the descriptor."""
        layout = Layout(shape(extents), self.coordinate_strides)
        origin: IntTuple = 0
        for _, step in layout.modes:
            origin = add(origin, step)
        return Tensor(CoordinateOrigin(map_leaves(lambda _: 0, origin)), layout)

    def as_python(self, function: str = "make_tma_atom") -> str:
        pointer = f"cute.make_gmem_ptr({to_python(self.dtype)})"
        tensor = f"cute.make_tensor({pointer}, {to_python(self.tensor.layout)})"
        rest = ", ".join(map(to_python, (self.smem_layout, self.cta_tiler, 1)))
        if self.internal_type != self.dtype:
            rest += f", internal_type={to_python(self.internal_type)}"
        return f"cute.{function}({to_python(self.op)}, {tensor}, {rest})"

    def as_cpp(self, function: str = "make_tma_atom") -> str:
        """Over a null pointer: right for `decltype`, and for all of the descriptor but its base."""
        pointer = f"make_gmem_ptr(static_cast<{self.dtype.cpp}*>(nullptr))"
        tensor = f"make_tensor({pointer}, {to_cpp(self.tensor.layout)})"
        rest = ", ".join(map(to_cpp, (self.smem_layout, self.cta_tiler, 1)))
        if self.internal_type != self.dtype:
            function += f"<{self.internal_type.cpp}>"
        return f"{function}({to_cpp(self.op)}, {tensor}, {rest})"

    @property
    def brief(self) -> str:
        return f"{self.op} of boxes of {self.descriptor.box}"


@dataclass(frozen=True, repr=False)
class TmaCopy(TiledCopy, SelfWritten):
    """Build one with `make_tma_copy`. Its one "thread" is a block, and its values a whole tile."""

    atom: TmaAtom

    @property
    def op(self) -> CopyOp:
        return self.atom.op

    @property
    def tensor(self) -> Tensor:
        return self.atom.tensor

    @property
    def smem_layout(self) -> LayoutLike:
        return self.atom.smem_layout

    @property
    def internal_type(self) -> ElementType:
        return self.atom.internal_type

    @property
    def descriptor(self) -> TmaDescriptor:
        return self.atom.descriptor

    def get_tma_tensor(self, extents: IntTuple) -> Tensor:
        """In place of each element of the global tensor, its coordinate in the descriptor."""
        return self.atom.get_tma_tensor(extents)

    def as_python(self) -> str:
        return self.atom.as_python("make_tma_copy")

    def as_cpp(self) -> str:
        return self.atom.as_cpp("make_tma_copy")

    @property
    def brief(self) -> str:
        return self.atom.brief


def _refuse_multicast(cause: str) -> CuteError:
    return CuteError(
        f"{cause}: multicast and clusters are not modelled here.",
        why="They split one load among several blocks, and here each block copies for itself.",
        fix="Use SM90_TMA_LOAD with a cluster of size 1. A tiler goes before that size, as in "
        "make_tma_copy(op, tensor, layout, tiler, 1).",
    )


def _checked_atom(
    op: CopyOp,
    tensor: Tensor,
    smem_layout: LayoutLike,
    tiler: Tiler,
    cluster_size: IntTuple,
    internal_type: ElementType | None,
) -> TmaAtom:
    if not (isinstance(op, CopyOp) and op.is_tma):
        raise CuteError(f"A TMA copy starts with SM90_TMA_LOAD or SM90_TMA_STORE, not {op!r:.80}.")
    if op == SM90_TMA_LOAD_MULTICAST:
        raise _refuse_multicast(f"{op} is a multicast")
    if size(cluster_size) != 1:
        raise _refuse_multicast(f"The cluster's size is {to_text(cluster_size)}")
    pointer = require_tensor(tensor, "What a TMA copy describes", of_data=True).pointer
    if pointer.space != "gmem":
        raise CuteError(
            f"A TMA copy describes a global tensor, and this one is in {pointer.space}.",
            fix="For a store too, pass the global tensor first and then the shared layout.",
        )
    if type(smem_layout) is not ComposedLayout:
        require_layout(smem_layout, "The shared layout of a TMA copy")
    tiler = product_each(smem_layout.shape) if tiler is None else as_tiler(tiler)
    if isinstance(tiler, tuple) and len(tiler) > rank(tensor):
        raise CuteError(
            f"The tile {to_text(tiler)} has more modes than the global tensor {tensor.layout}.",
            why="A TMA copy is made for one tile of that tensor, without any mode for stages.",
            fix="Pass one stage of the shared layout, as in layout(None, None, 0).",
            assertion="tuple_size<Tiler>::value <= Layout<LShape,LStride>::rank",
        )
    internal_type = pointer.dtype if internal_type is None else require_type(internal_type)
    if internal_type.bits != pointer.dtype.bits:
        raise CuteError(
            f"A descriptor of {internal_type} over a tensor of {pointer.dtype} is not modelled.",
            why="Their widths differ, so TMA's coordinates would be fractions of the tensor's.",
            fix=f"Recast the tensor to {internal_type}, and count the tile in those.",
        )
    return TmaAtom(op, pointer.dtype, tensor, smem_layout, tiler, internal_type)


@explained
def make_tma_atom(
    op: CopyOp,
    tensor: Tensor,
    smem_layout: LayoutLike,
    tiler: Tiler,
    cluster_size: IntTuple = 1,
    *,
    internal_type: ElementType | None = None,
) -> TmaAtom:
    """The instruction that moves one box between a tile of `tensor` and `smem_layout`."""
    return _checked_atom(op, tensor, smem_layout, tiler, cluster_size, internal_type)


@explained
def make_tma_copy(
    op: CopyOp,
    tensor: Tensor,
    smem_layout: LayoutLike,
    *tiler_and_cluster_size: Tiler,
    internal_type: ElementType | None = None,
) -> TmaCopy:
    """A TiledCopy between a tile of the global `tensor` and shared memory, in boxes.

    The tile has the shape of `smem_layout`. As in C++, one more argument is the cluster's size, and
    two more are a tiler and that size. `internal_type` is C++'s template argument.
    """
    if len(tiler_and_cluster_size) > 2:
        raise CuteError("After the shared layout, make_tma_copy takes a tiler and a cluster size.")
    tiler, cluster_size = (None, None, *(tiler_and_cluster_size or (1,)))[-2:]
    atom = _checked_atom(op, tensor, smem_layout, tiler, shape(cluster_size), internal_type)
    return TmaCopy(atom, join([UNIT, atom.boxes]), product_each(atom.tile.shape))


@explained
def tma_partition(
    atom: Copy_Atom | TiledCopy, *args: Int | Layout | Tensor
) -> tuple[Tensor, Tensor]:
    """`tma_partition(atom, 0, Layout(1), shared, global)` gives the global and the shared tensor.

    Mode 0 of each is a whole tile, and becomes (one box, which box). Other modes stay. The block's
    place in its cluster and the cluster's layout may be left out.
    """
    atom = atom.atom if isinstance(atom, TiledCopy) else atom
    if not isinstance(atom, Copy_Atom) or len(args) not in (2, 4):
        raise CuteError(
            "tma_partition takes a TMA atom first, and the shared and the global tensor last.",
            fix="Write tma_partition(atom, 0, Layout(1), shared, global).",
        )
    if len(args) == 4:
        as_integer(args[0], "the block's place in its cluster")
        if size(require_layout(args[1], "The cluster's layout")) != 1:
            raise _refuse_multicast(f"The cluster's layout is {args[1]}")
    shared, tiles = (require_tensor(tensor, "What is partitioned") for tensor in args[-2:])
    count = size(shared, 0)
    if not is_static((count, size(tiles, 0))) or count != size(tiles, 0):
        raise CuteError(
            f"Mode 0 of the shared tensor is {to_text(shape(shared, 0))}, and of the global one "
            f"{to_text(shape(tiles, 0))}.",
            why="Each must be one whole tile, of the same static size.",
            fix="Gather a tile's modes into mode 0 of both: group_modes(tensor, 0, 2).",
        )
    with unchecked():
        by_address = tile_to_shape(join([right_inverse(get(plain_layout(shared), 0))]), count)
        boxes = logical_divide(by_address, atom.src_values)
    note("1. Visit a tile in the order of its shared addresses: {}", by_address)
    note("2. Cut that into boxes of {} elements: {}", atom.src_values, boxes)

    def in_boxes(tensor: Tensor) -> Tensor:
        return coalesce(tensor.compose((boxes, *(None,) * (rank(tensor) - 1))), ((1, 1),))

    return in_boxes(tiles), in_boxes(shared)
