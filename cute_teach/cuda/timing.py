"""A kernel's bandwidth beside cudaMemcpy's: measured where there is a GPU, else as recorded."""

import json
import os
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path

from .launch import HostBytes, Launch, reporting_full_memory

RECORDED = Path(__file__).with_name("recorded_timings.jsonl")
SAMPLES = 15
_SAMPLE_SECONDS = 1e-3
_MOST_CALLS_A_SAMPLE = 200
_ALIGNMENT = 512  # bytes, as for an array of CuPy's


@dataclass(frozen=True, repr=False)
class Timing:
    """GB/s count bytes read plus bytes written. They are None if nothing was measured."""

    device: str = ""
    gbps: float | None = None
    memcpy_gbps: float | None = None
    microseconds: float | None = None
    recorded: bool = False
    obstacle: str = ""  # why the GPU that is here could not run the kernel

    @property
    def ratio(self) -> float | None:
        return self.gbps / self.memcpy_gbps if self.gbps and self.memcpy_gbps else None

    def __repr__(self) -> str:
        here = f"not timed here. {self.obstacle.rstrip('.')}" if self.obstacle else "none here"
        if self.ratio is None:
            return f"GPU: {here}, and no figure was recorded for this kernel and shape."
        lead = f"{here}. Recorded earlier on an" if self.recorded else "measured now on this"
        return (
            f"GPU: {lead} {self.device}: {self.gbps:,.0f} GB/s, {self.ratio:.0%} of "
            f"cudaMemcpy's {self.memcpy_gbps:,.0f}."
        )


def median_seconds(*calls: Callable[[], object]) -> list[float]:
    """The GPU's time for each of these calls, which queue work on the current stream.

    A batch of calls is replayed as a CUDA graph, so Python's time to launch doesn't count. It is
    also queued directly, since a graph can slow cudaMemcpy down, and the quicker way counts.
    """
    import cupy

    def seconds(batch: Callable[[], object]) -> float:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        batch()  # keeps the GPU busy while the rest is queued
        start.record()
        batch()
        end.record()
        end.synchronize()
        return float(cupy.cuda.get_elapsed_time(start, end)) / 1000

    def repeat(call: Callable[[], object], count: int) -> None:
        for _ in range(count):
            call()

    def median(call: Callable[[], object]) -> float:
        count = min(int(_SAMPLE_SECONDS / max(seconds(call), 1e-6)) + 1, _MOST_CALLS_A_SAMPLE)
        stream.begin_capture()
        try:
            repeat(call, count)
        finally:
            graph = stream.end_capture()
        ways = partial(graph.launch, stream), partial(repeat, call, count)
        return min(statistics.median(seconds(way) for _ in range(SAMPLES)) for way in ways) / count

    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        return [median(call) for call in calls]


def measure(
    launch: Launch, contents: list[HostBytes | int], moved_bytes: int, device: str
) -> Timing:
    """Time a launch on scratch arrays, and then cudaMemcpy in the same memory.

    `contents` has each array's bytes, or its size if zeros will do.
    """
    from cupy.cuda import get_current_stream, runtime

    sizes = [each if isinstance(each, int) else each.nbytes for each in contents]
    *offsets, total = accumulate(map(_aligned, sizes), initial=0)
    copied = max(min(moved_bytes // 2, total), 1)  # as many bytes, unless it goes over them again
    with reporting_full_memory(), _scratch(max(total, 2 * _aligned(copied))) as start:
        for offset, each in zip(offsets, contents, strict=True):
            if not isinstance(each, int):
                upwards = runtime.memcpyHostToDevice
                runtime.memcpy(start + offset, each.ctypes.data, each.nbytes, upwards)

        def memcpy() -> None:
            target, kind = start + _aligned(copied), runtime.memcpyDeviceToDevice
            runtime.memcpyAsync(target, start, copied, kind, get_current_stream().ptr)

        kernel = launch.bind([start + offset for offset in offsets])
        seconds, memcpy_seconds = median_seconds(kernel, memcpy)
    return Timing(
        device, moved_bytes / seconds / 1e9, 2 * copied / memcpy_seconds / 1e9, seconds * 1e6
    )


def _aligned(nbytes: int) -> int:
    return -(-int(nbytes) // _ALIGNMENT) * _ALIGNMENT


@contextmanager
def _scratch(nbytes: int) -> Iterator[int]:
    """The address of zeroed GPU memory. It is not from CuPy's pool, which would hold on to it."""
    from cupy.cuda import runtime

    address = runtime.malloc(nbytes)
    try:
        runtime.memset(address, 0, nbytes)
        yield address
    finally:
        runtime.free(address)


def recorded(key: str, obstacle: str = "") -> Timing:
    for entry in map(json.loads, RECORDED.read_text(encoding="utf-8").splitlines()):
        if entry["key"] == key:
            return Timing(**entry["timing"], recorded=True, obstacle=obstacle)
    return Timing(obstacle=obstacle)


def record(key: str, kernel: str, timing: Timing) -> None:
    """Add a line to the file that $CUTE_TEACH_RECORD names, if it is set."""
    if path := os.environ.get("CUTE_TEACH_RECORD"):
        figures = {k: round(v, 1) if type(v) is float else v for k, v in asdict(timing).items()}
        del figures["recorded"], figures["obstacle"]
        with open(path, "a", encoding="utf-8") as file:
            print(json.dumps({"kernel": kernel, "key": key, "timing": figures}), file=file)
