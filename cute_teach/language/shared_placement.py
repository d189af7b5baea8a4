"""Lays a kernel's `shared_memory` calls end to end in the block's one array."""

import ast

from ..hardware.shared_limit import require_shared_room
from .checked_kernel import CheckedKernel

ALIGNMENT = 128


def place_shared_memory(checked: CheckedKernel) -> None:
    for call, storage in checked.storage.items():
        if storage.space == "smem" and isinstance(call, ast.Call):
            storage.name = storage.name or f"the shared memory of line {call.lineno}"
            checked.shared_offsets[call] = -(-checked.shared_bytes // ALIGNMENT) * ALIGNMENT
            checked.shared_bytes = checked.shared_offsets[call] + storage.nbytes
    require_shared_room(checked.program.name, checked.shared_bytes)
