// Maps and reductions whose operands no thread could take in aligned packs: odd extents, short rows,
// misaligned slices and permutations. A block moves a tile of them through shared memory in aligned chunks,
// and computes there an element at a time.
//
// Several threads share each line of the tile, and so each row of a reduction. The config also has:
//   pack_axis, inner_axis, outer_axis   the step's axes that the tile's are, or -1. Only the first may reduce
//   line_along_x       the threads that share a line are those along x, and otherwise those along y
//   resident           a tile holds whole rows. Otherwise a thread has `rows_per_thread` of the block's rows
//                      and goes through many tiles, and several blocks may share a row
//   cooperative        a resident tile is one block's part of a row, which a block group shares
//   short_row_length   unless 0, the length of every row, which one thread then takes, unrolled
//   skewed             tiles overlap and store straight to global memory. A tile's share of a line starts
//                      where the first store is aligned to the overlap
//   fetched, written   the operands that load or store a buffer
#pragma once

#include "device/kernels/map/staged_copy.cuh"
#include "device/kernels/reduce/reduce_columns.cuh"
#include "device/kernels/reduce/reduce_rows.cuh"

namespace cupric::detail::kernels {

template <class Config>
struct staged_block {
  using index = typename Config::index;
  static constexpr int unroll = Config::unroll, rows_per_thread = Config::rows_per_thread;
  static constexpr bool reduces = Config::kept_axes < Config::rank;

  /// A pass that stores may overwrite what it reads, so it cannot be repeated.
  template <class Pass>
  static constexpr bool tries_twice =
      optimistic<typename Pass::reducer>::may_fail && is_same<typename Pass::stores, list<>>;

  const addressing<Config>& memory;
  const typename Config::constants& constants;
  const geometry<index>& grid;
  const staged_layout<Config>& layout;
  block_position<index> block{grid};
  int thread_in_line = Config::short_row_length > 0 ? 0
                       : Config::line_along_x       ? threadIdx.x
                                                    : threadIdx.y,
      threads_per_line = Config::short_row_length > 0 ? 1
                         : Config::line_along_x       ? blockDim.x
                                                      : blockDim.y;
  int line_in_block = Config::line_along_x ? threadIdx.y : threadIdx.x,
      lines_at_once = Config::line_along_x ? blockDim.y : blockDim.x;
  staged_tile<Config> tile{memory, layout, {}, {1, 1, 1}};
  tma_copies tma;
  block_group group{};
  index next_row = 0;

  /// Moves the tile along the axes from `First` up to `End`, to where their row-major count of tiles says.
  template <int First, int End>
  __device__ __forceinline__ void move_tile(index number) {
#pragma unroll
    for (int axis = End - 1; axis >= First; --axis) {
      const index rest = axis == First ? 0 : divide(number, layout.tiles_along[axis]);
      index& corner = tile.corner.along[axis];
      corner = number - rest * layout.tiles_along[axis].value;
      number = rest;
      if (axis != Config::pack_axis && axis != Config::inner_axis && axis != Config::outer_axis) continue;
      const int side = axis == Config::pack_axis ? line_axis : axis == Config::inner_axis ? inner : outer;
      corner *= layout.tile_extents[side].value -
                (Config::overlaps && axis == Config::rank - 1 ? layout.overlap : 0);
      tile.extents[side] = min(memory.extent[axis].value - corner, index{layout.tile_extents[side].value});
    }
  }

  /// Among the lines that the block takes at once.
  __device__ __forceinline__ int own_line() const {
    const int spaced = line_in_block * layout.line_spacing;
    const int wraps =
        (spaced >= lines_at_once) + (spaced >= 2 * lines_at_once) + (spaced >= 3 * lines_at_once);
    return spaced - wraps * (lines_at_once - 1);
  }

  __device__ __forceinline__ tile_line<Config> line_numbered(int number) const {
    tile_line<Config> line{tile, tile.corner, number, 0};
    if constexpr (Config::outer_axis >= 0) {
      line.along_outer = divide(number, layout.tile_extents[inner]);
      line.along_inner -= line.along_outer * layout.tile_extents[inner].value;
      line.start.along[Config::outer_axis] += line.along_outer;
    }
    if constexpr (Config::inner_axis >= 0) line.start.along[Config::inner_axis] += line.along_inner;
    return line;
  }

