// Reductions. A row that is too long for one task is split into parts, whose totals are joined in order.

#include <algorithm>
#include <atomic>
#include <cstring>

#include "cpu/interpreter/accumulator.hpp"
#include "cpu/interpreter/interpreter.hpp"
#include "cpu/thread_pool.hpp"
#include "device/math/power_sums.cuh"

namespace cupric::detail::cpu {
namespace {

/// Rows are split until there are about this many tasks, whatever the core count.
constexpr std::int64_t tasks_wanted = 256;
/// A contiguous row of this length gets a tile to itself.
constexpr int shortest_lone_row = 256;
/// Each part of a row leaves a total to be written and read again.
constexpr std::int64_t shortest_part = 256;
/// A tile that is read in place has a few long lines, or else whole planes of about `planes_in_place`
/// elements in all.
constexpr int shortest_line_in_place = 256, lines_in_place = 8, planes_in_place = 8192;

/// Whether a tile can hold several rows without transposing them, each as a line along `axis`. That needs
/// rows of at least 32 elements, and only sums, minima and maxima.
bool fits_rows_as_lines(const program& code, int axis) {
  const step& work = code.work;
  const auto totals_lines = [&](const instruction& value) {
    return value.opcode != opcode::reduce || (!value.locates() && reduce_loops_for(work, value));
  };
  return !work.ordered && work.extents[axis] >= shortest_run && work.extents[axis] <= code.capacity / 2 &&
         std::ranges::all_of(work.code, totals_lines);
}

/// Whether the step only totals columns of its operands, which lie side by side and so need no copy.
bool totals_columns_in_place(const step& work) {
  const auto is_plain = [&](const instruction& value) {
    if (value.opcode == opcode::reduce)
      return !value.locates() && !raises_elements(value.reduction) && reduce_loops_for(work, value) &&
             !work.code[value.inputs[0]].per_row;
    if (value.per_row) return true;
    return value.opcode == opcode::load && work.operands[value.immediate].data &&
           work.operands[value.immediate].stride(work.kept_axes - 1) == 1;
  };
  const auto stores_elements = [&](const step_operand& operand) {
    return operand.is_store() && !work.is_per_row(operand);
  };
  return work.passes == 1 && work.kept_axes > 0 && std::ranges::all_of(work.code, is_plain) &&
         std::ranges::none_of(work.operands, stores_elements);
}

/// A tile's columns are usually the step's rows, so the same loops reduce along any axis.
class reducer {
 public:
  explicit reducer(const program& code)
      : code_(code),
        work_(code.work),
        rows_(work_, 0, work_.kept_axes),
        along_(work_, work_.kept_axes, work_.rank) {
    const int down = work_.ordered ? work_.rank - 1 : axis_to_cut(work_, work_.kept_axes, work_.rank);
    in_place_ = totals_columns_in_place(work_) && cut_columns(down);
    if (!in_place_) {
      if (work_.kept_axes > 0) cut_rows(down);
      height_ = tile_side(work_.extents[down], code.capacity / width_);
    }
    rows_are_lines_ ? along_.cut_across(down, height_) : along_.cut_down(down, height_);
    pieces_ = along_.count();
    const std::int64_t min_pieces = divide_up(elements_per_task, height_ * width_);
    pieces_per_part_ = work_.passes > 1
                           ? pieces_
                           : std::max({min_pieces, divide_up(shortest_part, height_),
                                       divide_up(pieces_, divide_up(tasks_wanted, rows_.count()))});
    parts_ = divide_up(pieces_, pieces_per_part_);
    rows_per_task_ = divide_up(min_pieces, pieces_);
    for (const instruction& value : work_.code)
      if (value.reduction == reduce_op::prod || value.reduction == reduce_op::norm) flags_may_miss_ = true;
  }

  void run() const {
    const auto make = [&] { return make_worker(); };
    if (parts_ == 1) {
      for_each_item(rows_.count(), rows_per_task_, make,
                    [&](worker& state, std::int64_t rows) { run_whole(state, rows); });
      return;
    }
    std::size_t part_bytes = 0;
    for (const accumulator& total : make_worker().totals) part_bytes += bytes_for(total);
    const scratch partials(rows_.count() * parts_ * part_bytes);
    for_each_item(rows_.count() * parts_, 1, make, [&](worker& state, std::int64_t item) {
      run_part(state, item / parts_, item % parts_, partials.data() + item * part_bytes);
    });
    for_each_item(rows_.count(), divide_up(elements_per_task, parts_ * width_), make,
                  [&](worker& state, std::int64_t rows) {
                    join_parts(state, rows, partials.data() + rows * parts_ * part_bytes);
                  });
  }

