// A tile's columns are the step's rows. Each tile is scanned by itself, and then joined to the total of the
// tiles before it, which is kept pairwise.

#include <bit>
#include <cstring>

#include "cpu/interpreter/interpreter.hpp"
#include "cpu/interpreter/loops.hpp"
#include "cpu/interpreter/tile_evaluator.hpp"
#include "cpu/interpreter/user_call.hpp"
#include "cpu/thread_pool.hpp"

namespace cupric::detail::cpu {
namespace {

/// Values, and for a segmented scan, whether a segment starts within what each of them covers.
struct running_totals {
  running_totals at(int position, int element_size) const {
    return {values + position * element_size, restarted + position};
  }

  std::byte* values;
  bool* restarted;
};

/// The scan's operator, over dense values.
class scan_operator {
 public:
  scan_operator(const step& work, const instruction& scan)
      : size(byte_size(scan.type)), restarts(scan.arity > 1) {
    if (scan.runs_users_code()) {
      custom_ = user_call::of(work, scan);
      return;
    }
    combine_ =
        loops().apply[static_cast<int>(combining_operation(scan.reduction))][static_cast<int>(scan.type)];
    if (!restarts) column_ = loops().scan[static_cast<int>(scan.reduction)][static_cast<int>(scan.type)];
  }

  /// Over `math::scaled_number` values.
  scan_operator(const instruction& scan, const scaled_product_loops& scaled)
      : size(byte_size(scan.type) + exponent_bytes(scan.reduction, scan.type)),
        restarts(false),
        combine_(scaled.multiply),
        column_(scaled.scan) {}

  std::size_t bytes_for(int count) const { return divide_up(std::int64_t{count} * (size + 1), 16) * 16; }
  running_totals in(std::byte* memory, int count) const {
    return {memory, reinterpret_cast<bool*>(memory + count * size)};
  }

  void copy(running_totals to, running_totals from, int count) const {
    std::memmove(to.values, from.values, static_cast<std::size_t>(count) * size);
    if (restarts) std::memmove(to.restarted, from.restarted, count);
  }

  /// Puts `earlier` in front of `totals`.
  void join(running_totals earlier, running_totals totals, int count) const {
    for (int first = 0, end = count; first < count; first = end) {
      if (restarts) {
        first = static_cast<int>(std::find(totals.restarted + first, totals.restarted + count, false) -
                                 totals.restarted);
        end = static_cast<int>(std::find(totals.restarted + first, totals.restarted + count, true) -
                               totals.restarted);
        std::copy(earlier.restarted + first, earlier.restarted + end, totals.restarted + first);
      }
      std::byte* const own = totals.values + first * size;
      const std::array<const void*, 2> both{earlier.values + first * size, own};
      custom_ ? custom_->combine(own, both[0], own, end - first) : combine_(own, both.data(), end - first);
    }
  }

  /// `totals` already has the flags of the elements.
  void scan_tile(running_totals totals, const void* elements, int height, int width) const {
    if (column_ && width < 8) {
      for (int column = 0; column < width; ++column)
        column_(totals.values + column * size, static_cast<const std::byte*>(elements) + column * size,
                height, width);
      return;
    }
    std::memcpy(totals.values, elements, static_cast<std::size_t>(height) * width * size);
    for (int line = 1; line < height; ++line)
      join(totals.at((line - 1) * width, size), totals.at(line * width, size), width);
  }

  int size;
  bool restarts;

 private:
  loop combine_ = nullptr;
  scan_loop column_ = nullptr;
  std::shared_ptr<const user_call> custom_;
};

/// The total of a growing series. Level n covers 2^n of it whenever bit n of the count is set, and keeps both
/// the total of those and that of everything through them.
class pairwise_prefix {
 public:
  pairwise_prefix(const scan_operator& op, int width, std::int64_t additions)
      : op_(op),
        width_(width),
        levels_(2 * std::bit_width(static_cast<std::uint64_t>(additions)) * op.bytes_for(width)) {}

  void clear() { count_ = 0; }

  void add(running_totals totals, int width) {
    const int top = std::countr_one(count_++);
    op_.copy(own(top), totals, width);
    for (int lower = 0; lower < top; ++lower) op_.join(own(lower), own(top), width);
    op_.copy(through(top), own(top), width);
    if (const std::uint64_t higher = count_ & (count_ - 1))
      op_.join(through(std::countr_zero(higher)), through(top), width);
  }

