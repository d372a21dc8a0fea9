// The CPU runs a step in tiles small enough for the first-level cache.
#pragma once

#include "expr/step.hpp"

namespace cupric::detail::cpu {

/// A rectangle of a step's indices. Values over it are dense and row-major.
struct tile {
  axis_values corner{};
  int down_axis = 0, across_axis = 0;
  int height = 1, width = 1;

  int size() const { return height * width; }
};

/// Cuts a run of a step's axes into pieces along one or two of them, and numbers those in row-major order.
class tiling {
 public:
  tiling(const step& work, int first_axis, int end_axis);

  void cut_down(int axis, int height);
  void cut_across(int axis, int width);
  std::int64_t count() const;
  /// Moves a tile to a piece, along this tiling's axes only.
  void move(tile& moved, std::int64_t piece) const;

 private:
  axis_values extents_, sides_;
  int first_axis_, end_axis_;
  int down_axis_ = -1, across_axis_ = -1;
};

/// An operand's elements over a tile, if they are already dense and in order.
std::byte* dense_elements(const step_operand& operand, const tile& area);
void gather(void* values, const step_operand& operand, const tile& area);
void scatter(const void* values, const step_operand& operand, const tile& area);

/// Calls `run(size)`, with a constant for the common sizes, so that copying an element takes one instruction.
template <class Run>
void with_element_size(int size, Run run) {
  switch (size) {
    case 1: return run(std::integral_constant<int, 1>());
    case 2: return run(std::integral_constant<int, 2>());
    case 4: return run(std::integral_constant<int, 4>());
    case 8: return run(std::integral_constant<int, 8>());
    case 16: return run(std::integral_constant<int, 16>());
    default: return run(size);
  }
}

/// Repeats the first `count` values until there are `total`.
void repeat_values(std::byte* values, int element_size, int count, int total);

}  // namespace cupric::detail::cpu
