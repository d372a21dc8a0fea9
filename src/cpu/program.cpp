#include "cpu/program.hpp"

#include <algorithm>
#include <bit>

#include "jit/user_functions.hpp"

namespace cupric::detail::cpu {
namespace {

constexpr int scratch_budget = 24 << 10;

loop loop_for(const step& work, const instruction& value) {
  const int from = value.arity > 0 ? static_cast<int>(work.code[value.inputs[0]].type) : 0;
  switch (value.does) {
    case instruction::convert: return loops().convert[from][static_cast<int>(value.type)];
    case instruction::apply: return loops().apply[value.which][from];
    case instruction::select:
      return is_struct(value.type) ? nullptr : loops().select[static_cast<int>(value.type)];
    case instruction::call: return jit::function_numbered(value.which).description.run_on_cpu;
    default: return nullptr;
  }
}

bool only_locates(const step& work, int index) {
  const instruction& value = work.code[index];
  const auto needs_it = [&](const instruction& user) {
    const bool locates = user.does == instruction::reduce && user.locates();
    return std::ranges::count(user.operands().first(locates ? 1 : user.arity), index) > 0;
  };
  return value.does == instruction::load && !work.operands[value.which].data && !value.per_row &&
         std::ranges::none_of(work.code, needs_it) &&
         std::ranges::count(work.operands, index, &step_operand::stored_value) == 0;
}

}  // namespace

program::program(const step& work) : work(work), bindings(work.code.size()) {
  for (int pass = 0; pass < work.passes; ++pass) passes.push_back(instructions_of_pass(work, pass));
  const auto stores = std::count_if(work.operands.begin(), work.operands.end(),
                                    [](const auto& operand) { return operand.is_store(); });

  for (std::size_t index = 0; index < work.code.size(); ++index) {
    const instruction& value = work.code[index];
    bindings[index].run = loop_for(work, value);
    if ((bindings[index].is_unused = only_locates(work, static_cast<int>(index)))) continue;
    widest_element = std::max(widest_element, byte_size(value.type));
    if (!value.per_row || value.does == instruction::reduce) {
      for (const int input : value.operands()) bindings[input].spreads = work.code[input].per_row;
    }
    if (value.does != instruction::load || stores == 1) continue;
    bindings[index].must_copy =
        std::any_of(work.operands.begin(), work.operands.end(), [&](const step_operand& other) {
          return other.is_store() && other.data == work.operands[value.which].data;
        });
  }
  for (std::size_t slot = 0; slot < work.operands.size(); ++slot) {
    const step_operand& operand = work.operands[slot];
    if (!operand.is_store() || operand.is_indexed() || work.is_per_row(operand)) continue;
    binding& stored = bindings[operand.stored_value];
    stored.spreads = work.code[operand.stored_value].per_row;
    // Nothing is loaded after a pass's last instruction.
    if (work.passes == 1 && !passes[0].empty() && passes[0].back() == operand.stored_value)
      stored.direct_store = static_cast<int>(slot);
  }
  assign_slots();
  const auto fitting = static_cast<unsigned>(scratch_budget / (slot_count * widest_element));
  capacity = static_cast<int>(std::clamp(std::bit_floor(fitting), 256U, 4096U));
}

/// Constants, per-row values and running totals keep their slots. Any other's is free after its last use in
/// any pass.
void program::assign_slots() {
  const int count = static_cast<int>(work.code.size());
  std::vector<int> last_use(count, count);
  for (int index = 0; index < count; ++index) {
    for (const int input : work.code[index].operands()) last_use[input] = index;
  }
  for (const instruction& value : work.code) {
    if (!value.combines() && &value - work.code.data() != work.sink) continue;
    for (const int input : value.operands()) last_use[input] = count;
  }
  for (const step_operand& operand : work.operands) {
    if (operand.is_store()) last_use[operand.stored_value] = count;
  }
  const auto is_lasting = [&](int index) {
    return work.code[index].per_row || work.code[index].does == instruction::constant || index == work.scan;
  };
  std::vector<int> free_slots;
  for (int index = 0; index < count; ++index) {
    if (is_lasting(index) || free_slots.empty()) {
      bindings[index].slot = slot_count++;
    } else {
      bindings[index].slot = free_slots.back();
      free_slots.pop_back();
    }
    for (const int input : work.code[index].operands()) {
      if (is_lasting(input) || last_use[input] != index) continue;
      free_slots.push_back(bindings[input].slot);
      last_use[input] = -1;
    }
  }
}

}  // namespace cupric::detail::cpu
