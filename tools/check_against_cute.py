"""Check the model against real CuTe: the installed CUTLASS headers, compiled by g++.

    python -m tools.check_against_cute                       # 10 fresh cases of each topic
    python -m tools.check_against_cute --recorded --random 0 # everything in tests/cases/cute
    python -m tools.check_against_cute --random 200 --seed 7 --topics swizzle partition

Each case must print the same text and give the same offsets or TMA descriptor.
Where CuTe refuses, the model must quote its static_assert. Where the model raises UnsoundError,
`.cute_result` must be what CuTe prints. `parse` must read the C++ of each case without an MMA or
TMA the same way. The exit status is 1 if anything differs.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cute_teach.cuda.toolchain import find_toolchain
from tools.cute_oracle.answer import Answer, difference, modelled, parsed, recorded
from tools.cute_oracle.compiler import Compiler
from tools.cute_oracle.spelling import in_cpp
from tools.cute_oracle.topics import TOPICS, random_case

RECORDED = Path(__file__).parents[1] / "tests" / "cases" / "cute"
BATCH = 40  # cases in a translation unit
# `parse` hands these to the compiler itself, which takes seconds and would prove nothing.
NOT_FOR_PARSE = re.compile("mma|MMA|tma")

Case = dict[str, Any]


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--random", type=int, default=10, metavar="N", help="fresh cases of each topic")
    add("--seed", type=int, default=random.randrange(10**6), help="by default, a new one")
    add("--topics", nargs="+", choices=TOPICS, default=list(TOPICS), metavar="TOPIC")
    add("--recorded", type=int, nargs="?", default=0, const=sys.maxsize, metavar="N",
        help="check the recorded cases too, or N of them")  # fmt: skip
    add("--cutlass", type=Path, metavar="FOLDER", help="a checkout, in place of the installed one")
    return parser.parse_args()


def chosen_cases(chosen: argparse.Namespace) -> list[Case]:
    files = [path for path in sorted(RECORDED.rglob("*.jsonl")) if path.stem != "pasted"]
    cases = [json.loads(line) for path in files for line in path.read_text().splitlines()]
    cases = [case for case in cases if "python" in case]
    if chosen.recorded < len(cases):
        cases = random.Random(chosen.seed).sample(cases, chosen.recorded)
    for topic in chosen.topics:
        for number in range(chosen.random):
            python = random_case(topic, chosen.seed, number)
            cases.append({"topic": topic, "python": python, "cpp": in_cpp(python)})
    return cases


def answered(compiler: Compiler, cases: list[Case]) -> Iterator[tuple[Case, Answer, Answer]]:
    """Each case, with the model's answer and CuTe's.

    A refusal costs its batch a second compilation, so the likely ones go together.
    """
    models = [(case, modelled(case["python"])) for case in cases]
    for refused in False, True:
        alike = [pair for pair in models if (pair[1].refusal is not None) == refused]
        for first in range(0, len(alike), BATCH):
            batch = alike[first : first + BATCH]
            reals = compiler.answers([case["cpp"] for case, _ in batch])
            for (case, model), real in zip(batch, reals, strict=True):
                # g++ words an error differently if an earlier case has met the same fault.
                doubtful = real.refusal is not None and (
                    difference(real, model) or not real.refusal
                )
                yield case, model, compiler.answers([case["cpp"]])[0] if doubtful else real


def differences(case: Case, model: Answer, real: Answer) -> list[str]:
    others = {"the model": model}
    if not (model.unsound or NOT_FOR_PARSE.search(case["cpp"])):
        others["parse"] = parsed(case["cpp"])
    if "id" in case:
        others[f"the record {case['id']}"] = recorded(case)
    return [f"{name}: {how}" for name, other in others.items() if (how := difference(real, other))]


def main() -> int:
    chosen = options()
    includes = [chosen.cutlass / "include"] if chosen.cutlass else []
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        compiler = Compiler(Path(folder), [*includes, *find_toolchain().includes])
        print(f"CUTLASS {compiler.version()}, seed {chosen.seed}", flush=True)
        for case, model, real in answered(compiler, chosen_cases(chosen)):
            found = differences(case, model, real)
            if found:
                print("", case["python"], *found, sep="\n    ", flush=True)
            verdict = "refused" if real.refusal is not None else "equal"
            tally["different" if found else "unsound" if model.unsound else verdict] += 1
    counts = [f"{tally[kind]} {kind}" for kind in ("equal", "refused", "unsound", "different")]
    print(f"{tally.total()} cases: {', '.join(counts)}")
    return int(tally["different"] > 0)


if __name__ == "__main__":
    sys.exit(main())
