import json
import os
import re
import socket
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

import pytest

import cute_teach as cute
from cute_teach.course.command import main, split_folder
from cute_teach.course.lessons import deliver, lessons


def test_a_second_copy_keeps_edits_updates_the_rest_and_adds_new_lessons(course, capsys):
    assert main(["copy"]) == 0
    mine = Path("cute-lessons")
    (mine / "00_sample.ipynb").write_text("my work")
    assert deliver(mine) == {"00_sample.ipynb": "edited", "01_last.ipynb": "same"}

    for name in ("00_sample", "01_last", "02_new"):
        (course / f"{name}.ipynb").write_text("upgraded")
    assert main(["copy"]) == 0
    assert [path.read_text() for path in lessons(mine)] == ["my work", "upgraded", "upgraded"]
    assert "Kept your 00_sample.ipynb" in capsys.readouterr().out


@pytest.mark.parametrize("content", ["somebody's notebook", ""])
def test_a_file_that_was_there_first_is_kept(course, content):
    Path("00_sample.ipynb").write_text(content)
    assert main(["copy", "."]) == 0
    assert Path("00_sample.ipynb").read_text() == content


def test_a_deleted_lesson_comes_back(course):
    deliver(Path("mine"))
    Path("mine/01_last.ipynb").unlink()
    assert deliver(Path("mine"))["01_last.ipynb"] == "added"


def test_inside_a_copy_the_default_folder_is_that_copy(course, capsys, monkeypatch):
    main(["copy", "my lessons é"])
    monkeypatch.chdir("my lessons é")
    cute.check("sample/lanes", 32)
    assert main(["copy"]) == main(["summary"]) == 0
    assert "Exercises passed: 1 of 2" in capsys.readouterr().out
    assert not Path("cute-lessons").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["summary", "nowhere"], "no copy of the course"),
        (["copy", "file"], "is a file"),
        (["export", "file"], "file"),
    ],
)
def test_a_bad_folder_gets_a_sentence(course, capsys, words, message):
    Path("file").write_text("text")
    assert main(words) == 1
    assert message in capsys.readouterr().err
    assert Path("file").read_text() == "text"


@pytest.mark.parametrize(
    ("line", "folder", "options"),
    [
        ("", None, ""),
        ("mine --port 9999", "mine", "--port 9999"),
        ("--port 9999", None, "--port 9999"),
        ("--port=9999 mine", "mine", "--port=9999"),
        ("--no-browser mine --ip localhost", "mine", "--no-browser --ip localhost"),
    ],
)
def test_an_options_value_is_not_taken_for_the_folder(line, folder, options):
    assert split_folder(line.split(), {"no-browser"}) == (folder, options.split())


def test_export_writes_linked_pages_with_pictures_and_folded_help(course):
    assert main(["export"]) == main(["export"]) == 0
    page = Path("cute-html/00_sample.html").read_text(encoding="utf-8")
    assert "<title>Sums &amp; &lt;tiles&gt;</title>" in page
    assert 'href="01_last.html#The-end"' in page
    assert 'src="data:image/png;base64,' in page
    assert "<summary>Hint 1</summary><p>Think of &lt;b&gt;pairs&lt;/b&gt;.</p>" in page
    last = Path("cute-html/01_last.html").read_text(encoding="utf-8")
    assert 'href="https://example.org/other.ipynb"' in last


def test_export_overwrites_only_its_own_pages(course, capsys):
    Path("index.html").write_text("my site")
    assert main(["export", "."]) == 1
    assert "would be overwritten" in capsys.readouterr().err
    assert [path.read_text() for path in Path.cwd().iterdir()] == ["my site"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda page: page.replace(b"<body>", b"<body>My notes"),
        lambda page: page + b"<p>My notes",
        lambda page: page.replace(b"generator", b"author"),
        lambda page: page.rpartition(b"<!--")[0] + b"<p>My notes",
    ],
    ids=["middle", "end", "signature", "checksum"],
)
def test_export_keeps_an_edited_page_and_renews_the_others(course, capsys, edit):
    main(["export", "."])
    mine = edit(Path("00_sample.html").read_bytes())
    Path("00_sample.html").write_bytes(mine)
    last = course / "01_last.ipynb"
    last.write_text(last.read_text().replace("The end", "Farewell"))
    assert main(["export", "."]) == 0
    assert "Kept 00_sample.html" in capsys.readouterr().out
    assert Path("00_sample.html").read_bytes() == mine
    assert all(b"Farewell" in Path(name).read_bytes() for name in ("index.html", "01_last.html"))


