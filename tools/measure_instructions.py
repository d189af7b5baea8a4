"""Measures recorded instructions again on this machine's GPU, and prints each count that differs.

    python -m tools.measure_instructions tests/cases/h100/stmatrix.jsonl [--every 10]

It needs CuPy and Nsight Compute (`ncu`), and takes about 0.15 s a case.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from cute_teach.cuda.compiler import compile_source
from cute_teach.cuda.device import require_gpu
from cute_teach.cuda.launch import Launch
from tools.measure_counters import profile

# One warp reads its addresses from a table, then executes the instruction once.
KERNEL = r"""
extern "C" __global__ void probe(const int2* table, char* data) {
  extern __shared__ __align__(128) char shared[];
  int2 mine = table[threadIdx.x];
  unsigned near = __cvta_generic_to_shared(shared) + mine.x, a = mine.x, b = 1, c = 2, d = 3;
  if (max(mine.x, mine.y) >= 0)
    asm volatile("INSTRUCTION;" : "+r"(a), "+r"(b), "+r"(c), "+r"(d)
                 : "r"(near), "l"(data + max(mine.y, 0)), "r"(mine.y < 0 ? 0 : WIDTH) : "memory");
  asm volatile("cp.async.wait_all;" ::: "memory");
  if (((a + b) ^ (c + d)) == 0x7fffabcd) data[0] = 1;  // never true, but keeps the loads
}
"""
TABLE_SECTORS = 8
FIXED_WAVEFRONTS = 4  # ptxas puts three empty loads before a cp.async, and any launch counts one


def instruction(case: dict) -> str:
    """The case's op in PTX, over the operands of KERNEL."""
    op, width = case["op"], case["bytes"]
    verb, middle, *_ = op.split(".")
    if verb == "cp":
        fills = "wavefronts" not in case
        return f"{op.rpartition('.')[0]}.shared.global.L2::128B [%4], [%5], {width}{', %6' * fills}"
    count = int(middle[1]) if "matrix" in verb else max(1, width // 4)
    registers = "{" + ", ".join(f"%{i}" for i in range(count)) + "}"
    if "matrix" in verb:
        name = f"{verb}.sync.aligned.m8n8.{op.partition('.')[2]}.shared.b16"
    else:
        name = f"{verb}.{middle}" + (f".v{count}.b32" if count > 1 else f".b{8 * width}")
    address = "[%5]" if middle == "global" else "[%4]"
    return (
        f"{name} {registers}, {address}" if verb[:2] == "ld" else f"{name} {address}, {registers}"
    )


def source(case: dict) -> str:
    return KERNEL.replace("INSTRUCTION", instruction(case)).replace("WIDTH", str(case["bytes"]))


def prepare(case: dict, arch: str) -> tuple[Launch, list]:
    sides = zip(case.get("into", case["addresses"]), case["addresses"], strict=True)
    table = np.array([[-1 if a is None else a for a in side] for side in sides], np.int32)
    cubin, room = compile_source(source(case), arch).cubin, max(int(table.max()), 0) + 16
    return Launch(str(cubin), "probe", ((0, 0), (1, 0)), (1,), (32,), room), [table, room]


def measured(case: dict, counters: dict[str, int]) -> dict[str, int]:
    wavefronts = counters["shared_loads"] + counters["shared_stores"]
    if "into" in case:
        wavefronts = counters["shared_all"] - FIXED_WAVEFRONTS
    sectors = counters["global_loads"] + counters["global_stores"] - TABLE_SECTORS
    return {"wavefronts": wavefronts, "sectors": sectors}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--every", type=int, default=1, help="measure only every Nth case")
    options = parser.parse_args()
    lines = [line for file in options.files for line in file.read_text().splitlines()]
    cases = [json.loads(line) for line in lines[:: options.every]]
    launches = profile([prepare(case, f"sm_{require_gpu().capability}") for case in cases])
    same = 0
    for case, counters in zip(cases, launches, strict=True):
        now = {unit: count for unit, count in measured(case, counters).items() if unit in case}
        if now.items() <= case.items():
            same += 1
        else:
            print(f"measured {now} for {case}")
    print(f"{same} of {len(cases)} cases equal their record.")


if __name__ == "__main__":
    main()
