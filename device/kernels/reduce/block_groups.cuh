// Several passes over rows that are too long for one block. The launch is cooperative, so all blocks run at
// once. A group of `splits` of them, no more than a block has threads, takes one row after another.
#pragma once

#include "device/kernels/common/block_reduce.cuh"
#include "device/kernels/common/tile_status.cuh"

namespace cupric::detail::kernels {

/// A block group's state in one of its rows.
struct block_group {
  /// How many rows the group has finished, and where the next pass's statuses start.
  unsigned round;
  void* statuses;

  /// Gives every block the group's total. None gets two rounds ahead, so two statuses each will do.
  template <class Reducer, int MaxWarps>
  __device__ __forceinline__ auto combine(typename Reducer::value value, int split, int splits) {
    auto* of_group = take_statuses<Reducer>() + (round % 2 * gridDim.x + blockIdx.x - split);
    if (threadIdx.x == 0) of_group[split].publish(value, round + 1);
    if (threadIdx.x >= splits) value = Reducer::identity();
    while (threadIdx.x < splits && !of_group[threadIdx.x].try_read(value, round + 1)) exit_after_fault();
    if (splits > warp_size) return combine_along_x<Reducer, MaxWarps>(value);
    // The other warps would only shuffle identities.
    auto* total = shared_values<typename Reducer::value, 1, struct group_total>();
    if (threadIdx.x < warp_size) value = warp_reduce<Reducer>(value);
    if (threadIdx.x == 0) *total = value;
    __syncthreads();
    value = *total;
    __syncthreads();
    return value;
  }

  /// An exchange that a round leaves out must take its statuses too.
  template <class Reducer>
  __device__ __forceinline__ auto* take_statuses() {
    auto* all = static_cast<tile_status<typename Reducer::value>*>(statuses);
    statuses = all + 2 * gridDim.x;
    return all;
  }
};

/// Calls `visit` with each row of this block's group, the row after it, and the group's state.
template <class Index, class Visit>
__device__ __forceinline__ void for_each_group_row(const geometry<Index>& grid, Visit visit) {
  const Index groups = divide(static_cast<Index>(gridDim.x), grid.splits);
  unsigned round = 0;
#pragma unroll 1
  for (Index row = block_position(grid).row; row < grid.rows; row += groups)
    visit(row, row + groups, block_group{round++, grid.partials});
}

}  // namespace cupric::detail::kernels