 private:
  struct worker {
    tile_evaluator values;
    std::vector<accumulator> totals;
  };

  /// Chooses how many rows a tile has, given the axis that it goes along.
  void cut_rows(int along) {
    const bool contiguous = work_.rows_are_contiguous();
    const std::int64_t length = work_.extents[along];
    if (const int runs = runs_in_line(work_, length, code_.capacity)) {
      width_ = rows_.cut_across_runs(runs);
      return;
    }
    const int across = axis_across_rows(work_, length);
    rows_are_lines_ = contiguous && fits_rows_as_lines(code_, along);
    std::int64_t most = 1;
    if (rows_are_lines_) {
      most = code_.capacity / length;
    } else if (!contiguous && across == work_.kept_axes - 1 && work_.extents[across] >= code_.capacity / 2) {
      // One line is dense where it lies, and several would be copied.
      most = code_.capacity;
    } else if (!contiguous || length < shortest_lone_row) {
      // Transposing short rows costs less than the calls that each would need alone.
      most = std::max(code_.capacity / tile_side(length, contiguous ? shortest_lone_row : 4), 16);
      // The next tiles read the same cache lines, for the rows between these.
      if (across < work_.kept_axes - 1)
        most = std::min(most, std::max<std::int64_t>(4096 / work_.size(across + 1, work_.rank), 64));
    }
    rows_.cut_across(across, width_ = tile_side(work_.extents[across], static_cast<int>(most)));
  }

  /// Chooses a tile that is read in place, unless a dense one is better.
  bool cut_columns(int along) {
    const int last = work_.kept_axes - 1;
    const std::int64_t length = work_.extents[along], columns = work_.extents[last];
    if (length == 0 || columns < 2) return false;
    if (columns >= shortest_line_in_place) {
      height_ = even_tile_side(length, lines_in_place);
      rows_.cut_across(last, width_ = even_tile_side(columns, code_.capacity));
      return true;
    }
    if (last == 0 || length * columns > planes_in_place / 4 || work_.extents[last - 1] * columns < 64)
      return false;
    height_ = even_tile_side(length, max_folded_lines);
    const auto most =
        static_cast<int>(std::min<std::int64_t>(code_.capacity, planes_in_place / length) / columns);
    width_ = rows_.cut_across_runs(tile_side(work_.extents[last - 1], most));
    return true;
  }

  worker make_worker() const {
    const int capacity = in_place_ ? width_ : height_ * width_;
    worker state{tile_evaluator(code_, capacity, pieces_, rows_are_lines_), {}};
    for (int index = 0; index < static_cast<int>(work_.code.size()); ++index) {
      if (work_.code[index].opcode == opcode::reduce)
        state.totals.emplace_back(work_, state.values, index, capacity, width_, pieces_);
    }
    return state;
  }

  std::size_t bytes_for(const accumulator& total) const {
    return divide_up(total.total_size() * width_, 16) * 16;
  }
  bool is_of_pass(const accumulator& total, int pass) const {
    return work_.code[total.index()].passes_before == pass + 1;
  }

  tile begin_rows(worker& state, std::int64_t number) const {
    tile rows;
    rows_.move(rows, number);
    state.values.run_row_values(0, rows, height_);
    return rows;
  }

  tile first_tile(tile rows) const {
    if (rows_are_lines_) rows.down_axis = rows.across_axis, rows.height = rows.width;
    return rows;
  }

  void run_tiles(worker& state, int pass, const tile& rows, std::int64_t first, std::int64_t end) const {
    tile area = first_tile(rows);
    for (std::int64_t piece = first; piece < end; ++piece) {
      along_.move(area, piece);
      if (in_place_) {
        for (accumulator& total : state.totals)
          total.add_in_place(work_.operands[work_.code[work_.code[total.index()].inputs[0]].immediate], area);
        continue;
      }
      state.values.run_pass(pass, area, piece);
      for (accumulator& total : state.totals) {
        if (!is_of_pass(total, pass)) continue;
        rows_are_lines_ ? total.add_lines(state.values, area) : total.add_tile(state.values, area);
      }
      if (pass == work_.passes - 1) state.values.store(false, area);
    }
  }

