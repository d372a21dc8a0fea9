// Reductions across the contiguous axis. A thread's pack holds one element each of `width` neighbouring
// rows. The threads along y share those rows, and so may several blocks.
#pragma once

#include "device/kernels/common/block_reduce.cuh"

namespace cupric::detail::kernels {

/// Whatever uses this shared memory ends with a barrier.
struct column_totals;

/// Gives every thread the totals of all threads with its x.
template <class Reducer, int Width>
__device__ __forceinline__ void combine_along_y(typename Reducer::value (&totals)[Width]) {
  if (blockDim.y == 1) return;
  auto* top =
      shared_values<typename Reducer::value, Width * default_block_size, column_totals>() + threadIdx.x;
  auto* own = top + threadIdx.y * blockDim.x;
  int gap = 1;
  // Where whole warps hold several threads of each x, they take the first levels of the tree with shuffles.
  if (warp_size % blockDim.x == 0 && blockDim.x * blockDim.y % warp_size == 0) {
    for (; gap * blockDim.x < warp_size; gap *= 2) {
#pragma unroll
      for (auto& total : totals) {
        total = Reducer::combine(total, shuffled(total, [&](unsigned word) {
                                   return __shfl_down_sync(~0U, word, gap * blockDim.x);
                                 }));
      }
    }
  }
#pragma unroll
  for (int k = 0; k < Width; ++k) own[k * default_block_size] = totals[k];
  __syncthreads();
  for (; gap < blockDim.y; gap *= 2) {
    if ((threadIdx.y & (2 * gap - 1)) == 0 && threadIdx.y + gap < blockDim.y) {
#pragma unroll
      for (int k = 0; k < Width; ++k) {
        auto& total = own[k * default_block_size];
        total = Reducer::combine(total, own[k * default_block_size + gap * blockDim.x]);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int k = 0; k < Width; ++k) totals[k] = top[k * default_block_size];
  __syncthreads();
}

template <class Config>
struct column_reduction {
  using index = typename Config::index;
  static constexpr int width = Config::width, unroll = Config::unroll;

  const addressing<Config>& memory;
  const typename Config::constants& constants;
  const geometry<index>& grid;
  block_position<index> block{grid};
  index first_row = (block.row * static_cast<int>(blockDim.x) + static_cast<int>(threadIdx.x)) * width;
  bool is_live = first_row < grid.rows;
  position<Config> start = position<Config>().template with<0, Config::kept_axes>(memory, first_row);
  typename Config::row rows[width] = {};

  __device__ __forceinline__ position<Config> at(index along) const {
    return start.template with<Config::kept_axes, Config::rank>(memory, along);
  }

  __device__ __forceinline__ position<Config> start_of(int k) const {
    position<Config> moved = start;
    moved.along[Config::pack_axis] += k;
    return moved;
  }

  /// Takes `Batch` of a thread's `unroll` elements at a time. False if that `Way` has failed.
  template <class Pass, class Way, int Batch>
  __device__ __forceinline__ bool stream(typename Pass::reducer::value (&totals)[width]) {
    using reducer = typename Way::reducer;
    // Threads interleave along the row, or each takes a contiguous part if order matters.
    const int down = blockDim.y, y = threadIdx.y, gap = Config::ordered ? 1 : down;
    index first = block.split * (down * unroll) + y, end = grid.length,
          stride = grid.splits.value * (down * unroll);
    if constexpr (Config::ordered) {
      const index share = (grid.length + stride - 1) / stride * unroll;
      first = (block.split * down + y) * share, end = min(end, first + share), stride = unroll;
    }
    accumulator<reducer> sums[width];
    nothing unused;
#pragma unroll 1
    for (int done = 0; is_live && first < end;) {
      packs<width, typename Pass::loads> in[Batch];
#pragma unroll
      for (int u = 0; u < Batch; ++u) {
        if (first + u * gap < end) in[u].load(memory, at(first + u * gap));
      }
      element_for<reducer> parts[width][Batch];
#pragma unroll
      for (int u = 0; u < Batch; ++u) {
        const bool inside = first + u * gap < end;
        packs<width, typename Pass::stores> out;
#pragma unroll
        for (int k = 0; k < width; ++k) {
          parts[k][u] = inside ? Way::term(Pass::element(constants, rows[k], unused, in[u], out, k))
                               : neutral_element<reducer>();
        }
        if (inside) out.store(memory, at(first + u * gap));
      }
#pragma unroll
      for (int k = 0; k < width; ++k) sums[k].add(thread_reduce<reducer>(parts[k]));
      done = Batch == unroll ? 0 : (done + Batch) % unroll;
      first += done == 0 ? stride - (unroll - Batch) * gap : Batch * gap;
    }
    bool is_complete = true;
#pragma unroll
    for (int k = 0; k < width; ++k) is_complete &= Way::complete(sums[k].total(), totals[k]);
    return is_complete;
  }

  /// Writes this block's totals. Only the last block to do so goes on, with each thread's share of them all.
  template <class Reducer>
  __device__ __forceinline__ bool combine_splits(typename Reducer::value (&totals)[width]) const {
    const int splits = grid.splits.value, down = blockDim.y, y = threadIdx.y;
    auto* partials = static_cast<typename Reducer::value*>(grid.partials) + first_row;
#pragma unroll
    for (int k = 0; k < width; ++k) {
      if (is_live && y == 0) partials[block.split * grid.rows + k] = totals[k];
    }
    if (!arrives_last(grid.arrivals + block.row, splits)) return false;
    const int each = (splits + down - 1) / down, first = Config::ordered ? y * each : y;
    const int end = !is_live ? 0 : Config::ordered ? min(splits, first + each) : splits;
    accumulator<Reducer> sums[width];
#pragma unroll 4
    for (int split = first; split < end; split += Config::ordered ? 1 : down) {
#pragma unroll
      for (int k = 0; k < width; ++k) sums[k].add(partials[split * grid.rows + k]);
    }
#pragma unroll
    for (int k = 0; k < width; ++k) totals[k] = sums[k].total();
    return true;
  }

  /// False if another block finishes these rows.
  template <class Pass, bool MaySplit>
  __device__ __forceinline__ bool run_pass() {
    using reducer = typename Pass::reducer;
    typename reducer::value totals[width];
    const bool is_complete = stream<Pass, optimistic<reducer>, unroll>(totals);
    if constexpr (optimistic<reducer>::may_fail) {
      if (!is_complete) stream<Pass, careful<reducer>, 1>(totals);
    }
    if constexpr (!is_same<reducer, no_reducer>) {
      combine_along_y<reducer>(totals);
      if (MaySplit && grid.splits.value > 1) {
        if (!combine_splits<reducer>(totals)) return false;
        combine_along_y<reducer>(totals);
      }
#pragma unroll
      for (int k = 0; k < width; ++k) {
        if (is_live) Pass::finish(constants, rows[k], totals[k]);
      }
    }
    return true;
  }

  template <class... Passes>
  __device__ __forceinline__ void run(list<Passes...>) {
#pragma unroll
    for (int k = 0; k < width; ++k) {
      if (is_live) rows[k] = begin_row(memory, constants, start_of(k));
    }
    const bool finished = (run_pass<Passes, sizeof...(Passes) == 1>() && ...);
#pragma unroll
    for (int k = 0; k < width; ++k) {
      if (finished && is_live && threadIdx.y == 0) end_row(memory, constants, rows[k], start_of(k));
    }
  }
};

template <class Config>
__device__ __forceinline__ void reduce_columns(const addressing<Config>& memory,
                                               const typename Config::constants& constants,
                                               const geometry<typename Config::index>& grid) {
  column_reduction<Config>{memory, constants, grid}.run(typename Config::passes());
}

}  // namespace cupric::detail::kernels
