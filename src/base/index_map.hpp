#pragma once

#include "base/layout.hpp"

namespace cupric::detail {

/// Takes an index of one shape to an index of another, its source. Slices, permutations, flips and
/// broadcasts are all of this form, and so are any of them in a row.
struct index_map {
  /// One along axis `a` is `step[a]` along the source's `axis[a]`. A step of 0 stays in place.
  std::array<std::uint8_t, max_rank> axis{};
  axis_values step{};
  /// The source's index for index 0.
  axis_values start{};

  void follow(int own_axis, int source_axis, std::int64_t by = 1) {
    axis[own_axis] = static_cast<std::uint8_t>(source_axis);
    step[own_axis] = by;
  }
  bool moves(int own_axis) const { return step[own_axis] != 0; }

  /// This map and then its source's own.
  index_map then(const index_map& next) const;
  /// Where the mapped elements lie, given where the source's do.
  strided_layout place(const strided_layout& source) const;

  friend bool operator==(const index_map&, const index_map&) = default;
};

index_map broadcast_map(const shape& to, const shape& source);

}  // namespace cupric::detail
