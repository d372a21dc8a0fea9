// Element-wise steps with transposed operands. A block takes a square of the last two axes, reads each
// operand along its own rows, and transposes the others in shared memory.
//
// The config also has `tile_side`, the square's side. Its packs are single elements.
#pragma once

#include "device/kernels/map/map.cuh"

namespace cupric::detail::kernels {

template <int Side, class Operand>
struct transposer {
  template <class Config, class Pack>
  static __device__ __forceinline__ void load(Pack& element, const addressing<Config>& memory,
                                              const position<Config>& at, bool inside,
                                              const position<Config>&, bool) {
    if (inside) element.load(memory, at);
  }
  __device__ __forceinline__ void put(const pack<1, Operand>&, int, int) {}
  __device__ __forceinline__ void take(pack<1, Operand>&, int, int) const {}
};

template <int Side, int Slot, class T>
struct transposer<Side, operand<Slot, T, access::transposed>> {
  using element_pack = pack<1, operand<Slot, T, access::transposed>>;
  // The padding spreads a column over all banks. Bytes, since shared memory cannot be constructed.
  static constexpr int pitch = Side + (sizeof(T) < 4 ? 4 / sizeof(T) : 1);
  alignas(T) unsigned char bytes[Side * pitch * sizeof(T)];

  template <class Config>
  static __device__ __forceinline__ void load(element_pack& element, const addressing<Config>& memory,
                                              const position<Config>&, bool, const position<Config>& mirrored,
                                              bool inside) {
    if (inside) element.load(memory, mirrored);
  }
  __device__ __forceinline__ void put(const element_pack& element, int y, int x) {
    reinterpret_cast<T*>(bytes)[y * pitch + x] = element.values[0];
  }
  __device__ __forceinline__ void take(element_pack& element, int y, int x) const {
    element.values[0] = reinterpret_cast<const T*>(bytes)[x * pitch + y];
  }
};

template <int Side, class... Operands>
struct transposers : transposer<Side, Operands>... {};

/// Calls `visit(n, y, x)` for the thread's nth element of the square.
template <int Side, class Visit>
__device__ __forceinline__ void for_each_element(Visit visit) {
  constexpr int per_row = Side / warp_size, warps = default_block_size / warp_size;
#pragma unroll
  for (int n = 0; n < Side * Side / default_block_size; ++n) {
    visit(n, threadIdx.y + n / per_row * warps, threadIdx.x + n % per_row * warp_size);
  }
}

template <class Config, class... Operands>
__device__ __forceinline__ void map_tile(const addressing<Config>& memory,
                                         const typename Config::constants& constants,
                                         const geometry<typename Config::index>& grid, list<Operands...>) {
  using index = typename Config::index;
  constexpr int side = Config::tile_side, last = Config::rank - 1;
  __shared__ transposers<side, Operands...> tiles;

  // The grid's rows count tiles down the next to last axis, within each index of the axes before it.
  const block_position block(grid, blockIdx.x);
  const index height = memory.extent[last - 1].value, tiles_down = (height + side - 1) / side;
  const index outer = Config::rank > 2 ? block.row / tiles_down : 0;
  const index top = (block.row - outer * tiles_down) * side, left = block.split * side;
  const position<Config> corner = position<Config>().template with<0, last - 1>(memory, outer);
  const auto at = [&](int y, int x) {
    position<Config> moved = corner;
    moved.along[last - 1] = top + y;
    moved.along[last] = left + x;
    return moved;
  };
  const auto inside = [&](int y, int x) { return top + y < height && left + x < grid.length; };

  packs<1, list<Operands...>> in[side * side / default_block_size];
  for_each_element<side>([&](int n, int y, int x) {
    (transposer<side, Operands>::load(static_cast<pack<1, Operands>&>(in[n]), memory, at(y, x), inside(y, x),
                                      at(x, y), inside(x, y)),
     ...);
  });
  for_each_element<side>(
      [&](int n, int y, int x) { (static_cast<transposer<side, Operands>&>(tiles).put(in[n], y, x), ...); });
  __syncthreads();
  for_each_element<side>([&](int n, int y, int x) {
    (static_cast<transposer<side, Operands>&>(tiles).take(in[n], y, x), ...);
    if (inside(y, x)) compute_and_store(memory, constants, in[n], at(y, x));
  });
}

template <class Config>
__device__ __forceinline__ void tiled_map(const addressing<Config>& memory,
                                          const typename Config::constants& constants,
                                          const geometry<typename Config::index>& grid) {
  map_tile(memory, constants, grid, typename Config::pass0::loads());
}

}  // namespace cupric::detail::kernels
