// Reductions along the contiguous axis. The threads along x share a row: a power of two up to a warp, or
// whole warps.
//
// The config also has:
//   resident          the threads take the whole row at once, and `held` lists the operands that stay in
//                     registers through all passes. Otherwise they stream it, and several blocks may share it
//   rows_per_thread   how many resident rows a thread has in flight
//   cooperative       a block group takes each row, and its later passes find the row in the cache
#pragma once

#include "device/kernels/reduce/block_groups.cuh"

namespace cupric::detail::kernels {

template <class Config>
struct row_reduction {
  using index = typename Config::index;
  using held_packs = packs<Config::width, typename Config::held>;
  static constexpr int width = Config::width, unroll = Config::unroll;

  const addressing<Config>& memory;
  const typename Config::constants& constants;
  const geometry<index>& grid;
  index row_index;
  index split;
  held_packs (&held)[unroll];
  block_group group{};
  typename Config::row row{};

  __device__ __forceinline__ bool is_live() const { return row_index < grid.rows; }
  __device__ __forceinline__ index column(index first, int u) const {
    return first + static_cast<int>(
                       (Config::ordered ? threadIdx.x * unroll + u : u * blockDim.x + threadIdx.x) * width);
  }
  __device__ __forceinline__ bool has_pack(index column) const {
    return is_live() && column + width <= grid.length;
  }
  __device__ __forceinline__ position<Config> at(index column) const {
    return position<Config>()
        .template with<0, Config::kept_axes>(memory, row_index)
        .template with<Config::kept_axes, Config::rank>(memory, column);
  }

  __device__ __forceinline__ void load_held() {
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (has_pack(column(0, u))) held[u].load(memory, at(column(0, u)));
    }
  }

  template <class Pass, class Way, int Width>
  __device__ __forceinline__ auto run_pack(held_packs& kept, packs<Width, typename Pass::loads>& in,
                                           index column) {
    element_for<typename Way::reducer> values[Width];
    packs<Width, typename Pass::stores> out;
#pragma unroll
    for (int k = 0; k < Width; ++k) values[k] = Way::term(Pass::element(constants, row, kept, in, out, k));
    out.store(memory, at(column));
    return thread_reduce<typename Way::reducer>(values);
  }

