import os

import pytest

from cute_teach.views.saving import SNAPSHOT_KEY, WIDGET, Snapshot, keep_pictures


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    return tmp_path / "cute_teach" / "views-v1"


def saved(key):
    data = {"image/png": "first", WIDGET: {"model_id": "ours"}}
    cell = {"outputs": [{"data": data, "metadata": {SNAPSHOT_KEY: key}}]}
    keep_pictures({"type": "notebook", "content": {"cells": [cell]}})
    return [output.get("data") or output["text"] for output in cell["outputs"]]


@pytest.mark.parametrize(("widget", "picture"), [("ours", "last"), ("an earlier one", "first")])
def test_a_save_takes_the_last_picture_of_its_own_widget(widget, picture):
    Snapshot(widget, {}, "", "", {"image/png": "last"}).write("ab")
    assert saved("ab") == [{"image/png": picture}]


def test_a_kernel_that_died_before_it_drew_leaves_the_text_and_no_old_picture(folder):
    Snapshot("ours", {}, "pasted", "in words").write("ab")
    os.utime(folder / "ab.json", (0, 0))
    assert saved("ab") == [{"text/plain": "in words"}, "pasted"]


@pytest.mark.parametrize("key", ["ab", "cd", "../views-v1/ef", 7])
def test_a_broken_file_or_key_never_stops_a_save(key, folder):
    Snapshot("ours", {}, "", "", {"image/png": "last"}).write("ef")
    (folder / "ab.json").write_text("{")
    assert saved(key) == [{"image/png": "first"}]
