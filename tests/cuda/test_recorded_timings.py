"""With no GPU, a timing is the recorded one, and only for the very kernel and shape measured."""

import nbformat
import numpy as np
import pytest

import cute_teach as cute
from cute_teach.course.lessons import lessons
from cute_teach.course.running import run_lesson
from cute_teach.cuda import device, timing
from cute_teach.kernel import Request


@cute.kernel
def fill_with(A, value):
    A[cute.threadIdx.x] = value


def vector(length):
    return cute.make_tensor(cute.make_gmem_ptr(cute.int32_t), cute.dyn(length))


def test_only_the_measured_kernel_and_shape_has_a_figure(tmp_path, monkeypatch):
    monkeypatch.setattr(device, "_probe", lambda: "No GPU.")
    monkeypatch.setattr(timing, "RECORDED", tmp_path / "timings.jsonl")
    monkeypatch.setenv("CUTE_TEACH_RECORD", str(timing.RECORDED))
    job = fill_with.job(Request((vector(64), 1), block=32))
    timing.record(job.key, job.name, timing.Timing("H100", 1500.0, 3000.0, 1.0))

    found = fill_with.bench(vector(64), 1, block=32)
    assert found.recorded and found.ratio == 0.5
    assert str(found).startswith("GPU: none here. Recorded earlier on an H100: 1,500 GB/s")
    for length, value, block in (96, 1, 32), (64, 2, 32), (64, 1, 64):
        assert fill_with.bench(vector(length), value, block=block).gbps is None


def test_renaming_keeps_the_key_and_swapping_names_does_not():
    @cute.kernel
    def first(A, B):
        rows, columns = cute.shape(A)
        for i in range(2):
            row = cute.threadIdx.x + i
            B[row % rows, cute.size(A) % columns] = A[row, i]

    @cute.kernel
    def renamed(a_source_with_a_long_name, target):
        size, x = cute.shape(a_source_with_a_long_name)
        for step in range(2):
            new = cute.threadIdx.x + step
            target[new % size, cute.size(a_source_with_a_long_name) % x] = (
                a_source_with_a_long_name[new, step]
            )

    @cute.kernel
    def swapped(A, B):
        rows, columns = cute.shape(A)
        for i in range(2):
            row = cute.threadIdx.x + i
            B[row % columns, cute.size(A) % rows] = A[row, i]

    args = tuple(cute.from_numpy(np.zeros((40, 8), np.int32)) for _ in "AB")
    keys = [each.job(Request(args, block=32)).key for each in (first, renamed, swapped)]
    assert keys[0] == keys[1] != keys[2]


def test_a_copy_in_place_has_a_key_of_its_own():
    @cute.kernel
    def copy(A, B):
        B[cute.threadIdx.x] = A[cute.threadIdx.x]

    A, B = (cute.from_numpy(np.zeros(32, np.int32)) for _ in "AB")
    two, one = (copy.job(Request((A, to), block=32)).key for to in (B, A))
    assert two != one


# It refuses what a T4 refuses, and then has no memory for the rest.
FULL_T4 = """
from cute_teach.cuda import device, job, ptx_job

def launch_on(self, gpu):
    if isinstance(self, job.Job):
        self.require_instructions(gpu.capability, gpu.name)
    raise device.GpuLimitError("No free memory.")

device._probe = lambda: device.Gpu("Tesla T4", 75, 65536)
job.Job.launch_on = ptx_job.PtxJob.launch_on = launch_on
"""


@pytest.mark.parametrize(
    "lesson",
    [path for path in lessons() if ".bench(" in path.read_text("utf-8")],
    ids=lambda path: path.stem,
)
def test_on_a_gpu_that_runs_nothing_a_lesson_goes_on_with_recorded_timings(lesson, tmp_path):
    """nbval can't tell whether a timing is recorded, since it skips the GPU: lines."""
    notebook = nbformat.read(lesson, as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(FULL_T4))
    nbformat.write(notebook, tmp_path / lesson.name)
    printed = str(run_lesson(tmp_path / lesson.name).outputs())
    assert "not timed here" in printed
    for text in printed, lesson.read_text("utf-8"):
        assert "Recorded earlier" in text and "no figure was recorded" not in text
