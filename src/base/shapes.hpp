// The rules for shapes and axes, with their errors.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <string>

#include "cupric/shape.hpp"

namespace cupric::detail {

using axis_set = std::bitset<max_rank>;

std::string to_text(const per_axis& values);

[[noreturn]] void refuse_extents(const shape& extents);

/// The number of elements. Throws if an extent is negative or the array's bytes would overflow.
inline std::int64_t checked_size(const shape& extents) {
  // With 16 bytes an element, offsets in bytes still fit 63 bits.
  constexpr std::int64_t max_size = (std::int64_t{1} << 59) - 1;
  // An empty array's other extents still become strides, so they are bounded too.
  std::int64_t size = 1;
  bool empty = false;
  for (const std::int64_t extent : extents) {
    empty |= extent == 0;
    if (extent < 0 || __builtin_mul_overflow(size, extent + (extent == 0), &size) || size > max_size)
      refuse_extents(extents);
  }
  return empty ? 0 : size;
}

/// Replaces a -1 so that the shape holds `size` elements. Throws if it cannot.
shape fit_to_size(const shape& requested, std::int64_t size);

/// Throws if the shapes are not compatible.
shape broadcast_shapes(const shape& a, const shape& b);
bool broadcasts_to(const shape& from, const shape& to);

/// Counts a negative axis from the end. Throws if it is out of range.
int checked_axis(std::int64_t axis, int rank);
/// Also throws if an axis comes twice.
axis_set checked_axes(const axes& listed, int rank);

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t per_part) {
  return (count + per_part - 1) / per_part;
}

/// The first index of a part, when `count` is split as evenly as possible with the longer parts first.
constexpr std::int64_t start_of_share(std::int64_t count, std::int64_t parts, std::int64_t part) {
  return count / parts * part + std::min(part, count % parts);
}

}  // namespace cupric::detail
