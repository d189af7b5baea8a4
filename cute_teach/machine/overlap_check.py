"""Finds a layout that gives two coordinates one address, when a kernel writes to both."""

from collections.abc import Hashable

import numpy as np

from ..algebra.arrays import Bools, Ints
from ..algebra.integers import value_of
from ..algebra.layout import Layout, integer_modes
from ..algebra.modes import plain_layout, size
from ..algebra.tuples import crd2idx
from ..tensors.tensor import Tensor
from .element_names import name_by_index
from .events import Access
from .findings import Culprits, Diagnosis, Kind, Reporter
from .lanes import Place, at_place
from .lineage import name_of, root_of, trace_back
from .store import Store
from .tensor_checks import active_elements, element_addresses


class OverlapCheck:
    """For one store, the coordinate through which each element of a doubtful layout was written."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.clashes: Bools | None = None  # by cell
        self._owners: dict[Hashable, Ints] = {}

    def write(self, access: Access, tensor: Tensor, reporter: Reporter) -> None:
        root, store = root_of(tensor), self.store
        if not may_overlap(plain_layout(root)):
            return
        count, bits = int(size(tensor)), tensor.pointer.dtype.storage_bits
        index, counts = _index_in_root(tensor, active_elements(access, count))
        addresses = element_addresses(tensor)
        counts = counts & (addresses >= 0) & (addresses < 8 * store.buffer.nbytes)
        spare = store.spare * store.unit // bits
        places = np.where(counts, (addresses + store.row_starts * store.unit) // bits, spare)
        index, places, counts = np.broadcast_arrays(index, places, counts)

        key = name_of(root), bits, str(root.layout), at_place(root.pointer.address, (0, 0))
        if key not in self._owners:
            self._owners[key] = np.full(spare + 1, -1)
        owners = self._owners[key]
        other = owners[places]
        owners[places] = index
        # Along a stride of 0, one statement stores once: CuTe drops the repeats.
        modes = integer_modes(plain_layout(tensor))
        if all(np.any(value_of(stride) != 0) or int(extent) == 1 for extent, stride in modes):
            other = np.where((other < 0) | (other == index), owners[places], other)
        clash = counts & (other >= 0) & (other != index)
        if not clash.any():
            return

        def explain(place: Place) -> Diagnosis:
            (mine, coordinate), (theirs, _) = (
                name_by_index(root, at_place(x, place), place) for x in (index, other)
            )
            return Diagnosis(
                f"writes {mine}, which has the same address as {theirs}",
                f"The layout {root.layout} gives two coordinates one offset, so one value "
                "overwrites the other. No barrier or wait can mend that.",
                "Make each stride at least the span of the modes with smaller strides. A stage's "
                "stride is the cosize of one stage.",
                coordinate,
            )

        culprits = Culprits(access, lambda: addresses, bits)
        reporter.flag(Kind.OVERLAPPING_LAYOUT, clash, explain, "element", culprits)
        if self.clashes is None:
            self.clashes = np.zeros(len(store.states), bool)
        first = places[clash] * bits // store.unit
        self.clashes[first[:, None] + np.arange(max(bits // store.unit, 1))] = True


def may_overlap(layout: Layout) -> bool:
    """False if each mode steps over all that the modes with smaller strides span."""
    modes = [(np.min(np.abs(value_of(d))), np.max(value_of(n))) for n, d in integer_modes(layout)]
    span = 1
    for stride, extent in sorted(modes):
        if extent > 1 and stride < span:
            return True
        span += (extent - 1) * stride
    return False


def _index_in_root(tensor: Tensor, active: Bools) -> tuple[Ints, Bools]:
    """Each element's 1-D index in the uncut tensor, and the active ones that lie inside it."""
    index = np.arange(len(active))[:, None, None]
    for cut, coordinate, outside in trace_back(tensor, index, same_elements=True):
        index, active = np.asarray(value_of(crd2idx(coordinate, cut.extents))), active & ~outside
    return index, active