def test_a_failed_export_leaves_the_pages_whole_and_the_next_one_works(course, monkeypatch):
    def on_a_full_disk(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError("No space left on device")

    main(["export", "."])
    before = {path: path.read_bytes() for path in Path.cwd().iterdir()}
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", on_a_full_disk)
        assert main(["export", "."]) == 1
    assert {path: path.read_bytes() for path in Path.cwd().iterdir()} == before
    assert main(["export", "."]) == 0


@pytest.fixture
def lab(course, monkeypatch):
    """The options of each JupyterLab that would have started."""
    started = []
    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", started.append)
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "1")
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", "")
    monkeypatch.setenv("PATH", os.defpath)
    return started


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("sumary", "summary"),
        ("Summary mine", "summary"),
        ("--no-browser summary", "summary"),
        ("--summary", "summary"),
        ("coyp", "copy"),
        ("exprot out", "export"),
        ("docter", "doctor"),
        ("help", "--help"),
        ("--verison", "--version"),
    ],
)
def test_a_mistyped_command_is_refused_with_the_right_one(lab, capsys, line, meant):
    assert main(line.split()) == 1
    assert f"Try: cute-teach {meant}\n" in capsys.readouterr().err
    assert lab == list(Path.cwd().iterdir()) == []


@pytest.mark.parametrize("line", ["mine", "./sumary", "docs --port 9999", "--port=9 course", "cop"])
def test_any_other_word_is_a_folder_to_open(lab, line):
    Path("cop").mkdir()
    assert main(line.split()) == 0
    [folder] = [path.parent for path in Path.cwd().glob("*/00_sample.ipynb")]
    assert f"--ServerApp.root_dir={folder}" in lab[0]
    assert os.get_exec_path()[0] == sysconfig.get_path("scripts")


def test_the_real_course_exports_with_no_broken_link_and_nothing_to_fetch(tmp_path):
    assert main(["export", str(tmp_path)]) == 0
    pages = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()}
    assert len(pages) == len(lessons()) + 1
    for name, page in pages.items():
        assert not re.search(r"""<script|<link|@import|<\w[^<>]* src=["'](?!data:)""", page), name
        for target, anchor in re.findall(
            r'<a [^>]*href="(?!https?:)(?:\./)?([^"#]*)#?([^"]*)', page
        ):
            assert (target or name) in pages, f"{name} links to {target}"
            assert not anchor or f'id="{anchor}"' in pages[target or name], f"{name}: #{anchor}"


def test_the_command_opens_jupyterlab_on_a_copy_with_line_numbers_by_default(tmp_path):
    pytest.importorskip("jupyterlab")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = f"--no-browser --allow-root --ip 127.0.0.1 --port {port} --IdentityProvider.token=t"
    command = [sys.executable, "-m", "cute_teach.course", *options.split()]
    environment = {**os.environ, "JUPYTER_RUNTIME_DIR": str(tmp_path / "runtime")}
    environment["JUPYTERLAB_SETTINGS_DIR"] = str(tmp_path / "settings")
    own_settings = tmp_path / "settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    own_settings.parent.mkdir(parents=True)
    own_settings.write_text(json.dumps(no_numbers := {"codeCellConfig": {"lineNumbers": False}}))
    api = f"http://127.0.0.1:{port}/lab/api/settings/@jupyterlab/notebook-extension:tracker?token=t"
    server = subprocess.Popen(command, cwd=tmp_path, env=environment)
    try:
        for _ in range(600):
            assert server.poll() is None
            try:
                with urlopen(f"http://127.0.0.1:{port}/api/contents?token=t") as reply:
                    listed = sorted(entry["name"] for entry in json.load(reply)["content"])
                break
            except URLError:
                time.sleep(0.2)
        with urlopen(api) as reply:
            notebook_settings = json.load(reply)
    finally:
        server.terminate()
        server.wait()
    assert listed == [path.name for path in lessons()]
    assert listed == [path.name for path in lessons(tmp_path / "cute-lessons")]
    assert notebook_settings["schema"]["properties"]["codeCellConfig"]["default"]["lineNumbers"]
    assert notebook_settings["settings"] == json.loads(own_settings.read_text()) == no_numbers
