// Copying a rectangle of elements between any two layouts, a vector at a time where they allow it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cupric::detail::cpu {

/// One axis of a rectangle, with its steps in elements.
struct copy_axis {
  int count;
  std::int64_t to_step, from_step;
};

inline copy_axis reversed(copy_axis side) { return {side.count, side.from_step, side.to_step}; }

/// It writes no byte between the elements, but may read and discard some. The two rectangles must not
/// overlap.
void copy_2d(std::byte* to, const std::byte* from, copy_axis down, copy_axis across, int element_size);

/// Repeats the first `count` values until there are `total`.
void repeat_values(std::byte* values, int element_size, int count, int total);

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

}  // namespace cupric::detail::cpu
