"""Stored numbers and the arrays behind pointers. The bits are those of CuTe's C++ under g++."""

import numpy as np
import pytest

import cute_teach as cute

NAN, INF = float("nan"), float("inf")


def stored(dtype, value):
    memory = np.zeros(16, np.uint8)
    cute.make_tensor(cute.make_gmem_ptr(dtype, memory), 1)[0] = value
    return int.from_bytes(memory.tobytes(), "little")


@pytest.mark.parametrize(
    ("value", "half", "bfloat"),
    [
        (NAN, 0x7FFF, 0x7FFF),
        (-NAN, 0x7FFF, 0x7FFF),
        (np.uint32(0x7F800001).view(np.float32), 0x7FFF, 0x7FFF),
        (-INF, 0xFC00, 0xFF80),
        (65519.9, 0x7BFF, 0x4780),
        (65520.0, 0x7C00, 0x4780),
        (3.4e38, 0x7C00, 0x7F80),
        (-1e39, 0xFC00, 0xFF80),
        (1 + 2**-11 + 2**-40, 0x3C00, 0x3F80),  # rounding to a float first makes these two ties
        (1 + 2**-8 + 2**-40, 0x3C04, 0x3F80),
        (2**-25, 0x0000, 0x3300),
        (1.5 * 2**-24, 0x0002, 0x33C0),
        (-1e-10, 0x8000, 0xAEDC),
        (16842753, 0x7C00, 0x4B80),
    ],
)
def test_16_bit_floats_get_the_bits_of_cutes_cast(value, half, bfloat):
    assert (stored(cute.half_t, value), stored(cute.bfloat16_t, value)) == (half, bfloat)


@pytest.mark.parametrize(
    ("dtype", "value", "bits"),
    [
        (cute.float32_t, -NAN, 0xFFC00000),
        (cute.float32_t, 1e39, 0x7F800000),
        (cute.half_t, np.uint16(0x7E01).view(np.float16), 0x7E01),  # no cast, so no change
        (cute.int8_t, -2.9, 0xFE),
        (cute.uint8_t, -0.5, 0),
        (cute.uint8_t, 257, 1),
        (cute.uint64_t, 2.0**63, 2**63),
        (cute.uint128_t, 2**100 + 1, 2**100 + 1),
        (cute.uint128_t, 2.5, 2),
        (cute.uint128_t, -1, 2**64 - 1),
        (cute.bool_t, NAN, 1),
    ],
)
def test_other_casts(dtype, value, bits):
    assert stored(dtype, value) == bits


@pytest.mark.parametrize("dtype", [cute.int32_t, cute.uint8_t, cute.int4_t, cute.uint128_t])
@pytest.mark.parametrize("value", [NAN, INF, -1e10, 1e39, 2**128, 10**400], ids=range(6))
def test_a_cast_that_cpp_leaves_undefined_is_refused(dtype, value):
    with pytest.raises(cute.CuteError):
        stored(dtype, value)


@pytest.mark.parametrize("make_ptr", [cute.make_gmem_ptr, cute.make_smem_ptr])
@pytest.mark.parametrize(
    ("dtype", "fitting", "refused"),
    [
        (cute.float32_t, "f4 u4 u1", ">f4 >u4 f8 f2 i4 u8 i1 c8 ? S4"),
        (cute.int32_t, "i4 u4 u1", ">i4 f4 i8 m8"),
        (cute.half_t, "f2 u2 u1", "f4 i2"),
        (cute.bfloat16_t, "u2 i2 u1", "f2 f4 i8 >u2"),
        (cute.uint8_t, "u1 ?", "f8 i8 u4"),
        (cute.bool_t, "? u1", "i8 f4"),
        (cute.uint1_t, "u1 i1 u4", "f4 >u4"),
        (cute.uint128_t, "u1 u4 u8", "f4 >u8"),
    ],
)
def test_an_array_must_fit_its_pointer(make_ptr, dtype, fitting, refused):
    for held in fitting.split():
        assert make_ptr(dtype, np.zeros(16, held)).dtype == dtype
    for held in refused.split():
        with pytest.raises(cute.CuteError):
            make_ptr(dtype, np.zeros(16, held))
