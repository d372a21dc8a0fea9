// Reductions along the contiguous axis. The threads along x share a row: a power of two up to a warp, or
// whole warps.
//
// The form also has:
//   resident    the threads take the whole row at once, and `held` lists the operands that stay in registers
//               through all passes. Otherwise they stream it, and several blocks may share it.
//   rows_each   how many resident rows a thread has in flight
//   cooperative a team takes each row, and its later passes find the row in the cache
#pragma once

#include "device/kernels/reduce/teams.cuh"

namespace cupric::detail::kernels {

template <class Form>
struct row_reduction {
  using index = typename Form::index;
  using held_packs = packs<Form::width, typename Form::held>;
  static constexpr int width = Form::width, unroll = Form::unroll;

  const addressing<Form>& memory;
  const typename Form::constants& constants;
  const geometry<index>& grid;
  index row_index;
  index split;
  held_packs (&held)[unroll];
  team_turn team{};
  typename Form::row row{};

  __device__ __forceinline__ bool is_live() const { return row_index < grid.rows; }
  __device__ __forceinline__ index column(index first, int u) const {
    return first + static_cast<int>(
                       (Form::ordered ? threadIdx.x * unroll + u : u * blockDim.x + threadIdx.x) * width);
  }
  __device__ __forceinline__ bool has_pack(index column) const {
    return is_live() && column + width <= grid.length;
  }
  __device__ __forceinline__ position<Form> at(index column) const {
    return position<Form>()
        .template with<0, Form::kept_axes>(memory, row_index)
        .template with<Form::kept_axes, Form::rank>(memory, column);
  }

  __device__ __forceinline__ void load_held() {
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (has_pack(column(0, u))) held[u].load(memory, at(column(0, u)));
    }
  }

  template <class Pass, int Width>
  __device__ __forceinline__ auto run_pack(held_packs& kept, packs<Width, typename Pass::loads>& in,
                                           index column) {
    typename Pass::reducer::value values[Width];
    packs<Width, typename Pass::stores> out;
#pragma unroll
    for (int k = 0; k < Width; ++k) values[k] = Pass::element(constants, row, kept, in, out, k);
    out.store(memory, at(column));
    return combine_all<typename Pass::reducer>(values);
  }

  /// One pack for each thread, `unroll` times over, from column `first` on.
  template <class Pass>
  __device__ __forceinline__ auto run_batch(index first) {
    packs<width, typename Pass::loads> in[unroll];
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (has_pack(column(first, u))) in[u].load(memory, at(column(first, u)));
    }
    typename Pass::reducer::value parts[unroll];
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      parts[u] = has_pack(column(first, u)) ? run_pack<Pass>(held[u], in[u], column(first, u))
                                            : Pass::reducer::identity();
    }
    return combine_all<typename Pass::reducer>(parts);
  }

  /// The elements after a single row's last whole pack, one for each of the first threads.
  template <class Pass>
  __device__ __forceinline__ typename Pass::reducer::value run_tail() {
    const int rest = static_cast<int>(grid.length) & (width - 1);
    if (!is_live() || threadIdx.x >= rest) return Pass::reducer::identity();
    const index tail = grid.length - rest + static_cast<int>(threadIdx.x);
    packs<1, typename Pass::loads> one;
    one.load(memory, at(tail));
    return run_pack<Pass>(held[0], one, tail);
  }

  /// The total of this block's share of the row. Threads combine once at the end, unless order matters.
  template <class Pass>
  __device__ __forceinline__ auto stream() {
    using reducer = typename Pass::reducer;
    running<reducer> run;
    const auto add = [&](const typename reducer::value& part) {
      run.add(Form::ordered ? combine_row<reducer, Form::row_warps>(part) : part);
    };
    const int batch = blockDim.x * unroll * width;
    index first = split * batch, end = grid.length, stride = grid.splits.value * batch;
    if constexpr (Form::ordered) {
      const index share = (grid.length + stride - 1) / stride * batch;
      first = split * share, end = min(end, first + share), stride = batch;
    }
#pragma unroll 1
    for (; first < end; first += stride) add(run_batch<Pass>(first));
    if constexpr (width > 1 && Form::rank == 1) {
      if (split == grid.splits.value - 1) add(run_tail<Pass>());
    }
    return Form::ordered ? run.total() : combine_row<reducer, Form::row_warps>(run.total());
  }

  /// False if another block finishes the row.
  template <class Pass, bool MaySplit>
  __device__ __forceinline__ bool run_pass() {
    using reducer = typename Pass::reducer;
    typename reducer::value total;
    if constexpr (Form::resident) {
      total = combine_row<reducer, Form::row_warps>(run_batch<Pass>(0));
    } else {
      total = stream<Pass>();
    }
    if constexpr (!is_same<reducer, no_reducer>) {
      if constexpr (Form::cooperative) {
        total = team.combine<reducer, Form::row_warps>(total, split, grid.splits.value);
      } else if (MaySplit && grid.splits.value > 1) {
        auto* partials = static_cast<typename reducer::value*>(grid.partials) + row_index * grid.splits.value;
        if (threadIdx.x == 0) partials[split] = total;
        if (!arrives_last(grid.arrivals + row_index, grid.splits.value)) return false;
        total = combine_row<reducer, Form::row_warps>(
            combine_partials<reducer, Form::ordered>(partials, threadIdx.x, blockDim.x, grid.splits.value));
      }
      if (is_live()) Pass::finish(constants, row, total);
    }
    return true;
  }

  template <class... Passes>
  __device__ __forceinline__ void run(list<Passes...>) {
    if (is_live()) row = begin_row(memory, constants, at(0));
    const bool finished = (run_pass<Passes, (sizeof...(Passes) == 1 && !Form::resident)>() && ...);
    const bool writes = finished && is_live() && threadIdx.x == 0 && (!Form::cooperative || split == 0);
    if (writes) end_row(memory, constants, row, at(0));
  }
};

template <class Form>
__device__ __forceinline__ void reduce_rows(const addressing<Form>& memory,
                                            const typename Form::constants& constants,
                                            const geometry<typename Form::index>& grid) {
  using index = typename Form::index;
  const block_position block(grid);
  typename row_reduction<Form>::held_packs held[Form::rows_each][Form::unroll];
  if constexpr (Form::cooperative) {
    take_turns(grid, [&](index row, index, team_turn turn) {
      row_reduction<Form>{memory, constants, grid, row, block.split, held[0], turn}.run(
          typename Form::passes());
    });
  } else {
    const auto reduction = [&](int r) {
      const index row =
          (block.row * Form::rows_each + r) * static_cast<int>(blockDim.y) + static_cast<int>(threadIdx.y);
      return row_reduction<Form>{memory, constants, grid, row, block.split, held[r]};
    };
#pragma unroll
    for (int r = 0; r < Form::rows_each; ++r) reduction(r).load_held();
#pragma unroll
    for (int r = 0; r < Form::rows_each; ++r) reduction(r).run(typename Form::passes());
  }
}

}  // namespace cupric::detail::kernels
