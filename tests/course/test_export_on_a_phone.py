"""The exported course in Chromium, on a screen 390 px wide."""

import pytest
from playwright.sync_api import sync_playwright

from cute_teach.course.export import export
from cute_teach.course.lessons import lessons

from ..views.lab import QUIET_CHROMIUM, find_chromium

WIDTH = 390
WRAPPED_OUTPUTS = """(outputs) => outputs.filter((pre) => {
  const { lineHeight, paddingTop } = getComputedStyle(pre);
  const drawn = (pre.clientHeight - 2 * parseFloat(paddingTop)) / parseFloat(lineHeight);
  return Math.round(drawn) > pre.textContent.split("\\n").length;
}).map((pre) => pre.textContent)"""


@pytest.fixture(scope="module")
def open_page(tmp_path_factory):
    folder, chromium = tmp_path_factory.mktemp("export"), find_chromium()
    assert chromium, "There is no Chromium: install it, or run `playwright install chromium`."
    export(folder)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        page = browser.new_page(viewport={"width": WIDTH, "height": 844})

        def open_page(name):
            page.goto((folder / f"{name}.html").as_uri())
            page.locator("details").evaluate_all("(all) => all.forEach((x) => (x.open = true))")
            return page

        yield open_page
        browser.close()


@pytest.mark.parametrize("name", ["index", *(path.stem for path in lessons())])
def test_a_page_can_be_read(open_page, name):
    page = open_page(name)
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
    assert page.locator(".output_text pre").evaluate_all(WRAPPED_OUTPUTS) == []
    widths = page.locator("img").evaluate_all("(all) => all.map((image) => image.clientWidth)")
    assert all(width >= 800 for width in widths)  # or their labels are too small
    assert "`" not in "".join(page.locator("details p").all_inner_texts())
    assert "Jupyter" in page.locator(".note").inner_text()
