"""Random kernels: the model against real CuTe, and the simulator against an H100."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.language.differential import (
    digest_of_defined_bytes,
    model_verdict,
    observe,
    real_refusal,
)
from tests.language.random_kernels import build

RECORDS = Path(__file__).parents[1] / "cases" / "h100" / "random_kernels.jsonl"
RECORDED = [json.loads(line) for line in RECORDS.read_text().splitlines()]


@pytest.mark.parametrize("record", RECORDED, ids=lambda record: str(record["seed"]))
def test_simulator_gives_what_was_recorded_on_the_h100(record):
    case = build(record["seed"])
    assertion, run = model_verdict(case)
    assert assertion == record.get("rejects")
    if "output" in record:
        assert digest_of_defined_bytes(run, case.output) == record["output"]
    elif "faulted" in record:
        assert run.would_fault
    else:
        assert run is None
    if run and not run.findings:
        source, destination = (np.asarray(tensor).tobytes() for tensor in case.args)
        assert source == destination


@pytest.mark.parametrize("outcome", ["output", "rejects"])
@pytest.mark.parametrize("position", [0, 1])
def test_real_cute_still_gives_the_recorded_verdict(outcome, position):
    record = [record for record in RECORDED if outcome in record][position]
    log = real_refusal(build(record["seed"]))
    assert record["rejects"] in log if outcome == "rejects" else log is None


@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(1000, 1016))
def test_this_gpu_agrees_with_the_simulator(seed):
    assert observe(seed)["seed"] == seed  # it raises at the first disagreement
