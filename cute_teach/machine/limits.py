"""How much the simulator takes on. Within these it stays under 1 GB."""

from ..algebra.errors import CuteError
from ..language.survey import Survey

MAX_ELEMENTS = 1 << 25  # in all arrays together: two of 4096 x 4096
MAX_BYTES = 1 << 27
MAX_THREADS = 1 << 24
MAX_MOVED = 1 << 28  # cells, over all copy statements
MAX_AT_ONCE = 1 << 21  # cells that one block moves in one statement, or holds in registers
MAX_SHARED = 1 << 34  # cells, over all blocks
MAX_STEPS = 1 << 20  # statements carried out, each for a batch of blocks. This many take minutes
BATCH = 1 << 18  # cells: few enough to stay in the processor's cache


def blocks_per_batch(survey: Survey) -> int:
    return survey.blocks_at_once(BATCH * survey.unit)


def require_within_limits(survey: Survey) -> None:
    geometry, unit = survey.geometry, survey.unit
    arrays = survey.in_space("gmem")
    # An array that is both read and written needs twice the bookkeeping.
    cells = sum(8 * b.nbytes // unit * (1 + (b.is_read and b.is_written)) for b in arrays)
    threads = geometry.blocks * geometry.threads
    registers = 8 * sum(buffer.nbytes for buffer in survey.in_space("rmem"))
    at_once = max(survey.widest_statement, registers) * geometry.threads // unit
    batches = -(-geometry.blocks // blocks_per_batch(survey))
    pieces = f"pieces of {unit} bits (its narrowest access)"
    for amount, limit, what in (
        (sum(buffer.nbytes for buffer in arrays), MAX_BYTES, "bytes in its arrays"),
        (cells, MAX_ELEMENTS, f"{pieces} in its arrays, counting twice those read and written"),
        (threads, MAX_THREADS, "threads"),
        (threads * survey.bits_per_thread // unit, MAX_MOVED, f"{pieces} to move"),
        (at_once, MAX_AT_ONCE, f"{pieces} for one block in one statement"),
        (geometry.blocks * 8 * survey.facts.shared_bytes // unit, MAX_SHARED, f"{pieces} shared"),
        (batches * survey.steps, MAX_STEPS, "steps to take, one after another"),
    ):
        if amount > limit:
            raise CuteError(
                f"This run is too large to simulate: it has {amount:,} {what}, and the limit is "
                f"{limit:,}.",
                why="A view of an array counts as the whole array." if "arrays" in what else "",
                fix="Simulate a few tiles' worth, which shows the same mistakes. launch and bench "
                "take any size.",
            )
