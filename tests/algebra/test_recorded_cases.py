"""Every answer that real CuTe gave in tests/cases/cute."""

import json
from pathlib import Path

import numpy as np
import pytest

import cute_teach as cute

CASES = [
    case
    for path in sorted((Path(__file__).parents[1] / "cases" / "cute").rglob("*.jsonl"))
    for case in map(json.loads, path.read_text().splitlines())
    if "python" in case
]
NAMES = {name: getattr(cute, name) for name in cute.__all__}


def flat(coordinate):
    if isinstance(coordinate, list):
        return [leaf for entry in coordinate for leaf in flat(entry)]
    return [coordinate]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_same_as_cute(case):
    if "rejects" in case or "unsound" in case:
        with pytest.raises(cute.CuteError) as caught:
            eval(case["python"], NAMES)
        error = caught.value
        assert isinstance(error, cute.UnsoundError) == ("unsound" in case)
        assert case.get("rejects", "") in str(error)
        assert error.why and error.fix
        if "unsound" in case:
            assert str(error.cute_result) == case.get("prints", case.get("layout"))
        return

    result = eval(case["python"], NAMES)
    if "prints" in case:
        assert cute.to_text(result) == case["prints"]
    if "layout" in case:
        assert str(result.layout) == case["layout"]
    for field, value in case.get("descriptor", {}).items():
        assert np.array_equal(getattr(result.descriptor, field), value)
    if "offsets" in case:
        assert cute.offsets(result).tolist() == case["offsets"]
    if "coords" in case:
        listed = cute.coords(result)
        assert np.reshape(listed, (len(listed), -1)).tolist() == list(map(flat, case["coords"]))
