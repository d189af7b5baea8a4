"""Instructions through which the lanes of a warp exchange registers. Lanes are the last axis."""

from functools import partial

import numpy as np

from ...algebra.arrays import Bools
from .bits import LOGIC
from .registry import BOOL, U32, Forms, Integers, Operation, instruction, integer_type

_WarpWide = partial(Operation, is_warp_wide=True)
_LANES = np.arange(32, dtype=np.uint32)


def _as_mask(truth: Bools) -> Integers:
    """The last axis as the bits of one word. The axis stays, with a length of 1."""
    return np.ascontiguousarray(np.packbits(truth, axis=-1, bitorder="little")).view(U32)


@instruction("shfl.sync.(up|down|bfly|idx).b32")
def _shuffle(mode: str) -> Forms:
    def compute(
        _active: Bools, a: Integers, b: Integers, bounds: Integers, _members: Integers
    ) -> tuple[Integers, Bools]:
        lane, b, bounds = _LANES.view(np.int32), b.view(np.int32) & 31, bounds.view(np.int32)
        segment_bits = bounds >> 8 & 31  # the lanes that agree in these bits form a segment
        first = lane & segment_bits
        limit = first | bounds & 31 & ~segment_bits
        if mode == "up":
            source = lane - b
        elif mode == "down":
            source = lane + b
        else:
            source = lane ^ b if mode == "bfly" else first | b & ~segment_bits
        in_range = source >= limit if mode == "up" else source <= limit
        return np.take_along_axis(a, np.where(in_range, source, lane), axis=-1), in_range

    yield _WarpWide(lambda *given: compute(*given)[0], (U32,) * 4, (U32,), moves_bits=True)
    yield _WarpWide(compute, (U32,) * 4, (U32, BOOL), moves_bits=True)


@instruction("activemask.b32")
def _active_mask() -> Forms:
    yield _WarpWide(lambda active: np.broadcast_to(_as_mask(active), active.shape), (), (U32,))


@instruction("vote.sync.(all|any|uni).pred")
@instruction("vote.sync.(ballot).b32")
def _vote(mode: str) -> Forms:
    def compute(active: Bools, vote: Bools, members: Integers) -> Integers | Bools:
        yes, no = _as_mask(active & vote) & members, _as_mask(active & ~vote) & members
        if mode == "ballot":
            return yes
        outcomes: dict[str, Bools] = {"all": no == 0, "any": yes > 0, "uni": (no == 0) | (yes == 0)}
        return outcomes[mode]

    yield _WarpWide(compute, (BOOL, U32), (U32 if mode == "ballot" else BOOL,))


@instruction("match.(any|all).sync.(b32|b64)")
def _match(mode: str, type_name: str) -> Forms:
    def equal_lanes(active: Bools, a: Integers, members: Integers) -> Integers:
        return _as_mask(a[..., None] == a[..., None, :])[..., 0] & _as_mask(active) & members

    def all_equal(active: Bools, a: Integers, members: Integers) -> tuple[Integers, Bools]:
        lanes = equal_lanes(active, a, members)
        agree = lanes == _as_mask(active) & members
        return lanes * agree, agree

    sources = (integer_type(type_name), U32)
    if mode == "any":
        yield _WarpWide(equal_lanes, sources, (U32,))
    else:
        yield _WarpWide(lambda *given: all_equal(*given)[0], sources, (U32,))
        yield _WarpWide(all_equal, sources, (U32, BOOL))


@instruction("redux.sync.(add|min|max).([su]32)")
@instruction("redux.sync.(and|or|xor).(b32)")
def _reduce(name: str, type_name: str) -> Forms:
    dtype = integer_type(type_name)
    combine = {"add": np.add, "min": np.minimum, "max": np.maximum, **LOGIC}[name]
    limits = np.iinfo(dtype)
    neutral = {"min": limits.max, "max": limits.min, "and": limits.max}.get(name, 0)

    def compute(active: Bools, a: Integers, members: Integers) -> Integers:
        takes_part = (members & _as_mask(active))[..., None] >> _LANES & 1
        terms = np.where(takes_part, a[..., None, :], neutral)
        total: Integers = combine.reduce(terms, axis=-1, dtype=dtype)
        return total

    yield _WarpWide(compute, (dtype, U32), (dtype,))


@instruction("elect.sync")
def _elect() -> Forms:
    """The manual only promises the same lane each time. A GPU elects the lowest."""

    def compute(active: Bools, members: Integers) -> tuple[Integers, Bools]:
        candidates = members & _as_mask(active)
        leader = np.bitwise_count(~candidates & candidates - 1).astype(U32)
        return leader, leader == _LANES

    yield _WarpWide(compute, (U32,), (U32, BOOL))


@instruction("movmatrix.sync.aligned.m8n8.trans.b16")
def _transpose() -> Forms:
    def compute(_active: Bools, a: Integers) -> Integers:
        matrices = np.ascontiguousarray(a).view(np.uint16).reshape(-1, 8, 8)
        return np.ascontiguousarray(matrices.swapaxes(1, 2)).view(U32).reshape(a.shape)

    yield _WarpWide(compute, (U32,), (U32,), moves_bits=True)
