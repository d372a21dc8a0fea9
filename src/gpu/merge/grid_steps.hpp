// Queued maps as work on one grid, which device/kernels/merge/stencil_layout.cuh describes. The planner has
// merged their axes and folded their slices into addresses, and this takes both apart again.
#pragma once

#include "gpu/merge/queued_step.hpp"

namespace cupric::detail::gpu {

using grid_point = std::array<int, 3>;

/// From `low` up to but not including `high`.
struct box {
  grid_point low{}, high{};

  box moved(const grid_point& by) const;
  box hull_with(const box& other) const;
  box intersection_with(const box& other) const;
  bool covers(const box& other) const { return hull_with(other) == *this; }
  int extent(int axis) const { return high[axis] - low[axis]; }
  double volume() const { return 1.0 * extent(0) * extent(1) * extent(2); }
  friend bool operator==(const box&, const box&) = default;
};

/// The storage of some operands.
struct grid_storage {
  /// The first of them.
  int step, slot;
  dtype type;
  std::int64_t size;
  /// All 0 until a step shows them.
  grid_point pitch{};
};

struct grid_access {
  /// -1 for an iota.
  int storage = -1;
  /// Whether it is its storage's elements at `shift` from the step's box. If not, it has `strides`.
  bool is_on_grid = false;
  grid_point shift{}, strides{};
};

struct grid_step {
  const mergeable_kernel* kernel;
  /// Of all that it stores.
  box place;
  std::vector<grid_access> operands;
  /// It covers most of the grid, where an edge does not.
  bool is_large;
};

struct grid_steps {
  /// Takes steps until one does not fit the grid of those before it. The first is large.
  explicit grid_steps(std::span<const queued_step> queued);

  int rank = 1;
  std::vector<grid_storage> storages;
  std::vector<grid_step> steps;
};

inline bool is_large_beside(const queued_step& step, const queued_step& first) {
  return 2 * step.size() >= first.size();
}

}  // namespace cupric::detail::gpu
