#include "gpu/schedule/rooms.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "gpu/codegen/arguments.hpp"

namespace cupric::detail::gpu {
namespace {

using kernels::chunk_bytes;
using kernels::sector_bytes;

constexpr int widest_halo = 16;
/// Every block has more threads than this.
constexpr int largest_team = kernels::usual_block_size / 4;

bool can_have_room(const step& work, const step_operand& operand) {
  if (!operand.data || is_struct(operand.type) || work.is_per_row(operand)) return false;
  const std::span strides(operand.layout.strides.data(), work.rank);
  const int fastest = work.fastest_axis(operand);
  if (fastest < 0 || std::ranges::min(strides) < (operand.is_store() ? 1 : 0)) return false;
  return operand.is_store() ? strides[fastest] == 1
                            : strides[fastest] * byte_size(operand.type) <= sector_bytes;
}

/// The small shift of `from` that gives `to`, if there is one.
std::optional<axis_values> shift_between(const step& work, const step_operand& from, const step_operand& to) {
  if (from.is_store() || to.is_store() || from.data != to.data || from.type != to.type ||
      from.layout.strides != to.layout.strides) {
    return std::nullopt;
  }
  std::array<int, max_rank> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(),
                    [&](int axis) { return axis < work.rank ? from.stride(axis) : 0; });
  axis_values shift{};
  std::int64_t left = to.layout.offset - from.layout.offset;
  for (const int axis : order) {
    if (axis >= work.rank || from.stride(axis) == 0) break;
    shift[axis] = std::llround(static_cast<double>(left) / static_cast<double>(from.stride(axis)));
    left -= shift[axis] * from.stride(axis);
  }
  return left == 0 ? std::optional(shift) : std::nullopt;
}

/// The room's corners need not be any member's elements, so they must be seen to lie within the array.
bool try_to_join(const step& work, int slot, room& shared, box_shape& box) {
  const step_operand& owner = work.operands[shared.members[0].slot];
  const auto shift = shift_between(work, owner, work.operands[slot]);
  if (!shift) return false;
  room joined = shared;
  box_shape grown = box;
  joined.members.push_back({slot, {}});
  std::int64_t lowest = owner.layout.offset, span = 1;
  for (int axis = 0; axis < work.rank; ++axis) {
    const std::int64_t own = joined.members.back().shift[axis] =
        shared.members[0].shift[axis] + (*shift)[axis];
    const std::int64_t raised = std::max<std::int64_t>(-own, 0);
    for (room::member& each : joined.members) each.shift[axis] += raised;
    const std::int64_t halo = joined.halo[axis] = std::max(shared.halo[axis], own) + raised;
    if (halo > widest_halo || (halo > 0 && !grown.add(work, axis))) return false;
    lowest -= joined.members[0].shift[axis] * owner.stride(axis);
    span += (work.extents[axis] - 1 + halo) * owner.stride(axis);
  }
  if (lowest < 0 || (lowest + span) * byte_size(owner.type) > static_cast<std::int64_t>(owner.data->bytes()))
    return false;
  shared = std::move(joined), box = grown;
  return true;
}

/// The least pitch that keeps runs in chunks of their own and has the stride's alignment. An odd number of
/// chunks spreads a column over the banks.
std::int64_t pitch_for(std::int64_t span, std::int64_t stride_bytes) {
  std::int64_t pitch = span + (stride_bytes % chunk_bytes == 0 ? chunk_bytes : chunk_bytes - 1);
  pitch += (stride_bytes - pitch) & (chunk_bytes - 1);
  return pitch + ((pitch + chunk_bytes / 2) / chunk_bytes % 2 == 0 ? chunk_bytes : 0);
}

}  // namespace

bool box_shape::has(int axis) const { return std::ranges::count(axes, axis) > 0; }

bool box_shape::add(const step& work, int axis) {
  if (has(axis)) return true;
  if (axis >= work.kept_axes && axis != work.rank - 1) return false;
  const auto free = std::find(axes.begin() + (work.reduces() && axis < work.kept_axes), axes.end(), -1);
  if (free == axes.end()) return false;
  *free = axis;
  return true;
}

std::int64_t box_shape::count_along(const step& work, int axis) const {
  const int shared = axis == work.rank - 1 ? overlap : 0;
  return divide_up(work.extents[axis] - shared, extents[axis] - shared);
}

std::vector<room> rooms_of(const step& work, box_shape& box) {
  std::vector<room> rooms;
  for (int slot = 0; slot < std::ssize(work.operands); ++slot) {
    if (!can_have_room(work, work.operands[slot])) continue;
    if (std::ranges::none_of(rooms, [&](room& shared) { return try_to_join(work, slot, shared, box); }))
      rooms.push_back({.members = {{slot, {}}}});
  }
  return rooms;
}

room_layout lay_out(const step& work, const room& shared, const box_shape& box) {
  const step_operand& operand = work.operands[shared.members[0].slot];
  const int size = byte_size(operand.type);
  const auto stride_of = [&](int side) { return box.axes[side] < 0 ? 0 : operand.stride(box.axes[side]); };
  std::array<int, kernels::box_rank> sides{kernels::walked, kernels::inner, kernels::outer};
  std::ranges::sort(sides, {}, stride_of);

  room_layout result{.run_bytes = size, .bytes = size};
  kernels::staged_operand& layout = result.layout;
  layout.run_bytes.least = size;
  int axes_across = 0;
  std::int64_t near_runs = 1;
  for (const int side : sides) {
    if (stride_of(side) == 0) continue;
    const auto halo = static_cast<int>(shared.halo[box.axes[side]]);
    const std::int64_t count = box.extent(side) + halo, stride_bytes = stride_of(side) * size;
    if (count == 1) continue;
    if (axes_across == 0 && stride_bytes <= result.run_bytes + (operand.is_store() ? 0 : sector_bytes)) {
      layout.pitch[side] = layout.run_bytes.step[side] = static_cast<int>(stride_bytes);
      layout.run_bytes.least += halo * layout.pitch[side];
      result.bytes = result.run_bytes += (count - 1) * stride_bytes;
      continue;
    }
    const std::int64_t pitch = pitch_for(result.bytes, stride_bytes);
    layout.pitch[side] = static_cast<int>(pitch);
    kernels::run_axis& across = axes_across == 0 ? layout.near : layout.far;
    across = {stride_of(side), layout.pitch[side], {1 + halo, {}}};
    across.count.step[side] = 1;
    if (axes_across++ == 0) near_runs = count;
    result.bytes += (count - 1) * pitch;
    result.runs *= count;
  }
  const auto chunks_for = [](std::int64_t bytes) { return divide_up(bytes + chunk_bytes - 1, chunk_bytes); };
  result.bytes = chunks_for(result.bytes) * chunk_bytes;
  result.is_movable = axes_across <= 2;
  layout.run_count = static_cast<int>(result.runs);
  layout.run_team = divisor_of<int>(std::min<std::int64_t>(chunks_for(result.run_bytes), largest_team));
  layout.near_runs = divisor_of<int>(near_runs);
  return result;
}

}  // namespace cupric::detail::gpu
