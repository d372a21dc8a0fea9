// Scans along the contiguous axis. The threads along x share a row: a power of two up to a warp, or whole
// warps. Each warp takes one contiguous part of it.
//
// The config also has:
//   resident    a row has at most a warp
//   pipelined   rows have tiles of a whole block, as many as they need
#pragma once

#include "device/kernels/scan/tile_pipeline.cuh"
#include "device/kernels/scan/warp_tile.cuh"

namespace cupric::detail::kernels {

/// A thread's part in one tile.
template <class Config>
struct row_scan {
  using index = typename Config::index;
  using reducer = typename Config::pass0::reducer;
  using value = typename reducer::value;
  static constexpr int width = Config::width, unroll = Config::unroll;
  using run = scan_run<reducer, Config::exclusive, width * unroll>;

  const addressing<Config>& memory;
  const typename Config::constants& constants;
  const geometry<index>& grid;
  block_position<index> block;
  int buffer = 0;
  index row_index = block.row * static_cast<int>(blockDim.y) + static_cast<int>(threadIdx.y);
  bool is_live = Config::pipelined || row_index < grid.rows;
  position<Config> start = position<Config>().template with<0, Config::kept_axes>(memory, row_index);
  /// The threads of a warp that share the row.
  int lanes = Config::resident ? min(static_cast<int>(blockDim.x), warp_size) : warp_size;
  int lane = threadIdx.x & (lanes - 1);
  warp_tile<element_for<reducer>, width, unroll, Config::pipelined ? 2 : 1> shared{buffer, lane, lanes};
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

  __device__ __forceinline__ void prefetch() const {
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (has_pack(u)) prefetch_packs(typename Config::pass0::loads(), memory, at(column(u)));
    }
  }

  /// Leaves the totals from the start of the warp's part, and gives that part's own.
  __device__ __forceinline__ value scan_warp_tile(run& own) {
    packs<width, typename Config::pass0::loads> in[unroll];
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (has_pack(u)) in[u].load(memory, at(column(u)));
    }
    nothing unused;
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
#pragma unroll
      for (int k = 0; k < width; ++k) {
        own.of[u * width + k] = has_pack(u) ? Config::pass0::element(constants, row, unused, in[u], unused, k)
                                            : neutral_element<reducer>();
      }
    }
    shared.write(arrangement::striped, own.of);
    shared.read(arrangement::blocked, own.of);
    using local = typename run::local;
    const auto through = warp_scan<local>(own.scan(), lanes);
    const auto previous = shuffled(through, [](unsigned word) { return __shfl_up_sync(~0U, word, 1); });
    own.follow(lane == 0 ? local::identity() : previous);
    return run::widened(
        shuffled(through, [&](unsigned word) { return __shfl_sync(~0U, word, lanes - 1, lanes); }));
  }

  template <int Width>
  __device__ __forceinline__ void store(index column, const element_for<reducer>* totals) {
    packs<Width, typename Config::pass1::loads> in;
    packs<Width, typename Config::pass1::stores> out;
    in.load(memory, at(column));
#pragma unroll
    for (int k = 0; k < Width; ++k) Config::pass1::element(constants, row, totals[k], in, out, k);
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
      own.finish(total);
      store<1>(tail, own.of);
      total = reducer::combine(total, element);
    }
  }

  /// Takes what `scan_warp_tile` left.
  __device__ __forceinline__ void finish(run own, const value& earlier,
                                         const prefix_and_total<value>& warps) {
    own.finish(reducer::combine(earlier, warps.prefix));
    shared.write(arrangement::blocked, own.of);
    shared.read(arrangement::striped, own.of);
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (has_pack(u)) store<width>(column(u), own.of + u * width);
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
  using held = typename row_scan<Config>::run;

  const addressing<Config>& memory;
  const typename Config::constants& constants;
  const geometry<index>& grid;
  /// Its elements are in the buffer that the next tile does not use, which frees their registers.
  held stashed{};
  int next_buffer = 0;

  __device__ __forceinline__ value begin(const block_position<index>& tile, held& own) const {
    row_scan<Config> rows{memory, constants, grid, tile, next_buffer};
    const value total = rows.scan_warp_tile(own);
    rows.shared.write(arrangement::blocked, own.of);
    return total;
  }

  __device__ __forceinline__ void prefetch(const block_position<index>& tile) const {
    row_scan<Config>{memory, constants, grid, tile}.prefetch();
  }

  __device__ __forceinline__ void stash(const held& own) { stashed = own, next_buffer ^= 1; }

  __device__ __forceinline__ void finish(const block_position<index>& tile, const value& earlier,
                                         const prefix_and_total<value>& warps) {
    row_scan<Config> rows{memory, constants, grid, tile, next_buffer ^ 1};
    rows.shared.read(arrangement::blocked, stashed.of);
    rows.finish(stashed, earlier, warps);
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
    typename row_scan<Config>::run own;
    const auto warps = block_scan<reducer>(rows.scan_warp_tile(own));
    rows.finish(own, reducer::identity(), warps);
  }
}

}  // namespace cupric::detail::kernels
