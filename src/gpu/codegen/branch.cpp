#include "gpu/codegen/branch.hpp"

#include <algorithm>

namespace cupric::detail::gpu {

std::optional<branch> find_branch(const step& work, std::span<const int> harmless) {
  const auto takes_gather = [&](const instruction& value) {
    return value.opcode == opcode::select && work.code[value.inputs[1]].opcode == opcode::gather;
  };
  const auto first = std::ranges::find_if(work.code, takes_gather);
  if (first == work.code.end()) return std::nullopt;
  branch found{first->inputs[0], {}, {}};

  std::vector<bool> is_needed_outside(work.code.size());
  for (const step_operand& operand : work.operands) {
    if (operand.is_store()) is_needed_outside[operand.stored_value] = true;
  }
  const auto count = static_cast<int>(work.code.size());
  std::vector<int> first_user(count, count);
  for (int index = count; index-- > 0;) {
    const instruction& value = work.code[index];
    const bool can_fail = value.runs_users_code() ||
                          (value.opcode == opcode::check_index && std::ranges::count(harmless, index) == 0);
    const bool is_outside = is_needed_outside[index] || can_fail || first_user[index] == count;
    const bool is_select = is_outside && takes_gather(value) && value.inputs[0] == found.condition;
    if (is_select && !found.selects.empty() && first_user[index] <= found.selects.front())
      return std::nullopt;
    if (is_select) found.selects.push_back(index);
    if (!is_outside && value.opcode != opcode::constant) found.body.push_back(index);
    for (int position = 0; position < value.arity; ++position) {
      first_user[value.inputs[position]] = index;
      if (is_outside && !(is_select && position == 1)) is_needed_outside[value.inputs[position]] = true;
    }
  }
  if (found.selects.empty() || found.body.empty()) return std::nullopt;
  std::ranges::reverse(found.body);
  std::ranges::reverse(found.selects);
  return found;
}

}  // namespace cupric::detail::gpu