  /// Computes a power sum again, in double and an element at a time, if its plain sums have left the range.
  template <class Real>
  bool repeats(worker& state, int index, int pass, const tile& rows) const {
    const instruction& value = work_.code[index];
    const int parts = is_complex(value.type) ? 2 : 1;
    const std::span totals(reinterpret_cast<Real*>(state.values.slot(index)), rows.width * parts);
    const auto holds = [&](Real sum) { return math::plain_sum_holds(sum, takes_root(value.reduction)); };
    if (std::ranges::all_of(totals, holds)) return false;
    const double parameter = *static_cast<const Real*>(state.values.value(value.inputs[1]));
    const dtype given = work_.code[value.inputs[0]].type, wide = promote(given, dtype::float64);
    const loop widen = loops().convert[static_cast<int>(given)][static_cast<int>(wide)];
    std::vector<double> widened(static_cast<std::size_t>(height_) * width_ * parts);
    const auto run = [&]<class Reducer>(Reducer) {
      std::vector<math::accumulator<Reducer>> sums(totals.size());
      tile area = first_tile(rows);
      for (std::int64_t piece = 0; piece < pieces_; ++piece) {
        along_.move(area, piece);
        // A worker that reads in place has room for one line.
        for (int left = in_place_ ? std::exchange(area.height, 1) : 1; left-- > 0;) {
          state.values.run_pass(pass, area, piece);
          const void* elements = state.values.value(value.inputs[0]);
          if (widen) widen(widened.data(), &elements, area.size());
          const double* x = widen ? widened.data() : static_cast<const double*>(elements);
          for (int k = 0; k < area.size() * parts; ++k)
            sums[rows_are_lines_ ? k / area.width : k % sums.size()].add(Reducer::term(x[k], parameter));
          if (left > 0) ++area.corner[area.down_axis];
        }
      }
      for (int k = 0; const auto& sum : sums) totals[k++] = Real(Reducer::result(sum.total(), parameter));
      return true;
    };
    if (value.reduction == reduce_op::norm) return run(math::norm_of<double>());
    if (takes_root(value.reduction)) return run(math::root_mean_square_of<double>());
    return value.reduction == reduce_op::mean ? run(math::mean_of<double>())
                                              : run(math::mean_square_of<double>());
  }

  void finish_pass(worker& state, int pass, const tile& rows) const {
    bool is_doubtful = flags_may_miss_;
    for (accumulator& total : state.totals) {
      if (!is_of_pass(total, pass)) continue;
      total.finish(rows.width);
      const instruction& value = work_.code[total.index()];
      if (!is_power_sum(value.reduction)) continue;
      is_doubtful |= take_range_flags();
      const auto repeat =
          real_part(value.type) == dtype::float32 ? &reducer::repeats<float> : &reducer::repeats<double>;
      if (!is_doubtful || !(this->*repeat)(state, total.index(), pass, rows))
        total.finish_power_sum(rows.width);
    }
    state.values.run_row_values(pass + 1, rows, height_);
    if (pass == work_.passes - 1) state.values.store(true, rows);
  }

  void run_whole(worker& state, std::int64_t number) const {
    const tile rows = begin_rows(state, number);
    for (int pass = 0; pass < work_.passes; ++pass) {
      run_tiles(state, pass, rows, 0, pieces_);
      finish_pass(state, pass, rows);
    }
  }

  void run_part(worker& state, std::int64_t number, std::int64_t part, std::byte* partials) const {
    const tile rows = begin_rows(state, number);
    take_range_flags();
    run_tiles(state, 0, rows, part * pieces_per_part_, std::min(pieces_, (part + 1) * pieces_per_part_));
    for (accumulator& total : state.totals) {
      std::memcpy(partials, total.take_totals(rows.width),
                  static_cast<std::size_t>(rows.width) * total.total_size());
      partials += bytes_for(total);
    }
    if (take_range_flags()) flags_may_miss_ = true;
  }

  void join_parts(worker& state, std::int64_t number, const std::byte* partials) const {
    const tile rows = begin_rows(state, number);
    for (std::int64_t part = 0; part < parts_; ++part) {
      for (accumulator& total : state.totals) {
        total.add_totals(partials, rows.width);
        partials += bytes_for(total);
      }
    }
    finish_pass(state, 0, rows);
  }

  const program& code_;
  const step& work_;
  tiling rows_, along_;
  bool rows_are_lines_ = false, in_place_ = false;
  /// A product clears the range flags, a vector `pow` need not raise them, and a part raises another
  /// thread's.
  mutable std::atomic<bool> flags_may_miss_ = false;
  /// The rows in a tile, and the elements of each.
  int width_ = 1, height_ = 1;
  /// The tiles along a row, and how they are shared among tasks.
  std::int64_t pieces_ = 0, pieces_per_part_ = 0, parts_ = 0, rows_per_task_ = 0;
};

}  // namespace

void run_reduction(const program& code) { reducer(code).run(); }

}  // namespace cupric::detail::cpu
