"""The cost of one instruction, from the byte address that each lane of a warp gives it."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import SupportsIndex

import numpy as np

from ..algebra.errors import CuteError
from ..tensors.copy_ops import WARP
from .costs import Integers, Mask, count_sectors, count_wavefronts, group_wavefronts, groups_double
from .counted_instructions import CountedInstruction, find_instruction

Addresses = Iterable[SupportsIndex | None]


@dataclass(frozen=True)
class LaneGroup:
    """Lanes that shared memory serves together, and the wavefronts that they take."""

    lanes: range
    wavefronts: int


def wavefronts(op: str, addresses: Addresses) -> int:
    """The passes through shared memory's 32 banks that one warp-wide instruction takes.

    `addresses` has each lane's byte address, or None for an idle lane. Lanes left off the end
    are idle. A row of floats takes one pass, and a column of a 32-wide tile takes 32:

    >>> from cute_teach import wavefronts
    >>> wavefronts("ld.shared.b32", [4 * lane for lane in range(32)])
    1
    >>> wavefronts("ld.shared.b32", [128 * lane for lane in range(32)])
    32
    """
    return int(count_wavefronts(op, *_lanes(find_instruction(op, "shared"), addresses)))


def sectors(op: str, addresses: Addresses, into: Addresses | None = None) -> int:
    """The 32-byte sectors of global memory that one warp-wide instruction touches.

    >>> from cute_teach import sectors
    >>> sectors("ld.global.b32", [4 * lane for lane in range(32)])
    4
    >>> sectors("ld.global.b32", [4 + 4 * lane for lane in range(32)])
    5

    For a cp.async, `into` has the shared addresses. cp.async.cg asks for a sector twice if its
    halves go to different 32-byte sectors of shared memory:

    >>> sectors("cp.async.cg.b128", range(0, 512, 16), into=range(0, 512, 16))
    16
    >>> sectors("cp.async.cg.b128", range(0, 512, 16), into=range(0, 1024, 32))
    32
    """
    instruction = find_instruction(op, "global")
    sources, active = _lanes(instruction, addresses)
    if into is None:
        return int(count_sectors(op, sources, active))
    if "shared" not in instruction.spaces:
        raise CuteError(f"`into` is for cp.async, and {op} writes no shared memory.")
    targets, has_target = _lanes(instruction, into)
    if (lost := active & ~has_target).any():
        raise CuteError(f"Lane {lost.argmax()} has a global address, but none in `into`.")
    return int(count_sectors(op, sources, active, targets))


def lane_groups(op: str, addresses: Addresses) -> list[LaneGroup]:
    """The groups in which shared memory serves a warp. Only lanes of one group can conflict.

    >>> from cute_teach import lane_groups
    >>> for group in lane_groups("st.shared.b64", [16 * lane for lane in range(32)]):
    ...     print(group)
    LaneGroup(lanes=range(0, 16), wavefronts=2)
    LaneGroup(lanes=range(16, 32), wavefronts=2)
    """
    instruction = find_instruction(op, "shared")
    lanes = _lanes(instruction, addresses)
    step = 2 if groups_double(instruction, *lanes) else 1
    size = step * instruction.group
    costs = group_wavefronts(op, *lanes)[::step].tolist()
    return [LaneGroup(range(i * size, (i + 1) * size), cost) for i, cost in enumerate(costs)]


def _lanes(instruction: CountedInstruction, addresses: Addresses) -> tuple[Integers, Mask]:
    """Checked addresses as an array, and the mask of active lanes."""
    try:
        given = list(islice(addresses, WARP + 1))
    except TypeError:
        raise CuteError(
            f"The addresses must be a list with one entry for each lane, not {addresses!r}."
        ) from None
    if len(given) > WARP:
        raise CuteError(
            f"There are more addresses than a warp's {WARP} lanes.",
            fix=f"one warp at a time: addresses[:{WARP}].",
        )
    given += [None] * (WARP - len(given))
    active = np.array([address is not None for address in given])
    values = np.zeros(WARP, dtype=np.int64)
    for lane, address in enumerate(given[: instruction.lanes]):
        if address is not None:
            values[lane] = _checked_address(instruction, lane, address)
        elif instruction.matrices:
            raise CuteError(
                f"Lane {lane} gives {instruction.name} no address.",
                why=f"It takes a row's address from each of the first {instruction.lanes} lanes.",
            )
    return values, active


def _checked_address(instruction: CountedInstruction, lane: int, address: SupportsIndex) -> int:
    try:
        value = operator.index(address)
    except TypeError:
        raise CuteError(
            f"Lane {lane}'s address, {address!r}, is not an integer.",
            fix="a byte address, or None for an idle lane.",
        ) from None
    if not 0 <= value < 2**62:
        raise CuteError(f"Lane {lane}'s address, {value}, is outside memory.")
    if value % instruction.width:
        raise CuteError(
            f"Lane {lane}'s address, {value}, is misaligned for {instruction.name}.",
            why=f"A GPU faults unless the address is a multiple of {instruction.width} bytes.",
            fix="byte addresses: an element's offset times its size in bytes.",
        )
    return value
