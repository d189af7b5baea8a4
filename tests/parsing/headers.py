"""C++ that only a compiler can read. Tests share these texts, so that each compiles once."""

TRAITS = """#pragma once
#include <type_traits>
#include "cute/tensor.hpp"
#include "our_project/helpers.h"
#include <cutlass/numeric_types.h>

namespace demo {
using namespace cute;

template <class T> struct Words { using Widest = cute::uint128_t; };

template <int kRows, int kColumns, int kDepth, int kWarps, class T = cutlass::half_t>
struct Traits : Words<T> {
  using Element = T;
  static constexpr int kPanel = std::min(kDepth, kDepth % 64 == 0 ? 64 : 32);
  static_assert(kRows % 16 == 0, "whole warps");
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  using LoadOp = SM80_CP_ASYNC_CACHEGLOBAL<typename Words<T>::Widest>;
#else
  using LoadOp = DefaultCopy;
#endif
  using Epilogue = our_project::Epilogue<T>;
  using Staged = typename Epilogue::Tile;
  using Plain = Layout<Shape<Int<kRows>, Int<kPanel>>, Stride<Int<kPanel>, _1>>;
  using Brick = decltype(composition(Swizzle<3, 3, 3>{},
                                     Layout<Shape<_8, Int<kPanel>>, Stride<Int<kPanel>, _1>>{}));
  using SmemLayoutQ = decltype(tile_to_shape(Brick{}, Shape<Int<kRows>, Int<kDepth>>{}));
  using Hopper = GMMA::Layout_K_SW128_Atom<T>;
  using Mma = TiledMMA<MMA_Atom<SM80_16x8x16_F32F16F16F32_TN>, Layout<Shape<Int<kWarps>, _1, _1>>,
                       Tile<Int<16 * kWarps>, _16, _16>>;
  using Fetch = Copy_Atom<SM75_U32x4_LDSM_N, T>;
  using Exotic = Copy_Atom<SM100_U8x8_LDSM_T, uint8_t>;
  using Load = decltype(make_tiled_copy(Copy_Atom<LoadOp, T>{},
      Layout<Shape<Int<4 * kWarps>, _8>, Stride<_8, _1>>{}, Layout<Shape<_1, _8>>{}));
  using ReadA = decltype(make_tiled_copy_A(Fetch{}, Mma{}));
  using Shared = decltype(make_tensor(make_smem_ptr<T>(nullptr), Plain{}));
 private:
  using Hidden = Layout<_3>;
};
}  // namespace demo

demo::Traits<128, 64, 128, 4>::SmemLayoutQ{}
"""
SMEM_LAYOUT_Q = "Sw<3,3,3> o _0 o ((_8,_16),(_64,_2)):((_64,_512),(_1,_8192))"
