// Reductions across the contiguous axis. A thread's pack holds one element each of `width` neighbouring
// rows. The threads along y share those rows, and so may several blocks.
#pragma once

#include "device/kernels/common/combining.cuh"

namespace cupric::detail::kernels {

/// Whatever uses this shared memory ends with a barrier.
struct column_totals;

/// Gives every thread the totals of all threads with its x.
template <class Reducer, int Width>
__device__ __forceinline__ void combine_down(typename Reducer::value (&totals)[Width]) {
  if (blockDim.y == 1) return;
  auto* top = shared_values<typename Reducer::value, Width * usual_block_size, column_totals>() + threadIdx.x;
  auto* own = top + threadIdx.y * blockDim.x;
#pragma unroll
  for (int k = 0; k < Width; ++k) own[k * usual_block_size] = totals[k];
  __syncthreads();
  for (int gap = 1; gap < blockDim.y; gap *= 2) {
    if ((threadIdx.y & (2 * gap - 1)) == 0 && threadIdx.y + gap < blockDim.y) {
#pragma unroll
      for (int k = 0; k < Width; ++k) {
        auto& total = own[k * usual_block_size];
        total = Reducer::combine(total, own[k * usual_block_size + gap * blockDim.x]);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int k = 0; k < Width; ++k) totals[k] = top[k * usual_block_size];
  __syncthreads();
}

template <class Form>
struct column_reduction {
  using index = typename Form::index;
  static constexpr int width = Form::width, unroll = Form::unroll;

  const addressing<Form>& memory;
  const typename Form::constants& constants;
  const geometry<index>& grid;
  block_position<index> block{grid};
  index first_row = (block.row * static_cast<int>(blockDim.x) + static_cast<int>(threadIdx.x)) * width;
  bool is_live = first_row < grid.rows;
  position<Form> start = position<Form>().template with<0, Form::kept_axes>(memory, first_row);
  typename Form::row rows[width] = {};

  __device__ __forceinline__ position<Form> at(index along) const {
    return start.template with<Form::kept_axes, Form::rank>(memory, along);
  }

  __device__ __forceinline__ position<Form> start_of(int k) const {
    position<Form> moved = start;
    moved.along[Form::pack_axis] += k;
    return moved;
  }

  template <class Pass>
  __device__ __forceinline__ void stream(typename Pass::reducer::value (&totals)[width]) {
    using reducer = typename Pass::reducer;
    // Threads take turns along the row, or each a stretch of it if order matters.
    const int down = blockDim.y, y = threadIdx.y, gap = Form::ordered ? 1 : down;
    index first = block.split * (down * unroll) + y, end = grid.length,
          stride = grid.splits.value * (down * unroll);
    if constexpr (Form::ordered) {
      const index share = (grid.length + stride - 1) / stride * unroll;
      first = (block.split * down + y) * share, end = min(end, first + share), stride = unroll;
    }
    running<reducer> runs[width];
    nothing unused;
#pragma unroll 1
    for (; is_live && first < end; first += stride) {
      packs<width, typename Pass::loads> in[unroll];
#pragma unroll
      for (int u = 0; u < unroll; ++u) {
        if (first + u * gap < end) in[u].load(memory, at(first + u * gap));
      }
      typename reducer::value parts[width][unroll];
#pragma unroll
      for (int u = 0; u < unroll; ++u) {
        const bool inside = first + u * gap < end;
        packs<width, typename Pass::stores> out;
#pragma unroll
        for (int k = 0; k < width; ++k) {
          parts[k][u] =
              inside ? Pass::element(constants, rows[k], unused, in[u], out, k) : reducer::identity();
        }
        if (inside) out.store(memory, at(first + u * gap));
      }
#pragma unroll
      for (int k = 0; k < width; ++k) runs[k].add(combine_all<reducer>(parts[k]));
    }
#pragma unroll
    for (int k = 0; k < width; ++k) totals[k] = runs[k].total();
  }

  /// Posts this block's totals. Only the last block to do so goes on, with each thread's share of them all.
  template <class Reducer>
  __device__ __forceinline__ bool combine_splits(typename Reducer::value (&totals)[width]) const {
    const int splits = grid.splits.value, down = blockDim.y, y = threadIdx.y;
    auto* partials = static_cast<typename Reducer::value*>(grid.partials) + first_row;
#pragma unroll
    for (int k = 0; k < width; ++k) {
      if (is_live && y == 0) partials[block.split * grid.rows + k] = totals[k];
    }
    if (!arrives_last(grid.arrivals + block.row, splits)) return false;
    const int each = (splits + down - 1) / down, first = Form::ordered ? y * each : y;
    const int end = !is_live ? 0 : Form::ordered ? min(splits, first + each) : splits;
    running<Reducer> runs[width];
#pragma unroll 4
    for (int split = first; split < end; split += Form::ordered ? 1 : down) {
#pragma unroll
      for (int k = 0; k < width; ++k) runs[k].add(partials[split * grid.rows + k]);
    }
#pragma unroll
    for (int k = 0; k < width; ++k) totals[k] = runs[k].total();
    return true;
  }

  /// False if another block finishes these rows.
  template <class Pass, bool MaySplit>
  __device__ __forceinline__ bool run_pass() {
    using reducer = typename Pass::reducer;
    typename reducer::value totals[width];
    stream<Pass>(totals);
    if constexpr (!is_same<reducer, no_reducer>) {
      combine_down<reducer>(totals);
      if (MaySplit && grid.splits.value > 1) {
        if (!combine_splits<reducer>(totals)) return false;
        combine_down<reducer>(totals);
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

template <class Form>
__device__ __forceinline__ void reduce_columns(const addressing<Form>& memory,
                                               const typename Form::constants& constants,
                                               const geometry<typename Form::index>& grid) {
  column_reduction<Form>{memory, constants, grid}.run(typename Form::passes());
}

}  // namespace cupric::detail::kernels
