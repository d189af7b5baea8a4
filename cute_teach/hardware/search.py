"""Counts the wavefronts of each candidate, and asks CuTe about the cheapest."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..algebra.errors import CuteError
from ..algebra.integers import is_power_of_two
from ..algebra.layout import Layout
from ..algebra.modes import size
from ..algebra.swizzled_layout import LayoutLike
from ..tensors.element_types import ElementType
from .answer import Padding, spelled
from .candidates import Candidate, as_matrix, panels, swizzles
from .counted_instructions import BANKS, WORD
from .traffic import CopySide, Patterns, Traffic

PATTERNS_PER_PARTITION = 400  # counting this many takes as long as asking CuTe for a partition


class Priced(NamedTuple):
    candidate: Candidate
    costs: tuple[int, ...]  # the wavefronts of each copy

    @property
    def total(self) -> int:
        return sum(self.costs)


@dataclass(frozen=True)
class Search:
    tile: Layout
    dtype: ElementType
    stages: int
    accesses: list[CopySide]
    plain: list[Traffic]  # what each access does in the tile as it was given

    @cached_property
    def vector(self) -> int:
        """The elements in the widest access."""
        return max(8 * max(each.width for each in self.plain) // self.dtype.storage_bits, 1)

    @cached_property
    def unswizzled(self) -> Priced:
        return self._price([Candidate(self.tile)], self._own_patterns)[0]

    @cached_property
    def ideals(self) -> list[int]:
        return [patterns.ideal for patterns in self._own_patterns]

    @cached_property
    def _own_patterns(self) -> list[Patterns]:
        return self._patterns(Candidate(self.tile))

    def best_layout(self) -> tuple[Priced, str]:
        """The cheapest layout that CuTe accepts, and a sentence on the conflicts it leaves."""
        best, ideal, tried = self.unswizzled, sum(self.ideals), []
        if best.total == ideal:
            return best, "The tile has no bank conflicts as it is."
        own, *narrower = panels(self.tile, self.vector)
        for group in [own], narrower:
            priced = [each for panel in group for each in self._price_panel(panel)]
            priced.sort(key=lambda each: (each.total, each.candidate.swizzle.bits))
            better = [each for each in priced if each.total < best.total]
            best = next((each for each in better if not self._objection(each.candidate)), best)
            if best.total == ideal:
                return best, "It leaves no bank conflicts."
            tried += priced
        return best, self._obstacle(best, tried)

    def _price_panel(self, panel: Candidate) -> list[Priced]:
        """The cost of this arrangement under each swizzle. Some that CuTe refuses are left out."""
        choosers = [i for i, access in enumerate(self.accesses) if access.chooses_width]
        if any(self._change(index, panel.layout()) for index in choosers):
            return []
        candidates = list(swizzles(panel, self.vector, self.dtype.storage_bits))
        patterns = self._patterns(panel) if panel.width else self._own_patterns
        if sum(len(each.repeats) for each in patterns) > PATTERNS_PER_PARTITION:
            candidates = [each for each in candidates if not self._refusal(each.layout())]
        return self._price(candidates, patterns) if candidates else []

    def _patterns(self, panel: Candidate) -> list[Patterns]:
        # A swizzle distributes over XOR, and XOR by a constant only renames the banks. So
        # instructions cost the same if their lanes differ from lane 0 in the same bits.
        moved = (panel.moved(each.starts, self.dtype.storage_bits) for each in self.plain)
        return [Patterns(each, x ^ x[:, :1]) for each, x in zip(self.plain, moved, strict=True)]

    def _price(self, candidates: list[Candidate], patterns: list[Patterns]) -> list[Priced]:
        """The candidates share one panel, in which the copies have these patterns."""
        bits, by_copy = self.dtype.storage_bits, []
        for each in patterns:
            offsets = each.arrays[0].astype(np.int64) * 8 // bits
            versions = [candidate.swizzle(offsets) * bits // 8 for candidate in candidates]
            by_copy.append(each.wavefronts(versions))
        return list(map(Priced, candidates, zip(*by_copy, strict=True)))

    def _objection(self, candidate: Candidate) -> str:
        """Why CuTe can't make the same copies in this layout, or nothing if it can."""
        layout = candidate.layout(self.stages)
        changes = (self._change(i, layout) for i in range(len(self.accesses)))
        return self._refusal(layout) or next(filter(None, changes), "")

    def _refusal(self, layout: LayoutLike) -> str:
        """Which copy can't partition this layout, if any."""
        for access in self._likeliest_to_refuse:
            if not access.can_partition(layout):
                return f"CuTe can't partition that for the {access.copy.brief}."
        return ""

    @cached_property
    def _likeliest_to_refuse(self) -> list[CopySide]:
        return sorted(self.accesses, key=lambda a: is_power_of_two(int(size(a.copy.layout_tv))))

    def _change(self, index: int, layout: LayoutLike) -> str:
        """How a copy's instruction would differ in this layout, if at all."""
        access, before = self.accesses[index], self.plain[index].op
        try:
            after = access.trace(layout).op
        except CuteError:
            return f"CuTe can't copy that with the {access.copy.brief}."
        return "" if after == before else f"CuTe would then turn {before} into {after}."

    def _obstacle(self, best: Priced, tried: list[Priced]) -> str:
        """Why no candidate that CuTe accepts is free of conflicts."""
        if (cheapest := min(tried, key=lambda each: each.total)).total < best.total:
            atom, objection = cheapest.candidate.atom, self._objection(cheapest.candidate)
            return (
                f"With {spelled(atom)} the copies would take {cheapest.total} wavefronts, "
                f"but {objection}"
            )
        for index, access in enumerate(self.accesses):
            if min(each.costs[index] for each in tried) > self.ideals[index]:
                return (
                    f"The {access.copy.brief} has conflicts in every layout that was tried and "
                    f"that CuTe can partition. {self._extent()} Try another thread layout."
                )
        return (
            "Each copy is free of conflicts in some layout that was tried, but of those that "
            f"CuTe can partition, no one layout suits them all. {self._extent()}"
        )

    def _extent(self) -> str:
        """A sentence on which candidates were tried."""
        own, *narrower = panels(self.tile, self.vector)
        return (
            "The search covered the tile's own order"
            + " and narrower panels" * bool(narrower)
            + f", with swizzles whose period divides {own.longest_period}"
            + f", and kept runs of {self.vector} elements whole" * (self.vector > 1)
            + "."
        )

    @property
    def pads(self) -> bool:
        """Whether the tile has lines that can be moved apart without splitting a vector."""
        matrix = as_matrix(self.tile)
        return matrix is not None and matrix.length % self.vector == 0

    def best_padding(self) -> tuple[Padding | None, tuple[int, ...]]:
        """The least padding with the fewest wavefronts, if any helps, and each copy's cost."""
        matrix, bits = as_matrix(self.tile), self.dtype.storage_bits
        if not (matrix and self.pads):
            return None, self.unswizzled.costs
        paddings, by_copy = range(0, BANKS * WORD, self.vector * bits // 8), []
        for each in self.plain:
            # Moving all lanes by whole words only renames the banks.
            arrays = each.starts, each.starts * 8 // bits // matrix.length
            patterns = Patterns(each, *(x - x[:, :1] // WORD * WORD for x in arrays))
            addresses, lines = patterns.arrays
            by_copy.append(patterns.wavefronts([addresses + n * lines for n in paddings]))
        priced = zip(paddings, zip(*by_copy, strict=True), strict=True)
        nbytes, costs = min(priced, key=lambda pair: sum(pair[1]))
        elements, extra = nbytes * 8 // bits, nbytes * matrix.lines * self.stages
        padding = Padding(elements, matrix.padded(elements, self.stages), extra, sum(costs))
        return padding if nbytes else None, costs
