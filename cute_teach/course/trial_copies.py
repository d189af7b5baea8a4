"""The set-up that exercises share: test data, and kernels that try out a TiledCopy or a tile.

The learner has never seen these kernels, so no message from here cites their lines.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import prod
from typing import Literal

import numpy as np

import cute_teach as cute

from ..algebra import ComposedLayout, Layout
from ..machine.run import Run
from ..tensors import Tensor, TiledCopy
from ..tensors.element_types import ElementType
from .checks import Array, Wrong, kernel_writes, mode_sizes, require, require_type


def counting(
    shape: tuple[int, ...], dtype: type[np.generic] = np.float32, order: Literal["C", "F"] = "C"
) -> Array:
    """An array whose elements all differ, and none is 0."""
    values = np.arange(1, prod(shape) + 1).reshape(shape, order=order)
    if dtype is np.float16 and values.size > 2048:
        # It can't count that far, so take the 16-bit floats that follow 1.0.
        return (values.astype(np.uint16) + np.float16(1).view(np.uint16)).view(dtype)
    return values.astype(dtype)


def static_tensor(array: Array) -> Tensor:
    """`from_numpy` for an exercise that fixes the shape, so that an answer may rely on it."""
    strides = tuple(step // array.itemsize for step in array.strides)
    return Tensor(cute.from_numpy(array).data(), Layout(array.shape, strides))


def kernel_copies(
    kernel: object,
    a: Array,
    b: Array,
    *,
    grid: int | tuple[int, ...] = 1,
    block: int,
    static: bool = False,
    mistakes: Mapping[str, str] | None = None,
) -> Run:
    """A kernel of the arguments (A, B) that makes `b` equal to `a`, and leaves `a` as it is."""
    tensors = [static_tensor(x) if static else cute.from_numpy(x) for x in (a, b)]
    return kernel_writes(
        kernel,
        *tensors,
        grid=grid,
        block=block,
        output=b,
        expected=a,
        unchanged=[a],
        mistakes=mistakes,
    )


def require_threads(answer: object, threads: int) -> TiledCopy:
    """A TiledCopy of so many threads."""
    tiled = require_type(answer, TiledCopy, "a TiledCopy")
    require(
        tiled.threads == threads,
        f"This needs {threads} threads, and your TiledCopy has {tiled.threads}. That number is "
        "the size of its thread layout.",
        tiled,
    )
    return tiled


def require_divides(pattern: object, shape: tuple[int, ...], picture: object = None) -> None:
    """The tile of a TiledCopy, or a thread layout's shape, divides `shape` in each mode.

    The simulator would report this slip as several findings, none of which names it.
    """
    if not isinstance(pattern, tuple) or len(pattern) > len(shape):
        return  # it doesn't cut mode by mode
    extents = [int(cute.size(mode)) for mode in pattern]
    covered, wanted = (" x ".join(map(str, each)) for each in (extents, shape))
    require(
        all(whole % part == 0 for whole, part in zip(shape, extents, strict=False)),
        f"Together your threads cover {covered} elements. That doesn't divide {wanted}, so some "
        "of them reach over the edge.",
        picture,
    )


@cute.kernel
def _direct(A: Tensor, B: Tensor, tiled: TiledCopy) -> None:
    mine = tiled.get_slice(cute.threadIdx.x)
    cute.copy(tiled, mine.partition_S(A), mine.partition_D(B))


@cute.kernel
def _load_async(A: Tensor, B: Tensor, tiled: TiledCopy, dtype: ElementType, room: int) -> None:
    sA = cute.make_tensor(cute.shared_memory(dtype, room), A.layout)
    mine = tiled.get_slice(cute.threadIdx.x)
    cute.copy(tiled, mine.partition_S(A), mine.partition_D(sA))
    cute.cp_async_wait(0)
    cute.syncthreads()
    cute.copy(mine.partition_D(sA), mine.partition_D(B))


@cute.kernel
def _via_shared(
    A: Tensor,
    B: Tensor,
    tile: Layout,
    write: TiledCopy,
    read: TiledCopy,
    dtype: ElementType,
    room: int,
) -> None:
    sA = cute.make_tensor(cute.shared_memory(dtype, room), tile)
    writer = write.get_slice(cute.threadIdx.x)
    reader = read.get_slice(cute.threadIdx.x)
    cute.copy(write, writer.partition_S(A), writer.partition_D(sA))
    cute.syncthreads()
    cute.copy(read, reader.partition_S(sA), reader.partition_D(B))


@contextmanager
def own_kernel(story: str, picture: object = None) -> Iterator[None]:
    """Tell what goes wrong in a check's own kernel without its lines. `story` says what it does."""
    try:
        yield
    except cute.CuteError as refusal:
        refusal.place = ""
        raise Wrong(f"{story}, and it was refused.\n{refusal}", picture) from None
    except Wrong as wrong:
        told = re.sub(r" (at|on) line \d+", "", str(wrong))
        raise Wrong(f"{story}.\n" + re.sub(r"line \d+'s", "the", told), picture) from None


