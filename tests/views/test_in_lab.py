"""Every view in real JupyterLab. One server, page and kernel serve all of these tests."""

import base64
import io
from dataclasses import replace

import pytest
from PIL import Image

import cute_teach as cute
from cute_teach.views.drawing import picture, sheet
from cute_teach.views.scenes.cell_text import spell
from cute_teach.views.scenes.palette import NOTHING
from tests.views.gallery import EVERYTHING, SETUP
from tests.views.lab import expect, find_chromium, open_lab

TITLE_IS_LIGHT = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, 200, 16);
  return data[data.findIndex((alpha, i) => i % 4 === 3 && alpha > 200) - 3] > 128;
}"""
REPAINT_AND_RECORD = """(canvas) => new Promise((done) => {
  const pen = canvas.getContext("2d"), texts = [], widths = new Set();
  pen.fillText = (text) => texts.push([text, parseFloat(pen.font.match(/[\\d.]+px/))]);
  pen.stroke = () => widths.add(pen.lineWidth);
  const painted = canvas.painted;
  canvas.closest("figure").style.minHeight = "1800px";
  const wait = () => canvas.painted === painted ? setTimeout(wait) : done([texts, [...widths]]);
  wait();
})"""
NOTES = """
def notes(text, size=4, order="rows"):
    return Layout((size, 2), LayoutRight if order == "rows" else LayoutLeft)
explore(notes, text="one\\ntwo", size=(1, 8), order=["rows", "columns", "across"])
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    chromium = find_chromium()
    assert chromium, "There is no Chromium: install it, or run `playwright install chromium`."
    with open_lab(tmp_path_factory.mktemp("lab"), chromium) as lab:
        lab.run(SETUP)
        yield lab


@pytest.fixture
def lab(session):
    yield session
    crashes, session.crashes[:] = list(session.crashes), []
    assert not crashes
    assert not session.outside


@pytest.fixture(scope="module")
def names():
    defined = {}
    exec(SETUP, defined)
    return defined


