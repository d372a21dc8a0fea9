#include "cpu/interpreter/tile.hpp"

#include <algorithm>
#include <cstring>

namespace cupric::detail::cpu {
namespace {

/// Calls `visit(start, offset, down, across)` for rectangles that cover the tile, with the tile as the target
/// and the operand as the source.
template <class Visit>
void for_each_rectangle(const step_operand& operand, const tile& area, Visit visit) {
  const std::int64_t offset = offset_of(operand, area), across = operand.stride(area.across_axis);
  const copy_axis down{area.height, area.width, operand.stride(area.down_axis)};
  if (area.run == 1) return visit(0, offset, down, copy_axis{area.width, 1, across});
  const std::int64_t in_run = operand.stride(area.across_axis + 1);
  if (across == area.run * in_run) return visit(0, offset, down, copy_axis{area.width, 1, in_run});
  for (int line = 0; line < area.height; ++line) {
    visit(line * area.width, offset + line * down.from_step,
          copy_axis{area.width / area.run, area.run, across}, copy_axis{area.run, 1, in_run});
  }
}

void write_iota(std::int64_t* counts, std::int64_t first, copy_axis down, copy_axis across) {
  if (across.count == 1) std::swap(down, across);
  for (int line = 0; line < down.count; ++line, counts += down.to_step, first += down.from_step) {
    std::int64_t value = first;
    for (int k = 0; k < across.count; ++k, value += across.from_step) counts[k] = value;
  }
}

}  // namespace

tiling::tiling(const step& work, int first_axis, int end_axis)
    : extents_(work.extents), counts_(work.extents), first_axis_(first_axis), end_axis_(end_axis) {
  sides_.fill(1);
}

int tiling::cut_across_runs(int runs) {
  cut_across(end_axis_ - 2, runs);
  cut(end_axis_ - 1, run_ = static_cast<int>(extents_[end_axis_ - 1]));
  return runs * run_;
}

void tiling::cut(int axis, int side) {
  sides_[axis] = side;
  counts_[axis] = divide_up(extents_[axis], side);
}

std::int64_t tiling::count() const {
  std::int64_t pieces = 1;
  for (int axis = first_axis_; axis < end_axis_; ++axis) pieces *= counts_[axis];
  return pieces;
}

void tiling::move(tile& moved, std::int64_t piece) const {
  for (int axis = end_axis_; axis-- > first_axis_;) {
    const std::int64_t above = piece < counts_[axis] ? 0 : piece / counts_[axis];
    moved.corner[axis] = (piece - above * counts_[axis]) * sides_[axis];
    piece = above;
  }
  const auto side = [&](int axis) {
    return static_cast<int>(std::min(sides_[axis], extents_[axis] - moved.corner[axis]));
  };
  if (down_axis_ >= 0) moved.height = side(moved.down_axis = down_axis_);
  if (across_axis_ >= 0) moved.width = side(moved.across_axis = across_axis_) * (moved.run = run_);
}

std::int64_t offset_of(const step_operand& operand, const tile& area) {
  std::int64_t offset = operand.layout.offset;
  for (int axis = 0; axis < max_rank; ++axis) offset += area.corner[axis] * operand.stride(axis);
  return offset;
}

std::byte* corner_of(const step_operand& operand, const tile& area) {
  return operand.data->data() + offset_of(operand, area) * byte_size(operand.type);
}

std::byte* dense_elements(const step_operand& operand, const tile& area) {
  const bool dense = (area.run == 1 || operand.stride(area.across_axis + 1) == 1) &&
                     (area.width == area.run || operand.stride(area.across_axis) == area.run) &&
                     (area.height == 1 || operand.stride(area.down_axis) == area.width);
  return dense && operand.data ? corner_of(operand, area) : nullptr;
}

void gather(void* values, const step_operand& operand, const tile& area) {
  const int size = byte_size(operand.type);
  for_each_rectangle(operand, area, [&](int start, std::int64_t offset, copy_axis down, copy_axis across) {
    if (!operand.data) return write_iota(static_cast<std::int64_t*>(values) + start, offset, down, across);
    copy_2d(static_cast<std::byte*>(values) + start * size, operand.data->data() + offset * size, down,
            across, size);
  });
}

void scatter(const void* values, const step_operand& operand, const tile& area) {
  const int size = byte_size(operand.type);
  if (std::byte* dense = dense_elements(operand, area)) {
    if (dense != values) std::memcpy(dense, values, static_cast<std::size_t>(area.size()) * size);
    return;
  }
  for_each_rectangle(operand, area, [&](int start, std::int64_t offset, copy_axis down, copy_axis across) {
    copy_2d(operand.data->data() + offset * size, static_cast<const std::byte*>(values) + start * size,
            reversed(down), reversed(across), size);
  });
}

}  // namespace cupric::detail::cpu
