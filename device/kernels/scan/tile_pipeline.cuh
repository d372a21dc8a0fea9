// Persistent blocks that go through the tiles of long rows, two at a time.
//
// A tile needs the totals of all before it, and waiting for the slowest of those would make blocks bunch up
// and leave memory idle. So a block publishes a tile's total and stashes the tile in shared memory. It looks
// back only once it has loaded its next one, when the totals are already there.
//
// `Work` has:
//   reducer, held                  the operator, and a thread's part of a tile
//   begin(tile, held)              loads a tile, and gives the warp's total
//   prefetch(tile)                 starts a later tile on its way to the L2 cache
//   stash(held)                    keeps the tile that was begun, in shared memory
//   finish(tile, earlier, warps)   writes the stashed tile, given the total of the tiles before it
#pragma once

#include "device/kernels/reduce/reduce_rows.cuh"
#include "device/kernels/scan/block_scan.cuh"

namespace cupric::detail::kernels {

template <class Work, class Index>
__device__ __forceinline__ void run_pipelined(Work work, const geometry<Index>& grid) {
  using reducer = typename Work::reducer;
  using value = typename reducer::value;
  const unsigned tiles = grid.rows * grid.splits.value;
  // Tiles go out in order and only to running blocks, so no block waits for one that cannot start. The
  // counter wraps to zero with the last block's last ticket.
  const auto take_ticket = [&] {
    return threadIdx.x == 0 ? atomicInc(grid.arrivals, tiles + gridDim.x - 1) : 0;
  };
  const auto threads_for = [&](const block_position<Index>& tile) {
    return look_back_threads<Index>{tile.row, static_cast<int>(threadIdx.x), default_block_size, true};
  };
  const auto total_before = [&](const block_position<Index>& tile, const value& total) {
    value values[1] = {total};
    look_back<reducer>(values, grid, tile.split, threads_for(tile), [](value(&parts)[1]) {
      parts[0] = combine_along_x<reducer, default_block_size / warp_size>(parts[0]);
    });
    return values[0];
  };

  __shared__ unsigned shared_ticket;
  prefix_and_total<value> stashed_warps;
#pragma unroll 1
  for (unsigned ticket = take_ticket(), stashed = tiles;;) {
    exit_after_fault();
    if (threadIdx.x == 0) shared_ticket = ticket;
    __syncthreads();
    const unsigned number = shared_ticket;
    typename Work::held held;
    prefix_and_total<value> warps;
    bool ends_group = false;
    if (number < tiles) {
      const block_position<Index> tile(grid, number);
      warps = block_scan<reducer>(work.begin(tile, held));
      const value totals[1] = {warps.total};
      publish_totals(totals, grid, tile.split, threads_for(tile));
      // Some block takes that one in about a turn's time.
      if (number + gridDim.x < tiles) work.prefetch(block_position<Index>(grid, number + gridDim.x));
      ends_group = tile.split % default_block_size == default_block_size - 1;
    }
    const block_position<Index> stashed_tile(grid, stashed);
    // Every later tile needs a group's total, so its last tile looks back at once too.
    value earlier = reducer::identity();
#pragma unroll 1
    for (int turn = ends_group ? 0 : 1; turn < (stashed < tiles ? 2 : 1); ++turn) {
      // Choosing between references to structs would put them in local memory.
      value total = stashed_warps.total;
      if (turn == 0) total = warps.total;
      earlier = total_before(block_position<Index>(grid, turn == 0 ? number : stashed), total);
    }
    if (number < tiles) ticket = take_ticket();
    if (stashed < tiles) work.finish(stashed_tile, earlier, stashed_warps);
    if (number >= tiles) return;
    work.stash(held);
    stashed = number, stashed_warps = warps;
  }
}

}  // namespace cupric::detail::kernels
