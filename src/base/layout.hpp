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

}  // namespace cupric::detail
