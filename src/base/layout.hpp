// Where an array's elements lie in its storage.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "cupric/shape.hpp"

namespace cupric::detail {

using axis_values = std::array<std::int64_t, max_rank>;

/// In elements. An axis of extent 1 has stride 0, so that equal layouts compare equal.
struct strided_layout {
  axis_values strides{};
  std::int64_t offset = 0;
  friend bool operator==(const strided_layout&, const strided_layout&) = default;
};

strided_layout row_major(const shape& extents);
bool is_row_major(const shape& extents, const strided_layout& layout);
/// Whether a broadcast makes several indices name one element.
bool repeats_elements(const shape& extents, const strided_layout& layout);

/// The same elements in another shape of the same size, if strides can express that.
std::optional<strided_layout> reshape_layout(const shape& from, const strided_layout& layout,
                                             const shape& to);

/// The bytes that a layout can reach: `size` from some of `first`, `first + period`, ... `last`.
struct footprint {
  footprint(const std::int64_t* extents, int rank, const strided_layout& layout, int element_size);

  /// False only if they are certainly apart.
  bool may_overlap(const footprint& other) const;

  std::int64_t first, last, period = 0, size;
};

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
