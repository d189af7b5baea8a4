"""Checks on how a kernel reached its right result: by which instructions, and at what cost."""

from ..machine.run import Run
from .checks import Wrong, require


def require_width(run: Run, bits: int, advice: str) -> None:
    """Every access to global memory has this width."""
    for cost in run.costs:
        require(
            cost.unit != "sectors" or cost.op.endswith(f".b{bits}"),
            f"The result is right, but {cost.tensor} is reached by {cost.op}. {advice}",
        )


def require_ideal_costs(
    run: Run, *, sectors: str, wavefronts: str = "", picture: object = None
) -> None:
    """No wasted sector and no bank conflict. The two strings are the advice for each."""
    for cost in run.costs:
        if cost.count is not None and cost.count > cost.ideal:
            raise Wrong(
                f"The result is right, but {'writing' if cost.writes else 'reading'} {cost.tensor} "
                f"takes {cost.count:,} {cost.unit}, where {cost.ideal:,} would do. "
                + (sectors if cost.unit == "sectors" else wavefronts),
                picture,
            )


def require_whole_sectors(run: Run, matrix_bytes: int) -> None:
    """Each sector is read once and written once. A lone thread's accesses are all "ideal" too."""
    needed = 2 * matrix_bytes // 32
    require(
        run.costs.sectors <= needed,
        f"The result is right, but it takes {run.costs.sectors:,} sectors, where {needed:,} hold "
        "both matrices. Let whole warps copy together, and move each element once.",
    )


def require_through_shared(run: Run) -> None:
    """Whatever the first block copies to global memory has been in shared memory on its way."""
    staged = set()  # the buffers whose latest data lies in shared memory, or came from there
    for step in run.trace().steps:
        if step.reads and step.writes:
            source, target = step.reads.buffer, step.writes.buffer
            if target.space == "gmem":
                require(
                    source in staged,
                    f"The result is right, but what line {step.line} writes to {target.name} has "
                    "not been through shared memory, and this exercise is about that trip.",
                    run,
                )
            elif target.space == "smem" or source in staged:
                staged.add(target)
            else:
                staged.discard(target)
