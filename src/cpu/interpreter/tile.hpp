// The CPU runs a step in tiles small enough for the first-level cache.
#pragma once

#include "cpu/interpreter/patch_copy.hpp"
#include "expr/plan/step.hpp"

namespace cupric::detail::cpu {

/// A rectangle of a step's indices. Values over it are dense and row-major.
struct tile {
  axis_values corner{};
  int down_axis = 0, across_axis = 0;
  int height = 1, width = 1;
  /// Above 1, a line is made of runs of this length, each the whole of the axis after `across_axis`.
  int run = 1;

  int size() const { return height * width; }
};

/// Cuts a run of a step's axes into pieces along one or two of them, and numbers those in row-major order.
class tiling {
 public:
  tiling(const step& work, int first_axis, int end_axis);

  void cut_down(int axis, int height);
  void cut_across(int axis, int width);
  /// A line is so many runs, each the whole of the last axis. Gives its width.
  int cut_across_runs(int runs);
  std::int64_t count() const;
  /// Moves a tile to a piece, along this tiling's axes only.
  void move(tile& moved, std::int64_t piece) const;

 private:
  void cut(int axis, int side);

  axis_values extents_, counts_, sides_;
  int first_axis_, end_axis_;
  int down_axis_ = -1, across_axis_ = -1, run_ = 1;
};

/// The operand must have data.
std::byte* corner_of(const step_operand& operand, const tile& area);
/// An operand's elements over a tile, if they are already dense and in order.
std::byte* dense_elements(const step_operand& operand, const tile& area);
void gather(void* values, const step_operand& operand, const tile& area);
void scatter(const void* values, const step_operand& operand, const tile& area);

}  // namespace cupric::detail::cpu
