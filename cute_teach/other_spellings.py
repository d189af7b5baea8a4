"""Points from a name of CuTe C++ or of NVIDIA's Python DSL to what this package calls it."""

import difflib
import re
from collections.abc import Sequence

# A pattern for their names, and what to write here.
_POINTERS = {
    r"make_(shape|stride|coord|tile|tuple|step|int_tuple)|Shape|Stride|Coord|Tile|Step|IntTuple": (
        "a plain tuple, such as (4, 8)"
    ),
    r"Int|C|_m?\d+|constant|Constexpr|const_expr": "a plain int, which is static",
    r"_|X|Underscore": "None",
    r"GenColMajor": "cute.LayoutLeft",
    r"GenRowMajor": "cute.LayoutRight",
    r"make_swizzle|Sw": "cute.Swizzle(B, M, S)",
    r"make_composed_layout": "cute.composition(swizzle, offset, layout)",
    r"ScaledBasis|make_basis_like": "scale * cute.E(mode)",
    r"get_nonswizzle_portion": "layout.inner",
    r"get_swizzle_portion": "layout.swizzle",
    r"layout": "tensor.layout, or cute.get(layout, mode)",
    r"filter": "cute.coalesce(cute.filter_zeros(x))",
    r"slice_?|slice_and_offset": "x(coordinate), with None for each mode that stays",
    r"product|size_v": "cute.size(x)",
    r"cosize_v": "cute.cosize(layout)",
    r"rank_v": "cute.rank(x)",
    r"size_in_bytes": "cute.cosize(layout) * dtype.bits // 8",
    r"sizeof_bits(_v)?": "dtype.bits",
    r"round_up": "cute.ceil_div(n, step) * step",
    r"append_ones": "cute.append(layout, cute.Layout(1))",
    r"prepend_ones": "cute.prepend(layout, cute.Layout(1))",
    r"recast_(tensor|ptr)": "cute.recast(tensor, dtype)",
    r"recast_layout": "cute.upcast(layout, factor) or cute.downcast(layout, factor)",
    r"make_ptr": "cute.make_gmem_ptr(dtype) or cute.make_smem_ptr(dtype)",
    r"make_(fragment|rmem_tensor|rmem_ptr)": "cute.make_tensor(dtype, shape)",
    r"make_rmem_tensor_like": "cute.make_fragment_like(tensor)",
    r"make_(coord|counting)_tensor": "cute.make_identity_tensor(shape)",
    r"domain_offset": "cute.make_tensor(tensor.pointer + tensor.layout(coordinate), tensor.layout)",
    r"inner_partition": "cute.local_tile(tensor, tiler, coordinate)",
    r"outer_partition": "cute.local_partition(tensor, threads, index)",
    r"from_dlpack|runtime": "cute.from_numpy(array)",
    r"make_copy_atom|CopyAtom|Copy_Traits": "cute.Copy_Atom(instruction, dtype)",
    r"nvgpu|cpasync|Copy(Universal|G2S)Op|(Ld|St)Matrix\w+": (
        "the instruction's C++ name, such as cute.UniversalCopy(cute.uint128_t), "
        "cute.SM80_CP_ASYNC_CACHEGLOBAL(cute.uint128_t) or cute.SM75_U32x4_LDSM_N"
    ),
    r"make_tiled_copy_tv": "cute.make_tiled_copy(atom, threads, values)",
    r"make_layout_tv": "the .tiler and .layout_tv of cute.make_tiled_copy(atom, threads, values)",
    r"ThrCopy|ThrMMA|ThrMma": "tiled.get_slice(thread)",
    r"make_mma_atom|MmaAtom|MMA_Traits": "cute.MMA_Atom(instruction)",
    r"TiledMma": "cute.make_tiled_mma(instruction, atom_layout, tile)",
    r"make_tiled_tma_atom\w*": "cute.make_tma_atom(instruction, tensor, shared_layout, tiler)",
    r"Layout_(K|MN)_\w+_Atom": r"cute.GMMA.\g<0>(dtype)",
    r"autovec_copy|basic_copy": "cute.copy(source, destination)",
    r"basic_copy_if": "cute.copy_if(predicate, source, destination)",
    r"print|printf|pretty_str": "Python's print(x), or cute.to_text(x)",
    r"print_(layout|latex|svg)": "cute.show(x)",
    r"jit": "@cute.kernel, or cute.dsl_kernel(function) for a function of NVIDIA's DSL",
    r"compile": "kernel.compile(...)",
    r"arch|thread_idx|block_idx|block_dim|grid_dim": (
        "cute.threadIdx, cute.blockIdx, cute.blockDim, cute.gridDim or cute.syncthreads()"
    ),
    r"sync_threads|barrier": "cute.syncthreads()",
    r"cp_async_commit_group": "cute.cp_async_fence()",
    r"cp_async_wait_(group|all)": "cute.cp_async_wait(groups)",
    r"SmemAllocator|array_aligned|ArrayEngine": "cute.shared_memory(dtype, count)",
    r"half|Float16|float16_t": "cute.half_t",
    r"BFloat16": "cute.bfloat16_t",
    r"TFloat32": "cute.tfloat32_t",
    r"float": "cute.float32_t",
    r"double": "cute.float64_t",
    r"Float(32|64)": r"cute.float\1_t",
    r"Int(4|8|16|32|64)": r"cute.int\1_t as a type, or cute.dyn(n) for a run-time integer",
    r"Uint(8|16|32|64|128)": r"cute.uint\1_t",
    r"Boolean|bool": "cute.bool_t",
    r"(uint[124]|int4)b_t": r"cute.\1_t",
}


def pointer_for(name: str, ours: Sequence[str] = ()) -> str:
    """A sentence to follow "has no attribute", or nothing. A typo is matched among `ours`.

    >>> pointer_for("make_shape")
    'In cute_teach, write a plain tuple, such as (4, 8).'
    """
    for pattern, spelling in _POINTERS.items():
        if found := re.fullmatch(pattern, name):
            return f"In cute_teach, write {found.expand(spelling)}."
    close = difflib.get_close_matches(name, ours, 1, 0.8)
    return f"Did you mean cute.{close[0]}?" if close else ""