  /// Once something has been added.
  running_totals total() const { return through(std::countr_zero(count_)); }

 private:
  running_totals line(int number) const {
    return op_.in(levels_.data() + number * op_.bytes_for(width_), width_);
  }
  running_totals own(int level) const { return line(2 * level); }
  running_totals through(int level) const { return line(2 * level + 1); }

  const scan_operator& op_;
  int width_;
  scratch levels_;
  std::uint64_t count_ = 0;
};

class scanner {
 public:
  explicit scanner(const program& code)
      : code_(code),
        work_(code.work),
        scan_(work_.code[work_.scan]),
        scaled_(exponent_bytes(scan_.reduction, scan_.type) > 0
                    ? &loops().scaled_products[static_cast<int>(scan_.type)]
                    : nullptr),
        plain_op_(work_, scan_),
        op_(scaled_ ? scan_operator(scan_, *scaled_) : plain_op_),
        rows_(work_, 0, work_.kept_axes),
        along_(work_, work_.kept_axes, work_.rank) {
    const int capacity = std::min(code.capacity, 1024);
    if (const int runs = runs_in_line(work_, work_.row_length(), capacity)) {
      width_ = rows_.cut_across_runs(runs);
    } else if (work_.kept_axes > 0) {
      const int across = axis_across_rows(work_, work_.row_length());
      const bool is_long = work_.rows_are_contiguous() && work_.row_length() >= 32;
      rows_.cut_across(across, width_ = is_long ? 1
                                                : tile_side(work_.extents[across],
                                                            capacity / tile_side(work_.row_length(), 8)));
    }
    along_.cut_down(work_.rank - 1, height_ = tile_side(work_.row_length(), capacity / width_));
    pieces_ = along_.count();
  }

  void run() const {
    const std::int64_t per_task = divide_up(elements_per_task, height_ * width_);
    const auto make = [&] { return make_worker(); };
    // Splitting a row among cores takes two passes over it.
    if (2 * rows_.count() >= worker_count() || pieces_ <= 2 * per_task) {
      for_each_item(rows_.count(), divide_up(per_task, pieces_), make,
                    [&](worker& state, std::int64_t rows) { run_whole(state, rows); });
      return;
    }
    const std::int64_t count = rows_.count() * pieces_;
    const scratch memory(count * op_.bytes_for(width_));
    const auto totals = [&](std::int64_t item) {
      return op_.in(memory.data() + item * op_.bytes_for(width_), width_);
    };
    for_each_item(count, per_task, make, [&](worker& state, std::int64_t item) {
      const tile area = begin_piece(state, item);
      op_.copy(totals(item), scan_piece(state, area), area.width);
    });
    pairwise_prefix earlier(op_, width_, pieces_);
    for (std::int64_t item = 0; item < count; ++item) {
      tile rows;
      rows_.move(rows, item / pieces_);
      if (item % pieces_ == 0) earlier.clear();
      earlier.add(totals(item), rows.width);
      op_.copy(totals(item), earlier.total(), rows.width);
    }
    for_each_item(count, per_task, make, [&](worker& state, std::int64_t item) {
      const tile area = begin_piece(state, item);
      scan_piece(state, area);
      finish_piece(state, area, item % pieces_ == 0 ? std::nullopt : std::optional(totals(item - 1)));
    });
  }

 private:
  struct worker {
    tile_evaluator values;
    pairwise_prefix earlier;
    /// The flags of the tile's totals, its last line, and the prefix repeated down a tile.
    scratch restarted, last_line, repeated;
    /// Holds the tile's totals in place of the instruction's slot, once they have left the type's range.
    scratch scaled;
    bool is_scaled = false;
  };

  worker make_worker() const {
    const int capacity = height_ * width_;
    return {tile_evaluator(code_, capacity),
            pairwise_prefix(op_, width_, pieces_),
            scratch(capacity),
            scratch(op_.bytes_for(width_)),
            scratch(op_.bytes_for(capacity)),
            scratch(scaled_ ? op_.bytes_for(capacity) : 0)};
  }

  running_totals totals_of(const worker& state) const {
    return {state.is_scaled ? state.scaled.data() : state.values.slot(work_.scan),
            reinterpret_cast<bool*>(state.restarted.data())};
  }

