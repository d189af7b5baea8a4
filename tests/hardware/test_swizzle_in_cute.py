"""Real CuTe partitions and copies with the C++ that find_swizzle prints."""

import pytest

import cute_teach as cute
from cute_teach.cuda.compiler import compile_source
from cute_teach.cuda.toolchain import MissingToolError
from tests.hardware.swizzle_problems import NEED_PANELS, gemm_tile, thread_1876

KERNEL = """\
#include <cute/tensor.hpp>
using namespace cute;

__global__ void stage(void* from, void* to, int k) {{
  extern __shared__ char bytes[];
  {answer}
  auto sA = make_tensor(make_smem_ptr<{T}>((void*)bytes), layout);
  auto gA = make_tensor(make_gmem_ptr<{T}>(from), make_layout({shape}, LayoutRight{{}}));
  auto gB = make_tensor(make_gmem_ptr<{T}>(to), gA.layout());
  auto write = {write};
  auto read = {read};
  auto writer = write.get_slice(int(threadIdx.x));
  auto reader = read.get_slice(int(threadIdx.x));
  auto source = make_fragment_like<{T}>(writer.partition_S(gA));
  auto target = make_fragment_like<{T}>(reader.partition_D(gB));
  copy(writer.partition_S(gA), source);
  copy(write, {source}, writer.partition_D(sA)(_, _, _, k));
  __syncthreads();
  copy(read, reader.partition_S(sA)(_, _, _, k), target);
  copy(target, reader.partition_D(gB));
}}
"""


def compiled_instructions(problem, stages):
    shape, dtype, write, read = problem
    parts = {"shape": shape, "T": dtype, "write": write, "read": read}
    texts = {name: cute.to_cpp(part) for name, part in parts.items()}
    texts["source"] = "writer.partition_S(gA)" if write.atom.op.is_async else "source"
    source = KERNEL.format(answer=cute.find_swizzle(*problem, stages).cpp, **texts)
    try:
        return compile_source(source, "sm_90").instructions
    except MissingToolError as missing:
        pytest.skip(missing.what)


# The asker's own layout failed with 3 and 5 stages.
@pytest.mark.parametrize(
    ("problem", "stages"), [(thread_1876(256), 3), (thread_1876(1024), 5), (gemm_tile(384), 3)]
)
def test_real_cute_compiles_the_answer(problem, stages):
    shape, dtype, write, _ = problem
    calls = cute.size(shape) * dtype.bits // 128 // cute.size(write)
    assert compiled_instructions(problem, stages)["cp.async.cg", 128] == calls


@pytest.mark.parametrize("name", NEED_PANELS)
def test_real_cute_compiles_panels(name):
    assert compiled_instructions(NEED_PANELS[name], stages=3)
