#include "cpu/interpreter/program.hpp"

#include <algorithm>
#include <bit>

namespace cupric::detail::cpu {
namespace {

/// In bytes. A reduction has more overhead for each tile, which outweighs leaving the L1 cache.
constexpr int scratch_budget = 24 << 10, scratch_budget_to_reduce = 192 << 10;
/// A step with fewer elements is likely to be in the cache, and is not prefetched.
constexpr std::int64_t min_prefetched = 1 << 18;

loop loop_for(const step& work, const instruction& value) {
  const int from = value.arity > 0 ? static_cast<int>(work.code[value.inputs[0]].type) : 0;
  switch (value.opcode) {
    case opcode::convert: return loops().convert[from][static_cast<int>(value.type)];
    case opcode::apply: return loops().apply[value.immediate][from];
    case opcode::select:
      return is_struct(value.type) ? nullptr : loops().select[static_cast<int>(value.type)];
    default: return nullptr;
  }
}

/// Whether it is an iota whose users all work from its strides.
bool is_never_generated(const step& work, int index) {
  const instruction& value = work.code[index];
  const auto needs_it = [&](const instruction& user) {
    if (user.shifts())
      return std::ranges::count(user.operands().subspan(work.shift_of(user).count + 1), index) > 0;
    const bool locates = user.opcode == opcode::reduce && user.locates() && !value.per_row;
    return std::ranges::count(user.operands().first(locates ? 1 : user.arity), index) > 0;
  };
  return value.opcode == opcode::load && !work.operands[value.immediate].data &&
         std::ranges::none_of(work.code, needs_it) &&
         std::ranges::count(work.operands, index, &step_operand::stored_value) == 0;
}

bool loads_one_element(const step& work, const instruction& value) {
  if (value.opcode != opcode::load || value.per_row || work.size(0, work.rank) == 0) return false;
  const step_operand& operand = work.operands[value.immediate];
  for (int axis = 0; axis < work.rank; ++axis) {
    if (operand.stride(axis) != 0) return false;
  }
  return operand.data != nullptr;
}

}  // namespace

program::program(const step& work) : work(work), bindings(work.code.size()) {
  if (work.reduces() || work.scan >= 0) row_values.resize(work.passes + 1);
  for (int pass = 0; pass < work.passes; ++pass) passes.push_back(instructions_of_pass(work, pass));
  if (work.passes > 1) find_cached();
  const auto stores = std::ranges::count_if(work.operands, &step_operand::is_store);

  for (std::size_t index = 0; index < work.code.size(); ++index) {
    const instruction& value = work.code[index];
    bindings[index].run = loop_for(work, value);
    bindings[index].is_uniform = loads_one_element(work, value);
    if (!row_values.empty() && value.per_row && value.opcode != opcode::constant)
      row_values[value.passes_before].push_back(static_cast<int>(index));
    if ((bindings[index].is_unused = is_never_generated(work, static_cast<int>(index)))) continue;
    widest_element = std::max(widest_element, byte_size(value.type));
    if (!value.per_row || value.opcode == opcode::reduce) {
      for (const int input : value.operands())
        bindings[input].is_broadcast = work.code[input].per_row && !bindings[input].is_unused;
    }
    if (value.opcode != opcode::load || stores == 1) continue;
    bindings[index].must_copy = std::ranges::any_of(work.operands, [&](const step_operand& other) {
      return other.is_store() && other.data == work.operands[value.immediate].data;
    });
  }
  for (std::size_t slot = 0; slot < work.operands.size(); ++slot) {
    const step_operand& operand = work.operands[slot];
    if (!operand.is_store() || operand.is_indexed() || work.is_per_row(operand)) continue;
    binding& stored = bindings[operand.stored_value];
    stored.is_broadcast = work.code[operand.stored_value].per_row;
    // Nothing is loaded after a pass's last instruction.
    const std::vector<int>& last = work.passes > 1 ? new_in_passes.back() : passes[0];
    if (!last.empty() && last.back() == operand.stored_value && passes.back().back() == last.back())
      stored.direct_store = static_cast<int>(slot);
  }
  find_prefetched();
  find_tabulations();
  assign_slots();
  const auto fitting = static_cast<unsigned>((work.reduces() ? scratch_budget_to_reduce : scratch_budget) /
                                             (slot_count * widest_element));
  capacity = static_cast<int>(std::clamp(std::bit_floor(fitting), 256U, 4096U));
  if (work.size(0, work.rank) > capacity) guard = guard_of(work);
}

void program::find_cached() {
  std::vector<int> first_pass(work.code.size(), work.passes);
  const auto use = [&](int index, int pass) {
    if (first_pass[index] >= pass || bindings[index].cached >= 0) return;
    bindings[index].cached = static_cast<int>(cached.size());
    cached.push_back(index);
  };
  for (int pass = 0; pass < work.passes; ++pass) {
    std::vector<int>& fresh = new_in_passes.emplace_back();
    for (const int index : passes[pass]) {
      if (first_pass[index] < pass) continue;
      first_pass[index] = pass;
      fresh.push_back(index);
      for (const int input : work.code[index].operands()) use(input, pass);
    }
  }
  for (const instruction& value : work.code) {
    if (!value.combines()) continue;
    for (const int input : value.operands()) use(input, value.passes_before - 1);
  }
  for (const step_operand& operand : work.operands) {
    if (operand.is_store()) use(operand.stored_value, work.passes - 1);
  }
}

void program::find_prefetched() {
  // A single loop already keeps the memory bus busy.
  const auto computes = [](const instruction& value) { return value.opcode != opcode::load; };
  if (work.size(0, work.rank) < min_prefetched || std::ranges::count_if(work.code, computes) == 1) return;
  int most = facts_of(operation::exp).cost - 1;
  for (int index = 0; index < static_cast<int>(work.code.size()); ++index) {
    const instruction& value = work.code[index];
    // Random bits come quickest in long batches.
    if (value.opcode != opcode::apply || value.per_row || kind_of(value.type) != kind::real) continue;
    if (facts_of(value.op()).cost <= most) continue;
    most = facts_of(value.op()).cost;
    slowest = index;
  }
  for (const step_operand& operand : work.operands) {
    if (operand.data && work.is_contiguous_over_axes(operand)) prefetched.push_back(&operand);
  }
}

void program::find_tabulations() {
  const int count = static_cast<int>(work.code.size());
  for (int index = 0; index < count; ++index) {
    if (const std::optional<tabulation> found = tabulation::of(work, index)) tabulations.push_back(*found);
  }
  if (tabulations.empty()) return;
  std::vector<bool> is_read(count);
  for (const step_operand& operand : work.operands) {
    if (operand.is_store()) is_read[operand.stored_value] = true;
  }
  for (int index = count; index-- > 0;) {
    const instruction& value = work.code[index];
    const bool may_be_index = value.opcode == opcode::load || value.opcode == opcode::convert;
    bindings[index].is_tabulated_index = may_be_index && !value.per_row && !is_read[index];
    if (bindings[index].is_tabulated_index || std::ranges::count(tabulations, index, &tabulation::index) > 0)
      continue;
    for (const int input : value.operands()) is_read[input] = true;
  }
}

/// Constants, uniform loads, per-row values and running totals keep their slots. Any other's is free after
/// its last use in any pass.
void program::assign_slots() {
  const int count = static_cast<int>(work.code.size());
  std::vector<int> last_use(count, count);
  for (int index = 0; index < count; ++index) {
    for (const int input : work.code[index].operands()) last_use[input] = index;
  }
  for (const instruction& value : work.code) {
    if (!value.combines() && value.opcode != opcode::shifted_store && &value - work.code.data() != work.sink)
      continue;
    for (const int input : value.operands()) last_use[input] = count;
  }
  for (const step_operand& operand : work.operands) {
    if (operand.is_store()) last_use[operand.stored_value] = count;
  }
  const auto is_lasting = [&](int index) {
    return work.code[index].per_row || work.code[index].opcode == opcode::constant ||
           bindings[index].is_uniform || index == work.scan;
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

const loop_table& loops() {
  static const loop_table best = [] {
    loop_table table{};
    baseline::add_loops(table);
    add_special_loops(table);
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) avx2::add_loops(table);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
      avx512::add_loops(table);
    }
#endif
    return table;
  }();
  return best;
}

}  // namespace cupric::detail::cpu
