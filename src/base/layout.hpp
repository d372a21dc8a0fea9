// Strided layouts, and the affine index maps that views apply to them.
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

/// The bytes that a layout can reach, which lie from `first` to the end of an element at `last`.
struct footprint {
  footprint(const std::int64_t* extents, int rank, const strided_layout& layout, int element_size);

  /// Conservative: false only if the two certainly share no byte.
  bool may_overlap(const footprint& other) const;

  /// They lie in runs of `length` that start a multiple of `period` after `first`. A period of 0 is one run.
  struct runs {
    std::int64_t period, length;
  };

  std::int64_t first, last, size;
  /// The first tells interleaved views apart, and the second a column from the columns beside it.
  runs elements, rows;
};

/// An affine map from an index of a view to an index of its source. Slices, permutations, flips and
/// broadcasts have this form, and so does any composition of them.
struct index_map {
  /// Moving by 1 along axis `a` moves by `step[a]` along the source's `axis[a]`. A step of 0 broadcasts.
  std::array<std::uint8_t, max_rank> axis{};
  axis_values step{};
  /// The source's index for index 0.
  axis_values start{};

  void follow(int own_axis, int source_axis, std::int64_t by = 1) {
    axis[own_axis] = static_cast<std::uint8_t>(source_axis);
    step[own_axis] = by;
  }
  bool moves(int own_axis) const { return step[own_axis] != 0; }

  /// Composition: this map, and then `next`.
  index_map then(const index_map& next) const;
  /// The view's layout, given the source's. Neither has more than `rank` axes.
  strided_layout place(const strided_layout& source, int rank = max_rank) const {
    strided_layout layout{.offset = source.offset};
    for (int a = 0; a < rank; ++a) {
      layout.strides[a] = step[a] * source.strides[axis[a]];
      layout.offset += start[a] * source.strides[a];
    }
    return layout;
  }

  friend bool operator==(const index_map&, const index_map&) = default;
};

index_map broadcast_map(const shape& to, const shape& source);

}  // namespace cupric::detail
