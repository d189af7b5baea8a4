"""Seeded TMA kernels and descriptors. tools/measure_tma.py records what a GPU makes of them."""

import hashlib
import random
from dataclasses import dataclass
from functools import cache
from math import prod
from pathlib import Path

import numpy as np

import cute_teach as cute
from cute_teach.kernel import BaseKernel
from cute_teach.tensors.tma.descriptor import FORMATS, TmaDescriptor

TYPES = [getattr(cute, name) for name in FORMATS]
OPS = cute.SM90_TMA_LOAD, cute.SM90_TMA_STORE


@dataclass
class Case:
    kernel: BaseKernel
    args: tuple
    launch: dict
    outputs: dict[str, np.ndarray]  # the stored tensor with its padding, and shared memory

    def digests(self):
        return {name: hashlib.sha256(x).hexdigest()[:16] for name, x in self.outputs.items()}


@cache
def kernel_in(name):
    return cute.cpp_kernel(Path(__file__).with_name(name).read_text("utf-8"))


def padded_tensor(rng, dtype, shape, order):
    """Random bytes, with gaps after each mode. `order` lists the modes, innermost first."""
    vector, strides, reach = 128 // dtype.bits, [1] * len(shape), shape[order[0]]
    for mode in order[1:]:
        step = vector * (cute.ceil_div(reach, vector) + rng.randrange(3))
        strides[mode], reach = cute.dyn(step), step * shape[mode]
    array = np.frombuffer(rng.randbytes(reach * dtype.bits // 8 + 32), np.uint8).copy()
    layout = cute.Layout(tuple(map(cute.dyn, shape)), tuple(strides))
    return cute.make_tensor(cute.make_gmem_ptr(dtype, array), layout), array


def boxes_case(seed, ties=False):
    """Any box, at corners that may lie before the tensor, past it and off the grid of boxes."""
    rng = random.Random(seed)
    rank, swizzle_bits, dtype = 1 + seed % 5, seed // 5 % 4, rng.choice(TYPES)
    vector, widest = 128 // dtype.bits, 1 << (swizzle_bits or 3)
    row = rng.choice([widest, rng.randint(1, widest)])  # in vectors
    box = [row * vector, *(rng.randint(2, (0, 19, 5, 3, 3)[rank - 1]) for _ in range(rank - 1))]
    shape = [rng.randint(extent // 2 + 1, 5 * extent // 2) for extent in box]
    shared = cute.composition(cute.Swizzle(swizzle_bits, 4, 3), cute.Layout(tuple(box)))
    (source, given), (target, stored) = (padded_tensor(rng, dtype, shape, range(rank)) for _ in OPS)
    if ties:  # floats that lie halfway between two of tf32's
        given.view(np.uint32)[:] = given.view(np.uint32) & 0xFFFF_E000 | 0x1000
    load, store = map(cute.make_tma_copy, OPS, (source, target), (shared, shared))
    assert load.descriptor.box == tuple(box)

    blocks, steps, stages = rng.randint(1, 2), rng.randint(2, 5), rng.randint(1, 4)
    units = np.array([vector] + [1] * (rank - 1))
    places = [
        *np.ndindex(*cute.ceil_div(tuple(shape), tuple(box)))
    ]  # of stores, which must not overlap
    places = rng.sample(places, len(places)) + [(9 + i,) * rank for i in range(blocks * steps)]
    shift = [rng.randrange(2) for _ in box] * units
    corners = np.zeros((blocks * steps, 2, 5), np.int32)
    for corner, place in zip(corners, places, strict=False):
        loaded = [rng.randint(-b // 2, n - b // 3) for b, n in zip(box, shape, strict=True)]
        corner[:, :rank] = loaded // units * units, np.multiply(place, box) + shift

    stage_bytes = 128 * cute.ceil_div(16 * widest * prod(box[1:]), 128)
    skew, seen = 128 * rng.randrange(8), np.zeros(blocks * steps * stage_bytes, np.uint8)
    sizes = rank, blocks, steps, stages, load.descriptor.box_bytes, stage_bytes, skew
    return Case(
        kernel_in("tma_boxes.cu"),
        (load, store, corners, seen, *sizes),
        {"grid": blocks, "block": 64, "shared": 2048 + stages * stage_bytes},
        {"global": stored, "shared": seen},
    )


# How the copy is made, its type, the shared layout's atom, the tile, and the order of modes.
TILINGS = [
    (cute.make_tma_copy, cute.uint16_t, cute.GMMA.Layout_K_SW128_Atom, (8, 128), (1, 0)),
    (cute.make_tma_atom, cute.uint32_t, cute.GMMA.Layout_MN_SW64_Atom, (32, 8, 2), (0, 2, 1)),
    (cute.make_tma_copy, cute.uint8_t, cute.GMMA.Layout_K_SW32_Atom, (8, 32, 2, 2), (1, 0, 3, 2)),
]


def tiles_case(seed):
    """A ragged tensor, tiled by CuTe. Seeds with one tiling differ only at run time."""
    rng = random.Random(seed)
    make, dtype, atom, tile, order = TILINGS[seed % len(TILINGS)]
    shape = [rng.randint(extent + 1, 2 * extent + 1) for extent in tile]
    shared = cute.tile_to_shape(atom(dtype), tile)
    (source, _), (target, stored) = (padded_tensor(rng, dtype, shape, order) for _ in OPS)
    load, store = (
        make(op, x, shared, tile, 1) for op, x in zip(OPS, (source, target), strict=True)
    )
    count, stages = cute.size(cute.ceil_div(tuple(shape), tile)), rng.randint(1, 4)
    seen = np.zeros(count * prod(tile), dtype.numpy)
    return Case(
        kernel_in("tma_tiles.cu"),
        (load, store, seen, source.shape, shared, stages, 128 * rng.randrange(8)),
        {
            "grid": cute.ceil_div(count, 4),
            "block": 128,
            "shared": 2048 + stages * seen.nbytes // count,
        },
        {"global": stored, "shared": seen},
    )


def ties_case(seed):
    return boxes_case((24, 84)[seed], ties=True)  # these seeds draw tfloat32_t


# With the number of seeds.
CASES = {"boxes": (boxes_case, 100), "tiles": (tiles_case, 12), "ties": (ties_case, 2)}


def doubtful_descriptor(seed):
    """A descriptor and its base's address, with one part near a limit, on either side of it."""
    rng = random.Random(seed)
    rank, dtype, swizzle = rng.randint(2, 5), rng.choice(TYPES), rng.choice([0, 32, 64, 128])
    vector, mode, base = 128 // dtype.bits, rng.randrange(1, rank), 0
    shape, strides, box = [64] * rank, [512 << 6 * i for i in range(rank - 1)], [2] * rank
    box[0] = vector
    match seed % 7:
        case 0:
            base = rng.choice([8, 16, 32, 64, 72])
        case 1:
            shape[rng.randrange(rank)] = rng.choice([1, 3, 2**31, 2**32, 2**32 + 1])
        case 2:
            strides[mode - 1] = rng.choice([0, 8, 16, 48, 280, 2**40 - 16, 2**40])
        case 3:
            box[mode] = rng.choice([1, 65, 256, 257])
        case 4:
            box[0] = rng.choice([vector // 2, 3 * vector // 2, 256, 256 + vector])
        case 5:
            box[0] = vector * rng.randint(1, 9)
        case 6:
            shape, strides, swizzle = [64] * 3, [512, 1 << 15], 0
            box = [8 * vector, 8, rng.choice([226, 227, 228, 229, 256])]  # that many KiB
    return TmaDescriptor(tuple(shape), tuple(strides), tuple(box), swizzle, dtype), base