def try_copy(
    tiled: TiledCopy, a: Array, *, static: bool = False, mistakes: Mapping[str, str] | None = None
) -> Run:
    """A TiledCopy with which one block copies all of `a` to a new array, in global memory."""
    require(
        not tiled.atom.op.is_async and not tiled.atom.op.is_warp_wide,
        f"{tiled.atom.op} can't write global memory. Use a UniversalCopy.",
    )
    b = np.zeros_like(a)
    A, B = (static_tensor(x) if static else cute.from_numpy(x) for x in (a, b))
    with _explaining_failure(tiled, A, "The check copied A to B with your TiledCopy"):
        return kernel_writes(
            _direct,
            A,
            B,
            tiled,
            grid=1,
            block=tiled.threads,
            output=b,
            expected=a,
            mistakes=mistakes,
        )


def try_async_load(tiled: TiledCopy, a: Array, dtype: ElementType, shape: tuple[int, int]) -> Run:
    """A TiledCopy that loads a row-major tile by cp.async. `a` holds the tile's bytes."""
    op = tiled.atom.op
    require(op.is_async, f"{op} is not a cp.async. Those atoms start with SM80_CP_ASYNC.")
    b, layout = np.zeros_like(a), Layout(shape, (shape[1], 1))
    A, B = (Tensor(cute.make_gmem_ptr(dtype, x), layout) for x in (a, b))
    with _explaining_failure(
        tiled, A, "The check loaded A into a shared tile sA with your TiledCopy"
    ):
        return kernel_writes(
            _load_async,
            A,
            B,
            tiled,
            dtype,
            prod(shape),
            grid=1,
            block=tiled.threads,
            output=b,
            expected=a,
        )


@contextmanager
def _explaining_failure(tiled: TiledCopy, source: Tensor, story: str) -> Iterator[None]:
    """If the copy fails, blame its tile, its type or its values where one of them is the cause."""
    shape = source.array_shape
    require_divides(tiled.tile_shape, shape, tiled)
    try:
        with own_kernel(story, tiled):
            yield
    except Wrong:
        yours, held = tiled.atom.dtype, source.data().dtype
        require(yours.bits == held.bits, f"Your atom is made for {yours}, and the data is {held}.")
        thread, count = tiled.get_slice(0), int(cute.size(tiled.atom.src, 1))
        places = cute.coords(thread.partition_S(cute.make_identity_tensor(shape)))[:count]
        step = tuple(int(cute.stride(source, mode) == 1) for mode in range(len(shape)))
        for first, second in zip(places.tolist(), places[1:].tolist(), strict=False):
            require(
                tuple(np.subtract(second, first)) == step,
                f"One instruction moves {count} neighbours in memory, and here those lie along "
                f"mode {step.index(1)}. But thread 0's values go from {tuple(first)} to "
                f"{tuple(second)}. Run the value layout along that mode.",
                tiled,
            )
        raise


def require_no_gaps(tile: Layout | ComposedLayout) -> None:
    offsets = cute.offsets(tile)
    require(
        np.array_equal(np.sort(offsets), np.arange(offsets.size)),
        f"With no gaps, the tile uses each offset from 0 to {offsets.size - 1} once. Yours uses "
        f"{np.unique(offsets).size} offsets, from {offsets.min()} to {offsets.max()}.",
        tile,
    )


def require_whole_vectors(tile: Layout | ComposedLayout, length: int) -> None:
    """No two elements share an offset, and each row is made of aligned vectors of this length."""
    offsets = cute.offsets(tile)
    require(np.unique(offsets).size == offsets.size, f"In {tile}, elements share an offset.", tile)
    table = offsets.reshape(*mode_sizes(tile)[:2], -1, order="F")  # (row, column, stage)
    for vector in table.transpose(2, 0, 1).reshape(-1, length).tolist():
        start = vector[0]
        if vector != list(range(start, start + length)):
            raise Wrong(
                f"A vector is {length} neighbours of a row, which must stay together and in order. "
                f"{tile} puts one at offsets that start {vector[:8]}. A swizzle keeps runs of "
                "2**M elements together.",
                tile,
            )
        if start % length:
            raise Wrong(
                f"A vector of {length} elements must start at a multiple of {length}, or it is "
                f"misaligned. In {tile}, one starts at offset {start}.",
                tile,
            )


def try_shared_tile(
    tile: Layout | ComposedLayout, dtype: ElementType, writers: Layout, readers: Layout, advice: str
) -> None:
    """A tile that these thread layouts write and read in 128-bit vectors, with no conflict."""
    length = 128 // dtype.bits
    require_whole_vectors(tile, length)
    atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), dtype)
    write, read = (cute.make_tiled_copy(atom, t, Layout((1, length))) for t in (writers, readers))
    outside = cute.make_ordered_layout(mode_sizes(tile), (1, 0, 2)[: cute.rank(tile)])
    A, B = (Tensor(cute.make_gmem_ptr(dtype), outside) for _ in range(2))
    with own_kernel(f"The check wrote and read a shared tensor sA with the layout {tile}"):
        room = int(cute.cosize(tile))
        run = _via_shared.simulate(A, B, tile, write, read, dtype, room, block=write.threads)
        for finding in run.findings:
            raise Wrong(finding.message.partition("\n")[2])  # the first line quotes the kernel
    for cost in run.costs:
        if cost.unit == "wavefronts" and cost.count != cost.ideal:
            raise Wrong(
                f"{'Writing' if cost.writes else 'Reading'} {tile} takes {cost.count} wavefronts, "
                f"and {cost.ideal} would do. {advice}",
                cute.show_banks(write if cost.writes else read, tile, store=cost.writes),
            )
