// Maps and reductions whose operands no thread could take in aligned packs: odd extents, short rows,
// misaligned slices and permutations. A block moves a box of them through shared memory in aligned chunks,
// and computes there an element at a time.
//
// Several lanes share each line of the box, and so each row of a reduction. The form also has:
//   pack_axis, inner_axis, outer_axis    the step's axes that the box's are, or -1. Only the first may reduce
//   lanes_adjacent                       a line's lanes are the threads along x, and otherwise along y
//   resident                             a box holds whole rows. Otherwise a thread has `rows_each` of the
//                                        block's rows and goes through many boxes, and so may several blocks
//   cooperative                          a resident box is one block's part of a row, which a team shares
//   short_length                         unless 0, the length of every row, which is then one thread's alone
//   skews                                boxes overlap and write straight to memory. A line's share starts
//                                        where the first store is aligned to the overlap
//   fetched, written                     the operands that move a room
#pragma once

#include "device/kernels/map/moving_rooms.cuh"
#include "device/kernels/reduce/reduce_columns.cuh"
#include "device/kernels/reduce/reduce_rows.cuh"

namespace cupric::detail::kernels {

template <class Form>
struct staged_block {
  using index = typename Form::index;
  static constexpr int unroll = Form::unroll, rows_each = Form::rows_each;
  static constexpr bool reduces = Form::kept_axes < Form::rank;

  const addressing<Form>& memory;
  const typename Form::constants& constants;
  const geometry<index>& grid;
  const staging<Form>& layout;
  block_position<index> block{grid};
  int lane = Form::short_length > 0 ? 0
             : Form::lanes_adjacent ? threadIdx.x
                                    : threadIdx.y,
      lanes = Form::short_length > 0 ? 1
              : Form::lanes_adjacent ? blockDim.x
                                     : blockDim.y;
  int slot = Form::lanes_adjacent ? threadIdx.y : threadIdx.x,
      slots = Form::lanes_adjacent ? blockDim.y : blockDim.x;
  box<Form> part{memory, layout, {}, {1, 1, 1}};
  bulk_copies bulk;
  team_turn team{};
  index next_row = 0;

  /// Moves the box along the axes from `First` up to `End`, to where their row-major count of boxes says.
  template <int First, int End>
  __device__ __forceinline__ void move_box(index number) {
#pragma unroll
    for (int axis = End - 1; axis >= First; --axis) {
      const index rest = axis == First ? 0 : divide(number, layout.boxes_along[axis]);
      index& corner = part.corner.along[axis];
      corner = number - rest * layout.boxes_along[axis].value;
      number = rest;
      if (axis != Form::pack_axis && axis != Form::inner_axis && axis != Form::outer_axis) continue;
      const int side = axis == Form::pack_axis ? walked : axis == Form::inner_axis ? inner : outer;
      corner *= layout.box[side].value - (Form::overlaps && axis == Form::rank - 1 ? layout.overlap : 0);
      part.extents[side] = min(memory.extent[axis].value - corner, index{layout.box[side].value});
    }
  }

  /// Among the lines that the slots take at once.
  __device__ __forceinline__ int own_line() const {
    const int far = slot * layout.spread, laps = (far >= slots) + (far >= 2 * slots) + (far >= 3 * slots);
    return far - laps * (slots - 1);
  }

  __device__ __forceinline__ box_line<Form> line_numbered(int number) const {
    box_line<Form> line{part, part.corner, number, 0};
    if constexpr (Form::outer_axis >= 0) {
      line.along_outer = divide(number, layout.box[inner]);
      line.along_inner -= line.along_outer * layout.box[inner].value;
      line.start.along[Form::outer_axis] += line.along_outer;
    }
    if constexpr (Form::inner_axis >= 0) line.start.along[Form::inner_axis] += line.along_inner;
    return line;
  }

  __device__ __forceinline__ bool is_inside(const box_line<Form>& line) const {
    return line.along_inner < part.extents[inner] && line.along_outer < part.extents[outer];
  }

  template <class Pass, int Count, class Compute>
  static __device__ __forceinline__ auto total_of_batch(cursors<Form, typename Pass::loads>& sources,
                                                        const Compute& compute) {
    packs<1, typename Pass::loads> in[Count];
    typename Pass::reducer::value values[Count];
#pragma unroll
    for (int u = 0; u < Count; ++u) sources.load(in[u], u);
#pragma unroll
    for (int u = 0; u < Count; ++u) values[u] = compute(in[u], u);
    return combine_all<typename Pass::reducer>(values);
  }

