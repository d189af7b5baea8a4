// A TiledCopy over a matrix whose last tile is ragged.
#include <cute/tensor.hpp>

using namespace cute;

__global__ void cute_ragged(float const* in, float* out, int rows) {
  auto shape = make_shape(rows, _16{});
  auto mover = make_tiled_copy(Copy_Atom<UniversalCopy<uint128_t>, float>{},
                               Layout<Shape<_16, _4>, Stride<_4, _1>>{}, Layout<Shape<_1, _4>>{});
  auto mine = mover.get_slice(threadIdx.x);
  auto tile = [&](auto whole) { return local_tile(whole, Shape<_32, _16>{}, make_coord(blockIdx.x, 0)); };
  auto from = mine.partition_S(tile(make_tensor(make_gmem_ptr(in), shape, LayoutRight{})));
  auto to = mine.partition_D(tile(make_tensor(make_gmem_ptr(out), shape, LayoutRight{})));
  auto where = mine.partition_S(tile(make_identity_tensor(shape)));
  for (int m = 0; m < size<1>(from); ++m)
    if (get<0>(where(0, m, 0)) < rows)
      copy(mover, from(_, m, _), to(_, m, _));
}
