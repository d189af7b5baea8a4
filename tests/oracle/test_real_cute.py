"""A small seeded batch through the real compiler, and proof that a difference would be seen."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cute_teach as cute

ROOT = Path(__file__).parents[2]
TMA = (
    "make_tma_atom(SM90_TMA_LOAD, make_tensor(make_gmem_ptr(float32_t), (8, 64), (64, 1)), "
    "make_layout((8, 4), (4, 1)), (8, 4))"
)
TMA_TEXT = str(eval(TMA, {name: getattr(cute, name) for name in cute.__all__}))


@pytest.mark.skipif(
    not (shutil.which("g++") and importlib.util.find_spec("cutlass_library")),
    reason="needs g++ and the CUTLASS headers",
)
def test_the_model_agrees_with_the_installed_cutlass():
    options = ["--seed", "0", "--random", "2", "--recorded", "22"]
    command = [sys.executable, "-m", "tools.check_against_cute", *options]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "64 cases" in run.stdout
    assert " 0 refused" not in run.stdout


@pytest.mark.parametrize(
    ("python", "real", "same"),
    [
        ("make_layout(2, 3)", {"text": "_2:_3", "listing": [0, 3]}, True),
        ("make_layout(2, 3)", {"text": "2:_3", "listing": [0, 3]}, False),
        ("make_layout(2, 3)", {"text": "_2:_3", "listing": [0, 4]}, False),
        ("make_layout(2, 3)", {"refusal": ""}, False),
        (f"{TMA}.get_tma_tensor((8, 64))", {"text": "(_8,_64):(_1@1,_1@0)"}, True),
        (TMA, {"text": TMA_TEXT, "listing": [64, 8, 256, 4, 8, 0]}, True),
        (TMA, {"text": TMA_TEXT, "listing": [64, 8, 256, 4, 8, 32]}, False),
        ("Swizzle(2, 0, 1)", {"text": "Sw<2,0,1>"}, False),
        ("Swizzle(2, 0, 1)", {"refusal": "abs(SShift) must be more than BBits."}, True),
        ("Swizzle(2, 0, 1)", {"refusal": "MBase must be positive."}, False),
        (
            "composition(make_layout((8, 8), (8, 1)), make_layout(8, 5))",
            {"text": "(_2,_4):(_40,_1)"},
            True,
        ),
        ("composition(make_layout((8, 8), (8, 1)), make_layout(8, 5))", {"text": "_8:_40"}, False),
    ],
)
def test_each_kind_of_difference_is_seen(python, real, same):
    from tools.cute_oracle.answer import Answer, difference, modelled

    assert (difference(Answer(**real), modelled(python)) == "") == same
