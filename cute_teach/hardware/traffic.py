"""The instructions by which a TiledCopy writes or reads one tile."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..algebra.errors import CuteError
from ..algebra.integers import dyn
from ..algebra.layout import Layout
from ..algebra.modes import rank, size
from ..algebra.swizzled_layout import LayoutLike
from ..tensors.copy_ops import WARP
from ..tensors.copying import plan_copy
from ..tensors.element_types import ElementType
from ..tensors.pointers import make_gmem_ptr, make_smem_ptr
from ..tensors.tensor import Tensor, make_fragment_like, make_tensor
from ..tensors.tiled_copy import TiledCopy
from .costs import Integers, Mask, count_wavefronts, ideal_wavefronts
from .counted_instructions import INSTRUCTIONS

_HASH_WEIGHTS = np.random.default_rng(0).integers(1 << 63, size=2 * WARP + 1)


@dataclass(frozen=True)
class Traffic:
    """`starts[instruction, lane]` counts bytes, and has no more lanes than the copy has threads."""

    op: str
    starts: Integers
    active_lanes: Integers  # how many lanes take part in each instruction

    @property
    def width(self) -> int:
        return INSTRUCTIONS[self.op].width

    @property
    def addresses(self) -> Integers:
        """`starts` for all 32 lanes. An idle lane repeats an active lane's."""
        return _extended(self.starts, WARP)

    @property
    def active(self) -> Mask:
        return np.arange(WARP) < self.active_lanes[:, None]


class Patterns:
    """One or two arrays by (instruction, lane), with instructions that are alike kept once."""

    def __init__(self, traffic: Traffic, *arrays: Integers) -> None:
        table = np.column_stack([traffic.active_lanes, *arrays])
        hashes = table @ _HASH_WEIGHTS[: table.shape[1]]  # far quicker to sort than whole rows
        _, kept, self.repeats = np.unique(hashes, return_index=True, return_counts=True)
        self.op = traffic.op
        self.active = Traffic(self.op, traffic.starts[kept], traffic.active_lanes[kept]).active
        self.arrays = [_extended(array[kept], WARP) for array in arrays]

    def wavefronts(self, versions: Sequence[Integers]) -> list[int]:
        """The cost of all the instructions, for each version of the kept ones' addresses."""
        costs = count_wavefronts(self.op, np.array(versions), self.active) @ self.repeats
        return [int(cost) for cost in costs]

    @property
    def ideal(self) -> int:
        return int(ideal_wavefronts(self.op, self.arrays[0], self.active) @ self.repeats)


@dataclass(frozen=True)
class CopySide:
    """One side of a TiledCopy: its writes to a tile, or its reads of it."""

    copy: TiledCopy
    writes: bool
    tile: Layout
    dtype: ElementType

    @property
    def chooses_width(self) -> bool:
        """Whether the layouts decide the instruction, as with AutoVectorizingCopy."""
        return self.copy.atom.op.chooses_width

    def can_partition(self, layout: LayoutLike) -> bool:
        """The first step of `trace`, which is far quicker and makes most of its refusals."""
        try:
            self._share(make_tensor(make_smem_ptr(self.dtype), layout), self.writes)
        except CuteError:
            return False
        return True

    def trace(self, layout: LayoutLike) -> Traffic:
        """What CuTe does in one stage of `layout`. Where CuTe would refuse, this raises."""
        return self.trace_tensor(make_tensor(make_smem_ptr(self.dtype), layout))

    def trace_tensor(self, tensor: Tensor) -> Traffic:
        """The same for a tensor in shared or global memory, with the warps of each call in turn."""
        layout, shared = tensor.layout, tensor.pointer.space == "smem"
        mine = self._share(tensor, self.writes)
        if rank(layout) > rank(self.tile):
            mine = mine(*[None] * (rank(mine) - 1), dyn(size(layout, rank(self.tile)) - 1))
        # The other side is contiguous, so only the tile limits the width of a vector.
        pointer = (make_gmem_ptr if shared else make_smem_ptr)(self.dtype)
        model = mine
        if not self.chooses_width:
            model = self._share(make_tensor(pointer, self.tile), not self.writes)
        other = make_tensor(pointer, make_fragment_like(model.layout))
        plan = plan_copy(self.copy, *((other, mine) if self.writes else (mine, other)))
        operand = plan.dst if self.writes else plan.src
        bits = operand.offsets[:, 0, 0] + np.ravel(mine.pointer.address)
        self._check_aligned(tensor, bits, operand.bits)
        return _by_warp(self._op(operand.bits, shared), bits // 8, self.copy.threads)

    def _share(self, tensor: Tensor, destination: bool) -> Tensor:
        """The partitions of all the threads at once."""
        threads = self.copy.get_slice(dyn(np.arange(self.copy.threads)[None]))
        return threads.partition_D(tensor) if destination else threads.partition_S(tensor)

    def _check_aligned(self, tensor: Tensor, bits: Integers, width: int) -> None:
        if width < 8:
            raise CuteError(
                f"{self.copy.atom.brief} moves {self.dtype} elements one at a time, each a part "
                "of a byte.",
                fix=f"an atom of whole bytes: Copy_Atom(UniversalCopy(uint8_t), {self.dtype}).",
            )
        if not (strays := bits[bits % width != 0]).size:
            return
        element = self.dtype.storage_bits
        vector = f"{width // element} elements"
        fix = f"Pad by a whole vector, so that rows start a multiple of {vector} apart"
        if tensor.pointer.address % width:
            fix = f"Start the tensor at a multiple of {vector}"
        raise CuteError(
            f"Some {width}-bit accesses of this copy are misaligned in {tensor.layout}.",
            why=f"A vector of {vector} must start at a multiple of {width // element}, and one "
            f"starts at offset {strays[0] // element}.",
            fix=f"{fix}, or use a narrower atom.",
        )

    def _op(self, bits: int, shared: bool) -> str:
        """The shared side of cp.async counts as a plain store."""
        op = self.copy.atom.op
        if op.is_warp_wide or (op.is_async and not shared):
            return op.instruction
        return f"{'st' if self.writes else 'ld'}.{'shared' if shared else 'global'}.b{bits}"


def _by_warp(op: str, addresses: Integers, threads: int) -> Traffic:
    """From (call, thread) to (instruction, lane)."""
    firsts, lanes = np.arange(0, threads, WARP), min(threads, WARP)
    starts = _extended(np.broadcast_to(addresses, (len(addresses), threads)), len(firsts) * lanes)
    active_lanes = np.tile(np.minimum(threads - firsts, WARP), len(addresses))
    return Traffic(op, starts.reshape(-1, lanes), active_lanes)


def _extended(rows: Integers, length: int) -> Integers:
    """Each row, with its last entry repeated up to `length`."""
    return rows.take(np.arange(length), axis=1, mode="clip")
