"""The memory instructions whose cost is known, by their PTX names."""

from dataclasses import dataclass

from ..algebra.errors import CuteError
from ..tensors.copy_ops import WARP

BANKS = 32
WORD = 4  # bytes that a bank serves at a time
SECTOR = 32  # bytes that global memory serves at a time
LINE = 128  # bytes in a cache line
MATRIX_ROWS = 8  # row addresses that ldmatrix and stmatrix take for each matrix


@dataclass(frozen=True)
class CountedInstruction:
    """What a name such as "ld.shared.b32" says. Other code reads these fields, not the name."""

    name: str
    width: int  # bytes at each lane's address
    spaces: tuple[str, ...]
    matrices: int = 0  # how many 8x8 matrices ldmatrix or stmatrix moves
    pairs_lanes: bool = False  # two lanes that read one address may count as one
    skips_l1: bool = False  # the data goes past the L1 cache

    @property
    def lanes(self) -> int:
        """The first lanes, whose addresses are used."""
        return MATRIX_ROWS * self.matrices or WARP

    @property
    def group(self) -> int:
        """How many lanes shared memory serves together: as many as could fill the banks once."""
        return min(WARP, BANKS * WORD // self.width)


def _all_instructions() -> list[CountedInstruction]:
    plain = [
        CountedInstruction(
            f"{verb}.{space}.b{8 * width}",
            width,
            (space,),
            pairs_lanes=(verb, space) == ("ld", "shared") and width > WORD,
        )
        for verb in ("ld", "st")
        for space in ("shared", "global")
        for width in (1, 2, 4, 8, 16)
    ]
    matrix = [
        CountedInstruction(f"{verb}matrix.x{count}{trans}", 16, ("shared",), matrices=count)
        for verb in ("ld", "st")
        for count in (1, 2, 4)
        for trans in ("", ".trans")
    ]
    asynchronous = [
        CountedInstruction(
            f"cp.async.{cache}.b{8 * width}", width, ("global", "shared"), skips_l1=cache == "cg"
        )
        for cache, width in (("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16))
    ]
    return plain + matrix + asynchronous


INSTRUCTIONS = {instruction.name: instruction for instruction in _all_instructions()}


def is_counted(op: str) -> bool:
    """Whether the wavefronts of `op` follow from its shared addresses. Not so for cp.async."""
    return op in INSTRUCTIONS and INSTRUCTIONS[op].spaces == ("shared",)


def find_instruction(op: str, space: str) -> CountedInstruction:
    """The instruction named `op`, whose cost in `space`, "shared" or "global", must be known."""
    instruction = INSTRUCTIONS.get(op.strip()) if isinstance(op, str) else None
    if instruction is None:
        known = ", ".join(name for name in INSTRUCTIONS if is_counted(name) == (space == "shared"))
        raise CuteError(f"{op!r} is not a known memory instruction.", fix=f"one of {known}.")
    if space not in instruction.spaces:
        other = "sectors" if space == "shared" else "wavefronts"
        raise CuteError(
            f"{instruction.name} does not touch {space} memory.",
            why="Shared memory costs wavefronts, and global memory costs sectors.",
            fix=f'{other}("{instruction.name}", addresses).',
        )
    if space == "shared" and not is_counted(instruction.name):
        raise CuteError(
            f"The shared side of {instruction.name} isn't counted.",
            why="On an H100 the wavefronts of cp.async.ca depend on the global addresses too, "
            "and cp.async.cg writes by a path that the wavefront counter doesn't see.",
            fix=f'"st.shared.b{8 * instruction.width}" shows whether these addresses share banks.',
        )
    return instruction