  __device__ __forceinline__ bool is_inside(const tile_line<Config>& line) const {
    return line.along_inner < tile.extents[inner] && line.along_outer < tile.extents[outer];
  }

  template <class Pass, class Reducer, int Count, class Compute>
  static __device__ __forceinline__ auto total_of_batch(cursors<Config, typename Pass::loads>& sources,
                                                        const Compute& compute) {
    packs<1, typename Pass::loads> in[Count];
    element_for<Reducer> values[Count];
#pragma unroll
    for (int u = 0; u < Count; ++u) sources.load(in[u], u);
#pragma unroll
    for (int u = 0; u < Count; ++u) values[u] = compute(in[u], u);
    return thread_reduce<Reducer>(values);
  }

  /// The first of a skewed line's elements that this tile computes, and the end of them.
  template <int Slot, class T, access Access, class... Others>
  __device__ __forceinline__ int2 share_of(const tile_line<Config>& line,
                                           list<operand<Slot, T, Access>, Others...>) const {
    auto element =
        static_cast<unsigned>(reinterpret_cast<unsigned long long>(memory.first[Slot]) / sizeof(T));
#pragma unroll
    for (int axis = 0; axis < Config::rank; ++axis)
      element += line.start.along[axis] * memory.stride[Slot][axis];
    const int skew = -element & (layout.overlap - 1), length = tile.extents[line_axis];
    const index corner = tile.corner.along[Config::pack_axis];
    return {corner == 0 ? 0 : skew, corner + length == memory.extent[Config::pack_axis].value
                                        ? length
                                        : length - layout.overlap + skew};
  }

  template <class Pass, class Way, int Unroll>
  __device__ __forceinline__ auto total_of_line(const tile_line<Config>& line,
                                                const typename Config::row& row) const {
    using reducer = typename Way::reducer;
    int first = thread_in_line, end = tile.extents[line_axis];
    if constexpr (Config::skewed) {
      const int2 share = share_of(line, typename Pass::stores());
      first += share.x, end = share.y;
    }
    cursors<Config, typename Pass::loads> sources(line, first, threads_per_line, true);
    cursors<Config, typename Pass::stores> targets(line, first, threads_per_line, false);
    const auto compute = [&](packs<1, typename Pass::loads>& in, int steps) {
      packs<1, typename Pass::stores> out;
      nothing unused;
      const auto value = Way::term(Pass::element(constants, row, unused, in, out, 0));
      targets.store(out, steps);
      return value;
    };
    if constexpr (Config::short_row_length > 0)
      return total_of_batch<Pass, reducer, Config::short_row_length>(sources, compute);
    int left = end - first;
    const auto advance = [&](int steps) {
      sources.advance(steps), targets.advance(steps), left -= steps * threads_per_line;
    };
    auto total = reducer::identity();
    if (left > (Unroll - 1) * threads_per_line) {
      accumulator<reducer> sum;
#pragma unroll 1
      for (; left > (Unroll - 1) * threads_per_line; advance(Unroll))
        sum.add(total_of_batch<Pass, reducer, Unroll>(sources, compute));
      total = sum.total();
    }
#pragma unroll 1
    for (; Unroll > 1 && left > 0; advance(1)) {
      packs<1, typename Pass::loads> in;
      sources.load(in, 0);
      total = reducer::combine(total, compute(in, 0));
    }
    return total;
  }

  /// Runs a pass over this thread's share of a line, and gives its total.
  template <class Pass>
  __device__ __forceinline__ auto run_line(const tile_line<Config>& line,
                                           const typename Config::row& row) const {
    using reducer = typename Pass::reducer;
    if constexpr (tries_twice<Pass>) {
      using quick = optimistic<reducer>;
      typename reducer::value total;
      if (quick::complete(total_of_line<Pass, quick, unroll>(line, row), total)) return total;
      return total_of_line<Pass, careful<reducer>, 1>(line, row);
    } else {
      return total_of_line<Pass, careful<reducer>, unroll>(line, row);
    }
  }