  tile begin_rows(worker& state, std::int64_t number, bool stores) const {
    tile rows;
    rows_.move(rows, number);
    state.values.run_row_values(0, rows, height_);
    if (stores) state.values.store(true, rows);
    return rows;
  }

  tile begin_piece(worker& state, std::int64_t item) const {
    tile area = begin_rows(state, item / pieces_, item % pieces_ == 0);
    along_.move(area, item % pieces_);
    return area;
  }

  static void convert(loop run, void* to, const void* from, int count) { run(to, &from, count); }

  /// Gives the tile's own total.
  running_totals scan_piece(worker& state, const tile& area) const {
    state.values.run_pass(0, area);
    state.is_scaled = false;
    const void* elements = state.values.value(scan_.inputs[0]);
    const running_totals last = op_.in(state.last_line.data(), width_);
    const int last_line = area.size() - area.width;
    if (op_.restarts) std::memcpy(state.restarted.data(), state.values.value(scan_.inputs[1]), area.size());
    if (scaled_) {
      if (stays_in_range([&] { plain_op_.scan_tile(totals_of(state), elements, area.height, area.width); })) {
        convert(scaled_->widen, last.values, totals_of(state).at(last_line, plain_op_.size).values,
                area.width);
        return last;
      }
      convert(scaled_->widen, state.repeated.data(), elements, area.size());
      elements = state.repeated.data();
      state.is_scaled = true;
    }
    op_.scan_tile(totals_of(state), elements, area.height, area.width);
    op_.copy(last, totals_of(state).at(last_line, op_.size), area.width);
    return last;
  }

  /// Puts `earlier` at the start of `repeated`, in the form of the tile's totals. Those are scaled if it must
  /// be.
  void load_prefix(worker& state, running_totals repeated, running_totals earlier, const tile& area) const {
    if (scaled_ && !state.is_scaled) {
      if (stays_in_range([&] { convert(scaled_->narrow, repeated.values, earlier.values, area.width); }))
        return;
      convert(scaled_->widen, state.scaled.data(), state.values.slot(work_.scan), area.size());
      state.is_scaled = true;
    }
    op_.copy(repeated, earlier, area.width);
  }

  /// The first of an exclusive scan's totals means nothing.
  void finish_piece(worker& state, const tile& area, std::optional<running_totals> earlier) const {
    const running_totals repeated = op_.in(state.repeated.data(), height_ * width_);
    if (earlier) load_prefix(state, repeated, *earlier, area);
    const scan_operator& op = state.is_scaled ? op_ : plain_op_;
    const running_totals totals = totals_of(state);
    if (earlier) {
      repeat_values(repeated.values, op.size, area.width, area.size());
      if (op.restarts)
        repeat_values(reinterpret_cast<std::byte*>(repeated.restarted), 1, area.width, area.size());
      op.join(repeated, totals, area.size());
    }
    if (scan_.mode != 0) {
      op.copy(totals.at(area.width, op.size), totals, area.size() - area.width);
      if (earlier) op.copy(totals, repeated, area.width);
    }
    if (state.is_scaled) convert(scaled_->narrow, state.values.slot(work_.scan), totals.values, area.size());
    state.values.run_pass(1, area);
    state.values.store(false, area);
  }

  void run_whole(worker& state, std::int64_t number) const {
    tile area = begin_rows(state, number, true);
    state.earlier.clear();
    for (std::int64_t piece = 0; piece < pieces_; ++piece) {
      along_.move(area, piece);
      const running_totals own = scan_piece(state, area);
      finish_piece(state, area, piece == 0 ? std::nullopt : std::optional(state.earlier.total()));
      if (piece + 1 < pieces_) state.earlier.add(own, area.width);
    }
  }

  const program& code_;
  const step& work_;
  const instruction& scan_;
  /// For a product of floats, whose totals between tiles are scaled.
  const scaled_product_loops* scaled_;
  /// For the instruction's values, and for the totals between tiles.
  scan_operator plain_op_, op_;
  tiling rows_, along_;
  int width_ = 1, height_ = 1;
  std::int64_t pieces_ = 0;
};

}  // namespace

void run_scan(const program& code) { scanner(code).run(); }

}  // namespace cupric::detail::cpu
