// Decoupled look-back: what the blocks before this one along a row add up to, in one pass. Unlike that of
// Merrill and Garland, it adds them in a fixed tree, so floating-point results repeat.
//
// Blocks form groups, groups form larger groups, and so on. Every block publishes its total, and the last
// of a group publishes the group's. A block's prefix is then at most one group's worth of totals from each
// level. No total waits for a prefix, so there is no chain from block to block, and which totals are combined
// does not depend on timing. A block waits only for those with lower tickets, which are running.
#pragma once

#include "device/kernels/common/block_reduce.cuh"
#include "device/kernels/common/tile_status.cuh"

namespace cupric::detail::kernels {

/// The threads that look back along the same `Width` rows. There are a power of two of them, at least 4.
template <class Index>
struct look_back_threads {
  Index first_row;
  int rank, size;
  /// Whether the rows exist.
  bool is_live;
};

/// Each row has two tile statuses for each of its blocks.
template <class T, class Index>
__device__ __forceinline__ tile_status<T>* statuses_of(Index row, const geometry<Index>& grid) {
  return static_cast<tile_status<T>*>(grid.partials) + 2LL * grid.splits.value * row;
}

template <class T, int Width, class Index>
__device__ __forceinline__ void publish_totals(const T (&totals)[Width], const geometry<Index>& grid,
                                               Index split, const look_back_threads<Index>& threads) {
  if (!threads.is_live || threads.rank != 0 || grid.splits.value == 1) return;
#pragma unroll
  for (int k = 0; k < Width; ++k) statuses_of<T>(threads.first_row + k, grid)[split].publish(totals[k]);
}

/// Turns the totals that this block has published into its prefixes. `combine_threads` gives each of the
/// threads the totals of what they all hold, in their order.
template <class Reducer, int Width, class Index, class CombineThreads>
__device__ __forceinline__ void look_back(typename Reducer::value (&values)[Width],
                                          const geometry<Index>& grid, Index split,
                                          const look_back_threads<Index>& threads,
                                          CombineThreads combine_threads) {
  using value = typename Reducer::value;
  const long long row_stride = 2LL * grid.splits.value;
  auto* statuses = statuses_of<value>(threads.first_row, grid);
  value totals[Width];
#pragma unroll
  for (int k = 0; k < Width; ++k) totals[k] = values[k], values[k] = Reducer::identity();

  const int bits = 31 - __clz(threads.size);
  bool ends_group = true;
#pragma unroll 1
  for (int own = split, count = grid.splits.value; count > 1;
       statuses += count, own >>= bits, count = ((count - 1) >> bits) + 1) {
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      if (ends_group && count < grid.splits.value && threads.is_live && threads.rank == 0)
        statuses[k * row_stride + own].publish(totals[k]);
    }
    const int place = own & (threads.size - 1);
    ends_group &= place == threads.size - 1;
    if (place == 0) continue;
    value earlier[Width];
#pragma unroll
    for (int k = 0; k < Width; ++k) earlier[k] = Reducer::identity();
    for (bool done = !threads.is_live || threads.rank >= place; !done;) {
      done = true;
#pragma unroll
      for (int k = 0; k < Width; ++k)
        done &= statuses[k * row_stride + own - place + threads.rank].try_read(earlier[k]);
      if (!done) exit_after_fault();
    }
    combine_threads(earlier);
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      values[k] = Reducer::combine(earlier[k], values[k]);
      if (ends_group) totals[k] = Reducer::combine(earlier[k], totals[k]);
    }
  }
}

}  // namespace cupric::detail::kernels
