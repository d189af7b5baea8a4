"""With no GPU, a timing is the recorded one, and only for the very kernel and shape measured."""

import pytest

import cute_teach as cute
from cute_teach.course.lessons import lessons
from cute_teach.course.running import run_lesson
from cute_teach.cuda import device, timing
from cute_teach.cuda.job import Job
from cute_teach.language.survey import survey
from cute_teach.machine.lanes import Geometry


@cute.kernel
def fill_with(A, value):
    A[cute.threadIdx.x] = value


def vector(length):
    return cute.make_tensor(cute.make_gmem_ptr(cute.int32_t), cute.dyn(length))


def test_only_the_measured_kernel_and_shape_has_a_figure(tmp_path, monkeypatch):
    monkeypatch.setattr(device, "_probe", lambda: "No GPU.")
    monkeypatch.setattr(timing, "RECORDED", tmp_path / "timings.jsonl")
    monkeypatch.setenv("CUTE_TEACH_RECORD", str(timing.RECORDED))
    job = Job(survey(fill_with.program, (vector(64), 1), Geometry.of(1, 32)))
    timing.record(job.key, job.name, timing.Timing("H100", 1500.0, 3000.0, 1.0))

    found = fill_with.bench(vector(64), 1, block=32)
    assert found.recorded and found.ratio == 0.5
    assert str(found).startswith("GPU: none here. Recorded earlier on an H100: 1,500 GB/s")
    for length, value, block in (96, 1, 32), (64, 2, 32), (64, 1, 64):
        assert fill_with.bench(vector(length), value, block=block).gbps is None


@pytest.mark.parametrize(
    "lesson",
    [path for path in lessons() if ".bench(" in path.read_text("utf-8")],
    ids=lambda path: path.stem,
)
def test_every_timing_in_a_lesson_is_recorded(lesson):
    """nbval can't tell, since it skips the GPU: lines."""
    run = run_lesson(lesson, {"CUDA_VISIBLE_DEVICES": ""})
    for text in str(list(run.outputs())), lesson.read_text("utf-8"):
        assert "Recorded earlier" in text and "no figure was recorded" not in text
