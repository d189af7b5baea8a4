"""Lays a kernel's `shared_memory` calls end to end in the block's one array."""

import ast

from ..algebra.errors import CuteError
from .checked_kernel import CheckedKernel

ALIGNMENT = 128
MAX_SHARED_BYTES = 227 * 1024  # the most that any GPU gives a block


def place_shared_memory(checked: CheckedKernel) -> None:
    for call, storage in checked.storage.items():
        if storage.space == "smem" and isinstance(call, ast.Call):
            storage.name = storage.name or f"the shared memory of line {call.lineno}"
            checked.shared_offsets[call] = -(-checked.shared_bytes // ALIGNMENT) * ALIGNMENT
            checked.shared_bytes = checked.shared_offsets[call] + storage.nbytes
    if checked.shared_bytes > MAX_SHARED_BYTES:
        raise CuteError(
            f"{checked.program.name} asks for {checked.shared_bytes:,} bytes of shared memory, and "
            f"no GPU gives a block more than {MAX_SHARED_BYTES:,}.",
            fix="Use a smaller tile, or fewer stages.",
        )