  template <class Reducer>
  __device__ __forceinline__ auto combine_line(const typename Reducer::value& own) const {
    if constexpr (Config::short_row_length > 0) {
      return own;
    } else if constexpr (Config::line_along_x) {
      return combine_along_x<Reducer, Config::row_warps>(own);
    } else {
      typename Reducer::value totals[1] = {own};
      combine_along_y<Reducer>(totals);
      return totals[0];
    }
  }

  template <class Reducer>
  __device__ __forceinline__ auto combine_row(typename Reducer::value total) {
    total = combine_line<Reducer>(total);
    if constexpr (Config::cooperative)
      total = group.combine<Reducer, Config::row_warps>(total, block.split, grid.splits.value);
    return total;
  }

  template <class Pass, class Way, int Unroll>
  __device__ __forceinline__ auto total_of_row(const tile_line<Config>& line,
                                               const typename Config::row& row) {
    using reducer = typename Way::reducer;
    return combine_row<reducer>(is_inside(line) ? total_of_line<Pass, Way, Unroll>(line, row)
                                                : reducer::identity());
  }

  template <class Pass>
  __device__ __forceinline__ void run_pass(const tile_line<Config>& line, typename Config::row& row) {
    using reducer = typename Pass::reducer;
    typename reducer::value total;
    if constexpr (tries_twice<Pass> && Config::line_along_x && Config::short_row_length == 0) {
      // The first try covers the whole row, so that its threads exchange only that try's totals.
      using quick = optimistic<reducer>;
      const bool has_failed = !quick::complete(total_of_row<Pass, quick, unroll>(line, row), total);
      if (any_row<Config::row_warps>(has_failed && is_inside(line))) {
        const auto repeated = total_of_row<Pass, careful<reducer>, 1>(line, row);
        if (has_failed) total = repeated;
      } else if (Config::cooperative) {
        group.take_statuses<reducer>();
      }
    } else {
      total = is_inside(line) ? run_line<Pass>(line, row) : reducer::identity();
      if constexpr (!is_same<reducer, no_reducer>) total = combine_row<reducer>(total);
    }
    if constexpr (!is_same<reducer, no_reducer>) {
      if (is_inside(line)) Pass::finish(constants, row, total);
    }
  }

  __device__ __forceinline__ typename Config::row begin(const tile_line<Config>& line) const {
    if constexpr (reduces) {
      if (is_inside(line)) return begin_row(memory, constants, line.start);
    }
    return {};
  }

  __device__ __forceinline__ void end(const tile_line<Config>& line, const typename Config::row& row) const {
    if constexpr (reduces) {
      if (thread_in_line == 0 && is_inside(line) && (!Config::cooperative || block.split == 0))
        end_row(memory, constants, row, line.start);
    }
  }

  /// Any sooner, and the first exchange of totals would queue behind it.
  __device__ __forceinline__ void prefetch_next_row() const {
    if (next_row >= grid.rows) return;
    staged_block next = *this;
    next.template move_tile<0, Config::kept_axes>(next_row);
    prefetch_buffers(next.tile, typename Config::fetched());
  }

  template <class First, class... Later>
  __device__ __forceinline__ void run_resident(list<First, Later...>) {
    move_tile<Config::kept_axes, Config::rank>(Config::cooperative ? block.split : 0);
    load_buffers(tile, tma, typename Config::fetched());
    const int lines = Config::outer_axis >= 0 ? tile.extents[outer] * layout.tile_extents[inner].value
                                              : tile.extents[inner];
    int own = own_line();
    // Or the compiler would work it out again for every line.
    asm volatile("" : "+r"(own));
#pragma unroll 1
    for (int first = 0; first < lines; first += lines_at_once) {
      const tile_line<Config> line = line_numbered(first + own);
      typename Config::row row = begin(line);
      run_pass<First>(line, row);
      if constexpr (Config::cooperative) prefetch_next_row();
      (run_pass<Later>(line, row), ...);
      end(line, row);
    }
    store_buffers(tile, tma, typename Config::written());
  }

