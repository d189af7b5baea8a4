"""How much shared memory a block can have."""

from ..algebra.errors import CuteError

MAX_SHARED_BYTES = 227 * 1024  # the most that any GPU gives a block


def require_shared_room(kernel: str, nbytes: int) -> None:
    if nbytes > MAX_SHARED_BYTES:
        raise CuteError(
            f"{kernel} asks for {nbytes:,} bytes of shared memory, and no GPU gives a block more "
            f"than {MAX_SHARED_BYTES:,}.",
            fix="Use a smaller tile, or fewer stages.",
        )
