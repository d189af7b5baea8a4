"""Whole kernels whose costs tools/measure_kernels.py counted on an H100."""

from dataclasses import dataclass

import numpy as np

import cute_teach as cute
from tests.hardware.swizzle_problems import by_rows, cp_async, ldmatrix, plain

BYTE, HALF, FLOAT, DOUBLE = cute.uint8_t, cute.half_t, cute.float32_t, cute.float64_t


@dataclass
class Case:
    """A kernel that leaves a copy of its first matrix in its second."""

    kernel: object
    dtype: object
    shape: tuple
    tile: tuple
    block: object
    transposes: bool = False

    @property
    def launch(self):
        grid = tuple(-(-n // k) for n, k in zip(self.shape, self.tile, strict=True))
        return {"grid": grid, "block": self.block}

    def arrays(self):
        count = np.prod(self.shape)
        a = (1 + np.arange(count) % 251).astype(self.dtype.numpy).reshape(self.shape)
        return a, np.zeros_like(a, order="F" if self.transposes else "C")

    def totals(self):
        """What the simulator expects of each counter."""
        costs = self.kernel.simulate(*map(cute.from_numpy, self.arrays()), **self.launch).costs
        totals = dict.fromkeys(
            ["shared_loads", "shared_stores", "global_loads", "global_stores"], 0
        )
        for cost in costs:
            space = "shared" if cost.unit == "wavefronts" else "global"
            totals[f"{space}_{'stores' if cost.writes else 'loads'}"] += cost.count or 0
        return totals


def direct(tiled, tile, shape, transposes=False):
    """Global to global memory, with a predicate."""

    @cute.kernel
    def direct(A, B):
        block = (cute.blockIdx.x, cute.blockIdx.y)
        mine = tiled.get_slice(cute.threadIdx.x)
        places = mine.partition_S(cute.local_tile(cute.make_identity_tensor(A.shape), tile, block))
        src = mine.partition_S(cute.local_tile(A, tile, block))
        dst = mine.partition_D(cute.local_tile(B, tile, block))
        cute.copy_if(tiled, cute.in_bounds(places, A.shape), src, dst)

    return Case(direct, tiled.atom.dtype, shape, tile, cute.size(tiled), transposes)


def staged(layout, write, read, shape, transposes=False, block=None):
    """Through a shared tile. Threads beyond a copy's size sit it out."""
    dtype, tile = write.atom.dtype, cute.product_each(layout.shape)
    room, writers, readers = cute.cosize(layout), cute.size(write), cute.size(read)

    @cute.kernel
    def staged(A, B):
        thread = cute.threadIdx.x + cute.blockDim.x * cute.threadIdx.y
        gA = cute.local_tile(A, tile, (cute.blockIdx.x, cute.blockIdx.y))
        gB = cute.local_tile(B, tile, (cute.blockIdx.x, cute.blockIdx.y))
        sA = cute.make_tensor(cute.shared_memory(dtype, room), layout)
        if thread < writers:
            mine = write.get_slice(thread)
            cute.copy(write, mine.partition_S(gA), mine.partition_D(sA))
            cute.cp_async_wait(0)
        cute.syncthreads()
        if thread < readers:
            mine = read.get_slice(thread)
            cute.copy(read, mine.partition_S(sA), mine.partition_D(gB))

    return Case(staged, dtype, shape, tile, block or max(writers, readers), transposes)


def ragged(layout, write, read, shape, transposes=False):
    """Through a shared tile, with a predicate on both copies."""
    dtype, tile, room = write.atom.dtype, layout.shape, cute.cosize(layout)

    @cute.kernel
    def ragged(A, B):
        block = (cute.blockIdx.x, cute.blockIdx.y)
        gA = cute.local_tile(A, tile, block)
        gB = cute.local_tile(B, tile, block)
        places = cute.local_tile(cute.make_identity_tensor(A.shape), tile, block)
        sA = cute.make_tensor(cute.shared_memory(dtype, room), layout)
        writer = write.get_slice(cute.threadIdx.x)
        inside = cute.in_bounds(writer.partition_S(places), A.shape)
        cute.copy_if(write, inside, writer.partition_S(gA), writer.partition_D(sA))
        cute.cp_async_wait(0)
        cute.syncthreads()
        reader = read.get_slice(cute.threadIdx.x)
        wanted = cute.in_bounds(reader.partition_S(places), A.shape)
        cute.copy_if(read, wanted, reader.partition_S(sA), reader.partition_D(gB))

    return Case(ragged, dtype, shape, tile, cute.size(write), transposes)


def pipelined(layout, write, read, shape):
    """A block loops along its rows, and loads one stage while it empties another."""
    dtype, room = write.atom.dtype, cute.cosize(layout)
    rows, columns, stages = cute.product_each(layout.shape)

    @cute.kernel
    def pipelined(A, B):
        gA = cute.local_tile(A, (rows, columns), (cute.blockIdx.x, None))
        gB = cute.local_tile(B, (rows, columns), (cute.blockIdx.x, None))
        sA = cute.make_tensor(cute.shared_memory(dtype, room), layout)
        writer = write.get_slice(cute.threadIdx.x)
        reader = read.get_slice(cute.threadIdx.x)
        steps = cute.size(gA, 2)
        for k in range(steps + stages - 1):
            if k < steps:
                stage = writer.partition_D(sA)[None, None, None, k % stages]
                cute.copy(write, writer.partition_S(gA)[None, None, None, k], stage)
            cute.cp_async_fence()
            cute.cp_async_wait(stages - 1)
            cute.syncthreads()
            if k >= stages - 1:
                done = k - stages + 1
                stage = reader.partition_S(sA)[None, None, None, done % stages]
                cute.copy(read, stage, reader.partition_D(gB)[None, None, None, done])
            cute.syncthreads()

    return Case(pipelined, dtype, shape, (rows, shape[1]), cute.size(write))


def matrices(layout, rows, load, store, shape):
    """Into a shared tile, by ldmatrix to registers, by stmatrix to a second tile, and out."""
    tile, room = layout.shape, cute.cosize(layout)

    @cute.kernel
    def matrices(A, B):
        block = (cute.blockIdx.x, cute.blockIdx.y)
        sA = cute.make_tensor(cute.shared_memory(HALF, room), layout)
        sB = cute.make_tensor(cute.shared_memory(HALF, room), layout)
        gB = cute.local_tile(B, tile, block)
        mine = rows.get_slice(cute.threadIdx.x)
        cute.copy(rows, mine.partition_S(cute.local_tile(A, tile, block)), mine.partition_D(sA))
        cute.syncthreads()
        loader = load.get_slice(cute.threadIdx.x)
        held = cute.make_tensor(HALF, cute.shape(loader.partition_D(gB)))
        cute.copy(load, loader.partition_S(sA), held)
        cute.copy(store, held, store.get_slice(cute.threadIdx.x).partition_D(sB))
        cute.syncthreads()
        cute.copy(rows, mine.partition_S(sB), mine.partition_D(gB))

    return Case(matrices, HALF, shape, tile, 32)


def tutorial(tile, threads, shape):
    """local_partition, and copies with no atom, through registers."""

    @cute.kernel
    def tutorial(A, B):
        block = (cute.blockIdx.x, cute.blockIdx.y)
        src = cute.local_partition(cute.local_tile(A, tile, block), threads, cute.threadIdx.x)
        dst = cute.local_partition(cute.local_tile(B, tile, block), threads, cute.threadIdx.x)
        held = cute.make_tensor_like(src)
        cute.copy(src, held)
        cute.copy(held, dst)

    return Case(tutorial, FLOAT, shape, tile, cute.size(threads))


@cute.kernel
def paired(A, B):
    """Two lanes read each row by vectors that CuTe chooses."""
    t = cute.threadIdx.x
    sA = cute.make_tensor(cute.shared_memory(FLOAT, 16 * 8), cute.Layout((16, 8), (8, 1)))
    sB = cute.make_tensor(cute.shared_memory(FLOAT, 32 * 8), cute.Layout((32, 8), (8, 1)))
    gA = cute.local_tile(A, (16, 8), (cute.blockIdx.x, cute.blockIdx.y))
    gB = cute.local_tile(B, (16, 8), (cute.blockIdx.x, cute.blockIdx.y))
    if t < 16:
        cute.copy_aligned(gA[t, None], sA[t, None])
    cute.syncthreads()
    cute.copy(sA[t // 2, None], sB[t, None])
    cute.syncthreads()
    if t % 2 == 1:
        cute.copy(sB[t - 1, None], gB[t // 2, None])


def swizzled(swizzle, rows, columns):
    return cute.composition(cute.Swizzle(*swizzle), by_rows(rows, columns))


def padded(rows, columns, padding):
    return cute.Layout((rows, columns), (columns + padding, 1))


def transpose(layout, dtype, shape=(64, 128), build=staged):
    rows, columns = plain(dtype, by_rows(4, 32)), plain(dtype, cute.Layout((32, 4)))
    return build(layout, rows, columns, shape, transposes=True)


def vectors(dtype, bits, threads):
    return plain(dtype, threads, (1, bits // dtype.bits), bits)


def with_op(op, tiled):
    return cute.make_tiled_copy_impl(
        cute.Copy_Atom(op, tiled.atom.dtype), tiled.layout_tv, tiled.tiler
    )


def through_matrices(layout, count):
    load = ldmatrix(HALF, count)
    store = with_op(getattr(cute, f"SM90_U32x{count}_STSM_N"), load)
    return matrices(layout, vectors(HALF, 128, by_rows(4, 8)), load, store, (64, 128))


def through_transposed_matrices(layout):
    layout_tv = cute.Layout(((4, 8), (2, 4)), ((2, 32), (1, 8)))
    load, store = (
        cute.make_tiled_copy_impl(cute.Copy_Atom(op, HALF), layout_tv, (32, 8))
        for op in (cute.SM75_U16x8_LDSM_T, cute.SM90_U16x8_STSM_T)
    )
    return matrices(layout, vectors(HALF, 128, by_rows(4, 8)), load, store, (64, 128))


ROWS, DOWN = by_rows(16, 8), cute.Layout((32, 4))
WIDE_ROWS, WIDE_DOWN = vectors(HALF, 128, ROWS), vectors(HALF, 128, DOWN)
CG = cp_async(HALF, 16, 8)
CG_ZFILL = with_op(cute.SM80_CP_ASYNC_CACHEGLOBAL_ZFILL(cute.uint128_t), CG)
CA_32 = with_op(cute.SM80_CP_ASYNC_CACHEALWAYS(cute.uint32_t), plain(FLOAT, by_rows(4, 32)))
CA_64 = with_op(cute.SM80_CP_ASYNC_CACHEALWAYS(cute.uint64_t), vectors(HALF, 64, ROWS))
FOUND = cute.find_swizzle((32, 192), HALF, CG, WIDE_DOWN, stages=3)

CASES = {
    "tutorial": tutorial((32, 64), by_rows(8, 32), (64, 128)),
    "tutorial, threads down the columns": tutorial((32, 64), cute.Layout((32, 8)), (64, 128)),
    "direct 128-bit": direct(vectors(FLOAT, 128, ROWS), (32, 64), (64, 128)),
    "direct bytes, odd rows": direct(plain(BYTE, by_rows(2, 48)), (8, 96), (21, 131)),
    "direct transpose": direct(plain(HALF, by_rows(4, 16)), (16, 32), (50, 70), transposes=True),
    "float transpose": transpose(by_rows(32, 32), FLOAT),
    "float transpose, padded": transpose(padded(32, 32, 1), FLOAT),
    "float transpose, swizzled": transpose(swizzled((5, 0, 5), 32, 32), FLOAT),
    "float transpose, swizzled too little": transpose(swizzled((2, 1, 4), 32, 32), FLOAT),
    "half transpose, padded": transpose(padded(32, 64, 1), HALF),
    "byte transpose": transpose(by_rows(32, 64), BYTE),
    "byte transpose, swizzled": transpose(swizzled((4, 2, 5), 32, 64), BYTE),
    "double transpose, padded": transpose(padded(32, 32, 2), DOUBLE),
    "ragged float transpose": transpose(padded(32, 32, 2), FLOAT, (45, 77), ragged),
    "ragged double transpose": transpose(by_rows(32, 32), DOUBLE, (37, 50), ragged),
    "128-bit": staged(by_rows(32, 64), WIDE_ROWS, WIDE_DOWN, (64, 128)),
    "128-bit, swizzled": staged(swizzled((3, 3, 3), 32, 64), WIDE_ROWS, WIDE_DOWN, (64, 128)),
    "128-bit in, 64-bit out, padded": staged(
        padded(32, 64, 8), WIDE_ROWS, vectors(HALF, 64, DOWN), (64, 128)
    ),
    "ragged 128-bit": ragged(by_rows(32, 64), WIDE_ROWS, WIDE_DOWN, (43, 88)),
    "two-dimensional block": staged(
        padded(32, 64, 16), WIDE_DOWN, WIDE_ROWS, (32, 64), block=(16, 8)
    ),
    "partial warps": staged(
        by_rows(12, 24),
        vectors(FLOAT, 128, by_rows(3, 6)),
        vectors(FLOAT, 64, cute.Layout((12, 4))),
        (36, 48),
    ),
    "pairs of lanes read one vector": Case(paired, FLOAT, (32, 16), (16, 8), 32),
    "cp.async.cg, swizzled": staged(swizzled((3, 3, 3), 32, 64), CG, WIDE_DOWN, (64, 128)),
    "cp.async.cg, padded": staged(padded(32, 64, 8), CG, WIDE_DOWN, (64, 128)),
    "cp.async.cg, ragged": ragged(swizzled((2, 3, 3), 32, 64), CG, WIDE_DOWN, (43, 88)),
    "cp.async.cg, zero-filled": ragged(by_rows(32, 64), CG_ZFILL, WIDE_ROWS, (43, 88)),
    "cp.async.ca, 32-bit, ragged": ragged(
        padded(32, 32, 1), CA_32, plain(FLOAT, DOWN), (45, 77), transposes=True
    ),
    "cp.async.ca, 64-bit": staged(padded(32, 64, 4), CA_64, vectors(HALF, 32, DOWN), (64, 128)),
    "three stages, as find_swizzle has them": pipelined(FOUND.layout, CG, WIDE_DOWN, (64, 960)),
    "two stages, with conflicts": pipelined(
        cute.tile_to_shape(by_rows(32, 64), (32, 64, 2)), WIDE_ROWS, WIDE_DOWN, (64, 320)
    ),
    "ldmatrix.x4 and stmatrix": through_matrices(by_rows(32, 64), 4),
    "ldmatrix.x4 and stmatrix, swizzled": through_matrices(swizzled((3, 3, 3), 32, 64), 4),
    "ldmatrix.x2 and stmatrix, padded": through_matrices(padded(16, 64, 16), 2),
    "ldmatrix.x1 and stmatrix": through_matrices(swizzled((1, 3, 3), 8, 64), 1),
    "ldmatrix.trans and stmatrix": through_transposed_matrices(swizzled((2, 3, 3), 32, 64)),
}
