#include "cpu/tile.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace cupric::detail::cpu {
namespace {

std::int64_t offset_of(const step_operand& operand, const tile& area) {
  std::int64_t offset = operand.placed.offset;
  for (int axis = 0; axis < max_rank; ++axis) offset += area.corner[axis] * operand.stride(axis);
  return offset;
}

/// One of the two loops of a copy, with its steps in elements.
struct run {
  int count;
  std::int64_t in_memory, in_tile;
};

/// The inner loop follows memory, unless that would make it very short.
std::pair<run, run> loops_over(const step_operand& operand, const tile& area) {
  const run down{area.height, operand.stride(area.down_axis), area.width};
  const run across{area.width, operand.stride(area.across_axis), 1};
  const bool memory_runs_down = down.in_memory != 0 && std::abs(down.in_memory) < std::abs(across.in_memory);
  const bool inner_is_down =
      std::min(down.count, across.count) < 8 ? down.count > across.count : memory_runs_down;
  return inner_is_down ? std::pair(across, down) : std::pair(down, across);
}

void copy_run(std::byte* to, std::int64_t to_step, const std::byte* from, std::int64_t from_step, int count,
              int element_size) {
  if (to_step == 1 && from_step == 1) {
    std::memcpy(to, from, static_cast<std::size_t>(count) * element_size);
  } else if (to_step == 1 && from_step == 0 && count > 16) {
    std::memcpy(to, from, element_size);
    repeat_values(to, element_size, 1, count);
  } else {
    with_element_size(element_size, [=](auto size) {
      for (int k = 0; k < count; ++k) std::memcpy(to + k * to_step * size, from + k * from_step * size, size);
    });
  }
}

}  // namespace

tiling::tiling(const step& work, int first_axis, int end_axis)
    : extents_(work.extents), first_axis_(first_axis), end_axis_(end_axis) {
  sides_.fill(1);
}

void tiling::cut_down(int axis, int height) { sides_[down_axis_ = axis] = height; }
void tiling::cut_across(int axis, int width) { sides_[across_axis_ = axis] = width; }

std::int64_t tiling::count() const {
  std::int64_t pieces = 1;
  for (int axis = first_axis_; axis < end_axis_; ++axis) pieces *= divide_up(extents_[axis], sides_[axis]);
  return pieces;
}

void tiling::move(tile& moved, std::int64_t piece) const {
  for (int axis = end_axis_; axis-- > first_axis_;) {
    const std::int64_t along = axis > first_axis_ ? divide_up(extents_[axis], sides_[axis]) : piece + 1;
    moved.corner[axis] = piece % along * sides_[axis];
    piece /= along;
  }
  const auto side = [&](int axis) {
    return static_cast<int>(std::min(sides_[axis], extents_[axis] - moved.corner[axis]));
  };
  if (down_axis_ >= 0) moved.height = side(moved.down_axis = down_axis_);
  if (across_axis_ >= 0) moved.width = side(moved.across_axis = across_axis_);
}

std::byte* dense_elements(const step_operand& operand, const tile& area) {
  const bool dense = (area.width == 1 || operand.stride(area.across_axis) == 1) &&
                     (area.height == 1 || operand.stride(area.down_axis) == area.width);
  return dense && operand.data ? operand.data->data() + offset_of(operand, area) * byte_size(operand.type)
                               : nullptr;
}

void gather(void* values, const step_operand& operand, const tile& area) {
  const auto [outer, inner] = loops_over(operand, area);
  const int size = byte_size(operand.type);
  std::int64_t offset = offset_of(operand, area);
  for (int line = 0; line < outer.count; ++line, offset += outer.in_memory) {
    std::byte* to = static_cast<std::byte*>(values) + line * outer.in_tile * size;
    if (operand.data) {
      copy_run(to, inner.in_tile, operand.data->data() + offset * size, inner.in_memory, inner.count, size);
    } else {
      for (int k = 0; k < inner.count; ++k)
        reinterpret_cast<std::int64_t*>(to)[k * inner.in_tile] = offset + k * inner.in_memory;
    }
  }
}

void scatter(const void* values, const step_operand& operand, const tile& area) {
  const int size = byte_size(operand.type);
  if (std::byte* dense = dense_elements(operand, area)) {
    if (dense != values) std::memcpy(dense, values, static_cast<std::size_t>(area.size()) * size);
    return;
  }
  const auto [outer, inner] = loops_over(operand, area);
  std::int64_t offset = offset_of(operand, area);
  for (int line = 0; line < outer.count; ++line, offset += outer.in_memory) {
    copy_run(operand.data->data() + offset * size, inner.in_memory,
             static_cast<const std::byte*>(values) + line * outer.in_tile * size, inner.in_tile, inner.count,
             size);
  }
}

void repeat_values(std::byte* values, int element_size, int count, int total) {
  for (; count < total; count *= 2) {
    std::memcpy(values + count * element_size, values,
                static_cast<std::size_t>(std::min(count, total - count)) * element_size);
  }
}

}  // namespace cupric::detail::cpu
