// Scans along the contiguous axis. The threads along x share a row: a power of two up to a warp, or whole
// warps. Each warp takes one stretch of it.
//
// The form also has:
//   resident    a row has at most a warp
//   pipelined   rows have tiles of a whole block, as many as they need
#pragma once

#include "device/kernels/scan/tile_pipeline.cuh"

namespace cupric::detail::kernels {

/// A thread's part in one tile.
template <class Form>
struct row_scan {
  using index = typename Form::index;
  using reducer = typename Form::pass0::reducer;
  using value = typename reducer::value;
  static constexpr int width = Form::width, unroll = Form::unroll;
  /// Aligned so that shared memory moves it in one piece.
  struct alignas(width * sizeof(value) % 16 == 0 ? 16 : alignof(value)) value_pack {
    value of[width];
  };

  const addressing<Form>& memory;
  const typename Form::constants& constants;
  const geometry<index>& grid;
  block_position<index> block;
  index row_index = block.row * static_cast<int>(blockDim.y) + static_cast<int>(threadIdx.y);
  bool is_live = Form::pipelined || row_index < grid.rows;
  position<Form> start = position<Form>().template with<0, Form::kept_axes>(memory, row_index);
  /// The threads of a warp that share the row.
  int lanes = Form::resident ? min(static_cast<int>(blockDim.x), warp_size) : warp_size;
  int lane = threadIdx.x & (lanes - 1);
  index first_column =
      ((block.split * static_cast<int>(blockDim.x) + (static_cast<int>(threadIdx.x) - lane)) * unroll +
       lane) *
      width;
  typename Form::row row = is_live ? begin_row(memory, constants, start) : typename Form::row{};

  __device__ __forceinline__ index column(int u) const { return first_column + u * lanes * width; }
  __device__ __forceinline__ bool has_pack(int u) const {
    return is_live && column(u) + width <= grid.length;
  }
  __device__ __forceinline__ position<Form> at(index column) const {
    position<Form> moved = start;
    moved.along[Form::rank - 1] = column;
    return moved;
  }

  /// Leaves the totals from the start of the warp's stretch, and gives the stretch's own.
  __device__ __forceinline__ value scan_stretch(value_pack (&values)[unroll]) {
    packs<width, typename Form::pass0::loads> in[unroll];
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (has_pack(u)) in[u].load(memory, at(column(u)));
    }
    value carry = reducer::identity();
    nothing unused;
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
#pragma unroll
      for (int k = 0; k < width; ++k) {
        values[u].of[k] = has_pack(u) ? Form::pass0::element(constants, row, unused, in[u], unused, k)
                                      : reducer::identity();
      }
      const value through = scan_lanes<reducer>(scan_own<reducer, Form::exclusive>(values[u].of), lanes);
      const value previous = shuffled(through, [](unsigned word) { return __shfl_up_sync(~0U, word, 1); });
      const value before = lane == 0 ? carry : reducer::combine(carry, previous);
#pragma unroll
      for (int k = 0; k < width; ++k) values[u].of[k] = reducer::combine(before, values[u].of[k]);
      carry = reducer::combine(
          carry, shuffled(through, [&](unsigned word) { return __shfl_sync(~0U, word, lanes - 1, lanes); }));
    }
    return carry;
  }

  template <int Width>
  __device__ __forceinline__ void store(index column, const value& prefix, const value (&values)[Width]) {
    packs<Width, typename Form::pass1::loads> in;
    packs<Width, typename Form::pass1::stores> out;
    in.load(memory, at(column));
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      const value total = reducer::combine(prefix, values[k]);
      Form::pass1::element(constants, row, total, in, out, k);
    }
    out.store(memory, at(column));
  }

  /// The few elements after a single row's last whole pack.
  __device__ __forceinline__ void scan_tail(value total) {
    nothing unused;
#pragma unroll 1
    for (index tail = grid.length & -width; tail < grid.length; ++tail) {
      packs<1, typename Form::pass0::loads> in;
      in.load(memory, at(tail));
      const value element = Form::pass0::element(constants, row, unused, in, unused, 0);
      const value own[1] = {Form::exclusive ? reducer::identity() : element};
      store(tail, total, own);
      total = reducer::combine(total, element);
    }
  }

  /// `values(u)` gives what `scan_stretch` left for a pack.
  template <class Values>
  __device__ __forceinline__ void finish(Values values, const value& earlier,
                                         const prefix_and_total<value>& warps) {
    const value prefix = reducer::combine(earlier, warps.prefix);
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (has_pack(u)) store(column(u), prefix, values(u).of);
    }
    if (!is_live || threadIdx.x != 0 || block.split != grid.splits.value - 1) return;
    if constexpr (Form::rank == 1 && width > 1) scan_tail(reducer::combine(earlier, warps.total));
    end_row(memory, constants, row, start);
  }
};

template <class Form>
struct pipelined_scan {
  using index = typename Form::index;
  using reducer = typename Form::pass0::reducer;
  using value = typename reducer::value;
  using value_pack = typename row_scan<Form>::value_pack;
  using held = value_pack[Form::unroll];

  const addressing<Form>& memory;
  const typename Form::constants& constants;
  const geometry<index>& grid;
  value_pack* parked =
      shared_values<value_pack, Form::unroll * usual_block_size, struct parked_tile>() + threadIdx.x;

  __device__ __forceinline__ value begin(const block_position<index>& tile, held& values) const {
    return row_scan<Form>{memory, constants, grid, tile}.scan_stretch(values);
  }

  __device__ __forceinline__ void park(const held& values) const {
#pragma unroll
    for (int u = 0; u < Form::unroll; ++u) parked[u * usual_block_size] = values[u];
  }

  __device__ __forceinline__ void finish(const block_position<index>& tile, const value& earlier,
                                         const prefix_and_total<value>& warps) const {
    row_scan<Form>{memory, constants, grid, tile}.finish([&](int u) { return parked[u * usual_block_size]; },
                                                         earlier, warps);
  }
};

template <class Form>
__device__ __forceinline__ void scan_rows(const addressing<Form>& memory,
                                          const typename Form::constants& constants,
                                          const geometry<typename Form::index>& grid) {
  if constexpr (Form::pipelined) {
    run_pipelined(pipelined_scan<Form>{memory, constants, grid}, grid);
  } else {
    using reducer = typename Form::pass0::reducer;
    row_scan<Form> rows{memory, constants, grid, block_position(grid)};
    typename row_scan<Form>::value_pack values[Form::unroll];
    const auto warps = scan_warps<reducer>(rows.scan_stretch(values));
    rows.finish([&](int u) { return values[u]; }, reducer::identity(), warps);
  }
}

}  // namespace cupric::detail::kernels
