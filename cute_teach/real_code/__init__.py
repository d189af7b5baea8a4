"""Kernels in real CuTe C++ and in NVIDIA's Python DSL. Their PTX runs on the simulator."""

from .cpp_kernels import cpp_kernel
from .dsl_kernels import dsl_kernel

__all__ = ["cpp_kernel", "dsl_kernel"]
