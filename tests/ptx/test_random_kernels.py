"""The C++ of the random Python kernels, run as PTX, against what an H100 made of the same C++.

Each takes seconds to compile, so the tests take a few. This checks them all, with no GPU:

    python -m tests.ptx.test_random_kernels [SEED ...]
"""

import multiprocessing
import random
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

from cute_teach.cuda.diagnostics import CompileError
from tests.language.differential import digest_of_defined_bytes, model_verdict
from tests.language.random_kernels import build
from tests.language.test_differential import RECORDED


def simulate_cpp(case):
    source = case.kernel.cpp(*case.args)
    return case.kernel.simulate(*case.args, grid=case.grid, block=case.block, source=source)


def check(record):
    case = build(record["seed"])
    if "rejects" in record:
        with pytest.raises(CompileError) as refusal:
            simulate_cpp(case)
        assert record["rejects"] in refusal.value.log
        return
    run = simulate_cpp(case)
    if "faulted" in record:
        assert run.would_fault, run
        return
    _, python_run = model_verdict(build(record["seed"]))
    assert digest_of_defined_bytes(python_run, case.output) == record["output"], run
    assert python_run.findings or not run.findings, run


def _sample(outcome, count):
    return random.Random(0).sample([record for record in RECORDED if outcome in record], count)


@pytest.mark.parametrize(
    "record", _sample("output", 3) + _sample("faulted", 1), ids=lambda record: str(record["seed"])
)
def test_the_ptx_gives_what_the_h100_gave(record):
    check(record)


def _complaint(record):
    try:
        check(record)
    except (Exception, pytest.fail.Exception) as error:
        return f"seed {record['seed']}: {type(error).__name__}: {error}"


if __name__ == "__main__":
    records, agreeing = [RECORDED[int(seed)] for seed in sys.argv[1:]] or RECORDED, 0
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for complaint in pool.map(_complaint, records):
            agreeing += not complaint
            if complaint:
                print(complaint, flush=True)
    print(f"{agreeing} of {len(records)} kernels give what the H100 gave.")
    sys.exit(agreeing < len(records))
