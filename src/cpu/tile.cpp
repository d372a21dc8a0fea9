#include "cpu/tile.hpp"

#include <algorithm>
#include <cstring>

namespace cupric::detail::cpu {
namespace {

std::int64_t offset_of(const step_operand& operand, const tile& area) {
  std::int64_t offset = operand.placed.offset;
  for (int axis = 0; axis < max_rank; ++axis) offset += area.corner[axis] * operand.stride(axis);
  return offset;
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
  const std::int64_t offset = offset_of(operand, area), down = operand.stride(area.down_axis),
                     across = operand.stride(area.across_axis);
  if (operand.data) {
    const int size = byte_size(operand.type);
    return copy_patch(static_cast<std::byte*>(values), operand.data->data() + offset * size,
                      {area.height, area.width, down}, {area.width, 1, across}, size);
  }
  auto* counts = static_cast<std::int64_t*>(values);
  const auto count_up = [](std::int64_t* line, int length, std::int64_t value, std::int64_t step) {
    for (int k = 0; k < length; ++k, value += step) line[k] = value;
  };
  if (area.width == 1) return count_up(counts, area.height, offset, down);
  for (int line = 0; line < area.height; ++line)
    count_up(counts + line * area.width, area.width, offset + line * down, across);
}

void scatter(const void* values, const step_operand& operand, const tile& area) {
  const int size = byte_size(operand.type);
  if (std::byte* dense = dense_elements(operand, area)) {
    if (dense != values) std::memcpy(dense, values, static_cast<std::size_t>(area.size()) * size);
    return;
  }
  copy_patch(operand.data->data() + offset_of(operand, area) * size, static_cast<const std::byte*>(values),
             {area.height, operand.stride(area.down_axis), area.width},
             {area.width, operand.stride(area.across_axis), 1}, size);
}

}  // namespace cupric::detail::cpu
