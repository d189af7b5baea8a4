"""The playground judges exactly what was pasted, and its cures work."""

import random
import re

import pytest

import cute_teach as cute
from cute_teach.views.widgets.paste_contents import sort_paste
from cute_teach.views.widgets.paste_listing import list_paste
from cute_teach.views.widgets.tile_use import ReaderChoice, complete
from cute_teach.views.widgets.trial_kernels import WriteThenRead, run_through_shared

LOAD = """auto load = make_tiled_copy(Copy_Atom<SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>, half_t>{},
    Layout<Shape<_16, _8>, Stride<_8, _1>>{}, Layout<Shape<_1, _8>>{});
"""
# As for a tiled MMA, both warps read the same 16 rows.
LDMATRIX = """auto fetch = make_tiled_copy_impl(Copy_Atom<SM75_U32x4_LDSM_N, half_t>{},
    Layout<Shape<Shape<_4,_8,_2>, Shape<_2,_2,_2>>,
           Stride<Stride<_32,_1,_0>, Stride<_16,_8,_128>>>{}, Shape<_16,_16>{});
"""
BORROWED = """\
auto tile = composition(Swizzle<3,3,3>{}, Layout<Shape<_32, _128>, Stride<_128, _1>>{});
using Wide = Copy_Atom<UniversalCopy<uint128_t>, uint8_t>;
auto write = make_tiled_copy(Wide{}, Layout<Shape<_4, _8>, Stride<_8, _1>>{},
                                     Layout<Shape<_1, _16>>{});
auto read = make_tiled_copy(Wide{}, Layout<Shape<_32, _1>>{}, Layout<Shape<_1, _16>>{});
"""
KERNEL = f"""__global__ void stage(half_t const* in, int rows) {{
  __shared__ half_t smem[32 * 72];
  auto padded = Layout<Shape<_32,_64>, Stride<_72,_1>>{{}};
  auto other = Layout<Shape<_32,_64>, Stride<_64,_1>>{{}};
  Tensor gA = make_tensor(make_gmem_ptr(in), make_layout(make_shape(32, 64), make_stride(64, 1)));
  Tensor sA = make_tensor(make_smem_ptr(smem), padded);
  {LOAD}
  auto mine = load.get_slice(threadIdx.x);
  Tensor tAsA = mine.partition_D(sA);
  copy(load, mine.partition_S(gA), tAsA);
}}"""
HOPPER = "Sw<3,4,3> o smem_ptr[16b](unset) o ((_8,_16),(_64,_1)):((_64,_512),(_1,_0))"


def diagnosis(paste, tile="", element=None):
    explorer = cute.playground(paste, tile)
    if element:
        explorer.controls["element"].value = element
    assert not explorer.error
    return next(scene for scene in explorer.scenes if scene.title == "Diagnosis")


def costs(scene):
    """The wavefronts of each copy, and their ideal."""
    found = re.findall(r"([\d,]+) wavefronts?, where the ideal is ([\d,]+)", " ".join(scene.notes))
    return [tuple(int(number.replace(",", "")) for number in pair) for pair in found]


def cure(scene):
    return next((each.text for each in scene.listings if each.title == "Cure in C++"), "")


def use_of(paste, tile=""):
    contents = sort_paste(list_paste(paste), tile)
    return complete(contents, cute.float32_t, ReaderChoice(across=True, bits=128))


@pytest.mark.parametrize(
    ("paste", "element", "expected", "cured"),
    [
        ("(_128,_8):(_64,_1)", cute.half_t, [(128, 16)] * 2, True),
        ("(32,64,3):(64,1,2048)", cute.half_t, [(96, 96), (768, 96)], True),
        ("(33,32):(32,1)", None, [(33, 33), (228, 36)], True),
        (HOPPER, None, [(128, 128)] * 2, False),
        ("S<3,4,3> o 0 o (8,64):(64,1)", None, [(8, 8)] * 2, False),
        ("S<3,3,3> o 0 o (8,64):(64,1)", cute.half_t, [(8, 8)] * 2, False),
        ("Swizzle<3,4,3> o 0 o (8,64):(64,1)", cute.half_t, [(8, 8), (16, 8)], True),
        ("using T = half_t; Layout<Shape<_8,_64>, LayoutRight> s;", None, [(8, 8), (64, 8)], True),
        (f"Layout<Shape<_32,_64>, Stride<_72,_1>> s; {LOAD}", None, [(32, 32)] * 2, False),
        (f"{LOAD} Layout<Shape<_32,_64>, Stride<_72,_1>> s;", None, [(32, 32)] * 2, False),
        (f"(_32,_64):(_72,_1)\n{cute.parse(LOAD)}", None, [(32, 32)] * 2, False),
        (LOAD + LDMATRIX, None, [(16, 16), (256, 32)], True),
    ],
)
def test_the_costs_are_those_of_the_pasted_tile(paste, element, expected, cured):
    scene = diagnosis(paste, element=element)
    assert (costs(scene), scene.problem, bool(cure(scene))) == (expected, "", cured)