  /// Writes this block's totals. The last of each set of splits combines the set's and goes on.
  template <class Reducer>
  __device__ __forceinline__ bool combine_splits(typename Reducer::value (&totals)[rows_per_thread]) const {
    const int splits = grid.splits.value, pitch = rows_per_thread * lines_at_once;
    const int set_size = splits_per_thread * threads_per_line, sets = (splits + set_size - 1) / set_size;
    auto* partials =
        static_cast<typename Reducer::value*>(grid.partials) + block.row * splits * pitch + line_in_block;
    const auto combine = [&](int own, int first, int end, int step, unsigned* arrivals) {
#pragma unroll
      for (int r = 0; r < rows_per_thread; ++r) {
        if (thread_in_line == 0) partials[own * pitch + r * lines_at_once] = totals[r];
      }
      if (!arrives_last(arrivals, (end - first + step - 1) / step)) return false;
      accumulator<Reducer> shares[rows_per_thread];
#pragma unroll(8 / rows_per_thread)
      for (int split = first + thread_in_line * step; split < end; split += threads_per_line * step) {
#pragma unroll
        for (int r = 0; r < rows_per_thread; ++r) shares[r].add(partials[split * pitch + r * lines_at_once]);
      }
#pragma unroll
      for (int r = 0; r < rows_per_thread; ++r) totals[r] = combine_line<Reducer>(shares[r].total());
      return true;
    };
    const int set = block.split / set_size, first = set * set_size;
    unsigned* arrivals = grid.arrivals + block.row * (sets > 1 ? sets + 1 : 1);
    return combine(block.split, first, min(first + set_size, splits), 1, arrivals + set) &&
           (sets == 1 || combine(first, 0, splits, set_size, arrivals + sets));
  }

  /// `grid.length` counts the tiles along a row.
  template <class Pass>
  __device__ __forceinline__ void run_streaming(list<Pass>) {
    using reducer = typename Pass::reducer;
    const auto line = [&](int r) { return line_numbered(own_line() + r * lines_at_once); };
    typename Config::row rows[rows_per_thread];
    accumulator<reducer> sums[rows_per_thread];
#pragma unroll
    for (int r = 0; r < rows_per_thread; ++r) rows[r] = begin(line(r));
#pragma unroll 1
    for (index number = block.split; number < grid.length; number += grid.splits.value) {
      move_tile<Config::kept_axes, Config::rank>(number);
      load_buffers(tile, tma, typename Config::fetched());
#pragma unroll
      for (int r = 0; r < rows_per_thread; ++r) {
        if (is_inside(line(r))) sums[r].add(run_line<Pass>(line(r), rows[r]));
      }
      store_buffers(tile, tma, typename Config::written());
      __syncthreads();
    }
    typename reducer::value totals[rows_per_thread];
#pragma unroll
    for (int r = 0; r < rows_per_thread; ++r) totals[r] = combine_line<reducer>(sums[r].total());
    if (grid.splits.value > 1 && !combine_splits<reducer>(totals)) return;
#pragma unroll
    for (int r = 0; r < rows_per_thread; ++r) {
      if (is_inside(line(r))) Pass::finish(constants, rows[r], totals[r]);
      end(line(r), rows[r]);
    }
  }
};

template <class Config>
__device__ __forceinline__ void staged(const addressing<Config>& memory,
                                       const typename Config::constants& constants,
                                       const geometry<typename Config::index>& grid,
                                       const staged_layout<Config>& layout) {
  staged_block<Config> work{memory, constants, grid, layout};
  if constexpr (Config::cooperative) {
    using index = typename Config::index;
    for_each_group_row(grid, [&](index row, index next_row, block_group group) {
      work.group = group, work.next_row = next_row;
      work.template move_tile<0, Config::kept_axes>(row);
      work.run_resident(typename Config::passes());
      // TMA is about to overwrite a buffer that holds cached values.
      tma_copies::proxy_fence();
      __syncthreads();
    });
  } else {
    work.template move_tile<0, Config::kept_axes>(work.block.row);
    if constexpr (Config::resident) {
      work.run_resident(typename Config::passes());
    } else {
      work.run_streaming(typename Config::passes());
    }
  }
}

}  // namespace cupric::detail::kernels
