"""The playground and the swizzle explorer in real JupyterLab."""

import pytest

import cute_teach as cute
from tests.parsing.headers import TRAITS
from tests.views.lab import expect, find_chromium, open_lab


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("playground"), find_chromium()) as opened:
        yield opened
        assert not opened.crashes


def test_a_pasted_header_is_listed_and_typing_in_it_waits_for_the_button(lab):
    lab.show("cute.playground()")
    expect(lab.control("show")).to_be_hidden()
    lab.type("paste", TRAITS)
    expect(lab.control("show")).to_be_visible(timeout=120_000)
    lab.choose("show", "ReadA (copy)")
    lab.type("tile", "Plain")
    expect(lab.output).to_contain_text("ldmatrix.x4: 1,024 wavefronts")
    lab.control("paste").locator("textarea").press("Control+End")
    lab.page.keyboard.type(" ")
    expect(lab.error).to_contain_text('Press "Compile"')
    lab.output.get_by_role("button", name="Compile").click()
    expect(lab.error).to_be_hidden(timeout=120_000)
    expect(lab.control("show").locator("select")).to_have_value("ReadA (copy)")


def test_the_cure_runs_as_its_button_copies_it(lab):
    lab.show("cute.playground()")
    exec(lab.copy("Cure in Python"), made := {})
    assert made["layout"] == cute.parse(lab.copy("Cure in C++"))
    assert made["layout"].swizzle == cute.Swizzle(3, 2, 3)


def test_a_typed_swizzle_moves_the_sliders(lab):
    lab.show("cute.explore_swizzle()")
    lab.type("tile", "S<3,3,3> o 0 o (8,64):(64,1)")
    expect(lab.title).to_contain_text("Sw<3,3,3>")
    lab.slide("B", 2)
    box = lab.control("tile").locator("input")
    expect(box).to_have_value("Sw<2,3,3> o _0 o (_8,_64):(_64,_1)")
