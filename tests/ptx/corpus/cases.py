"""How a kernel of the corpus is described, and how it is simulated."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

import cute_teach as cute
from cute_teach.kernel import Request

COUNTERS = "shared_loads", "shared_stores", "global_loads", "global_stores"


def numbers(dtype, count, low=-99, high=100):
    """Scattered whole numbers, by a rule that no release of NumPy changes."""
    mixed = (np.arange(1, count + 1) ** 2 * 2654435761 >> 11) % (high - low)
    return (low + mixed).astype(dtype)


@dataclass(frozen=True)
class Mistake:
    """`old` becomes `new` where it first stands after the kernel's name.

    Each of `finds` is a kind of finding, with a part of a statement on which it must be reported.
    """

    name: str
    old: str
    new: str
    finds: dict[str, str]
    might_hang: bool = False


@dataclass(frozen=True)
class Case:
    file: str
    kernel: str
    args: tuple
    block: int | tuple
    grid: int | tuple = 1
    shared: int = 0
    mistakes: list[Mistake] = field(default_factory=list)
    planted: Mistake | None = None

    @property
    def name(self):
        return f"{self.kernel}: {self.planted.name}" if self.planted else self.kernel

    @property
    def source(self):
        text = (Path(__file__).parent / self.file).read_text()
        if not self.planted:
            return text
        start = re.search(rf"void {self.kernel.partition('<')[0]}\(", text).start()
        assert self.planted.old in text[start : text.index("\n}", start)], self.name
        return text[:start] + text[start:].replace(self.planted.old, self.planted.new, 1)

    def with_each_mistake(self):
        return [replace(self, mistakes=[], planted=mistake) for mistake in self.mistakes]

    def fresh_args(self):
        return tuple(arg.copy() if isinstance(arg, np.ndarray) else arg for arg in self.args)

    def job(self):
        request = Request(self.fresh_args(), self.grid, self.block, self.shared)
        return cute.cpp_kernel(self.source, self.kernel).job(request)

    def simulate(self):
        """The run, and its arrays afterwards."""
        kernel, args = cute.cpp_kernel(self.source, self.kernel), self.fresh_args()
        run = kernel.simulate(*args, grid=self.grid, block=self.block, shared=self.shared)
        return run, [arg for arg in args if isinstance(arg, np.ndarray)]


def digest(arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def predicted_counters(run):
    """The run's costs, summed as Nsight Compute sums them, less any sum with an uncounted part."""
    totals, uncounted = Counter(dict.fromkeys(COUNTERS, 0)), set()
    for cost in run.costs:
        space = "shared" if cost.unit == "wavefronts" else "global"
        counter = f"{space}_{'stores' if cost.writes else 'loads'}"
        totals[counter] += cost.count or 0
        if cost.count is None:
            uncounted.add(counter)
    return {counter: total for counter, total in totals.items() if counter not in uncounted}
