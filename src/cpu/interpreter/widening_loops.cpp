#include "cpu/interpreter/widening_loops.hpp"

#include "cpu/interpreter/accumulator.hpp"

namespace cupric::detail::cpu {
namespace {

bool has_loop_for_halves(const instruction& wide) {
  return !facts_of(wide.op()).takes.keeps_short_floats &&
         loops().apply[wide.which][static_cast<int>(dtype::float16)];
}

/// The same value straight from narrower inputs, if a loop can compute that.
std::optional<instruction> from_narrow_inputs(const step& work, const instruction& value) {
  instruction direct = value;
  if (const instruction* wide = operation_on_halves(work, value); wide && has_loop_for_halves(*wide)) {
    direct = *wide;
    direct.type = dtype::float16;
  } else if (value.opcode != opcode::reduce || value.locates() ||
             work.code[value.inputs[0]].opcode != opcode::convert) {
    return std::nullopt;
  }
  for (int position = 0; position < direct.arity; ++position)
    direct.inputs[position] = work.code[direct.inputs[position]].inputs[0];
  if (direct.opcode == opcode::reduce && !total_loops_for(work, direct)) return std::nullopt;
  return direct;
}

void drop_unused_instructions(step& work) {
  std::vector<bool> is_used(work.code.size());
  for (const step_operand& operand : work.operands) {
    if (operand.is_store()) is_used[operand.stored_value] = true;
  }
  for (std::size_t index = work.code.size(); index-- > 0;) {
    const instruction& value = work.code[index];
    if (value.opcode != opcode::convert && value.opcode != opcode::apply) is_used[index] = true;
    for (const int input : value.operands()) is_used[input] = is_used[input] || is_used[index];
  }
  std::vector<std::int16_t> numbers(work.code.size());
  std::int16_t kept = 0;
  for (std::size_t index = 0; index < work.code.size(); ++index) {
    if (!is_used[index]) continue;
    instruction& value = work.code[numbers[index] = kept++] = work.code[index];
    for (int position = 0; position < value.arity; ++position)
      value.inputs[position] = numbers[value.inputs[position]];
  }
  work.code.resize(kept);
  const auto renumber = [&](int& index) { index = index < 0 ? index : numbers[index]; };
  for (step_operand& operand : work.operands) renumber(operand.stored_value);
  renumber(work.scan);
  renumber(work.sink);
}

}  // namespace

std::optional<step> with_widening_loops(const step& work) {
  std::optional<step> shorter;
  for (std::size_t index = 0; index < work.code.size(); ++index) {
    const std::optional<instruction> direct = from_narrow_inputs(work, work.code[index]);
    if (!direct) continue;
    if (!shorter) shorter = work;
    shorter->code[index] = *direct;
  }
  if (shorter) drop_unused_instructions(*shorter);
  return shorter;
}

}  // namespace cupric::detail::cpu
