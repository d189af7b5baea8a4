"""One table says where each function works. It must list the model's public functions, all."""

import builtins
import subprocess
import sys
from importlib import import_module

import pytest

import cute_teach as cute
from cute_teach.language.function_table import FUNCTIONS, ROWS, row_of
from cute_teach.language.known_function import MODEL_ROOMS, KnownFunction


def public_functions():
    for room in MODEL_ROOMS:
        for name in import_module(f"cute_teach.{room}").__all__:
            value = getattr(cute, name)
            if name.isupper() and isinstance(value, type):  # a namespace
                yield from (f"{name}.{member}" for member in vars(value) if member[0] != "_")
            elif callable(value) and not name.endswith("Error"):
                yield name


def test_each_public_function_has_one_row_and_each_row_a_function():
    ours = [row.name for row in ROWS if not hasattr(builtins, row.name)]
    assert sorted(ours) == sorted(set(public_functions()))
    assert all(row_of(row.function) is row for row in ROWS)


def test_a_function_of_the_same_name_is_not_ours():
    def size(x):
        return 3

    assert row_of(size) is None


def test_one_row_makes_a_function_work_in_kernels_and_in_parse(monkeypatch):
    def shape_div(a, b):
        return a // b

    monkeypatch.setattr(cute.algebra, "shape_div", shape_div, raising=False)
    monkeypatch.setattr(cute.algebra, "__all__", [*cute.algebra.__all__, "shape_div"])
    monkeypatch.setitem(FUNCTIONS, "shape_div", KnownFunction("shape_div"))

    @cute.kernel
    def halve(out):
        out[0] = shape_div(12, 2)

    out = cute.make_tensor(cute.make_gmem_ptr(cute.int32_t), 1)
    assert "cute::shape_div(Int<12>{}, _2{})" in halve.cpp(out)
    assert cute.parse("auto n = shape_div(_12{}, _2{});") == 6


@pytest.mark.parametrize("name", ["explain", "from_numpy", "to_cpp", "print_tensor", "fill"])
def test_parse_reaches_no_function_that_its_row_withholds(name):
    with pytest.raises(cute.CuteError, match="not declared"):
        cute.parse(f"auto x = cute::{name}(_4{{}});")


@pytest.mark.parametrize(
    "mma",
    [
        "make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, Layout<Shape<_2,_2,_1>>{})",
        "TiledMMA<MMA_Atom<SM80_16x8x16_F32F16F16F32_TN>, Layout<Shape<_2,_2,_1>>>{}",
    ],
)
def test_parse_reads_an_mma_through_its_rows(mma):
    expected = cute.make_tiled_mma(cute.SM80_16x8x16_F32F16F16F32_TN, cute.Layout((2, 2, 1)))
    assert cute.parse(f"auto mma = {mma};") == expected
    assert cute.parse(f"auto mma = {mma}; auto n = tile_size<0>(mma);") == 32
    assert cute.parse(f"auto mma = {mma}; mma.get_layoutC_TV();") == expected.get_layoutC_TV()


def test_the_table_loads_no_mma_and_no_tma():
    code = (
        "import sys, cute_teach as cute\n"
        "assert 'cute_teach.language.function_table' not in sys.modules\n"
        "from cute_teach.parsing import parse\n"
        "parse('auto a = Copy_Atom<UniversalCopy<float>, float>{}; coalesce(Layout<_4>{});')\n"
        "print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded = set(run.stdout.split())
    assert "cute_teach.language.function_table" in loaded
    assert not {"cute_teach.tensors.mma", "cute_teach.tensors.tma"} & loaded


@pytest.mark.parametrize(
    "atom",
    [
        "GMMA::Layout_K_SW64_Atom<half_t>{}",
        "cute::SM90::GMMA::Layout_K_SW64_Atom<cutlass::half_t>{}",
    ],
)
def test_parse_reads_hoppers_layouts_and_tma(atom):
    shared = cute.tile_to_shape(cute.GMMA.Layout_K_SW64_Atom(cute.half_t), (16, 32))
    text = f"auto shared = tile_to_shape({atom}, Shape<_16,_32>{{}});"
    assert cute.parse(text) == shared
    text += """
        auto A = make_tensor(make_gmem_ptr<half_t>(p), make_shape(100, 64), LayoutRight{});
        auto tma = make_tma_copy(SM90_TMA_LOAD{}, A, shared);"""
    assert cute.parse(text).descriptor.box == (32, 16)
