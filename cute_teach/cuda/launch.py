"""Launch compiled code on this process's GPU."""

import ctypes
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..tensors.tma.descriptor import TmaDescriptor
from .device import GpuLimitError
from .tensor_maps import encode

if TYPE_CHECKING:
    import cupy

HostBytes = NDArray[np.uint8]
Place = tuple[int, int]  # a pointer: its array's number, and the byte in that
_OUT_OF_MEMORY = 2  # the status, in both of CUDA's interfaces


@dataclass(frozen=True)
class PlacedDescriptor:
    descriptor: TmaDescriptor
    base: Place


Piece = bytes | Place | PlacedDescriptor


@dataclass(frozen=True)
class Launch:
    """All that a launch needs but its memory. A parameter is an int, a pointer, or in pieces."""

    cubin: str
    entry: str
    parameters: tuple[int | Place | list[Piece], ...]
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int
    prints: bool = False

    def bind(self, addresses: list[int]) -> Callable[[], None]:
        """A call that queues the kernel on the current stream, over arrays at these addresses."""
        with reporting_full_memory():
            function = _load(self.cubin, self.entry)
            function.max_dynamic_shared_size_bytes = self.shared_bytes  # over 48 KB takes asking
        if (threads := int(np.prod(self.block))) > function.max_threads_per_block:
            raise GpuLimitError(
                f"At {function.num_regs} registers a thread, a block of this kernel can have "
                f"{function.max_threads_per_block} threads, not {threads}.",
                fix="Use a smaller block, or fewer values for each thread.",
            )
        args = tuple(_value(parameter, addresses) for parameter in self.parameters)
        return lambda: function(self.grid, self.block, args, shared_mem=self.shared_bytes)

    def run(self, memory: "list[cupy.ndarray]") -> str:
        """Run to the end, and return what the kernel printed."""
        import cupy

        queue, printed = self.bind([array.data.ptr for array in memory]), [""]
        with reporting_full_memory(), _capturing(printed) if self.prints else nullcontext():
            queue()
            cupy.cuda.Device().synchronize()
        return printed[0]


def _value(
    parameter: int | Place | list[Piece], addresses: list[int]
) -> np.generic | NDArray[np.void]:
    if isinstance(parameter, tuple):
        return np.uint64(addresses[parameter[0]] + parameter[1])
    if not isinstance(parameter, list):
        return np.int32(parameter)
    raw = b"".join(_bytes_of(piece, addresses) for piece in parameter)
    return np.frombuffer(raw, np.dtype([("bytes", np.uint8, len(raw))]))  # CuPy passes it by value


def _bytes_of(piece: Piece, addresses: list[int]) -> bytes:
    if isinstance(piece, PlacedDescriptor):
        return encode(piece.descriptor, addresses[piece.base[0]] + piece.base[1])
    return piece if isinstance(piece, bytes) else _value(piece, addresses).tobytes()


@lru_cache(maxsize=256)
def _load(cubin: str, entry: str) -> "cupy.RawKernel":
    import cupy

    return cupy.RawModule(path=cubin).get_function(entry)


def to_gpu(contents: "HostBytes | cupy.ndarray | int") -> "cupy.ndarray":
    """Bytes on the current GPU: an array that is there already, a copy, or that many zeros."""
    import cupy

    with reporting_full_memory():
        if isinstance(contents, int):
            return cupy.zeros(contents, np.uint8)
        return cupy.asarray(contents)


@contextmanager
def reporting_full_memory() -> Iterator[None]:
    """Turn each of CuPy's ways of running out of memory into a GpuLimitError."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or getattr(error, "status", 0) == _OUT_OF_MEMORY:
            raise GpuLimitError("The arrays don't fit in this GPU's free memory.") from None
        raise


@contextmanager
def _capturing(printed: list[str]) -> Iterator[None]:
    """A kernel prints to the C library's stdout, which a notebook's cell doesn't see in time."""
    flush = ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush
    sys.stdout.flush()
    flush(None)
    original = os.dup(1)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as file:
        os.dup2(file.fileno(), 1)
        try:
            yield
        finally:
            flush(None)
            os.dup2(original, 1)
            os.close(original)
        file.seek(0)
        printed[0] = file.read()
