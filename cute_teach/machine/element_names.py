"""Names the element that lies at an address, for a finding to cite."""

import numpy as np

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
        return f"byte {address // 8} of {access.name}", None
    root = access.tensor
    for cut, found, outside in trace_back(root, np.full((1, 1), index), same_elements=True):
        root, coordinate = cut.parent, tuple_at(found, lane)
        if at_place(outside, lane):  # further back, it would pass for another element
            if has_name(root):
                return f"{name_of(root)}{list(wrap(coordinate))}", coordinate
            return f"element {coordinate} of {name_of(root)}", coordinate
        index = int(crd2idx(coordinate, tuple_at(cut.extents, lane)))
    return name_by_index(root, index, lane)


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
