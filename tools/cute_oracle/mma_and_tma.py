"""Random cases with a TiledMMA, Hopper's shared layouts, or a TMA copy."""

import math
from dataclasses import dataclass

from cute_teach.tensors.mma import mma_ops

from .draws import WARP_OPS, Code, Draws, call

MMA_OPS = [name for name in mma_ops.__all__ if name.endswith("_TN")]
BYTES = {"int8_t": 1, "half_t": 2, "bfloat16_t": 2, "float32_t": 4, "int32_t": 4, "float64_t": 8}


def _tiled_mma(draw: Draws) -> tuple[Code, dict[str, tuple[int, int]], int]:
    """A TiledMMA, the tile of each matrix, and the number of threads."""
    if draw.chance(0.2):
        op, shape, threads = call("UniversalFMA", Code("float32_t")), [1, 1, 1], 1
        atoms = (draw.choice((2, 4, 16)), draw.choice((1, 3, 8, 16)), 1)
    else:
        name, threads = draw.choice(MMA_OPS[::3] if draw.chance(0.5) else MMA_OPS), 32
        op, shape = Code(name), [int(extent) for extent in name.split("_")[1].split("x")]
        atoms = (draw.choice((1, 2, 2, 4)), draw.choice((1, 1, 2, 3)), draw.choice((1, 1, 1, 2)))
    atoms = atoms[: draw.choice((3, 3, 3, 2, 1))]
    covered = [extent * count for extent, count in zip(shape, (*atoms, 1, 1), strict=False)]
    m, n, k = extents = [extent * draw.choice((1, 1, 2, 4)) for extent in covered]
    tile = tuple(_tile_entry(draw, *pair) for pair in zip(extents, covered, strict=True))
    op = call("MMA_Atom", op) if draw.chance(0.2) else op
    arguments = [op, draw.layout(atoms, compact=True, static=True), tile]
    made = call("make_tiled_mma", *arguments[: 2 if draw.chance(0.15) else 3])
    return made, {"A": (m, k), "B": (n, k), "C": (m, n)}, threads * math.prod(atoms)


