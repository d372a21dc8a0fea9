#include "gpu/schedule/demands.hpp"

#include <algorithm>
#include <bit>

namespace cupric::detail::gpu {

demands demands_of(const step& work) {
  demands needs;
  for (const instruction& value : work.code) {
    if (value.opcode == opcode::reduce) needs.total_bytes += total_bytes(value.reduction, value.type);
    if (value.per_row && value.opcode != opcode::reduce) continue;
    needs.cost += cost_of(work, value);
    needs.gathers |= value.reads_indexed();
  }
  for (const step_operand& operand : work.operands) {
    if (!operand.data || operand.is_indexed() || work.is_per_row(operand)) continue;
    // Structs of odd sizes move one at a time.
    const auto size = static_cast<unsigned>(byte_size(operand.type));
    needs.widest_element = std::max<int>(
        needs.widest_element, std::has_single_bit(size) && size < widest_access ? size : widest_access);
    if (operand.is_store()) continue;
    ++needs.loads;
    needs.loaded_bytes += byte_size(operand.type);
  }
  needs.cost *= work.passes;
  return needs;
}

int power_of_two_within(std::int64_t wanted, int least, int most) {
  return static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(wanted, least, most))));
}

int affordable_width(const demands& needs, int limit) {
  return power_of_two_within(
      std::min({widest_access / needs.widest_element, code_budget / needs.cost, limit}), 1, widest_access);
}

bool starts_a_pack(const step_operand& operand, int width) {
  return reinterpret_cast<std::uintptr_t>(operand.first_element()) % (width * byte_size(operand.type)) == 0;
}

int pack_width(const step& work, const demands& needs, int axis, int limit) {
  // Neighbouring threads should gather neighbouring elements.
  if (needs.gathers) return 1;
  const int width = affordable_width(needs, limit);
  const auto is_whole = [&](std::int64_t count) { return (count & (width - 1)) == 0; };
  if (work.rank > 1 && !is_whole(work.extents[axis])) return 1;
  bool any_adjacent = false;
  for (const step_operand& operand : work.operands) {
    if (!operand.data || operand.is_indexed() || operand.stride(axis) != 1 || work.is_per_row(operand))
      continue;
    any_adjacent = true;
    if (!starts_a_pack(operand, width)) return 1;
    for (int other = 0; other < work.rank; ++other) {
      if (other != axis && !is_whole(operand.stride(other))) return 1;
    }
  }
  return any_adjacent || needs.loads == 0 ? width : 1;
}

int unroll_for(const demands& needs, int width, int bytes, int most) {
  const int affordable = code_budget / (needs.cost * width);
  return power_of_two_within(std::min(bytes / std::max(needs.loaded_bytes * width, 1), affordable), 1, most);
}

int lanes_for(std::int64_t wanted, int most) {
  if (wanted <= warp_size) return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(wanted)));
  return static_cast<int>(std::min<std::int64_t>(divide_up(wanted, warp_size) * warp_size, most));
}

}  // namespace cupric::detail::gpu
