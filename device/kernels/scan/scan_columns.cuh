// Scans across the contiguous axis. A thread's pack holds one element each of `width` neighbouring rows. The
// threads along y, a power of two, take `unroll` steps along those rows each, and long rows take several
// blocks.
#pragma once

#include "device/kernels/common/tile_ticket.cuh"
#include "device/kernels/reduce/reduce_columns.cuh"
#include "device/kernels/scan/block_scan.cuh"

namespace cupric::detail::kernels {

/// From each thread's totals: those of the threads above it, and those of all with its x.
template <class Reducer, int Width>
__device__ __forceinline__ void scan_along_y(typename Reducer::value (&totals)[Width],
                                             typename Reducer::value (&prefixes)[Width]) {
  auto* top =
      shared_values<typename Reducer::value, Width * default_block_size, column_totals>() + threadIdx.x;
  const int y = threadIdx.y, across = blockDim.x, down = blockDim.y;
  const auto shared = [&](int k, int line) ->
      typename Reducer::value& { return top[k * default_block_size + line * across]; };
  for (int gap = 1;; gap *= 2) {
#pragma unroll
    for (int k = 0; k < Width; ++k) shared(k, y) = totals[k];
    __syncthreads();
    if (gap >= down) break;
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      if (y >= gap) totals[k] = Reducer::combine(shared(k, y - gap), totals[k]);
    }
    __syncthreads();
  }
#pragma unroll
  for (int k = 0; k < Width; ++k) {
    prefixes[k] = y > 0 ? shared(k, y - 1) : Reducer::identity();
    totals[k] = shared(k, down - 1);
  }
  __syncthreads();
}

template <class Config, class Index>
__device__ __forceinline__ void prefetch_column_tile(const addressing<Config>& memory,
                                                     const geometry<Index>& grid, int split, int strip) {
  const Index row = (Index{strip} * int(blockDim.x) + int(threadIdx.x)) * Config::width;
  position<Config> at = position<Config>().template with<0, Config::kept_axes>(memory, row);
  Index& along = at.along[Config::rank - 1] =
      (Index{split} * int(blockDim.y) + int(threadIdx.y)) * Config::unroll;
#pragma unroll
  for (int u = 0; u < Config::unroll; ++u, ++along) {
    if (row < grid.rows && along < grid.length) prefetch_packs(typename Config::pass0::loads(), memory, at);
  }
}

template <class Config>
__device__ __forceinline__ void scan_columns(const addressing<Config>& memory,
                                             const typename Config::constants& constants,
                                             const geometry<typename Config::index>& grid) {
  using index = typename Config::index;
  using reducer = typename Config::pass0::reducer;
  using value = typename reducer::value;
  constexpr int width = Config::width, unroll = Config::unroll;

  // Neighbouring tiles are neighbours in memory, and those that a block waits for started long before it.
  const int blocks_across = divide(static_cast<index>(gridDim.x), grid.splits), y = threadIdx.y;
  // A wide array has a ticket counter for each strip of rows. A block then nearly always draws the split that
  // its number suggests, so it loads that one while the ticket is on its way.
  const bool guesses = grid.splits.value > 1 && blocks_across >= 32 && blocks_across <= max_ticket_counters;
  unsigned tile = blockIdx.x;
  if (grid.splits.value > 1 && !guesses) {
    // Some block draws this tile at about the same time.
    prefetch_column_tile(memory, grid, tile / blocks_across, tile % blocks_across);
    tile = take_tile_ticket(grid.arrivals);
  }
  index split = tile / blocks_across;
  const index strip = index(tile) - split * blocks_across;
  const unsigned ticket = guesses ? draw_ticket(grid.arrivals + strip, grid.splits.value) : 0;
  const index first_row = (strip * int(blockDim.x) + int(threadIdx.x)) * width;
  index first;
  const bool is_live = first_row < grid.rows;
  const position<Config> start = position<Config>().template with<0, Config::kept_axes>(memory, first_row);
  const auto inside = [&](int u) { return is_live && first + u < grid.length; };
  const auto at = [&](index along, int k) {
    position<Config> moved = start;
    moved.along[Config::rank - 1] = along;
    moved.along[Config::pack_axis] += k;
    return moved;
  };

  typename Config::row rows[width] = {};
  packs<width, typename Config::pass0::loads> in[unroll];
#pragma unroll 1
  for (bool is_guess = guesses;; is_guess = false) {
    first = (split * static_cast<int>(blockDim.y) + y) * unroll;
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (inside(u)) in[u].load(memory, at(first + u, 0));
    }
    if (!is_guess) break;
    const index guess = split;
    split = share_ticket(ticket);
    if (split == guess) break;
  }
  scan_run<reducer, Config::exclusive, unroll> runs[width];
  value totals[width], prefixes[width];
  nothing unused;
#pragma unroll
  for (int k = 0; k < width; ++k) {
    if (is_live) rows[k] = begin_row(memory, constants, at(0, k));
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      runs[k].of[u] = inside(u) ? Config::pass0::element(constants, rows[k], unused, in[u], unused, k)
                                : neutral_element<reducer>();
    }
    totals[k] = runs[k].widened(runs[k].scan());
  }

  scan_along_y<reducer>(totals, prefixes);
  const look_back_threads<index> threads{first_row, y, static_cast<int>(blockDim.y), is_live};
  publish_totals(totals, grid, split, threads);
  look_back<reducer>(totals, grid, split, threads,
                     [](value(&parts)[width]) { combine_along_y<reducer>(parts); });
#pragma unroll
  for (int k = 0; k < width; ++k) runs[k].finish(reducer::combine(totals[k], prefixes[k]));

#pragma unroll
  for (int u = 0; u < unroll; ++u) {
    if (!inside(u)) continue;
    packs<width, typename Config::pass1::loads> again;
    packs<width, typename Config::pass1::stores> out;
    again.load(memory, at(first + u, 0));
#pragma unroll
    for (int k = 0; k < width; ++k) Config::pass1::element(constants, rows[k], runs[k].of[u], again, out, k);
    out.store(memory, at(first + u, 0));
  }
#pragma unroll
  for (int k = 0; k < width; ++k) {
    if (is_live && first == 0) end_row(memory, constants, rows[k], at(0, k));
  }
}

}  // namespace cupric::detail::kernels
