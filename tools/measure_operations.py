"""Runs the opcodes of cute_teach.ptx.operations on this machine's GPU, and records the results.

    python -m tools.measure_operations tests/cases/h100/ptx_operations.jsonl [--raw results.npz]

It needs CuPy and a GPU of compute capability 9.0 or later, and takes a few seconds. A record has
a digest of all results, or some of the results themselves where the instruction approximates.
"""

import argparse
import hashlib
import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cute_teach.ptx.operations.formats import FORMATS
from cute_teach.ptx.operations.registry import BUILDERS, Operation, find_operation, join, unsigned

THREADS = 2048  # half of them get every pair of 32 corner values, and half get random values
SHAPE = (2, 32, 32)
SAMPLED = slice(None, None, 11)  # the threads whose approximate results are recorded
MOST_PER_PATTERN = 200  # only set and setp have more, and a seeded choice stands for them
CASES_PER_KERNEL = 100
TRUTH_TABLE = 0xB4  # lop3 takes it only as an immediate


class Case(NamedTuple):
    opcode: str
    results: int
    sources: int

    @property
    def operation(self) -> Operation:
        return find_operation(*self)

    @property
    def approximates(self) -> bool:
        """An mma gets small whole numbers, whose sums are exact in any order."""
        return not self.operation.is_exact and not self.opcode.startswith("mma")


@cache
def spellings(pattern: str) -> frozenset[str]:
    """Every string that the pattern matches."""
    found = re.search(r"\((?:\?:)?([^()[]*)\)(\?)?|\[(\w+)\]|(\w)\?(?!:)", pattern)
    if not found:
        return frozenset([pattern.replace("\\", "")])
    group, optional, letters, letter = found.groups()
    if group is not None and "?" in group:
        group = "|".join(sorted(set().union(*map(spellings, group.split("|")))))
    choices = letters or (letter and [letter, ""]) or group.split("|") + [""] * bool(optional)
    before, after = pattern[: found.start()], pattern[found.end() :]
    return frozenset().union(*(spellings(before + choice + after) for choice in choices))


def all_cases() -> list[Case]:
    cases = set()
    for pattern, builder in BUILDERS:
        found = [
            Case(
                opcode, len(form.results) - form.writes_carry, len(form.sources) - form.reads_carry
            )
            for opcode in spellings(pattern)
            for form in builder(*re.fullmatch(pattern, opcode).groups(""))
        ]
        found.sort(key=lambda case: digest([np.frombuffer(repr(case).encode(), np.uint8)]))
        cases.update(found[:MOST_PER_PATTERN])
    return sorted(cases)


def digest(arrays) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:12]


def random_bits(*seed) -> np.ndarray:
    """A word for each thread. Unlike NumPy's generators, a hash never changes with a release."""
    return np.frombuffer(hashlib.shake_128(repr(seed).encode()).digest(8 * THREADS), np.uint64)


