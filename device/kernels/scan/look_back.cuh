// What the blocks before this one along a row add up to, in one pass and in a fixed order.
//
// Blocks form groups, groups form larger groups, and so on. Every block posts its total, and the last of a
// group posts the group's. A block's prefix is then at most one group's worth of totals from each level. No
// total waits for a prefix, so there is no chain from block to block, and which totals are combined does not
// depend on timing. A block waits only for those with lower tickets, which are running.
#pragma once

#include "device/kernels/common/combining.cuh"
#include "device/kernels/common/mailbox.cuh"

namespace cupric::detail::kernels {

/// The threads that look back along the same `Width` rows. There are a power of two of them, at least 4.
template <class Index>
struct look_back_team {
  Index first_row;
  int member, size;
  /// Whether the rows exist.
  bool is_live;
};

/// Each row has two mailboxes for each of its blocks.
template <class T, class Index>
__device__ __forceinline__ mailbox<T>* mailboxes_of(Index row, const geometry<Index>& grid) {
  return static_cast<mailbox<T>*>(grid.partials) + 2LL * grid.splits.value * row;
}

template <class T, int Width, class Index>
__device__ __forceinline__ void post_totals(const T (&totals)[Width], const geometry<Index>& grid,
                                            Index split, const look_back_team<Index>& team) {
  if (!team.is_live || team.member != 0 || grid.splits.value == 1) return;
#pragma unroll
  for (int k = 0; k < Width; ++k) mailboxes_of<T>(team.first_row + k, grid)[split].post(totals[k]);
}

/// Turns the totals that this block has posted into its prefixes. `combine_members` gives all of the team the
/// totals of what its members hold, in their order.
template <class Reducer, int Width, class Index, class CombineMembers>
__device__ __forceinline__ void look_back(typename Reducer::value (&values)[Width],
                                          const geometry<Index>& grid, Index split,
                                          const look_back_team<Index>& team, CombineMembers combine_members) {
  using value = typename Reducer::value;
  const long long row_stride = 2LL * grid.splits.value;
  auto* boxes = mailboxes_of<value>(team.first_row, grid);
  value totals[Width];
#pragma unroll
  for (int k = 0; k < Width; ++k) totals[k] = values[k], values[k] = Reducer::identity();

  const int bits = 31 - __clz(team.size);
  bool ends_group = true;
#pragma unroll 1
  for (int own = split, count = grid.splits.value; count > 1;
       boxes += count, own >>= bits, count = ((count - 1) >> bits) + 1) {
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      if (ends_group && count < grid.splits.value && team.is_live && team.member == 0)
        boxes[k * row_stride + own].post(totals[k]);
    }
    const int place = own & (team.size - 1);
    ends_group &= place == team.size - 1;
    if (place == 0) continue;
    value earlier[Width];
#pragma unroll
    for (int k = 0; k < Width; ++k) earlier[k] = Reducer::identity();
    for (bool done = !team.is_live || team.member >= place; !done;) {
      done = true;
#pragma unroll
      for (int k = 0; k < Width; ++k)
        done &= boxes[k * row_stride + own - place + team.member].collect(earlier[k]);
      if (!done) leave_after_fault();
    }
    combine_members(earlier);
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      values[k] = Reducer::combine(earlier[k], values[k]);
      if (ends_group) totals[k] = Reducer::combine(earlier[k], totals[k]);
    }
  }
}

}  // namespace cupric::detail::kernels
