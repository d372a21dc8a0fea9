// The rooms that a staged step's operands have in shared memory.
#pragma once

#include <vector>

#include "device/kernels/map/staging_layout.cuh"
#include "expr/plan/step.hpp"

namespace cupric::detail::gpu {

/// Operands that are shifted views of one array, as a stencil's are. The first moves the elements for all.
struct room {
  struct member {
    int slot;
    /// Its first element's index, from the lowest that any member has along each axis.
    axis_values shift;
  };
  std::vector<member> members;
  /// The greatest shift along each axis.
  axis_values halo{};
};

/// A part of a step's elements.
struct box_shape {
  /// Which of the step's axes each `box_axis` is, or -1.
  std::array<int, kernels::box_rank> axes{-1, -1, -1};
  axis_values extents;
  /// The elements that neighbouring boxes share along the last axis.
  int overlap = 0;

  box_shape() { extents.fill(1); }
  bool has(int axis) const;
  /// False if the box has no place for another axis of that kind.
  bool add(const step& work, int axis);
  std::int64_t count_along(const step& work, int axis) const;
  bool holds_rows(const step& work) const {
    return !work.reduces() || extent(kernels::walked) == work.row_length();
  }
  int extent(int side) const { return axes[side] < 0 ? 1 : static_cast<int>(extents[axes[side]]); }
  int lines() const { return extent(kernels::inner) * extent(kernels::outer); }
  std::int64_t volume() const { return std::int64_t{lines()} * extent(kernels::walked); }
};

/// Gives a room to each operand whose elements lie close along some axis, and adds their halos' axes to the
/// box.
std::vector<room> rooms_of(const step& work, box_shape& box);

struct room_layout {
  /// For the first member, but with no shift.
  kernels::staged_operand layout{};
  std::int64_t run_bytes = 0, runs = 1, bytes = 0;
  /// False if the runs are counted along more than two axes.
  bool is_movable = true;
};

room_layout lay_out(const step& work, const room& shared, const box_shape& box);

}  // namespace cupric::detail::gpu
