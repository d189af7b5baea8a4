"""The instructions that a copy can be made of, and which bits each thread gives and gets."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..algebra.errors import CuteError
from ..algebra.integers import as_static
from ..algebra.layout import Layout
from .element_types import ElementType, require_type, uint32_t, uint128_t, unsigned
from .pointers import Space

__all__ = [
    "SM80_CP_ASYNC_CACHEALWAYS",
    "SM80_CP_ASYNC_CACHEALWAYS_ZFILL",
    "SM80_CP_ASYNC_CACHEGLOBAL",
    "SM80_CP_ASYNC_CACHEGLOBAL_ZFILL",
    "AutoVectorizingCopy",
    "AutoVectorizingCopyWithAssumedAlignment",
    "DefaultCopy",
    "SM75_U16x2_LDSM_T",
    "SM75_U16x4_LDSM_T",
    "SM75_U16x8_LDSM_T",
    "SM75_U32x1_LDSM_N",
    "SM75_U32x2_LDSM_N",
    "SM75_U32x4_LDSM_N",
    "SM90_U16x2_STSM_T",
    "SM90_U16x4_STSM_T",
    "SM90_U16x8_STSM_T",
    "SM90_U32x1_STSM_N",
    "SM90_U32x2_STSM_N",
    "SM90_U32x4_STSM_N",
    "UniversalCopy",
]

WARP = 32  # lanes


@dataclass(frozen=True, repr=False)
class CopyOp:
    """`src` and `dst` map (thread, bit of its operand) to a bit of all that one call moves."""

    name: str
    argument: ElementType | int | None
    instruction: str  # in full, as in "cp.async.cg.b128"
    src: Layout
    dst: Layout
    src_registers: tuple[ElementType, int]
    dst_registers: tuple[ElementType, int]
    capability: int = 0  # the oldest GPU that has it: 80 is sm_80
    family: str = "ld/st"  # the instruction's name in PTX, for messages
    src_space: Space | None = None  # the only memory that it can read, or None for any
    dst_space: Space | None = None  # the only memory that it can write, or None for any
    chooses_width: bool = False  # `copy` picks the widest access that the layouts allow
    is_async: bool = False  # the data arrives only after a commit and a wait
    zero_fills: bool = False  # where the predicate is false, it writes zeros
    matrices: int = 0  # how many 8x8 matrices a warp moves at once
    transposes: bool = False  # each matrix is transposed on the way
    is_tma: bool = False  # one call moves a whole box, which a descriptor lays out

    @property
    def is_warp_wide(self) -> bool:
        """Whether all lanes of a warp make one call together, and exchange their data."""
        return self.matrices > 0

    @property
    def bits(self) -> int:
        """The width of one thread's access to memory."""
        return max(self.src_registers[0].bits, self.dst_registers[0].bits)

    @property
    def reference(self) -> Layout:
        """The side whose values a TiledCopy's layout speaks of: the one in registers."""
        return self.dst if self.dst_space == "rmem" else self.src

    def __repr__(self) -> str:
        return self.name if self.argument is None else f"{self.name}({self.argument})"


def UniversalCopy(dtype: ElementType) -> CopyOp:
    """One ordinary load and one store of `dtype`."""
    if require_type(dtype).bits < 8:
        raise CuteError(
            f"UniversalCopy can't move a {dtype}, which CuTe counts as {dtype.bits} bits.",
            why="The smallest load or store is a byte.",
            fix=f"Move several at once: Copy_Atom(UniversalCopy(uint8_t), {dtype}).",
            assertion="sizeof_bits_v<S> >= 8",
        )
    bits, operand = Layout((1, dtype.bits)), (dtype, 1)
    return CopyOp("UniversalCopy", dtype, "ld/st", bits, bits, operand, operand)


def AutoVectorizingCopyWithAssumedAlignment(bits: int = 128) -> CopyOp:
    """`copy` picks the widest load that the layouts allow, trusting pointers to this alignment."""
    if as_static(bits, "the alignment") not in (8, 16, 32, 64, 128):
        raise CuteError(
            f"There is no load of {bits} bits to align to.",
            fix="Give the alignment in bits: 8, 16, 32, 64 or 128.",
            assertion="Expected MaxVecBits to be 8 or 16 or 32 or 64 or 128 for alignment and "
            "performance.",
        )
    one, operand = Layout((1, 1)), (unsigned(bits), 1)
    name = "AutoVectorizingCopyWithAssumedAlignment"
    return CopyOp(name, bits, "ld/st", one, one, operand, operand, chooses_width=True)


AutoVectorizingCopy = AutoVectorizingCopyWithAssumedAlignment(128)
DefaultCopy = AutoVectorizingCopyWithAssumedAlignment(8)


