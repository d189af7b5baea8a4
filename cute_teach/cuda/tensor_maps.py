"""The driver's encoding of a TMA descriptor, which holds an address on the GPU."""

import ctypes

from ..algebra.errors import CuteError
from ..tensors.tma.descriptor import DESCRIPTOR_BYTES, FORMATS, TmaDescriptor


def encode(descriptor: TmaDescriptor, address: int) -> bytes:
    """What the descriptor leaves open is set as CuTe sets it."""
    from cuda.bindings import driver

    swizzle = f"{descriptor.swizzle}B" if descriptor.swizzle else "NONE"
    status, encoded = driver.cuTensorMapEncodeTiled(
        getattr(
            driver.CUtensorMapDataType, f"CU_TENSOR_MAP_DATA_TYPE_{FORMATS[descriptor.dtype.name]}"
        ),
        len(descriptor.shape),
        address,
        [driver.cuuint64_t(extent) for extent in descriptor.shape],
        [driver.cuuint64_t(stride) for stride in (*descriptor.strides, 0)],  # never an empty list
        [driver.cuuint32_t(extent) for extent in descriptor.box],
        [driver.cuuint32_t(1) for _ in descriptor.box],
        driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
        getattr(driver.CUtensorMapSwizzle, f"CU_TENSOR_MAP_SWIZZLE_{swizzle}"),
        driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        driver.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
    )
    if status != driver.CUresult.CUDA_SUCCESS:
        raise CuteError(f"The driver refuses {descriptor}: {status.name}.")
    return ctypes.string_at(encoded.getPtr(), DESCRIPTOR_BYTES)