@pytest.mark.parametrize(
    ("paste", "element"), [(BORROWED, None), (BORROWED.splitlines()[0], cute.uint8_t)]
)
def test_a_wide_reader_stays_wide_and_its_cure_passes_the_exercise(paste, element):
    scene = diagnosis(paste, element=element)
    assert "failed to vectorize" in scene.problem
    assert cute.parse(cure(scene)).swizzle == cute.Swizzle(3, 4, 3)
    assert costs(diagnosis(cure(scene) + BORROWED.partition("\n")[2])) == [(32, 32)] * 2


def test_a_cure_for_a_swizzle_of_bytes_is_given_in_bytes_too():
    report = diagnosis("Sw<1,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)").listings[0].text
    assert "Swizzle(3, 3, 3)" in report and "Sw<3,4,3>" in report


@pytest.mark.parametrize(
    "paste",
    [
        "gmem_ptr[16b](0x7f00) o (512,256):(256,1)",
        "gmem_ptr[8b](0x0) o (4096,4096):(4096,1)",
        KERNEL,
    ],
)
def test_a_run_time_stride_of_one_is_found(paste):
    assert "The stride 1 is a run-time integer" in diagnosis(paste).problem
    assert not diagnosis(paste.replace(",1)", ",_1)").replace("64, 1)", "64, _1{})")).problem


def test_a_layout_of_run_time_integers_stays_so():
    assert diagnosis(cute.Layout(cute.dyn((8, 32)), cute.dyn((32, 1)))).problem


def test_the_tile_box_chooses_among_the_pastes_layouts():
    assert str(use_of(KERNEL).tile) == "(_32,_64):(_72,_1)"
    assert any("other" in note for note in use_of(KERNEL).notes)
    assert str(use_of(KERNEL, "other").tile) == "(_32,_64):(_64,_1)"
    assert str(use_of(KERNEL, "(16,64):(64,1)").tile) == "(_16,_64):(_64,_1)"


def test_what_is_not_read_or_does_not_fit_is_named():
    assert any("Smem" in note for note in use_of(f"using Smem = Layout<Int<kM>>; {LOAD}").notes)
    assert "divide" in diagnosis(LOAD, "(8,64):(64,1)").problem
    assert "bits" in cute.playground(LOAD, "smem_ptr[32b](0x0) o (_16,_64):(_64,_1)").error
    assert any("comma" in note for note in use_of("make_layout(make_shape((4,8),4))").notes)


def test_warps_that_read_the_same_rows_do_not_race():
    explorer = cute.playground(LDMATRIX)
    assert not explorer._run(**explorer.settings).findings
    tile = cute.Layout((16, 16), (16, 1))
    assert not run_through_shared(cute.parse(LDMATRIX), tile, tile, 64).findings


def test_the_check_of_a_cure_fails_a_wrong_layout():
    load, fetch = cute.parse(LOAD), cute.parse(LDMATRIX)
    assert not WriteThenRead(load, fetch, cute.Layout((16, 64), (64, 1))).fault()
    assert WriteThenRead(load, fetch, cute.Layout((16, 64), (56, 1))).fault()


@pytest.mark.parametrize("seed", range(30))
def test_the_diagnosis_agrees_with_a_run_and_a_cure_has_no_conflicts(seed):
    rng = random.Random(seed)
    dtype = rng.choice([cute.uint8_t, cute.half_t, cute.float32_t, cute.float64_t])
    rows, length = rng.choice([8, 16, 24, 32]), rng.choice([2, 4, 6, 8]) * 128 // dtype.bits
    order = rng.choice([1, -1])
    pitch = length + rng.choice([0, 0, 1, length])
    tile = cute.Layout((rows, length)[::order], (pitch, 1)[::order])
    tile = cute.composition(cute.Swizzle(rng.randrange(3), rng.randrange(5), 3), tile)
    explorer = cute.playground(tile)
    explorer.controls["element"].value = dtype
    scene = explorer.scenes[1]
    if not scene.problem:
        run = explorer._run(**explorer.settings)
        counted = [(each.count, each.ideal) for each in run.costs if each.unit == "wavefronts"]
        assert not run.findings and counted == costs(scene)
    if scene.problem or any(count > ideal for count, ideal in costs(scene)):
        again = diagnosis(cure(scene), element=dtype)
        assert not again.problem and all(count == ideal for count, ideal in costs(again))


def test_an_earlier_layout_is_not_judged_in_place_of_the_last():
    assert use_of("auto a = Layout<Shape<_8,_8>>{}; auto b = coalesce(a);") is None
