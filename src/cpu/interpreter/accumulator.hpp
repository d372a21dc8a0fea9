#pragma once

#include <cstdint>

#include "cpu/interpreter/tile_evaluator.hpp"
#include "cpu/interpreter/user_call.hpp"

namespace cupric::detail::cpu {

/// Null if the reduction has none.
const reduce_loops* reduce_loops_for(const step& work, const instruction& value);

/// One reduction's totals for the columns of a series of tiles, combined pairwise beyond a few lines.
class accumulator {
 public:
  /// For tiles of at most `capacity` elements and `width` columns, at most `additions` of them.
  accumulator(const step& work, tile_evaluator& values, int index, int capacity, int width,
              std::int64_t additions);

  /// The reducing instruction.
  int index() const { return index_; }
  /// The size of one column's total.
  int total_size() const { return total_size_; }

  void add_tile(const tile_evaluator& values, const tile& area);
  /// The same for a tile whose lines are the rows. This and the next need `reduce_loops`, and do not locate.
  void add_lines(const tile_evaluator& values, const tile& area);
  /// The same for columns that lie side by side in the operand that the reduction loads.
  void add_in_place(const step_operand& operand, const tile& area);
  void add_totals(const void* totals, int width);
  /// The totals so far, which start again from nothing.
  const std::byte* take_totals(int width);
  /// The same, as the instruction's values.
  void finish(int width);
  /// After that, for a power sum: turns the sums into means or norms.
  void finish_power_sum(int width) const;

 private:
  void combine(loop run, void* out, const void* a, const void* b, int count) const;
  bool has_better_extreme(const void* best) const;
  const void* fold(const void* values, int height, int width);
  const void* fold_in_halves(loop run, int size, const void* values, int height, int width);
  const void* terms(const tile_evaluator& values, int count) const;
  void add_factors(const void* elements, int height, int width);
  void add_scaled(const void* elements, int height, int width);
  /// Where to write the next totals so that `add_totals` need not copy them.
  std::byte* next_totals() const { return count_ % 2 == 0 && !locate_ ? level(0) : folded_.data(); }
  std::byte* level(int number) const { return first_level_ + number * level_bytes_; }

  int index_;
  const instruction& reduction_;
  /// Elements are widened to `folded_size_`. A total is that, or also has a position or an exponent.
  int element_size_, folded_size_, total_size_;
  loop combine_elements_ = nullptr, combine_totals_ = nullptr;
  std::shared_ptr<const user_call> custom_;
  /// For the elements, and for totals of them.
  const reduce_loops *first_totals_ = nullptr, *later_totals_ = nullptr;
  locate_loop locate_ = nullptr;
  /// For a product of floats.
  const scaled_product_loops* scaled_ = nullptr;
  std::size_t level_bytes_;
  /// Level n holds the total of 2^n additions whenever bit n of `count_` is set.
  scratch levels_;
  /// A single addition goes straight to the instruction's slot.
  std::byte *slot_, *first_level_;
  scratch folded_, widened_, positions_;
  std::uint64_t count_ = 0;
  /// The product of the tiles that left it in range, which no level counts, and a buffer for its next value.
  scratch plain_products_{0}, next_products_{0};
  bool has_plain_products_ = false;
  /// A power sum's divisor or order, all over a tile.
  const void* parameter_ = nullptr;
};

}  // namespace cupric::detail::cpu