  /// The first of a skewed line's elements that this box computes, and the end of them.
  template <int Slot, class T, access How, class... Others>
  __device__ __forceinline__ int2 share_of(const box_line<Form>& line,
                                           list<operand<Slot, T, How>, Others...>) const {
    auto element =
        static_cast<unsigned>(reinterpret_cast<unsigned long long>(memory.first[Slot]) / sizeof(T));
#pragma unroll
    for (int axis = 0; axis < Form::rank; ++axis)
      element += line.start.along[axis] * memory.stride[Slot][axis];
    const int skew = -element & (layout.overlap - 1), length = part.extents[walked];
    const index corner = part.corner.along[Form::pack_axis];
    return {corner == 0 ? 0 : skew, corner + length == memory.extent[Form::pack_axis].value
                                        ? length
                                        : length - layout.overlap + skew};
  }

  /// Runs a pass over this lane's share of a line, and gives its total.
  template <class Pass>
  __device__ __forceinline__ auto walk(const box_line<Form>& line, const typename Form::row& row) const {
    using reducer = typename Pass::reducer;
    int first = lane, end = part.extents[walked];
    if constexpr (Form::skews) {
      const int2 share = share_of(line, typename Pass::stores());
      first += share.x, end = share.y;
    }
    cursors<Form, typename Pass::loads> sources(line, first, lanes, true);
    cursors<Form, typename Pass::stores> targets(line, first, lanes, false);
    const auto compute = [&](packs<1, typename Pass::loads>& in, int steps) {
      packs<1, typename Pass::stores> out;
      nothing unused;
      const auto value = Pass::element(constants, row, unused, in, out, 0);
      targets.store(out, steps);
      return value;
    };
    if constexpr (Form::short_length > 0) return total_of_batch<Pass, Form::short_length>(sources, compute);
    int left = end - first;
    const auto advance = [&](int steps) {
      sources.advance(steps), targets.advance(steps), left -= steps * lanes;
    };
    auto total = reducer::identity();
    if (left > (unroll - 1) * lanes) {
      running<reducer> run;
#pragma unroll 1
      for (; left > (unroll - 1) * lanes; advance(unroll))
        run.add(total_of_batch<Pass, unroll>(sources, compute));
      total = run.total();
    }
#pragma unroll 1
    for (; unroll > 1 && left > 0; advance(1)) {
      packs<1, typename Pass::loads> in;
      sources.load(in, 0);
      total = reducer::combine(total, compute(in, 0));
    }
    return total;
  }

  template <class Reducer>
  __device__ __forceinline__ auto combine_line(const typename Reducer::value& own) const {
    if constexpr (Form::short_length > 0) {
      return own;
    } else if constexpr (Form::lanes_adjacent) {
      return combine_row<Reducer, Form::row_warps>(own);
    } else {
      typename Reducer::value totals[1] = {own};
      combine_down<Reducer>(totals);
      return totals[0];
    }
  }

  template <class Pass>
  __device__ __forceinline__ void run_pass(const box_line<Form>& line, typename Form::row& row) {
    using reducer = typename Pass::reducer;
    auto total = is_inside(line) ? walk<Pass>(line, row) : reducer::identity();
    if constexpr (!is_same<reducer, no_reducer>) {
      total = combine_line<reducer>(total);
      if constexpr (Form::cooperative)
        total = team.combine<reducer, Form::row_warps>(total, block.split, grid.splits.value);
      if (is_inside(line)) Pass::finish(constants, row, total);
    }
  }

  __device__ __forceinline__ typename Form::row begin(const box_line<Form>& line) const {
    if constexpr (reduces) {
      if (is_inside(line)) return begin_row(memory, constants, line.start);
    }
    return {};
  }

  __device__ __forceinline__ void end(const box_line<Form>& line, const typename Form::row& row) const {
    if constexpr (reduces) {
      if (lane == 0 && is_inside(line) && (!Form::cooperative || block.split == 0))
        end_row(memory, constants, row, line.start);
    }
  }

  /// Any sooner, and the first exchange of totals would queue behind it.
  __device__ __forceinline__ void prefetch_next_row() const {
    if (next_row >= grid.rows) return;
    staged_block next = *this;
    next.template move_box<0, Form::kept_axes>(next_row);
    prefetch_rooms(next.part, typename Form::fetched());
  }

