// The CPU runs a step in tiles that stay in the cache. A line is one row of a tile in memory.
#pragma once

#include <algorithm>

#include "cpu/interpreter/strided_copy.hpp"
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

  void cut_down(int axis, int height) { cut(down_axis_ = axis, height); }
  void cut_across(int axis, int width) { cut(across_axis_ = axis, width); }
  /// A line is `runs` runs, each the whole of the last axis. Gives its width.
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

std::int64_t offset_of(const step_operand& operand, const tile& area);
/// The operand must have data.
std::byte* corner_of(const step_operand& operand, const tile& area);
/// An operand's elements over a tile, if they are already dense and in order.
std::byte* dense_elements(const step_operand& operand, const tile& area);
void gather(void* values, const step_operand& operand, const tile& area);
void scatter(const void* values, const step_operand& operand, const tile& area);

/// A tile's side along an axis: from 1 to `limit`.
inline int tile_side(std::int64_t extent, int limit) {
  return static_cast<int>(std::clamp<std::int64_t>(extent, 1, std::max(limit, 1)));
}

/// The same, so that the last piece of the extent is not much shorter than the rest.
inline int even_tile_side(std::int64_t extent, int limit) {
  return static_cast<int>(divide_up(extent, divide_up(extent, limit)));
}

/// The last of a run of axes, unless it is too short to fill a tile and another is longer.
inline int axis_to_cut(const step& work, int first_axis, int end_axis) {
  const auto* extents = work.extents.data();
  const auto* longest = std::max_element(extents + first_axis, extents + end_axis);
  return extents[end_axis - 1] >= std::min<std::int64_t>(*longest, 16) ? end_axis - 1
                                                                       : static_cast<int>(longest - extents);
}

/// The axis whose rows, of this length, share a tile. Columns that are few but long make dense tiles.
inline int axis_across_rows(const step& work, std::int64_t length) {
  const int last = work.kept_axes - 1;
  // A scan would have to transpose its results back as well, so a smaller plane is worth a tile of its own.
  const int min_plane = work.scan >= 0 ? 80 : 384;
  const bool is_dense = !work.rows_are_contiguous() && length * work.extents[last] >= min_plane;
  return is_dense ? last : axis_to_cut(work, 0, work.kept_axes);
}

/// Where the last kept axis is too short to fill a line of a tile, how many runs of it a line takes.
/// Otherwise 0.
inline int runs_in_line(const step& work, std::int64_t length, int capacity) {
  if (work.kept_axes < 2 || length >= 16 || work.rows_are_contiguous()) return 0;
  const std::int64_t run = work.extents[work.kept_axes - 1], runs = work.extents[work.kept_axes - 2];
  if (length * run >= 192 || runs * run < 64) return 0;
  return tile_side(runs, capacity / tile_side(length, 8) / static_cast<int>(run));
}

}  // namespace cupric::detail::cpu
