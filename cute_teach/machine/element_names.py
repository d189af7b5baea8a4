"""Names the element that lies at an address, for a finding to cite."""

import numpy as np

from ..algebra.layout import Layout, integer_modes, split
from ..algebra.modes import size
from ..algebra.tuples import IntTuple, crd2idx, idx2crd, product_each, wrap
from ..tensors.copying import each_element
from ..tensors.tensor import Tensor
from .events import Access
from .lanes import Place, at_place
from .lineage import has_name, name_of, trace_back, tuple_at


def name_element(access: Access, address: int, lane: Place) -> tuple[str, IntTuple | None]:
    """Words for the element at `address`, and its coordinate in the tensor it was cut from."""
    index = _index_at(access.tensor, address, lane) if access.tensor else None
    if access.tensor is None or index is None:
        return _name_by_address(access, address)
    root = access.tensor
    for cut, found, outside in trace_back(root, np.full((1, 1), index), same_elements=True):
        root, coordinate = cut.parent, tuple_at(found, lane)
        if at_place(outside, lane):  # further back, it would pass for another element
            if has_name(root):
                return f"{name_of(root)}{list(wrap(coordinate))}", coordinate
            return f"element {coordinate} of {name_of(root)}", coordinate
        index = int(crd2idx(coordinate, tuple_at(cut.extents, lane)))
    return name_by_index(root, index, lane)


def _name_by_address(access: Access, address: int) -> tuple[str, IntTuple | None]:
    """By the first of the buffer's tensors that holds the address, or else by counting on."""
    candidates = []
    for name, tensor in access.buffer.tensors.items():
        if (coordinate := _coordinate_at(tensor, address)) is not None:
            is_inside = all(0 <= i < n for i, n in zip(coordinate, tensor.array_shape, strict=True))
            candidates.append((not is_inside, f"{name}{list(coordinate)}", coordinate))
    if not candidates:
        return f"byte {address // 8:,} of {access.name}", None
    return min(candidates, key=lambda candidate: candidate[0])[1:]


def _coordinate_at(tensor: Tensor, address: int) -> tuple[int, ...] | None:
    """One entry for each top-level mode. The largest stride divides the offset first."""
    layout = tensor.layout
    if not isinstance(layout, Layout):
        return None
    offset = (address - int(tensor.pointer.address)) // tensor.pointer.dtype.storage_bits
    steps = []  # each stride, its top-level mode, and what one step adds to that mode's entry
    for mode, part in enumerate(split(layout)):
        weight = 1
        for extent, stride in integer_modes(part):
            steps += [(int(stride), mode, weight)] * bool(stride and (extent > 1 or stride == 1))
            weight *= int(extent)
    coordinate = [0] * len(tensor.array_shape)
    for stride, mode, weight in sorted(steps, reverse=True):
        if stride < 0:
            return None
        count, offset = divmod(offset, stride)
        coordinate[mode] += count * weight
    return None if offset else tuple(coordinate)


def name_by_index(tensor: Tensor, index: int, lane: Place) -> tuple[str, IntTuple]:
    coordinate, name = idx2crd(index, tuple_at(product_each(tensor.shape), lane)), name_of(tensor)
    is_single = at_place(size(tensor), lane) == 1
    return (name if is_single else f"{name}{list(wrap(coordinate))}"), coordinate


def _index_at(tensor: Tensor, address: int, lane: Place) -> int | None:
    offsets = each_element(tensor).offsets[:, 0]
    row, column = (i if n > 1 else 0 for i, n in zip(lane[-2:], offsets.shape[1:], strict=True))
    distance = address - at_place(tensor.pointer.address, lane) - offsets[:, row, column]
    matches = np.flatnonzero((distance >= 0) & (distance < tensor.pointer.dtype.storage_bits))
    return int(matches[0]) if len(matches) else None