def _cp_async(name: str, dtype: ElementType) -> CopyOp:
    cache, widths = ("cg", (128,)) if "CACHEGLOBAL" in name else ("ca", (32, 64, 128))
    if require_type(dtype).bits not in widths:
        raise CuteError(
            f"{name} can't move a {dtype}, which has {dtype.bits} bits.",
            why="cp.async moves 32, 64 or 128 bits, and only 128 if it bypasses L1 (CACHEGLOBAL).",
            fix="Use uint128_t, or SM80_CP_ASYNC_CACHEALWAYS with uint32_t or uint64_t.",
            assertion="cp.async sizeof(TS) is not supported",
        )
    return replace(
        UniversalCopy(dtype),
        name=name,
        instruction=f"cp.async.{cache}.b{dtype.bits}",
        capability=80,
        family="cp.async",
        src_space="gmem",
        dst_space="smem",
        is_async=True,
        zero_fills=name.endswith("ZFILL"),
    )


def SM80_CP_ASYNC_CACHEALWAYS(dtype: ElementType) -> CopyOp:
    """Global to shared memory in the background, 32, 64 or 128 bits at a time."""
    return _cp_async("SM80_CP_ASYNC_CACHEALWAYS", dtype)


def SM80_CP_ASYNC_CACHEGLOBAL(dtype: ElementType) -> CopyOp:
    """Global to shared memory in the background, 128 bits at a time, past the L1 cache."""
    return _cp_async("SM80_CP_ASYNC_CACHEGLOBAL", dtype)


def SM80_CP_ASYNC_CACHEALWAYS_ZFILL(dtype: ElementType) -> CopyOp:
    """As without _ZFILL, but where the predicate is false it writes zeros."""
    return _cp_async("SM80_CP_ASYNC_CACHEALWAYS_ZFILL", dtype)


def SM80_CP_ASYNC_CACHEGLOBAL_ZFILL(dtype: ElementType) -> CopyOp:
    """As without _ZFILL, but where the predicate is false it writes zeros."""
    return _cp_async("SM80_CP_ASYNC_CACHEGLOBAL_ZFILL", dtype)


def _matrix_ops(count: int, transposed: bool) -> tuple[CopyOp, CopyOp]:
    """ldmatrix and stmatrix for `count` matrices, each 8 rows of 128 bits."""
    # Each of the first 8 * count lanes points at a row. The other lanes' pointers go unused.
    rows = Layout((WARP, 128), (128, 1))
    if count < 4:
        rows = Layout(((8 * count, 4 // count), 128), ((128, 0), 1))
    # Of each matrix a lane holds two 16-bit values: neighbours in a row, or else in a column.
    lanes, lane_step = ((4, 8), (256, 16)) if transposed else (WARP, 32)
    values = [(16, 1), (2, 128)] if transposed else [(32, 1)]
    values += [(count, 1024)] * (count > 1)
    extents, steps = zip(*values, strict=True) if len(values) > 1 else values[0]
    held = Layout((lanes, extents), (lane_step, steps))

    size, suffix = (f"U16x{2 * count}", "T") if transposed else (f"U32x{count}", "N")
    row, registers = (uint128_t, 1), (uint32_t, count)
    load = CopyOp(
        f"SM75_{size}_LDSM_{suffix}",
        None,
        f"ldmatrix.x{count}",
        rows,
        held,
        row,
        registers,
        capability=75,
        family="ldmatrix",
        src_space="smem",
        dst_space="rmem",
        matrices=count,
        transposes=transposed,
    )
    store = CopyOp(
        f"SM90_{size}_STSM_{suffix}",
        None,
        f"stmatrix.x{count}",
        held,
        rows,
        registers,
        row,
        capability=90,
        family="stmatrix",
        src_space="rmem",
        dst_space="smem",
        matrices=count,
        transposes=transposed,
    )
    return load, store


SM75_U32x1_LDSM_N, SM90_U32x1_STSM_N = _matrix_ops(1, transposed=False)
SM75_U32x2_LDSM_N, SM90_U32x2_STSM_N = _matrix_ops(2, transposed=False)
SM75_U32x4_LDSM_N, SM90_U32x4_STSM_N = _matrix_ops(4, transposed=False)
SM75_U16x2_LDSM_T, SM90_U16x2_STSM_T = _matrix_ops(1, transposed=True)
SM75_U16x4_LDSM_T, SM90_U16x4_STSM_T = _matrix_ops(2, transposed=True)
SM75_U16x8_LDSM_T, SM90_U16x8_STSM_T = _matrix_ops(4, transposed=True)
