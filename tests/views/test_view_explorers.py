import ipywidgets
import pytest

import cute_teach as cute
from cute_teach import CuteError, Layout

# Four values a thread don't fill a 128-bit atom with elements of under 32 bits.
REFUSED_COPIES = {
    *("bool_t", "uint1_t", "uint2_t", "uint4_t", "int4_t", "uint8_t", "int8_t"),
    *("uint16_t", "int16_t", "half_t", "bfloat16_t"),
}


def source(explorer, language):
    return next(x.text for s in explorer.scenes for x in s.listings if x.title == language)


def test_controls_start_at_the_defaults():
    def settings(a=3, b=16, c="y", d=Layout(2), e=None, f=None, g=None):  # noqa: B008
        print("printed")
        return f"{a} {b} {c} {d} {e} {f} {g}"

    controls = {"a": (0, 5), "b": [8, 16], "c": ["x", "y"], "d": {"1": Layout(1), "2": Layout(2)}}
    explorer = cute.explore(settings, **controls, e=True, f="text", g=ipywidgets.IntText(7))
    assert str(explorer).splitlines()[1:] == ["3 16 y _2:_1 True text 7", "printed"]


def test_an_error_stays_in_the_widget_and_goes_again():
    explorer = cute.explore(lambda n=2: Layout(8 // n - 1), n=(0, 8))
    canvas = explorer.widget.children[1]
    for n, said in (0, "ZeroDivisionError"), (8, "an extent of 0"):
        explorer.controls["n"].value = n
        assert said in canvas.error
    explorer.controls["n"].value = 1
    assert not canvas.error and "Layout _7:_1" in canvas.scenes["json"]


def test_an_error_goes_by_its_public_name():
    assert cute.playground("Layout<Shape<Int<kRows>, _64>>{}").error.startswith("CuteError: ")


def test_the_playgrounds_controls_follow_what_is_pasted():
    atom = cute.Copy_Atom(cute.UniversalCopy(cute.uint128_t), cute.half_t)
    tiled = cute.make_tiled_copy(atom, Layout((16, 8), (8, 1)), Layout((1, 8)))
    assert "element=half_t" in str(cute.playground(tiled))
    paste, tile, element, *_ = cute.playground().controls.values()
    assert tile.disabled and not element.disabled
    paste.value = "// a line\n" * 5 + cute.to_cpp(tiled)
    assert element.disabled and element.value == cute.half_t and not tile.disabled
    assert paste.rows > 6


def test_at_the_start_a_refusal_is_shown_and_a_mistake_is_raised():
    assert "an extent of 0" in str(cute.explore(lambda n: Layout(n), n=(0, 8)))
    with pytest.raises(ZeroDivisionError):
        cute.explore(lambda n: Layout(1 // n), n=(0, 8))


@pytest.mark.parametrize("controls", [{"m": (0, 1)}, {"n": 2.5}, {"n": []}, {"n": (5, 9)}])
def test_bad_controls(controls):
    with pytest.raises(CuteError):
        cute.explore(lambda n=1: Layout(n), **controls)


def test_moving_a_slider_makes_no_new_widgets(monkeypatch):
    explorer = cute.explore_swizzle()
    assert explorer.widget
    opened = []
    monkeypatch.setattr(ipywidgets.Widget, "open", lambda widget: opened.append(widget))
    for base in range(5):
        explorer.controls["M"].value = base
    assert not opened and "Sw<1,4,1>" in explorer.scenes[0].title


def test_the_source_rebuilds_the_settings():
    explorer = cute.explore_copy()
    explorer.controls["threads"].value = "(16,2):(2,1)"
    made = {"cute": cute}
    exec(source(explorer, "Python"), made)
    assert made["tiled"].tiler == (16, 8) and made["source"] == Layout((16, 8), (8, 1))
    assert cute.parse(source(explorer, "C++").splitlines()[0]) == made["tiled"]


@pytest.mark.parametrize(
    ("make", "refused"),
    [(cute.explore_swizzle, set()), (cute.explore_copy, REFUSED_COPIES), (cute.playground, set())],
)
def test_every_choice_draws_or_teaches(make, refused):
    explorer, errors = make(), {}
    for control in explorer.controls.values():
        start = control.value
        for index in range(len(getattr(control, "options", ()))):
            control.index = index
            if explorer.error:
                errors[control.label] = explorer.error
            else:
                assert explorer.scenes[0].panels
        control.value = start
    assert set(errors) == refused
    assert all(error.startswith("CuteError") for error in errors.values())
    assert not explorer.error


@pytest.mark.parametrize(
    ("pasted", "said"),
    [
        ("(8,32):(32,1)", "Use Swizzle(3, 2, 3)"),
        ("(32,8):(1,32)", "Use Swizzle(3, 2, 3)"),
        ("(8,32):(36,1)", "ld.shared.b128: 8 wavefronts, where the ideal is 8"),
        ("Sw<3,2,3> o _0 o (_8,_32):(_32,_1)", "ld.shared.b128: 8 wavefronts"),
        ("Sw<3,2,3> o _0 o (_8,_32):(_32,_1)", "This tile has no bank conflicts"),
        ("(8,32,3):(32,1,256)", "Use Swizzle(3, 2, 3)"),
        ("(3,5):(5,1)", "Diagnosis"),
        ("(4,4):(0,-1)", "Diagnosis"),
        ("(_4,_4):(_1@0,_1@1)", "Coordinates"),
        ("12:2", "offsets 0 to 22"),
        ("Sw<3,3,3>", "XORs bits 6 to 8"),
        ("(4096,4096):(1,4096)", "a view draws"),
        ("", "CuteError"),
        ("<b>bold</b>", "CuteError"),
        (
            "auto copy = make_tiled_copy(Copy_Atom<UniversalCopy<uint128_t>, half_t>{},\r\n"
            "    Layout<Shape<_16,_8>, Stride<_8,_1>>{}, Layout<Shape<_1,_8>>{});",
            "Use Swizzle(3, 3, 3)",
        ),
    ],
)
def test_the_playground_answers_what_is_pasted(pasted, said):
    assert said in str(cute.playground(pasted))


def test_a_swizzle_in_the_tile_box_and_the_sliders_follow_each_other():
    explorer = cute.explore_swizzle()
    tile, bits = explorer.controls["tile"], explorer.controls["B"]
    tile.value = "S<3,3,3> o 0 o (8,64):(64,1)"
    assert "Sw<3,3,3> o _0 o (_8,_64)" in explorer.scenes[0].title and bits.value == 3
    bits.value = 2
    assert tile.value == "Sw<2,3,3> o _0 o (_8,_64):(_64,_1)" and tile.value in str(explorer)
    assert cute.explore_swizzle(tile.value).settings == explorer.settings


@pytest.mark.parametrize("element", [cute.uint8_t, cute.half_t, cute.float64_t])
def test_under_the_banks_the_button_makes_the_access_that_is_drawn(element):
    explorer = cute.explore_swizzle("(32,32):(32,1)", view="banks")
    explorer.controls["element"].value = element
    op, drawn = explorer.scenes[0].title.split()[:2]
    run = explorer._run(**explorer.settings)
    *_, reads = (cost for cost in run.costs if cost.unit == "wavefronts")
    assert op == f"ld.shared.b{element.bits}:" and not run.findings
    assert reads.count == 32 * int(drawn)


def test_the_shared_tile_leaves_out_the_gaps_of_a_large_source():
    explorer = cute.explore_copy(source="(128,64):(4096,1)")
    assert "destination = cute.Layout((128, 64), (64, 1))" in source(explorer, "Python")
    assert not explorer._run(**explorer.settings).findings
