"""On a GPU, run the lessons that time a kernel, and keep the figures for learners with none.

    python -m tools.record_timings

Then run tools/refresh_notebooks.py, so that the saved outputs show them.
"""

import tempfile
from pathlib import Path

from cute_teach.course.lessons import lessons
from cute_teach.course.running import run_lesson
from cute_teach.cuda.device import require_gpu
from cute_teach.cuda.timing import RECORDED

if __name__ == "__main__":
    require_gpu()
    with tempfile.TemporaryDirectory() as folder:
        fresh = Path(folder, RECORDED.name)
        for lesson in lessons():  # one at a time, so that no timing disturbs another
            if ".bench(" in lesson.read_text("utf-8"):
                run_lesson(lesson, {"CUTE_TEACH_RECORD": str(fresh)})
        RECORDED.write_bytes(fresh.read_bytes())
    print(RECORDED.read_text("utf-8"), end="")
