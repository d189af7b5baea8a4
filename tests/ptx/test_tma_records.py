"""TMA in the simulator equals a Hopper GPU byte for byte, and is refused as its driver refuses."""

import json
from pathlib import Path

import pytest

from cute_teach.algebra.errors import CuteError
from cute_teach.tensors.tma.descriptor import require_aligned_base, require_encodable
from tests.ptx.random_tma import CASES, doubtful_descriptor

RECORDS = Path(__file__).parents[1] / "cases/h100/tma.jsonl"
DRIVER, *KERNELS = map(json.loads, RECORDS.read_text("utf-8").splitlines())


@pytest.mark.parametrize("record", KERNELS, ids=lambda each: f"{each['family']}-{each['seed']}")
def test_global_and_shared_memory_equal_the_gpus(record):
    case = CASES[record["family"]][0](record["seed"])
    assert case.kernel.simulate(*case.args, **case.launch).findings == []
    assert case.digests() == {name: record[name] for name in ("global", "shared")}


def model_accepts(descriptor, base):
    try:
        require_aligned_base(8 * base, descriptor.dtype)
        require_encodable(descriptor)
    except CuteError:
        return False
    return True


def test_the_model_refuses_the_descriptors_that_the_driver_refuses():
    for seed, accepted in enumerate(DRIVER["accepted"]):
        descriptor, base = doubtful_descriptor(seed)
        assert model_accepts(descriptor, base) == (accepted == "1"), (descriptor, base)