@pytest.mark.parametrize("name", EVERYTHING)
def test_each_panel_says_under_the_pointer_what_its_scene_says(lab, names, name):
    scene = eval(EVERYTHING[name], names).scenes[0]
    lab.show(EVERYTHING[name])
    expect(lab.title).to_have_text(scene.title)
    expect(lab.canvas).to_have_attribute("aria-label", scene.alt)
    for index, panel in enumerate(scene.panels):
        frame = lab.painted()["frames"][index]
        if min(frame["cell_width"], frame["cell_height"]) >= 2:  # or no pointer could hit it
            row, column = (axis[len(axis) // 3] for axis in (panel.colors != NOTHING).nonzero())
            assert lab.hover(index, int(row), int(column)) == spell(panel.hover, row, column)


@pytest.mark.parametrize(
    "name", ["layout_large", "swizzled", "copy_swizzled", "copy_surplus", "banks_column"]
)
def test_the_canvas_and_the_picture_have_the_same_texts_fonts_and_lines(
    lab, names, name, monkeypatch
):
    texts, widths = set(), set()
    spies = {
        "text": lambda _, x, y, text, size, *more, **named: texts.add((text, size)),
        "stamps": lambda _, each, size, *more: texts.update((text, size) for *_, text in each),
        "lines": lambda _, segments, color, width, *more: len(segments) and widths.add(width),
    }
    for method, spy in spies.items():
        monkeypatch.setattr(sheet.Sheet, method, spy)
    [scene] = eval(EVERYTHING[name], names).scenes
    picture.render([replace(scene, title="", legend=(), notes=())], "png")
    lab.show(EVERYTHING[name])
    lab.painted()
    live_texts, live_widths = lab.canvas.evaluate(REPAINT_AND_RECORD)
    live_texts = {(text, size) for text, size in live_texts if text}
    assert live_texts == {(text, size) for text, size in texts if text}
    assert set(live_widths) == widths


def test_a_value_that_ends_a_cell_is_drawn_and_linked(lab):
    [output] = lab.show("Layout((4, 8), (8, 1))")
    assert output["data"]["text/plain"] == "(_4,_8):(_8,_1)" and output["data"]["image/png"]
    assert lab.hover(0, 2, 3) == "(2,3) → 2·8 + 3·1 = 19"
    assert lab.painted()["rings"] == [[[2, 3]], [[0, 19]]]


def test_a_value_that_is_too_large_prints(lab):
    [output] = lab.run("Layout((4096, 4096))")
    assert output["data"] == {"text/plain": "(_4096,_4096):(_1,_4096)"}


def test_the_keyboard_moves_the_selection(lab):
    lab.show("Layout((4, 8), (8, 1))")
    lab.click(0, 0, 0)
    for key in "ArrowDown", "ArrowRight", "ArrowRight":
        lab.page.keyboard.press(key)
    expect(lab.readout).to_have_text("(1,2) → 1·8 + 2·1 = 10")
    for key in "PageDown", "Shift+ArrowRight":
        lab.page.keyboard.press(key)
    expect(lab.readout).to_have_text("(2,2) → 2·8 + 2·1 = 18")
    lab.page.keyboard.press("Escape")
    expect(lab.readout).to_contain_text("Point at a cell")


def test_a_large_tile_has_a_lens_and_zooms_until_its_labels_fit(lab):
    lab.show("Layout((128, 128), (128, 1))")
    assert lab.painted()["labelled"] == [False, False, True]
    lab.hover(0, 100, 60)
    lens = lab.painted()["frames"][-1]
    assert lens["top"] <= 100 < lens["top"] + lens["height"] / lens["cell_height"]
    lab.click(0, 100, 60)
    for _ in range(4):
        lab.page.keyboard.press("+")
    assert lab.painted()["labelled"][0]
    assert lab.hover(0, 100, 60).endswith("= 12860")
    before = lab.painted()["frames"][0]["top"]
    box = lab.canvas.bounding_box()
    lab.page.mouse.move(box["x"] + 100, box["y"] + 100)
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + 100, box["y"] + 200, steps=3)
    lab.page.mouse.up()
    assert lab.painted()["frames"][0]["top"] < before - 3
    lab.output.get_by_role("button", name="Fit").click()
    assert not lab.painted()["labelled"][0]


def test_a_thread_or_a_warp_lights_up(lab):
    lab.show("show(rows, row_major, tile)")
    lab.hover(0, 5, 9)
    assert lab.painted()["lit"] == ["thread", 42]
    assert lab.painted()["rings"][1:] == [[[5, 9]], [[5, 29]]]
    lab.output.get_by_role("button", name="warp").click()
    lab.hover(2, 5, 29)
    assert lab.painted()["lit"] == ["warp", 1]


def test_a_slider_changes_the_picture_and_a_refusal_stays_inside(lab):
    lab.show("explore_swizzle()")
    assert lab.hover(1, 0, 4).endswith("holds 48")
    lab.slide("B", 2)
    expect(lab.error).to_contain_text("abs(SShift) must be more than BBits")
    lab.slide("B", 0)
    expect(lab.error).to_be_hidden()
    assert lab.hover(1, 0, 4).endswith("holds 32")
    expect(lab.output.locator(".ct-listing").last).to_contain_text("Swizzle<0, 1, 1>")


def test_explore_follows_a_function_of_the_notebook(lab):
    lab.show("explore(lambda step=4: Layout((4, 4), (1, 16 // step)), step=(0, 8))")
    lab.slide("step", 0)
    expect(lab.error).to_contain_text("ZeroDivisionError")
    lab.slide("step", 2)
    expect(lab.title).to_have_text("Layout (_4,_4):(_1,_8)")


def test_a_list_slider_takes_a_typed_number(lab):
    lab.show("explore(lambda n=8: Layout(n), n=[2, 4, 8])")
    box = lab.output.locator(".ct-typed input")
    for typed, taken in ("4", "4"), ("100", "8"), ("x", "8"):
        box.fill(typed)
        box.press("Enter")
        expect(lab.title).to_have_text(f"Layout _{taken}:_1")
        expect(box).to_have_value(taken)


def test_code_breaks_between_words(lab):
    lab.show("show_code('auto x = blockIdx.x;')\nshow(staged())")
    for code in "code", ".ct-listing pre":
        expect(lab.output.locator(code).first).to_have_css("word-break", "normal")


def test_the_copy_explorer(lab):
    lab.show("explore_copy()")
    lab.type("source", "(8,16):(1,8)")
    expect(lab.output.locator(".ct-problem").first).to_contain_text("src failed to vectorize")
    lab.choose("atom", "UniversalCopy(uint32_t)")
    lab.choose("view", "banks")
    expect(lab.title).to_contain_text("st.shared.b32: 4 wavefronts")


def test_pasted_text_is_never_html(lab):
    lab.show("playground()")
    lab.type("paste", "<img src=x onerror='document.title=1'><b>bold</b>")
    expect(lab.error).to_contain_text("<img src=x")
    lab.type("paste", "Layout<Shape<_16,_64>, Stride<_64,_1>>{}")
    lab.choose("element", "half_t")
    expect(lab.output).to_contain_text("Use Swizzle(3, 3, 3)")
    lab.show("show(Layout(4), title='<b>bold</b>')")
    expect(lab.title).to_have_text("<b>bold</b>")
    expect(lab.output.locator("b, img")).to_have_count(0)


def test_the_canvas_and_a_menus_arrow_follow_the_theme(lab):
    lab.show(NOTES)
    for theme in "Dark", "Light":
        lab.theme(f"JupyterLab {theme}")
        lab.painted()
        assert lab.canvas.evaluate(TITLE_IS_LIGHT) == (theme == "Dark")
        menu = Image.open(io.BytesIO(lab.output.locator("select").screenshot())).convert("L")
        darkest, lightest = menu.crop((menu.width - 22, 4, menu.width - 3, 22)).getextrema()
        assert lightest - darkest > 120


def test_a_run_prints_its_text_and_steps_through_both_sources(lab):
    text, picture = lab.show("staged(waits=False)")
    assert "unwaited-async at line" in text["text"] and picture["data"]["image/png"]
    lab.slide("step", 1)
    expect(lab.title).to_have_text("stage: after 1 of 4 steps")
    lit = lab.output.locator(".ct-lit")
    expect(lit).to_contain_text(["cute.copy_if(load", "cute::copy_if(load"])
    assert "(in flight)" in lab.hover(1, 2, 3)
    lab.output.locator(".widget-play button").first.click()
    expect(lab.title).to_have_text("stage: at its end")


def test_a_finding_leads_to_its_step_and_its_cells(lab):
    lab.show("show(staged(rows=6), step=0)")
    lab.control("finding").locator("select").select_option(index=1)
    expect(lab.output.locator(".ct-problem").last).to_contain_text("uninitialized at line")
    expect(lab.output.locator(".ct-legend").first).to_contain_text("a finding")
    expect(lab.output.locator(".ct-lit").first).to_contain_text("cute.copy(mine.partition_S(sA)")


def test_a_chosen_finding_stays_chosen_and_stops_play(lab):
    lab.show("show(hand_over(1), step=0)")
    menu = lab.control("finding").locator("select")
    lab.slide("step", 1)
    expect(lab.title).to_contain_text("after 1 of")
    expect(menu).to_have_value("all")
    lab.output.locator(".widget-play button").first.click()
    expect(lab.title).to_contain_text("after 2 of")
    menu.select_option(index=1)
    expect(lab.title).to_contain_text("after 8 of")
    lab.page.wait_for_timeout(1000)  # longer than a tick
    assert "after 8 of" in lab.title.text_content()
    lab.output.locator(".widget-play button").first.click()
    expect(lab.title).to_contain_text("after 9 of")
    assert "race" in menu.input_value()


def test_two_findings_of_a_line_each_get_the_lens(lab):
    lab.show("one_tile()")
    for index, name in (2, "gA"), (3, "gB"):
        lab.control("finding").locator("select").select_option(index=index)
        expect(lab.output.locator(".ct-problem").last).to_contain_text(f"{name} at (32, 0)")
        painted = lab.painted()
        lens = painted["frames"][-1]
        assert painted["titles"][lens["panel"]].startswith(name) and 26 < lens["top"] <= 32


def test_tiles_fly_and_land_inside_an_explorer(lab):
    lab.show("explore(hand_over, stages=(2, 2))")
    notes, legend = (lab.output.locator(f".ct-{x}:visible").last for x in ("notes", "legend"))
    lab.slide("step", 5)
    expect(notes).to_contain_text("round 2 of 3: threads 0 to 31 (warp 0) read A and write sA")
    for meaning in "in flight", "read in this step", "written in this step":
        expect(legend).to_contain_text(meaning)
    lab.slide("step", 7)
    expect(notes).to_contain_text("Landed: 128 elements of sA.")
    expect(legend).not_to_contain_text("in flight")


@pytest.mark.parametrize(
    "run",
    [
        "through_registers()",
        "one_tile(grid=2, tiles=3)",
        "real('s[t] = in[t];' + '\\n' * 200 + 'out[t] = s[63 - t];' + '\\n' * 200)",
    ],
)
def test_the_slider_the_picture_and_the_lit_line_share_a_laptops_screen(lab, run):
    roomy = lab.page.viewport_size
    lab.page.set_viewport_size({"width": 1366, "height": 700})
    try:
        lab.show(run)
        lab.control("step").evaluate("(slider) => slider.scrollIntoView()")
        lab.painted()
        for part in lab.control("step"), lab.canvas, lab.output.locator(".ct-lit").first:
            expect(part).to_be_in_viewport(ratio=0.95)
    finally:
        lab.page.set_viewport_size(roomy)


def test_a_saved_player_shows_the_step_that_was_last_seen(lab):
    lab.show("staged()")
    lab.slide("step", 2)
    expect(lab.title).to_contain_text("after 2 of")
    text, picture = lab.saved_outputs()
    assert "no findings" in "".join(text["text"])
    assert "after 2 of" in picture["metadata"]["image/png"]["alt"]


def test_a_run_shows_another_block(lab):
    lab.show("through_registers()")
    lab.slide("warp", 2)
    lab.slide("block", 3)
    expect(lab.title).to_have_text("vectorised, block 3 of 16: at its end")
    assert lab.hover(1, 0, 0).startswith(f"fragment[0] of thread 64 holds {128 + 66 * 256}")


def test_the_button_runs_the_present_settings(lab):
    lab.show("explore_copy()")
    lab.slide("extra threads", 8)
    expect(lab.notes).to_contain_text("Outside the tensor")
    lab.output.get_by_role("button", name="Run the kernel").click()
    expect(lab.output).to_contain_text("surplus-threads at line", timeout=120_000)
    expect(lab.output).to_contain_text("GPU: ")
    lab.slide("extra threads", 0)
    expect(lab.output).not_to_contain_text("surplus-threads")


def test_in_a_small_window_the_picture_shrinks_and_a_tip_follows_the_pointer(lab):
    roomy = lab.page.viewport_size
    lab.show("row_major")
    lab.page.set_viewport_size({"width": 900, "height": 520})
    try:
        lab.page.wait_for_function("document.querySelector('.ct-canvas').clientWidth < 820")
        assert lab.hover(0, 9, 31) == "(9,31) → 9·32 + 31·1 = 319"
        expect(lab.output.locator(".ct-tip")).to_have_text("(9,31) → 9·32 + 31·1 = 319")
    finally:
        lab.page.set_viewport_size(roomy)


def test_a_refused_run_says_why_under_its_button(lab):
    lab.show("explore(lambda n: Layout((32, n)), run=lambda n: Layout(n - 1), n=(1, 8))")
    button = lab.output.get_by_role("button", name="Run the kernel")
    button.click()
    refusal = lab.output.locator(".ct-problem", has_text="an extent of 0")
    expect(refusal).to_be_visible()
    assert 0 < refusal.bounding_box()["y"] - button.bounding_box()["y"] < 60
    expect(lab.error).to_be_hidden()
    lab.slide("n", 2)
    expect(refusal).to_have_count(0)


def test_a_run_that_an_explorer_returns_can_be_stepped(lab):
    lab.show("explore(lambda waits: staged(waits=waits), waits=True)")
    for _ in range(2):
        lab.slide("step", 1)
        expect(lab.output).to_contain_text("after 1 of")
        assert "after 1 of" in lab.saved_outputs()[0]["metadata"]["image/png"]["alt"]
        lab.output.get_by_label("waits").click()
        expect(lab.output).to_contain_text("at its end")
    expect(lab.output.locator(".widget-play")).to_have_count(1)


def test_keys_in_a_menu_stay_there_and_lab_keeps_its_own(lab):
    lab.show(NOTES)
    menu = lab.control("order").locator("select")
    menu.focus()
    for key, chosen in ("ArrowDown", "columns"), ("a", "across"):
        lab.page.keyboard.press(key)
        expect(menu).to_have_value(chosen)
    expect(menu).to_be_focused()
    expect(lab.page.locator(".jp-Notebook .jp-Cell")).to_have_count(1)
    with lab.page.expect_request(
        lambda request: request.method == "PUT" and "ipynb" in request.url
    ):
        lab.page.keyboard.press("Control+s")


def test_controls_fit_a_narrow_window(lab):
    roomy = lab.page.viewport_size
    lab.show(NOTES)
    lab.page.set_viewport_size({"width": 760, "height": 900})
    try:
        lab.page.wait_for_function("document.querySelector('.ct-canvas').clientWidth < 700")
        edge = lab.output.evaluate("(area) => area.getBoundingClientRect().right")
        for box in lab.output.locator("textarea, select, .widget-readout").all():
            assert box.evaluate("(box) => box.getBoundingClientRect().right") <= edge
    finally:
        lab.page.set_viewport_size(roomy)


def test_listings_run_as_copied(lab):
    lab.show("explore(lambda base=2: composition(Swizzle(3, base, 3), row_major), base=(0, 4))")
    made = {}
    exec(lab.copy("Python"), made)
    assert str(made["x"]) == "Sw<3,2,3> o _0 o (_32,_32):(_32,_1)"
    cpp = lab.copy("C++")
    assert cpp.startswith("#include <cute/tensor.hpp>\nusing namespace cute;\nauto x")
    assert cute.parse(cpp) == made["x"]


def test_line_numbers_are_shown_and_not_copied(lab):
    lab.show(
        "from cute_teach.views.widgets.explore import Scene, TextBlock\n"
        "code = TextBlock('Python', 'if n:\\n\\n    n += 1', first_line=7, preamble='n = 1')\n"
        "explore(lambda: Scene('', listings=[code]))"
    )
    number = "(line) => getComputedStyle(line, '::before').content"
    assert lab.output.locator(".ct-listing pre div").last.evaluate(number) == '"9"'
    assert lab.copy("Python") == "n = 1\nif n:\n\n    n += 1\n"


def test_a_save_keeps_the_last_picture_and_the_next_kernel_starts_from_its_settings(lab):
    pasted = "<b>(8,32):(32,1)</b>\n  // größe"
    lab.show(NOTES)
    lab.type("text", pasted)
    lab.choose("order", "columns")
    lab.slide("size", 7)
    expect(lab.title).to_have_text("Layout (_7,_2):(_1,_7)")
    lab.reopen()
    try:
        png = base64.b64decode(lab.output.locator("img").get_attribute("src").partition(",")[2])
        assert "Layout (_7,_2):(_1,_7)" in Image.open(io.BytesIO(png)).info["Description"]
        assert pasted in lab.output.locator("pre").text_content()
    finally:
        lab.run(f"import cute_teach as cute\n{SETUP}", again=True)
    lab.show(NOTES, again=True)
    expect(lab.control("text").locator("textarea")).to_have_value(pasted)
    expect(lab.title).to_have_text("Layout (_7,_2):(_1,_7)")
    assert [output["output_type"] for output in lab.saved_outputs()] == ["execute_result", "stream"]
    lab.output.get_by_role("button", name="Reset").click()
    expect(lab.title).to_have_text("Layout (_4,_2):(_2,_1)")
    [output] = lab.saved_outputs()
    assert "(_4,_2):(_2,_1)" in output["metadata"]["image/png"]["alt"]


def test_an_edited_default_wins_over_a_kept_setting(lab):
    lab.show(NOTES)
    lab.slide("size", 7)
    expect(lab.title).to_contain_text("(_7,_2)")
    lab.show(NOTES.replace("size=4", "size=5"), again=True)
    expect(lab.title).to_contain_text("(_5,_2)")


def test_a_saved_view_is_a_picture_in_the_next_kernel(lab):
    lab.show("explore_swizzle()")
    lab.reopen()
    try:
        expect(lab.output.locator("img")).to_be_visible()
        expect(lab.output).not_to_contain_text("widget")
    finally:
        lab.run(f"import cute_teach as cute\n{SETUP}")