  template <class First, class... Later>
  __device__ __forceinline__ void run_resident(list<First, Later...>) {
    move_box<Form::kept_axes, Form::rank>(Form::cooperative ? block.split : 0);
    fetch_rooms(part, bulk, typename Form::fetched());
    const int lines =
        Form::outer_axis >= 0 ? part.extents[outer] * layout.box[inner].value : part.extents[inner];
    int own = own_line();
    // Or the compiler would work it out again for every line.
    asm volatile("" : "+r"(own));
#pragma unroll 1
    for (int first = 0; first < lines; first += slots) {
      const box_line<Form> line = line_numbered(first + own);
      typename Form::row row = begin(line);
      run_pass<First>(line, row);
      if constexpr (Form::cooperative) prefetch_next_row();
      (run_pass<Later>(line, row), ...);
      end(line, row);
    }
    write_rooms(part, bulk, typename Form::written());
  }

  /// Posts this block's totals. The last of each group of blocks combines the group's and goes on.
  template <class Reducer>
  __device__ __forceinline__ bool combine_splits(typename Reducer::value (&totals)[rows_each]) const {
    const int splits = grid.splits.value, pitch = rows_each * slots;
    const int group_size = split_group_size * lanes, groups = (splits + group_size - 1) / group_size;
    auto* partials = static_cast<typename Reducer::value*>(grid.partials) + block.row * splits * pitch + slot;
    const auto combine = [&](int own, int first, int end, int step, unsigned* arrivals) {
#pragma unroll
      for (int r = 0; r < rows_each; ++r) {
        if (lane == 0) partials[own * pitch + r * slots] = totals[r];
      }
      if (!arrives_last(arrivals, (end - first + step - 1) / step)) return false;
      running<Reducer> shares[rows_each];
#pragma unroll(8 / rows_each)
      for (int split = first + lane * step; split < end; split += lanes * step) {
#pragma unroll
        for (int r = 0; r < rows_each; ++r) shares[r].add(partials[split * pitch + r * slots]);
      }
#pragma unroll
      for (int r = 0; r < rows_each; ++r) totals[r] = combine_line<Reducer>(shares[r].total());
      return true;
    };
    const int group = block.split / group_size, first = group * group_size;
    unsigned* arrivals = grid.arrivals + block.row * (groups > 1 ? groups + 1 : 1);
    return combine(block.split, first, min(first + group_size, splits), 1, arrivals + group) &&
           (groups == 1 || combine(first, 0, splits, group_size, arrivals + groups));
  }

  /// `grid.length` counts the boxes along a row.
  template <class Pass>
  __device__ __forceinline__ void run_streaming(list<Pass>) {
    using reducer = typename Pass::reducer;
    const auto line = [&](int r) { return line_numbered(own_line() + r * slots); };
    typename Form::row rows[rows_each];
    running<reducer> runs[rows_each];
#pragma unroll
    for (int r = 0; r < rows_each; ++r) rows[r] = begin(line(r));
#pragma unroll 1
    for (index number = block.split; number < grid.length; number += grid.splits.value) {
      move_box<Form::kept_axes, Form::rank>(number);
      fetch_rooms(part, bulk, typename Form::fetched());
#pragma unroll
      for (int r = 0; r < rows_each; ++r) {
        if (is_inside(line(r))) runs[r].add(walk<Pass>(line(r), rows[r]));
      }
      write_rooms(part, bulk, typename Form::written());
      __syncthreads();
    }
    typename reducer::value totals[rows_each];
#pragma unroll
    for (int r = 0; r < rows_each; ++r) totals[r] = combine_line<reducer>(runs[r].total());
    if (grid.splits.value > 1 && !combine_splits<reducer>(totals)) return;
#pragma unroll
    for (int r = 0; r < rows_each; ++r) {
      if (is_inside(line(r))) Pass::finish(constants, rows[r], totals[r]);
      end(line(r), rows[r]);
    }
  }
};

template <class Form>
__device__ __forceinline__ void staged(const addressing<Form>& memory,
                                       const typename Form::constants& constants,
                                       const geometry<typename Form::index>& grid,
                                       const staging<Form>& layout) {
  staged_block<Form> work{memory, constants, grid, layout};
  if constexpr (Form::cooperative) {
    take_turns(grid, [&](typename Form::index row, typename Form::index next_row, team_turn turn) {
      work.team = turn, work.next_row = next_row;
      work.template move_box<0, Form::kept_axes>(row);
      work.run_resident(typename Form::passes());
      // A room that has carried values is about to be fetched into.
      bulk_copies::publish();
      __syncthreads();
    });
  } else {
    work.template move_box<0, Form::kept_axes>(work.block.row);
    if constexpr (Form::resident) {
      work.run_resident(typename Form::passes());
    } else {
      work.run_streaming(typename Form::passes());
    }
  }
}

}  // namespace cupric::detail::kernels
