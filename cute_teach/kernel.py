"""`@kernel`: one Python function, to simulate anywhere, read as CuTe C++, compile and launch."""

from collections.abc import Callable
from functools import update_wrapper
from typing import NoReturn

import numpy as np

from .algebra.errors import CuteError
from .cuda import timing
from .cuda.comparison import compare_on_gpu
from .cuda.compiler import Compiled, NotCompiled, arch_name
from .cuda.device import GpuLimitError, find_gpu, require_gpu
from .cuda.edited_source import clean_source
from .cuda.isolated import run_isolated
from .cuda.job import Job
from .cuda.launch import to_gpu
from .cuda.toolchain import MissingToolError
from .language.cpp import Source, translate
from .language.program import read_program
from .language.python_workload import PythonWorkload, make_workload
from .language.syntax import check_syntax
from .language.type_checker import check_types
from .machine.lanes import Extents, Geometry
from .machine.progress_bar import progress
from .machine.run import Run

DEFAULT_ARCH = "sm_90"


class Kernel:
    """Names from outside the body are read at each call, as in any Python function."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.program = read_program(function)
        check_syntax(self.program, complete=False)
        update_wrapper(self, function)

    @property
    def unfinished(self) -> bool:
        return self.program.unfinished

    def simulate(self, *args: object, grid: Extents = 1, block: Extents) -> Run:
        """Run on the CPU with all checks, and write the arrays."""
        work = self._workload(args, grid, block)
        work.checked.require_sound()
        run = Run(work)
        print(run.printed, end="")
        return run

    def run(self, *args: object, grid: Extents = 1, block: Extents) -> Run:
        """Simulate. With a GPU, also launch on the same inputs and compare. The run says which."""
        run = self.simulate(*args, grid=grid, block=block)
        assert isinstance(run.work, PythonWorkload)
        compare_on_gpu(run, Job(run.work))
        return run

    def cpp(self, *args: object) -> Source:
        """The CuTe C++ source. Only the static parts of the arguments show in it."""
        return translate(check_types(self.program, args)).source

    def compile(
        self, *args: object, arch: str | float | None = None, source: str | None = None
    ) -> Compiled | NotCompiled:
        """Real CuTe's verdict, which needs no GPU. `source` is an edited copy of `cpp(*args)`."""
        job = Job(self._workload(args, 1, 1), clean_source(source))
        try:
            return job.compile(arch_name(arch or DEFAULT_ARCH))
        except MissingToolError as missing:
            if source is None and job.checked.error and job.checked.error.assertion:
                job.checked.require_sound()  # the model's verdict is the best there is
            return NotCompiled(missing)

    def launch(
        self, *args: object, grid: Extents = 1, block: Extents, source: str | None = None
    ) -> None:
        """Run on the GPU, and write the arrays. Edited `source` runs in a process of its own."""
        job = Job(self._workload(args, grid, block), clean_source(source))
        if source is not None:
            _launch_edited(job)
            return
        job.checked.require_sound()
        job.work.require_writable()
        launch = job.launch_on(require_gpu())
        job.require_safe()
        memory = [to_gpu(b.nbytes if b.array is None else b.as_bytes()) for b in job.buffers]
        print(launch.run(memory), end="")
        for buffer, result in zip(job.buffers, memory, strict=True):
            if not buffer.is_written or buffer.array is None:
                continue
            if not buffer.on_gpu:
                result.get(out=buffer.as_bytes())
            elif result.data.ptr != buffer.start:  # a copy of an array on another GPU
                buffer.upload(result.get())

    def bench(self, *args: object, grid: Extents = 1, block: Extents) -> timing.Timing:
        """GB/s beside cudaMemcpy's, on scratch memory: the tensors need no data, and keep theirs.

        With no GPU that can run it, it gives the figure recorded for this very kernel and shape.
        """
        job = Job(self._workload(args, grid, block))
        job.checked.require_sound()
        if (gpu := find_gpu()) is None:
            return timing.recorded(job.key)
        if job.checked.prints:
            raise CuteError("A kernel that prints can't be timed.", fix="Remove print_tensor.")
        sizes = [buffer.nbytes for buffer in job.buffers]
        try:
            launch, moved = job.launch_on(gpu), job.require_safe()
            with progress(f"Timing {job.name}"):
                measured = timing.measure(launch, sizes, moved, gpu.name)
        except GpuLimitError as error:
            return timing.recorded(job.key, obstacle=error.what)
        timing.record(job.key, job.name, measured)
        return measured

    def _workload(self, args: tuple[object, ...], grid: Extents, block: Extents) -> PythonWorkload:
        geometry = Geometry.of(grid, block)
        checked = check_types(self.program, args, geometry.grid, geometry.block)
        return make_workload(checked, args, geometry)

    def __call__(self, *args: object, **options: object) -> NoReturn:
        raise CuteError(
            f"{self.program.name} is a kernel, so it needs threads to run on.",
            fix=f"Write {self.program.name}.run(..., grid=1, block=32).",
        )

    def __repr__(self) -> str:
        return f"<kernel {self.program.name}({', '.join(self.program.parameters)})>"


def kernel(function: Callable[..., None]) -> Kernel:
    """Make a kernel of a function. What its body may not say is refused here, with its line."""
    return Kernel(function)


def _launch_edited(job: Job) -> None:
    inputs = [b.nbytes if b.array is None else b.download() for b in job.buffers]
    launch = job.launch_on(require_gpu())
    with progress(f"Running the edited {job.name}"):
        outcome = run_isolated(launch, inputs)
    if outcome.fault:
        raise CuteError(
            f"The edited kernel faulted on the GPU: {outcome.fault}.",
            why="It ran in a process of its own, so your arrays and this one are unharmed.",
            fix="Make the same change in the Python kernel: .simulate(...) names the thread.",
        )
    print(outcome.printed, end="")
    for buffer, before, after in zip(job.buffers, inputs, outcome.memory, strict=True):
        if buffer.array is not None and np.any(before != after):
            buffer.upload(after)