def with_corners(corners: np.ndarray, random: np.ndarray, position: int) -> np.ndarray:
    thread = np.arange(THREADS)
    choice = [thread, thread // 32, random_bits("corner", position)][min(position, 2)]
    return np.where(thread < THREADS // 2, np.resize(corners, 32)[choice % 32], random)


@cache
def integer_operand(size: int, position: int) -> np.ndarray:
    top = 1 << 8 * size - 1
    corners = [0, 1, 2, 3, 7, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 127, 128, 255, 256, 257]
    corners += [0x8000, 2**24 + 1, 2**32, top - 1, top, top + 1, -1, -2, -7, -128, -129]
    bits, choice = random_bits("integer", position), random_bits("length", position)
    random = bits >> np.where(choice & 64, 0, 64 - 8 * size + choice % (8 * size))
    random = np.where(choice & 128, ~random, random)
    corners = np.array([corner % 2**64 for corner in corners], np.uint64)
    return with_corners(corners, random, position).astype(f"u{size}")


@cache
def float_operand(name: str, position: int) -> np.ndarray:
    """As bits. Half of the random ones are of moderate size, and many end in zeros, for ties."""
    if name.endswith("x2"):
        return join(float_operand(name[:-2], position), float_operand(name[:-2], position)[::-1])
    size, fraction = FORMATS[name].dtype.itemsize, FORMATS[name].fraction_bits
    sign, unit = 1 << 8 * size - 1, 1 << fraction
    infinity, one = sign - unit, sign // 2 - unit
    both_signs = [0, 1, unit - 1, unit, one - unit, one, one + unit + unit // 4, infinity - 1]
    corners = [bits | s for bits in [*both_signs, infinity] for s in (0, sign)]
    corners += [infinity + 1, sign - 1, sign + infinity + unit // 2 + 5, unit + 1, one - 1, one + 1]
    corners += [one - 2, one + unit // 2]
    corners += [min(one + power * unit, infinity - 2) for power in (7, 15, 31, 32, 63, 64)]
    bits, choice = random_bits("float", position), random_bits("exponent", position)
    spread = min(40, one // unit)
    moderate = bits & (sign + unit - 1) | one + (choice % (2 * spread) - spread) * unit
    zeros = np.where(choice & 1 << 20, (choice >> 32) % (fraction + 1), 0)
    random = np.where(choice & 1 << 21, moderate, bits) >> zeros << zeros
    return with_corners(np.array(corners, np.uint64), random, position).astype(f"u{size}")


def mma_operand(case: Case, position: int) -> np.ndarray:
    c_type, a_type, b_type = re.findall(r"\.([sufbte]+\d[\dm]*)", case.opcode)[:3]
    factors, m = case.sources - case.results, 2 if "m16" in case.opcode else 1
    name = c_type if position >= factors else a_type if position < factors * m / (m + 1) else b_type
    if c_type == "s32":
        return integer_operand(4, position + 2)
    bits = random_bits("mma", position)
    if name in FORMATS:
        count = max(1, 4 // FORMATS[name].dtype.itemsize)
        fields = [FORMATS[name].encode((bits >> 8 * i) % 15 - 7.0) for i in range(count)]
        return join(*fields) | (bits >> 51).astype(np.uint32) * (name == "tf32")
    return (bits & 0x87878787 | 0x38383838).astype(np.uint32)  # 8-bit floats near 1 and -1


def lanes_and_members(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """Which threads take part, and the member mask of each. Most warps are split or have gaps."""
    warp, lane = np.divmod(np.arange(THREADS, dtype=np.uint32), 32)
    present = np.full(THREADS, 0xFFFFFFFF, np.uint32)
    if case.opcode.startswith(("vote", "match", "redux", "elect", "activemask")):
        present = np.where(warp % 2, random_bits("lanes")[warp].astype(np.uint32), present)
    group = np.uint32([0, 0xFFFF, 0x55555555])[warp % 3]
    if case.opcode.startswith(("shfl", "elect")):
        group = np.zeros_like(group)
    return present >> lane & 1 == 1, present & np.where(group >> lane & 1, group, ~group)


def operands(case: Case) -> list[np.ndarray]:
    name, last_type = case.opcode.split(".")[0], case.opcode.split(".")[-1]
    columns = []
    for position, dtype in enumerate(case.operation.sources):
        if name == "mma":
            bits = mma_operand(case, position)
        elif dtype.kind == "b":
            bits = random_bits("predicate", position) & 1 == 1
        elif dtype.kind == "f":
            bits = float_operand(f"f{8 * dtype.itemsize}", position)
        elif "f16" in last_type:
            bits = float_operand(last_type, position)
        else:
            bits = integer_operand(dtype.itemsize, position)
        columns.append(bits.view(dtype))
    if name in ("vote", "match"):  # in some warps, all lanes agree
        agreed = np.repeat(columns[0][5::32], 32)
        columns[0] = np.where(np.arange(THREADS) // 32 % 5 < 2, agreed, columns[0])
    if name in ("shfl", "vote", "match", "redux", "elect"):
        columns[-1] = lanes_and_members(case)[1]
    if name == "lop3":
        columns[-1] = np.full(THREADS, TRUTH_TABLE, np.uint32)
    return columns


def simulate(case: Case) -> list[np.ndarray]:
    """What the package computes, with zeros for the threads that take no part."""
    active, operation = lanes_and_members(case)[0], case.operation
    given = [active] * operation.is_warp_wide + operands(case)
    with np.errstate(all="ignore"):
        results = operation.compute(*(column.reshape(SHAPE) for column in given))
    results = results if isinstance(results, tuple) else (results,)
    return [np.where(active, column.ravel(), column.dtype.type(0)) for column in results]


def operand_text(case: Case) -> str:
    def braced(names):
        return "{" + ", ".join(names) + "}"

    results = [f"d{i}" for i in range(case.results)]
    sources = [f"s{i}" for i in range(case.sources)]
    name = case.opcode.split(".")[0]
    if name == "mma":
        factors = case.sources - case.results
        b = factors * 2 // 3 if "m16" in case.opcode else factors // 2
        return ", ".join(map(braced, [results, sources[:b], sources[b:factors], sources[factors:]]))
    if name == "mov" and case.results + case.sources > 2:
        return f"d0, {braced(sources)}" if case.results == 1 else f"{braced(results)}, s0"
    if name == "lop3":
        sources[-1] = str(TRUTH_TABLE)
    return ", ".join(["|".join(results), *sources])


def assembly(case: Case) -> str:
    """PTX that loads the sources from the rows at %0, and stores the results in the next rows."""
    operation, before, after = case.operation, [".reg .b32 t"], []
    names = [f"s{i}" for i in range(len(operation.sources))]
    names += [f"d{i}" for i in range(len(operation.results))]
    for row, (name, dtype) in enumerate(
        zip(names, operation.sources + operation.results, strict=True)
    ):
        place, bits = f"[%0+{8 * THREADS * row}]", f"b{8 * dtype.itemsize}"
        before.append(f".reg .{'pred' if dtype.kind == 'b' else bits} {name}")
        if name[0] == "s" and dtype.kind == "b":
            before += [f"ld.b32 t, {place}", f"setp.ne.b32 {name}, t, 0"]
        elif name[0] == "s":
            before.append(f"ld.{bits} {name}, {place}")
        elif dtype.kind == "b":
            after += [f"selp.b32 t, 1, 0, {name}", f"st.b32 {place}, t"]
        else:
            after.append(f"st.{bits} {place}, {name}")
    verb = "sub" if case.opcode.startswith("sub") else "add"
    if operation.reads_carry:
        sets_carry = "sub.cc.u32 t, 0, t" if verb == "sub" else "add.cc.u32 t, t, 0xffffffff"
        before.append(sets_carry)  # t still holds the last source
    if operation.writes_carry:
        after = [f"{verb}c.u32 t, 0, 0", f"setp.ne.b32 d{case.results}, t, 0", *after]
    return "{" + "; ".join([*before, f"{case.opcode} {operand_text(case)}", *after]) + ";}"


def kernel_source(cases: list[Case]) -> str:
    """Each case has a row that says who takes part, then its sources' rows, then its results'."""
    lines = ['extern "C" __global__ void probe(unsigned long long* row) {']
    lines.append("row += blockIdx.x * blockDim.x + threadIdx.x;")
    for case in cases:
        rows = 1 + len(case.operation.sources + case.operation.results)
        lines.append(
            f'if (*row) asm volatile("{assembly(case)}" :: "l"(row + {THREADS}) : "memory");'
        )
        lines.append(f"__syncwarp(); row += {rows * THREADS};")
    return "\n".join([*lines, "}"])


def measure(cases: list[Case]) -> list[list[np.ndarray]]:
    import cupy

    rows, result_rows = [], []
    for case in cases:
        rows += [lanes_and_members(case)[0], *operands(case)]
        result_rows.append(len(rows))
        rows += [np.zeros(THREADS, np.uint8)] * len(case.operation.results)
    table = cupy.asarray(np.array([unsigned(row) for row in rows], np.uint64))
    cupy.RawKernel(kernel_source(cases), "probe")((THREADS // 128,), (128,), (table,))
    table = table.get()
    return [
        [
            table[first + i].astype(f"u{t.itemsize}").view(t)
            for i, t in enumerate(case.operation.results)
        ]
        for case, first in zip(cases, result_rows, strict=True)
    ]


def record(case: Case, results: list[np.ndarray]) -> dict:
    if case.approximates:
        return {**case._asdict(), "sample": results[0][SAMPLED].tobytes().hex()}
    return {**case._asdict(), "digest": digest(results)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("--raw", type=Path, help="also save all results, to study a difference")
    options, cases = parser.parse_args(), all_cases()
    batches = [cases[i : i + CASES_PER_KERNEL] for i in range(0, len(cases), CASES_PER_KERNEL)]
    with ThreadPoolExecutor() as pool:
        results = [columns for batch in pool.map(measure, batches) for columns in batch]
    measured = dict(zip(cases, results, strict=True))
    options.records.write_text("".join(json.dumps(record(*x)) + "\n" for x in measured.items()))
    if options.raw:
        named = {
            f"{c.opcode} {c.results} {c.sources} {i}": column
            for c in cases
            for i, column in enumerate(measured[c])
        }
        np.savez_compressed(options.raw, **named)
    print(f"Recorded {len(cases)} operations.")


if __name__ == "__main__":
    main()
