"""What warp-wide memory instructions cost, for many instructions at once.

Shared memory has 32 banks, and a *wavefront* takes one 4-byte word from each. A warp's lanes are
served in groups, and a group costs as many wavefronts as its busiest bank has distinct words.
Global memory costs the distinct 32-byte *sectors* that the warp touches.

Each function takes aligned byte addresses and a mask of active lanes, both of shape (..., 32), and
returns an array of shape (...). The addresses of idle lanes are ignored. Ask `is_counted(op)`
before counting wavefronts: those of cp.async are refused.
"""

import numpy as np
from numpy.typing import NDArray

from ..tensors.copy_ops import WARP
from .counted_instructions import BANKS, LINE, SECTOR, WORD, CountedInstruction, find_instruction

Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]

_SHARED_SECTOR_BITS = 16  # enough to number the sectors of any GPU's shared memory


def count_wavefronts(op: str, addresses: Integers, active: Mask) -> Integers:
    """The wavefronts that each instruction takes in shared memory."""
    return np.asarray(group_wavefronts(op, addresses, active).sum(axis=-1))


def ideal_wavefronts(op: str, addresses: Integers, active: Mask) -> Integers:
    """The wavefronts if no two lanes met in a bank: one for each group with an active lane."""
    return np.asarray(np.count_nonzero(group_wavefronts(op, addresses, active), axis=-1))


def count_sectors(
    op: str, addresses: Integers, active: Mask, into: Integers | None = None
) -> Integers:
    """The 32-byte sectors of global memory that each instruction asks for.

    `into` has the shared addresses of a cp.async. They matter to cp.async.cg, which skips the L1
    cache: from each global line, it asks for a sector for each shared sector that it writes to.
    """
    if find_instruction(op, "global").skips_l1 and into is not None:
        lines = addresses.astype(np.int64) // LINE
        return _count_distinct((lines << _SHARED_SECTOR_BITS) + into // SECTOR, active)
    return _count_distinct(addresses // SECTOR, active)


def ideal_sectors(op: str, addresses: Integers, active: Mask) -> Integers:
    """The sectors if the same bytes lay side by side, from the start of a sector."""
    width = find_instruction(op, "global").width
    return np.asarray(-(-_count_distinct(addresses, active) * width // SECTOR))


def group_wavefronts(op: str, addresses: Integers, active: Mask) -> Integers:
    """Each group's wavefronts, of shape (..., groups). Doubled groups leave every second one 0."""
    instruction = find_instruction(op, "shared")
    addresses, active = np.broadcast_arrays(addresses, active)
    outer = addresses.shape[:-1]
    addresses = addresses.reshape(-1, WARP)[:, : instruction.lanes]
    active = active.reshape(-1, WARP)[:, : instruction.lanes]

    # A wide access fills whole neighbouring banks, so count it as one word of a wider bank.
    word = max(WORD, instruction.width)
    words, banks, group = addresses // word, BANKS * WORD // word, instruction.group
    costs = _busiest_bank(words, active, group, banks)
    doubled = groups_double(instruction, addresses, active)
    if doubled.any():
        costs[doubled, 0::2] = _busiest_bank(words[doubled], active[doubled], 2 * group, banks)
        costs[doubled, 1::2] = 0
    return costs.reshape(*outer, costs.shape[-1])


def groups_double(instruction: CountedInstruction, addresses: Integers, active: Mask) -> Mask:
    """Whether all lanes t read with lane t^1, or all with t^2, so that twice as many fit."""
    doubled = np.zeros(addresses.shape[:-1], dtype=bool)
    for distance in (1, 2) if instruction.pairs_lanes else ():
        partner = np.arange(WARP) ^ distance
        differs = (addresses != addresses[..., partner]) & active & active[..., partner]
        doubled |= ~differs.any(axis=-1)
    return doubled


def _busiest_bank(words: Integers, active: Mask, group: int, banks: int) -> Integers:
    """For each run of `group` lanes, the most distinct words in one bank."""
    shape = (len(words), words.shape[1] // group)
    words, is_first = _sort_and_mark(words.reshape(-1, group), active.reshape(-1, group))
    groups = len(words)
    tally = (words & (banks - 1)).astype(np.intp) * groups + np.arange(groups)[:, None]
    counts = np.bincount(tally[is_first], minlength=banks * groups)
    return np.asarray(counts.reshape(banks, groups).max(axis=0)).reshape(shape)


def _count_distinct(values: Integers, active: Mask) -> Integers:
    return np.asarray(np.count_nonzero(_sort_and_mark(values, active)[1], axis=-1))


def _sort_and_mark(values: Integers, active: Mask) -> tuple[Integers, Mask]:
    """Each row sorted, and a mask of the first of each distinct value of an active lane."""
    idle = np.iinfo(values.dtype).max
    values = np.where(active, values, idle)
    values.sort(axis=-1)
    is_first = values != idle
    is_first[..., 1:] &= values[..., 1:] != values[..., :-1]
    return values, is_first
