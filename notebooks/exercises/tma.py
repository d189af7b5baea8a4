"""Exercises of lesson 18, "TMA".

Their kernels are given descriptors and no pointer, so TMA is their only way to the matrices.
"""

import numpy as np

import cute_teach as cute
from cute_teach.course.checks import (
    equal_value,
    exercise,
    in_case,
    kernel_writes,
    require_type,
    same_function,
    same_results,
)
from cute_teach.course.trial_copies import counting


@exercise(
    hints=[
        "The tile starts at row 3 * 32 and column 5 * 16. Which mode is innermost here?",
        "The matrix ends with row 99. How many of the tile's 32 rows lie beyond that?",
    ],
    solution="corner = (96, 80)\nzeros = 28 * 16",
    wrong="corner = (80, 96)\nzeros = 28 * 16",
)
def box_corner(corner: object, zeros: object) -> None:
    """Where is the box?"""
    in_elements = "TMA knows nothing of tiles. It takes the coordinate of the box's first element."
    mistakes = {
        (80, 96): "The innermost mode comes first, and in a column-major matrix that is mode 0.",
        (3, 5): in_elements,
        (5, 3): in_elements,
    }
    equal_value(corner, (3 * 32, 5 * 16), mistakes, name="The coordinate")
    miscounts = {
        4 * 16: "That many lie inside the matrix. Count the others.",
        28: "That many rows lie outside. Count their elements.",
    }
    equal_value(zeros, (4 * 32 - 100) * 16, miscounts, name="The number of zeros")


