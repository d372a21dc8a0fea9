// Several passes over rows that are too long for one block. The launch is cooperative, so all blocks run at
// once. A team of `splits` of them, no more than a block has threads, takes one row after another.
#pragma once

#include "device/kernels/common/combining.cuh"
#include "device/kernels/common/mailbox.cuh"

namespace cupric::detail::kernels {

/// A team's work on one of its rows.
struct team_turn {
  /// How many rows the team has finished, and where the next pass's mailboxes start.
  unsigned number;
  void* mailboxes;

  /// Gives every block the team's total. None gets two turns ahead, so two mailboxes each will do.
  template <class Reducer, int MostWarps>
  __device__ __forceinline__ auto combine(typename Reducer::value value, int split, int splits) {
    auto* all = static_cast<mailbox<decltype(value)>*>(mailboxes);
    mailboxes = all + 2 * gridDim.x;
    auto* of_team = all + (number % 2 * gridDim.x + blockIdx.x - split);
    if (threadIdx.x == 0) of_team[split].post(value, number + 1);
    if (threadIdx.x >= splits) value = Reducer::identity();
    while (threadIdx.x < splits && !of_team[threadIdx.x].collect(value, number + 1)) leave_after_fault();
    return combine_row<Reducer, MostWarps>(value);
  }
};

/// Calls `take` with each row of this block's team, its next, and the turn.
template <class Index, class Take>
__device__ __forceinline__ void take_turns(const geometry<Index>& grid, Take take) {
  const Index teams = divide(static_cast<Index>(gridDim.x), grid.splits);
  unsigned turn = 0;
#pragma unroll 1
  for (Index row = block_position(grid).row; row < grid.rows; row += teams)
    take(row, row + teams, team_turn{turn++, grid.partials});
}

}  // namespace cupric::detail::kernels
