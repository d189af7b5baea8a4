"""A tensor's values as `cute::print_tensor` lays them out."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..algebra.errors import CuteError
from ..algebra.integers import Dyn
from ..algebra.text import to_text
from .tensor import Tensor, require_tensor

__all__ = ["print_tensor"]

MAX_PRINTED = 1 << 16

_FORMATS = {
    "{:3d}": ("bool_t", "uint1_t"),
    "{:5d}": ("uint2_t", "uint4_t", "int4_t", "int32_t", "uint32_t", "int64_t", "uint64_t"),
    "{:8.2f}": ("half_t", "bfloat16_t"),
    "{:10.2e}": ("float32_t", "tfloat32_t"),
    "{:11.3e}": ("float64_t",),
}


def require_printable(tensor: Tensor) -> list[int]:
    extents = list(require_tensor(tensor, "What is printed").array_shape)
    if len(extents) > 4 or np.prod(extents) > MAX_PRINTED:
        raise CuteError(
            f"print_tensor shows up to 4 modes and {MAX_PRINTED:,} elements, not {extents}.",
            fix="Print a slice or a tile of it.",
        )
    return extents


def tensor_text(tensor: Tensor) -> str:
    extents = require_printable(tensor)
    if tensor.holds_coordinates:
        cells = [f"  {to_text(tensor(Dyn(i)))}" for i in range(int(np.prod(extents)))]
    else:
        name = tensor.pointer.dtype.name
        form = next((form for form, names in _FORMATS.items() if name in names), "  {}")
        cells = [form.format(value) for value in np.asarray(tensor).ravel(order="F").tolist()]
    return f"{tensor}:\n" + _table(np.array(cells).reshape(extents, order="F"))


def _table(cells: NDArray[np.str_]) -> str:
    if cells.ndim <= 2:
        return "".join("".join(np.ravel(row)) + "\n" for row in cells)
    rule = ("-" if cells.ndim == 3 else "=") * 5 * int(cells.shape[1]) + "\n"
    return rule.join(_table(cells[..., k]) for k in range(cells.shape[-1]))


def print_tensor(tensor: Tensor) -> None:
    """Print the logical view: element (m, n) in row m and column n, wherever it is stored."""
    print(tensor_text(tensor), end="")