@exercise(
    hints=[
        "A row must start at a multiple of 16 bytes. How many elements are 16 bytes?",
        "To round n up to a multiple of m, write (n + m - 1) // m * m.",
    ],
    solution="""
        def row_stride(columns, element_bytes):
            piece = 16 // element_bytes
            return (columns + piece - 1) // piece * piece
    """,
    wrong="""
        def row_stride(columns, element_bytes):
            return (columns + 15) // 16 * 16
    """,
)
def padded_rows(function: object) -> None:
    """Rows that TMA accepts"""

    def in_bytes(columns: int, element_bytes: int) -> int:
        return -(-columns * element_bytes // 16) * 16

    same_results(
        function,
        lambda columns, size: in_bytes(columns, size) // size,
        [(columns, size) for columns in (37, 40, 1, 64, 1001) for size in (4, 2, 1, 8)],
        mistakes={
            in_bytes: "That is the distance in bytes. Give it in elements.",
            lambda columns, _: in_bytes(columns, 1): "The rule is 16 bytes, not 16 elements.",
            lambda columns, size: (columns * size // 16 + 1) * 16 // size: (
                "A row that is already a multiple of 16 bytes needs no padding."
            ),
        },
    )


@exercise(
    hints=[
        "Counted in bytes, SW64 is Swizzle(2, 4, 3).",
        "A half_t has 2 bytes, so an offset has one bit fewer at its low end than an address.",
    ],
    solution="element_swizzle = cute.Swizzle(2, 3, 3)",
    wrong="element_swizzle = cute.Swizzle(2, 4, 3)",
)
def swizzle_in_elements(answer: object) -> None:
    """In elements"""
    swizzle, tile = require_type(answer, cute.Swizzle, "a Swizzle"), cute.Layout((16, 32), (32, 1))
    in_bytes = cute.tile_to_shape(cute.GMMA.Layout_K_SW64_Atom(cute.half_t), tile.shape)
    mistakes = {
        (2, 4, 3): "That one counts bytes. How many half_t are in a piece of 16 bytes?",
        (3, 3, 3): "That is SW128. Rows of 64 bytes have only four pieces to shuffle.",
        (2, 3, 2): "TMA's shuffle changes every 128 bytes, even where the rows are shorter.",
    }
    same_function(
        cute.composition(swizzle, tile),
        cute.as_position_independent_swizzle_layout(in_bytes),
        {cute.composition(cute.Swizzle(*bms), tile): why for bms, why in mistakes.items()},
    )


_SCROLL = """\
%%cute
template <class Load, class Store, class Tile, class Extents>
__global__ void scroll(__grid_constant__ Load const load, __grid_constant__ Store const store,
                       Tile tile, Extents extents, int rows) {
  alignas(1024) __shared__ float smem[8 * 32];
  __shared__ uint64_t full;
  auto block = make_coord(blockIdx.x, blockIdx.y);
  Tensor sA = make_tensor(make_smem_ptr(smem), tile);
  Tensor gB = local_tile(store.get_tma_tensor(extents), Shape<_8, _32>{}, block);
  Tensor mA = domain_offset(make_coord(rows, 0), load.get_tma_tensor(extents));
  Tensor gA = local_tile(mA, Shape<_8, _32>{}, block);

  auto loader = load.get_slice(0);
  auto storer = store.get_slice(0);
  initialize_barrier(full, 1);
  set_barrier_transaction_bytes(full, sizeof(smem));
  copy(load.with(full), loader.partition_S(gA), loader.partition_D(sA));
  wait_barrier(full, 0);
  copy(store, storer.partition_S(sA), storer.partition_D(gB));
  tma_store_arrive();
  tma_store_wait<0>();
}
"""


@exercise(
    hints=[
        "Start from load.get_tma_tensor(extents). Move its origin, and then tile it as gB is.",
        "domain_offset takes CuTe's order, (row, column). The tensor's strides turn that round.",
    ],
    solution=_SCROLL,
    wrong=_SCROLL.replace("make_coord(rows, 0)", "make_coord(-rows, 0)"),
)
def scroll(kernel: object) -> None:
    """Scroll"""
    tile = cute.GMMA.Layout_K_SW128_Atom(cute.float32_t)
    mistakes = {
        "output": "The load must start `rows` rows below the store: single rows, not tiles.",
        "misaligned": "Only the row should move. domain_offset takes (row, column), as CuTe does.",
    }
    for height, width, rows in (20, 40, 3), (20, 40, -5), (9, 100, 1):
        a, b = counting((height, width)), np.full((height, width), -1, np.float32)
        source = cute.from_numpy(a)
        with in_case(f"On {height}x{width}, with rows = {rows}"):
            kernel_writes(
                kernel,
                cute.make_tma_copy(cute.SM90_TMA_LOAD, source, tile),
                cute.make_tma_copy(cute.SM90_TMA_STORE, cute.from_numpy(b), tile),
                tile,
                source.shape,
                rows,
                grid=(-(-height // 8), -(-width // 32)),
                block=1,
                output=b,
                expected=np.pad(a, ((height, height), (0, 0)))[height + rows :][:height],
                mistakes=mistakes,
            )


_TRANSPOSE = """\
%%cute
template <class Load, class Store, class TileA, class TileB, class Extents>
__global__ void transpose(__grid_constant__ Load const load, __grid_constant__ Store const store,
                          TileA tile_a, TileB tile_b, Extents extents) {
  alignas(1024) __shared__ float smem_a[32 * 32], smem_b[32 * 32];
  __shared__ uint64_t full;
  auto block = make_coord(blockIdx.x, blockIdx.y);
  Tensor sA = make_tensor(make_smem_ptr(smem_a), tile_a);
  Tensor sB = make_tensor(make_smem_ptr(smem_b), tile_b);
  Tensor gA = local_tile(load.get_tma_tensor(extents), Shape<_32, _32>{}, block);
  Tensor gB = local_tile(store.get_tma_tensor(extents), Shape<_32, _32>{}, block);

  if (threadIdx.x == 0) initialize_barrier(full, 1);
  __syncthreads();
  if (threadIdx.x == 0) {
    auto loader = load.get_slice(0);
    set_barrier_transaction_bytes(full, sizeof(smem_a));
    copy(load.with(full), loader.partition_S(gA), loader.partition_D(sA));
  }
  wait_barrier(full, 0);

  for (int i = threadIdx.x; i < 32 * 32; i += 128) sB(i % 32, i / 32) = sA(i % 32, i / 32);
  tma_store_fence();
  __syncthreads();

  if (threadIdx.x == 0) {
    auto storer = store.get_slice(0);
    copy(store, storer.partition_S(sB), storer.partition_D(gB));
    tma_store_arrive();
    tma_store_wait<0>();
  }
}
"""


@exercise(
    hints=[
        "Start from twice. The load fills sA, and the store reads sB.",
        "The layouts do the transposing: sB(row, column) = sA(row, column), 8 times a thread.",
        "Every thread that wrote to sB fences, then all meet, and then one stores.",
    ],
    solution=_TRANSPOSE,
    wrong=_TRANSPOSE.replace("  tma_store_fence();\n", ""),
)
def transpose(kernel: object) -> None:
    """Transpose"""
    tile_a = cute.tile_to_shape(cute.GMMA.Layout_K_SW128_Atom(cute.float32_t), (32, 32))
    tile_b = cute.tile_to_shape(cute.GMMA.Layout_MN_SW128_Atom(cute.float32_t), (32, 32))
    mistakes = {
        "missing-fence": "Every writer calls tma_store_fence(), then all meet, and one stores.",
        "output": "A and B have the same coordinates, and only their layouts differ. So copy "
        "sA(row, column) to sB(row, column), and store sB.",
    }
    for height, width in (32, 32), (44, 72):
        a, b = counting((height, width)), np.zeros((height, width), np.float32, order="F")
        source = cute.from_numpy(a)
        with in_case(f"On {height}x{width}"):
            kernel_writes(
                kernel,
                cute.make_tma_copy(cute.SM90_TMA_LOAD, source, tile_a),
                cute.make_tma_copy(cute.SM90_TMA_STORE, cute.from_numpy(b), tile_b),
                tile_a,
                tile_b,
                source.shape,
                grid=(-(-height // 32), -(-width // 32)),
                block=128,
                output=b,
                expected=a,
                unchanged=[a],
                mistakes=mistakes,
            )
