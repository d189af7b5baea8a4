"""The register instructions against a GPU's recorded results, and against exact arithmetic."""

import json
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from cute_teach.ptx.operations import find_operation
from cute_teach.ptx.operations.formats import format_of
from tools.measure_operations import SAMPLED, Case, all_cases, digest, operands, simulate

LINES = (Path(__file__).parents[1] / "cases/h100/ptx_operations.jsonl").read_text().splitlines()
RECORDS = {Case(r["opcode"], r["results"], r["sources"]): r for r in map(json.loads, LINES)}
EXACT = [case for case in RECORDS if "digest" in RECORDS[case]]
FAMILIES = {name: list(cases) for name, cases in groupby(EXACT, lambda c: c.opcode.split(".")[0])}


@pytest.fixture(autouse=True)
def as_the_executor_calls():
    with np.errstate(all="ignore"):
        yield


def compute(opcode, *sources):
    operation = find_operation(opcode, 1, len(sources))
    typed = zip(sources, operation.sources, strict=True)
    return operation.compute(*(np.array(x, dtype, ndmin=2) for x, dtype in typed))[0]


def test_every_opcode_has_a_record():
    assert list(RECORDS) == all_cases(), "run tools/measure_operations.py on a GPU"


@pytest.mark.parametrize("family", FAMILIES)
def test_gives_the_gpus_bits(family):
    wrong = [case for case in FAMILIES[family] if digest(simulate(case)) != RECORDS[case]["digest"]]
    assert wrong == []


@pytest.mark.parametrize("case", [c for c in RECORDS if c.approximates], ids=lambda c: c.opcode)
def test_approximation_is_near_the_gpus(case):
    number = format_of(case.opcode.split(".")[-1])
    gpu, ours, argument = (
        number.decode(np.frombuffer(raw, number.dtype))
        for raw in (
            bytes.fromhex(RECORDS[case]["sample"]),
            simulate(case)[0][SAMPLED].tobytes(),
            operands(case)[0][SAMPLED].tobytes(),
        )
    )
    name = case.opcode.split(".")[0]
    relative = 4 * 2.0**-number.fraction_bits
    if name == "tanh" or case.opcode.endswith("ftz.f64"):
        relative = max(relative, 2.0**-16 if name == "tanh" else 2.0**-19)
    absolute = {"lg2": 2.0**-22}.get(name, relative * number.smallest_normal)
    if name in ("sin", "cos"):  # a GPU first scales the angle, in single precision
        absolute = 2.0**-20 * (1 + np.abs(np.nan_to_num(argument)))
    assert not case.operation.is_exact
    assert np.isclose(ours, gpu, relative, absolute, equal_nan=True).all()


def test_sources_broadcast_and_stay_unchanged():
    """Each source in turn is an immediate, and the others differ by block or by thread."""
    for index, case in enumerate(RECORDS):
        operation = case.operation
        if operation.is_warp_wide or (case.opcode.startswith(("set", "cvt")) and index % 5):
            continue
        for immediate in range(len(operation.sources)):
            given = [
                column[(index + i) % 32 :: 65][:24].reshape((-1, 1) if i % 2 else (1, -1))
                for i, column in enumerate(operands(case))
            ]
            given[immediate] = given[immediate][:1, :1]
            for source in given:
                source.flags.writeable = False
            whole = [np.broadcast_to(source, (24, 24)) for source in given]
            small, large = (
                np.reshape(x, (1, *x.shape)) if isinstance(x, np.ndarray) else x
                for x in (operation.compute(*given), operation.compute(*whole))
            )
            for got, wanted, dtype in zip(small, large, operation.results, strict=True):
                assert got.dtype == dtype, case
                assert np.broadcast_to(got, (24, 24)).tobytes() == wanted.tobytes(), case


@pytest.mark.parametrize(
    ("opcode", "sources", "expected"),
    [
        ("shl.b32", (1, 32), 0),
        ("shr.s32", (-8, 2**31), -1),
        ("div.s32", (-7, 2), -3),
        ("rem.s32", (-7, 2), -1),
        ("div.u32", (5, 0), 2**32 - 1),
        ("div.s32", (-(2**31), -1), -(2**31)),
        ("mul.hi.s64", (-(2**63), 2**63 - 1), -(2**62)),
        ("cvt.rzi.s32.f32", (3e9,), 2**31 - 1),
        ("cvt.rni.s32.f32", (2.5,), 2),
        ("cvt.rzi.u32.f32", (np.nan,), 0),
        ("cvt.rz.f16.f32", (1e9,), 65504),
        ("cvt.rn.bf16x2.f32", (1, -2), 0x3F80_C000),
        ("add.rp.f32", (1, 1e-30), 1 + 2**-23),
        ("max.f32", (np.nan, -1), -1),
    ],
)
def test_corner(opcode, sources, expected):
    assert compute(opcode, *sources).tolist() == [expected]


def test_lop3_of_the_manuals_three_constants_is_its_table():
    assert compute("lop3.b32", 0xF0, 0xCC, 0xAA, range(256)).astype(np.uint8).tolist() == [
        *range(256)
    ]


@pytest.mark.parametrize(
    ("dtype", "size"), [(np.float32, 1), (np.float32, 1e-38), (np.float64, 1), (np.float64, 1e-300)]
)
def test_fma_rounds_once(dtype, size):
    """Each product is a hair under 1.5 of c's last place, where rounding twice goes wrong."""
    rng, info = np.random.default_rng(1), np.finfo(dtype)
    c = rng.uniform(-size, size, 300).astype(dtype)
    hair = (rng.integers(1, 20, 300) * 2 * info.eps).astype(dtype)
    a, b = (1 + hair) * (np.spacing(c) * dtype(2.0**60)), (1 - hair) * dtype(2.0**-61)
    b *= rng.choice([-3, 3], 300).astype(dtype)
    results = compute(f"fma.rn.f{info.bits}", a, b, c)
    assert (results != (a.astype(float) * b + c).astype(dtype)).any()
    for row in zip(
        a, b, c, results, *(np.nextafter(results, dtype(x)) for x in (-1e9, 1e9)), strict=True
    ):
        x, y, z, result, below, above = (Fraction(float(value)) for value in row)
        assert (below + result) / 2 < x * y + z < (result + above) / 2


@pytest.mark.parametrize(
    ("opcode", "results", "sources"),
    [
        ("add.s32", 1, 3),
        ("add.s32.extra", 1, 2),
        ("addxs32", 1, 2),
        ("add.sat.u32", 1, 2),
        ("fma.f32", 1, 3),
        ("cvt.f16.f32", 1, 1),
        ("cvt.rs.f16x2.f32", 1, 3),
        ("max.xorsign.abs.f32", 1, 2),
        ("setp.ltu.s32", 1, 2),
        ("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32", 8, 12),
        ("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", 4, 10),
        ("ld.global.u32", 1, 1),
    ],
)
def test_anything_else_is_not_found(opcode, results, sources):
    assert find_operation(opcode, results, sources) is None