def _tile_entry(draw: Draws, extent: int, covered: int) -> object:
    if extent % 8 == 0 and draw.chance(0.2):
        return call("make_layout", (2, 4, extent // 8), (1, extent // 4, 2))
    return None if extent == covered and draw.chance(0.3) else extent


def _matrix(draw: Draws, tile: tuple[int, int], element: str) -> Code:
    shape = tuple(extent * draw.choice((1, 2, 4)) for extent in tile)
    return draw.tensor((*shape, 3) if draw.chance(0.2) else shape, element=element)


def mma(draw: Draws) -> Code:
    tiled, tiles, threads = _tiled_mma(draw)
    matrix = draw.choice("ABC")
    thread = tiled.then("get_slice", draw.mixed(draw.randrange(threads), 0.8))
    tensor = _matrix(draw, tiles[matrix], "half_t")
    return draw.choice(
        [
            draw.choice((tiled, thread, call("size", tiled), call("size", tiled, 1))),
            draw.choice((call("tile_shape", tiled), tiled.then(f"get_layout{matrix}_TV"))),
            call(draw.choice(("partition_shape_C", "partition_fragment_C")), tiled, tiles["C"]),
            *[thread.then(f"partition_{matrix}", tensor)] * 3,
            *[thread.then(f"partition_fragment_{matrix}", tensor)] * 2,
        ]
    )


def mma_copy(draw: Draws) -> Code:
    tiled, tiles, threads = _tiled_mma(draw)
    matrix, element = draw.choice("ABC"), draw.choice(("half_t", "half_t", "int8_t", "float32_t"))
    plain = [Code("DefaultCopy"), call("UniversalCopy", Code("uint32_t"))]
    op = draw.choice(plain) if draw.chance(0.4) else Code(draw.choice(list(WARP_OPS)))
    copy = call(f"make_tiled_copy_{matrix}", call("Copy_Atom", op, Code(element)), tiled)
    index, tensor = call("dyn", draw.randrange(threads)), _matrix(draw, tiles[matrix], element)
    fragment = tiled.then("get_slice", index).then(f"partition_fragment_{matrix}", tensor)
    thread = copy.then("get_slice", index)
    shares = [thread.then(f"partition_{side}", tensor) for side in "SD"]
    return draw.choice([copy, *shares, thread.then("retile_D", fragment)])


def _gmma_tile(draw: Draws, element: str, major: str, *stages: int) -> tuple[Code, tuple[int, ...]]:
    row = draw.choice((16, 32, 64, 128))
    kind = "INTER" if row == 16 else f"SW{row}"
    along, across = row // BYTES[element] * draw.choice((1, 1, 2, 3)), draw.choice((8, 16, 24, 64))
    shape = (*((across, along) if major == "K" else (along, across)), *stages)
    order = draw.choice(([], [(2, 1, 3)[: len(shape)]]))
    atom = call(f"GMMA.Layout_{major}_{kind}_Atom", Code(element))
    return call("tile_to_shape", atom, shape, *order), shape


def gmma(draw: Draws) -> Code:
    element = draw.choice(list(BYTES))
    stages = draw.choice(((), (), (2,), (3,)))
    layout, shape = _gmma_tile(draw, element, draw.choice(("K", "MN")), *stages)
    pointer = call("make_gmem_ptr" if draw.chance(0.03) else "make_smem_ptr", Code(element))
    if draw.chance(0.05):
        pointer = call("make_smem_ptr", Code("half_t"))
    tensor = call("make_tensor", pointer, layout)
    row = draw.mixed((draw.randrange(shape[0]), None, *(1,) * len(stages)), 0.5)
    copy = call(
        "make_tiled_copy",
        call("Copy_Atom", call("UniversalCopy", Code(element)), Code(element)),
        call("make_layout", (2, 2)),
    )
    return draw.choice(
        [
            draw.choice((layout, call("cosize", layout), layout(draw.coordinate(shape)))),
            layout((None, None, draw.mixed(1, 0.3))) if stages else layout(row),
            call(draw.choice(("coalesce", "flatten", "filter_zeros", "right_inverse")), layout),
            call(draw.choice(("upcast", "downcast")), layout, 2),
            draw.choice((call("get", layout, 0), call("group", layout, 0, 2))),
            call(draw.choice(("composition", "zipped_divide")), layout, (2, 2)),
            call(f"{draw.choice(('logical', 'blocked'))}_product", layout, draw.layout((2, 2))),
            call("as_position_independent_swizzle_layout", layout),
            call("as_position_independent_swizzle_tensor", tensor),
            tensor(row),
            call("recast", tensor, Code("uint128_t")),
            call("local_tile", tensor, (2, 2), draw.mixed((0, 0), 0.5)),
            copy.then("get_slice", call("dyn", 3)).then("partition_D", tensor),
        ]
    )


@dataclass
class _TmaParts:
    op: Code
    element: str
    shape: object  # of the global tensor
    tensor: Code
    shared: Code
    tile: tuple[int, ...]


def _tma_parts(draw: Draws) -> _TmaParts:
    element = draw.choice(list(BYTES))
    piece = 16 // BYTES[element]
    if draw.chance(0.45):
        major = draw.choice(("K", "MN"))
        shared, tile = _gmma_tile(draw, element, major)
        order = [1, 0] if major == "K" else [0, 1]
    else:
        modes = draw.choice((1, 2, 2, 2, 3, 3, 4, 5))
        order = draw.sample(range(modes), modes)
        extents = [draw.choice((1, 2, 3, 4, 8)[: 8 - modes]) for _ in order]
        extents[order[0]] = piece * draw.choice((1, 1, 2, 4, 8, 32)) + draw.chance(0.05)
        tile, inner = tuple(extents), order[::-1] if draw.chance(0.07) else order
        shared = call("make_layout", tile, _strides(tile, inner, piece * draw.chance(0.08)))
        if draw.chance(0.25):
            swizzle = call("Swizzle", draw.randint(1, 3), *draw.choice([(4, 3)] * 5 + [(3, 3)]))
            shared = call("composition", swizzle, shared)
    # Further modes, such as a batch, are in the descriptor but not in the tile.
    batch = draw.choices((1, 2, 5), k=draw.choice((0, 0, 0, 1, 2)))
    shape = [extent * draw.choice((1, 1, 2, 5)) for extent in tile] + batch
    order += range(len(tile), len(shape))
    stride = _strides(tuple(shape), order, draw.choice([0] * 8 + [piece, piece, 1]))
    share = draw.choice((0, 0.5, 1, 1))
    mixed = draw.mixed(tuple(shape), share)
    steps = tuple(
        1 if step == 1 and draw.chance(0.9) else draw.mixed(step, share) for step in stride
    )
    layout = call("make_layout", mixed, steps)
    if "GMMA" not in repr(shared) and draw.chance(0.04):
        element = "int16_t"  # which has no format
    tensor = call("make_tensor", call("make_gmem_ptr", Code(element)), layout)
    op = Code(draw.choice(("SM90_TMA_LOAD", "SM90_TMA_STORE")))
    return _TmaParts(op, element, mixed, tensor, shared, tile)


def _strides(shape: tuple[int, ...], order: list[int], padding: int) -> tuple[int, ...]:
    """Compact with the modes in this order, but for padding after the first."""
    strides, step = [0] * len(shape), 1
    for mode in order:
        strides[mode] = step
        step = step * shape[mode] + padding * (mode == order[0])
    return tuple(strides)


def tma(draw: Draws) -> Code:
    parts = _tma_parts(draw)
    given = parts.op, parts.tensor, parts.shared
    copy = call("make_tma_copy", *given, *draw.choice(((), (), (1,), (parts.tile, 1))))
    atom = call("make_tma_atom", *given, parts.tile)
    return draw.choice([copy, copy, copy, atom, copy.then("get_tma_tensor", parts.shape)])


def tma_partition(draw: Draws) -> Code:
    parts = _tma_parts(draw)
    copy = call("make_tma_copy", parts.op, parts.tensor, parts.shared)
    atom = call("make_tma_atom", parts.op, parts.tensor, parts.shared, parts.tile)
    block = (call("dyn", 1),) * (len(parts.tile) - 1) + (None,)
    tiles = call("local_tile", copy.then("get_tma_tensor", parts.shape), parts.tile, block)
    shared = call("make_tensor", call("make_smem_ptr", Code(parts.element)), parts.shared)
    grouped = [call("group_modes", tensor, 0, len(parts.tile)) for tensor in (shared, tiles)]
    both = call("tma_partition", atom, *draw.choice(((), (0, call("make_layout", 1)))), *grouped)
    mine = copy.then("get_slice", draw.mixed(0, 0.5))
    shares = mine.then("partition_S", tiles), mine.then("partition_D", shared)
    return draw.choice([call("get", both, 0), call("get", both, 1), *shares])
