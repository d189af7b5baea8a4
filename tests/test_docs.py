"""The docs' examples run, their links lead somewhere, and their lists are whole."""

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import cute_teach as cute

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Its blocks need a hub or a course folder: see tools/check_jupyterhub.py and tests/course.
WITH_EXAMPLES = [p for p in PAGES if "```python" in p.read_text("utf-8") and p.stem != "teaching"]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.name)
def test_examples_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "examples.py"
    blocks = re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.DOTALL)
    script.write_text("\n".join(blocks), "utf-8")
    assert runpy.run_path(str(script))["cute"] is cute


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", path.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_shows_its_kernels_own_finding():
    text = (ROOT / "README.md").read_text("utf-8")
    kernel = cute.cpp_kernel(re.search(r"%%cute(\n.*?)```", text, re.DOTALL)[1])
    a, b = np.zeros((2, 64), np.float32)
    assert repr(kernel.simulate(a, b.copy(), block=(8, 8)).findings[0]) in text


def test_the_reference_has_every_public_name():
    assert set(cute.__all__) <= set(re.findall(r"\w+", page("reference.md")))


def test_each_indexed_error_stands_in_its_lessons():
    rows = re.findall(r"(?m)^\| (.*?) \| .* \| (\[\d\d\].*) \|$", page("errors.md"))
    assert len(rows) > 10
    for message, links in rows:
        for lesson in re.findall(r"\((.*?)\)", links):
            cells = json.loads((ROOT / "docs" / lesson).read_text("utf-8"))["cells"]
            parts = [cell["source"] for cell in cells]
            parts += [out.get("text", []) for cell in cells for out in cell.get("outputs", [])]
            assert message in " ".join("".join(map("".join, parts)).split()), (message, lesson)


def test_the_architecture_page_names_every_room():
    rooms = {path.parent.name for path in (ROOT / "cute_teach").glob("*/__init__.py")}
    assert rooms == set(re.findall(r"(?m)^\| `(\w+)/` \|", page("architecture.md")))


@pytest.mark.parametrize("listing", ["README.md", "docs/teaching.md"])
def test_every_lesson_is_listed(listing):
    text = (ROOT / listing).read_text("utf-8")
    assert [p.name for p in (ROOT / "notebooks").glob("*.ipynb") if p.name not in text] == []
