// Scans along the contiguous axis. The threads along x share a row: a power of two up to a warp, or whole
// warps. Each warp takes one contiguous part of it.
//
// The config also has:
//   resident    a row has at most a warp
//   pipelined   rows have tiles of a whole block, as many as they need
#pragma once

#include "device/kernels/scan/tile_pipeline.cuh"

namespace cupric::detail::kernels {

/// A thread's part in one tile.
template <class Config>
struct row_scan {
  using index = typename Config::index;
  using reducer = typename Config::pass0::reducer;
  using value = typename reducer::value;
  static constexpr int width = Config::width, unroll = Config::unroll;
  using run = scan_run<reducer, Config::exclusive, width>;
  /// Aligned so that shared memory moves it in few pieces.
  struct alignas(sizeof(run) % 16 == 0 ? 16 : sizeof(run) % 8 == 0 ? 8 : alignof(run)) value_pack : run {};

  const addressing<Config>& memory;
  const typename Config::constants& constants;
  const geometry<index>& grid;
  block_position<index> block;
  index row_index = block.row * static_cast<int>(blockDim.y) + static_cast<int>(threadIdx.y);
  bool is_live = Config::pipelined || row_index < grid.rows;
  position<Config> start = position<Config>().template with<0, Config::kept_axes>(memory, row_index);
  /// The threads of a warp that share the row.
  int lanes = Config::resident ? min(static_cast<int>(blockDim.x), warp_size) : warp_size;
  int lane = threadIdx.x & (lanes - 1);
  index first_column =
      ((block.split * static_cast<int>(blockDim.x) + (static_cast<int>(threadIdx.x) - lane)) * unroll +
       lane) *
      width;
  typename Config::row row = is_live ? begin_row(memory, constants, start) : typename Config::row{};

  __device__ __forceinline__ index column(int u) const { return first_column + u * lanes * width; }
  __device__ __forceinline__ bool has_pack(int u) const {
    return is_live && column(u) + width <= grid.length;
  }
  __device__ __forceinline__ position<Config> at(index column) const {
    position<Config> moved = start;
    moved.along[Config::rank - 1] = column;
    return moved;
  }

  /// Leaves the totals from the start of the warp's part, and gives that part's own.
  __device__ __forceinline__ value scan_warp_tile(value_pack (&values)[unroll]) {
    packs<width, typename Config::pass0::loads> in[unroll];
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (has_pack(u)) in[u].load(memory, at(column(u)));
    }
    using local = typename run::local;
    auto carry = local::identity();
    nothing unused;
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
#pragma unroll
      for (int k = 0; k < width; ++k) {
        values[u].of[k] = has_pack(u) ? Config::pass0::element(constants, row, unused, in[u], unused, k)
                                      : neutral_element<reducer>();
      }
      const auto through = warp_scan<local>(values[u].scan(), lanes);
      const auto previous = shuffled(through, [](unsigned word) { return __shfl_up_sync(~0U, word, 1); });
      values[u].follow(lane == 0 ? carry : local::combine(carry, previous));
      carry = run::normalised(local::combine(
          carry, shuffled(through, [&](unsigned word) { return __shfl_sync(~0U, word, lanes - 1, lanes); })));
    }
    return run::widened(carry);
  }

  template <int Width>
  __device__ __forceinline__ void store(index column, const value& prefix,
                                        scan_run<reducer, Config::exclusive, Width> totals) {
    packs<Width, typename Config::pass1::loads> in;
    packs<Width, typename Config::pass1::stores> out;
    in.load(memory, at(column));
    totals.finish(prefix);
#pragma unroll
    for (int k = 0; k < Width; ++k) Config::pass1::element(constants, row, totals.of[k], in, out, k);
    out.store(memory, at(column));
  }

  /// The few elements after a single row's last whole pack.
  __device__ __forceinline__ void scan_tail(value total) {
    nothing unused;
#pragma unroll 1
    for (index tail = grid.length & -width; tail < grid.length; ++tail) {
      packs<1, typename Config::pass0::loads> in;
      in.load(memory, at(tail));
      scan_run<reducer, Config::exclusive, 1> own;
      own.of[0] = Config::pass0::element(constants, row, unused, in, unused, 0);
      const value element = own.widened(own.scan());
      store(tail, total, own);
      total = reducer::combine(total, element);
    }
  }

  /// `values(u)` gives what `scan_warp_tile` left for a pack.
  template <class Values>
  __device__ __forceinline__ void finish(Values values, const value& earlier,
                                         const prefix_and_total<value>& warps) {
    const value prefix = reducer::combine(earlier, warps.prefix);
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (has_pack(u)) store<width>(column(u), prefix, values(u));
    }
    if (!is_live || threadIdx.x != 0 || block.split != grid.splits.value - 1) return;
    if constexpr (Config::rank == 1 && width > 1) scan_tail(reducer::combine(earlier, warps.total));
    end_row(memory, constants, row, start);
  }
};

template <class Config>
struct pipelined_scan {
  using index = typename Config::index;
  using reducer = typename Config::pass0::reducer;
  using value = typename reducer::value;
  using value_pack = typename row_scan<Config>::value_pack;
  using held = value_pack[Config::unroll];

  const addressing<Config>& memory;
  const typename Config::constants& constants;
  const geometry<index>& grid;
  value_pack* stashed =
      shared_values<value_pack, Config::unroll * default_block_size, struct stashed_tile>() + threadIdx.x;

  __device__ __forceinline__ value begin(const block_position<index>& tile, held& values) const {
    return row_scan<Config>{memory, constants, grid, tile}.scan_warp_tile(values);
  }

  __device__ __forceinline__ void stash(const held& values) const {
#pragma unroll
    for (int u = 0; u < Config::unroll; ++u) stashed[u * default_block_size] = values[u];
  }

  __device__ __forceinline__ void finish(const block_position<index>& tile, const value& earlier,
                                         const prefix_and_total<value>& warps) const {
    row_scan<Config>{memory, constants, grid, tile}.finish(
        [&](int u) { return stashed[u * default_block_size]; }, earlier, warps);
  }
};

template <class Config>
__device__ __forceinline__ void scan_rows(const addressing<Config>& memory,
                                          const typename Config::constants& constants,
                                          const geometry<typename Config::index>& grid) {
  if constexpr (Config::pipelined) {
    run_pipelined(pipelined_scan<Config>{memory, constants, grid}, grid);
  } else {
    using reducer = typename Config::pass0::reducer;
    row_scan<Config> rows{memory, constants, grid, block_position(grid)};
    typename row_scan<Config>::value_pack values[Config::unroll];
    const auto warps = block_scan<reducer>(rows.scan_warp_tile(values));
    rows.finish([&](int u) { return values[u]; }, reducer::identity(), warps);
  }
}

}  // namespace cupric::detail::kernels
