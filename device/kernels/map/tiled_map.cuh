// Element-wise steps with transposed operands. A block takes a square of the last two axes, reads each
// operand along its own rows, and turns the crosswise ones in shared memory.
//
// The form also has `tile`, the square's side. Its packs are single elements.
#pragma once

#include "device/kernels/map/map.cuh"

namespace cupric::detail::kernels {

template <int Side, class Operand>
struct turner {
  template <class Form, class Pack>
  static __device__ __forceinline__ void load(Pack& element, const addressing<Form>& memory,
                                              const position<Form>& at, bool inside, const position<Form>&,
                                              bool) {
    if (inside) element.load(memory, at);
  }
  __device__ __forceinline__ void put(const pack<1, Operand>&, int, int) {}
  __device__ __forceinline__ void take(pack<1, Operand>&, int, int) const {}
};

template <int Side, int Slot, class T>
struct turner<Side, operand<Slot, T, access::crosswise>> {
  using element_pack = pack<1, operand<Slot, T, access::crosswise>>;
  // The padding spreads a column over all banks. Bytes, since shared memory cannot be constructed.
  static constexpr int pitch = Side + (sizeof(T) < 4 ? 4 / sizeof(T) : 1);
  alignas(T) unsigned char bytes[Side * pitch * sizeof(T)];

  template <class Form>
  static __device__ __forceinline__ void load(element_pack& element, const addressing<Form>& memory,
                                              const position<Form>&, bool, const position<Form>& mirrored,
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
struct turners : turner<Side, Operands>... {};

/// Calls `visit(n, y, x)` for the thread's nth element of the square.
template <int Side, class Visit>
__device__ __forceinline__ void for_each_element(Visit visit) {
  constexpr int per_row = Side / warp_size, warps = usual_block_size / warp_size;
#pragma unroll
  for (int n = 0; n < Side * Side / usual_block_size; ++n) {
    visit(n, threadIdx.y + n / per_row * warps, threadIdx.x + n % per_row * warp_size);
  }
}

template <class Form, class... Operands>
__device__ __forceinline__ void map_tile(const addressing<Form>& memory,
                                         const typename Form::constants& constants,
                                         const geometry<typename Form::index>& grid, list<Operands...>) {
  using index = typename Form::index;
  constexpr int side = Form::tile, last = Form::rank - 1;
  __shared__ turners<side, Operands...> tiles;

  // The grid's rows count tiles down the next to last axis, within each index of the axes before it.
  const block_position block(grid);
  const index height = memory.extent[last - 1].value, tiles_down = (height + side - 1) / side;
  const index outer = Form::rank > 2 ? block.row / tiles_down : 0;
  const index top = (block.row - outer * tiles_down) * side, left = block.split * side;
  const position<Form> corner = position<Form>().template with<0, last - 1>(memory, outer);
  const auto at = [&](int y, int x) {
    position<Form> moved = corner;
    moved.along[last - 1] = top + y;
    moved.along[last] = left + x;
    return moved;
  };
  const auto inside = [&](int y, int x) { return top + y < height && left + x < grid.length; };

  packs<1, list<Operands...>> in[side * side / usual_block_size];
  for_each_element<side>([&](int n, int y, int x) {
    (turner<side, Operands>::load(static_cast<pack<1, Operands>&>(in[n]), memory, at(y, x), inside(y, x),
                                  at(x, y), inside(x, y)),
     ...);
  });
  for_each_element<side>(
      [&](int n, int y, int x) { (static_cast<turner<side, Operands>&>(tiles).put(in[n], y, x), ...); });
  __syncthreads();
  for_each_element<side>([&](int n, int y, int x) {
    (static_cast<turner<side, Operands>&>(tiles).take(in[n], y, x), ...);
    if (inside(y, x)) compute_and_store(memory, constants, in[n], at(y, x));
  });
}

template <class Form>
__device__ __forceinline__ void tiled_map(const addressing<Form>& memory,
                                          const typename Form::constants& constants,
                                          const geometry<typename Form::index>& grid) {
  map_tile(memory, constants, grid, typename Form::pass0::loads());
}

}  // namespace cupric::detail::kernels