  /// One pack for each thread, `unroll` times over, from column `first` on.
  template <class Pass, class Way>
  __device__ __forceinline__ auto run_batch(index first) {
    using reducer = typename Way::reducer;
    packs<width, typename Pass::loads> in[unroll];
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (has_pack(column(first, u))) in[u].load(memory, at(column(first, u)));
    }
    typename reducer::value parts[unroll];
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      parts[u] = has_pack(column(first, u)) ? run_pack<Pass, Way>(held[u], in[u], column(first, u))
                                            : reducer::identity();
    }
    return thread_reduce<reducer>(parts);
  }

  /// The same with the pass's own reducer, from memory and a pack at a time, so that this rare case takes no
  /// more registers.
  template <class Pass>
  __device__ __forceinline__ auto repeat_batch(index first) {
    using reducer = typename Pass::reducer;
    auto total = reducer::identity();
#pragma unroll 1
    for (int u = 0; u < unroll; ++u) {
      if (!has_pack(column(first, u))) break;
      packs<width, typename Pass::loads> in;
      in.load(memory, at(column(first, u)));
      held_packs kept;
      kept.load(memory, at(column(first, u)));
      total = reducer::combine(total, run_pack<Pass, careful<reducer>>(kept, in, column(first, u)));
    }
    return total;
  }

  template <class Pass>
  __device__ __forceinline__ typename Pass::reducer::value total_of_batch(index first) {
    using reducer = typename Pass::reducer;
    // A branch costs more than such terms.
    if constexpr (requires { reducer::has_cheap_terms; }) return run_batch<Pass, careful<reducer>>(first);
    typename reducer::value total;
    if (optimistic<reducer>::complete(run_batch<Pass, optimistic<reducer>>(first), total)) return total;
    if constexpr (optimistic<reducer>::may_fail) total = repeat_batch<Pass>(first);
    return total;
  }

  /// The first try covers the whole row, so that its threads exchange only that try's totals.
  template <class Pass>
  __device__ __forceinline__ auto total_of_resident_row() {
    using reducer = typename Pass::reducer;
    using quick = optimistic<reducer>;
    typename reducer::value total;
    const bool has_failed = !quick::complete(
        combine_along_x<typename quick::reducer, Config::row_warps>(run_batch<Pass, quick>(0)), total);
    if constexpr (quick::may_fail) {
      if (any_row<Config::row_warps>(has_failed && is_live())) {
        const auto repeated = combine_along_x<reducer, Config::row_warps>(repeat_batch<Pass>(0));
        if (has_failed) total = repeated;
      }
    }
    return total;
  }

  /// The elements after a single row's last whole pack, one for each of the first threads.
  template <class Pass>
  __device__ __forceinline__ typename Pass::reducer::value run_tail() {
    const int rest = static_cast<int>(grid.length) & (width - 1);
    if (!is_live() || threadIdx.x >= rest) return Pass::reducer::identity();
    const index tail = grid.length - rest + static_cast<int>(threadIdx.x);
    packs<1, typename Pass::loads> one;
    one.load(memory, at(tail));
    return run_pack<Pass, careful<typename Pass::reducer>>(held[0], one, tail);
  }

  /// The total of this block's share of the row. Threads combine once at the end, unless order matters.
  template <class Pass>
  __device__ __forceinline__ auto stream() {
    using reducer = typename Pass::reducer;
    accumulator<reducer> sum;
    const auto add = [&](const typename reducer::value& part) {
      sum.add(Config::ordered ? combine_along_x<reducer, Config::row_warps>(part) : part);
    };
    const int batch = blockDim.x * unroll * width;
    index first = split * batch, end = grid.length, stride = grid.splits.value * batch;
    if constexpr (Config::ordered) {
      const index share = (grid.length + stride - 1) / stride * batch;
      first = split * share, end = min(end, first + share), stride = batch;
    }
#pragma unroll 1
    for (; first < end; first += stride) add(total_of_batch<Pass>(first));
    if constexpr (width > 1 && Config::rank == 1) {
      if (split == grid.splits.value - 1) add(run_tail<Pass>());
    }
    return Config::ordered ? sum.total() : combine_along_x<reducer, Config::row_warps>(sum.total());
  }

  /// False if another block finishes the row.
  template <class Pass, bool MaySplit>
  __device__ __forceinline__ bool run_pass() {
    using reducer = typename Pass::reducer;
    typename reducer::value total;
    if constexpr (Config::resident) {
      total = total_of_resident_row<Pass>();
    } else {
      total = stream<Pass>();
    }
    if constexpr (!is_same<reducer, no_reducer>) {
      if constexpr (Config::cooperative) {
        total = group.combine<reducer, Config::row_warps>(total, split, grid.splits.value);
      } else if (MaySplit && grid.splits.value > 1) {
        auto* partials = static_cast<typename reducer::value*>(grid.partials) + row_index * grid.splits.value;
        if (threadIdx.x == 0) partials[split] = total;
        if (!arrives_last(grid.arrivals + row_index, grid.splits.value)) return false;
        total = combine_along_x<reducer, Config::row_warps>(
            combine_partials<reducer, Config::ordered>(partials, threadIdx.x, blockDim.x, grid.splits.value));
      }
      if (is_live()) Pass::finish(constants, row, total);
    }
    return true;
  }

  template <class... Passes>
  __device__ __forceinline__ void run(list<Passes...>) {
    if (is_live()) row = begin_row(memory, constants, at(0));
    const bool finished = (run_pass<Passes, (sizeof...(Passes) == 1 && !Config::resident)>() && ...);
    const bool writes = finished && is_live() && threadIdx.x == 0 && (!Config::cooperative || split == 0);
    if (writes) end_row(memory, constants, row, at(0));
  }
};

template <class Config>
__device__ __forceinline__ void reduce_rows(const addressing<Config>& memory,
                                            const typename Config::constants& constants,
                                            const geometry<typename Config::index>& grid) {
  using index = typename Config::index;
  const block_position block(grid);
  typename row_reduction<Config>::held_packs held[Config::rows_per_thread][Config::unroll];
  if constexpr (Config::cooperative) {
    for_each_group_row(grid, [&](index row, index, block_group group) {
      row_reduction<Config>{memory, constants, grid, row, block.split, held[0], group}.run(
          typename Config::passes());
    });
  } else {
    const auto reduction = [&](int r) {
      const index row = (block.row * Config::rows_per_thread + r) * static_cast<int>(blockDim.y) +
                        static_cast<int>(threadIdx.y);
      return row_reduction<Config>{memory, constants, grid, row, block.split, held[r]};
    };
#pragma unroll
    for (int r = 0; r < Config::rows_per_thread; ++r) reduction(r).load_held();
#pragma unroll
    for (int r = 0; r < Config::rows_per_thread; ++r) reduction(r).run(typename Config::passes());
  }
}

}  // namespace cupric::detail::kernels
