"""What learners stored under `progress-v1` and `delivered-v1` opens whole in every release."""

from pathlib import Path

from cute_teach.course.lessons import deliver
from cute_teach.course.progress import summary_text

PUBLISHED = Path(__file__).with_name("published_exercises.txt").read_text().split()


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


def test_every_published_exercise_keeps_its_pass_and_its_hints(tmp_path, monkeypatch):
    monkeypatch.delenv("CUTE_TEACH_PROGRESS")
    for name in PUBLISHED:
        for event in "tried", "hint1", "solution", "passed":
            touch(tmp_path / f".cute-teach/progress-v1/{name}.{event}")
    summary = summary_text(tmp_path)
    assert summary.startswith(f"Exercises passed: {len(PUBLISHED)} of")
    assert summary.count("(1 hint, saw the solution)") == len(PUBLISHED)


def test_an_earlier_copy_keeps_its_edits_and_gets_the_other_lessons_anew(tmp_path):
    for stem, content in ("01_layouts", b"abc"), ("03_algebra", b"abc, edited"):
        touch(tmp_path / f".cute-teach/delivered-v1/{stem}.ba7816bf8f01cfea")  # SHA-256 of "abc"
        (tmp_path / f"{stem}.ipynb").write_bytes(content)
    delivered = deliver(tmp_path)
    assert delivered["01_layouts.ipynb"] == "updated"
    assert delivered["03_algebra.ipynb"] == "edited and outdated"
    assert (tmp_path / "03_algebra.ipynb").read_bytes() == b"abc, edited"
