#include "cpu/interpreter/tile_evaluator.hpp"

#include <cstring>

#include "cpu/interpreter/interpreter.hpp"
#include "cpu/interpreter/shifts.hpp"

namespace cupric::detail::cpu {

namespace {

/// Values are cached between a row's passes, so that softmax computes each `exp` once. Past this size they
/// would have left the L2 cache.
constexpr std::size_t max_cached_bytes = 1 << 20;
constexpr int bytes_between_prefetches = 1024;

/// A `field` or `select` of structs, whose size no precompiled loop has.
void move_structs(const step& work, const instruction& value, std::byte* out, const void* const* in,
                  int count) {
  const bool is_field = value.opcode == opcode::field;
  const int size = byte_size(value.type),
            source_size = is_field ? byte_size(work.code[value.inputs[0]].type) : size;
  for (int k = 0; k < count; ++k) {
    const int source = is_field ? 0 : static_cast<const unsigned char*>(in[0])[k] ? 1 : 2;
    std::memmove(
        out + k * size,
        static_cast<const std::byte*>(in[source]) + k * source_size + (is_field ? value.immediate : 0), size);
  }
}

}  // namespace

tile_evaluator::tile_evaluator(const program& code, int capacity, std::int64_t pieces, bool rows_are_lines)
    : code_(code),
      work_(code.work),
      // The extra line keeps the slots from all falling in the same cache sets.
      slot_bytes_((divide_up(capacity * code.widest_element, 64) + 1) * 64),
      memory_(code.slot_count * slot_bytes_),
      values_(work_.code.size()),
      cached_(pieces * code.cached.size() * slot_bytes_ <= max_cached_bytes ? pieces * code.cached.size()
                                                                            : 0),
      cached_memory_(cached_.size() * slot_bytes_),
      repeated_memory_(rows_are_lines ? code.slot_count * slot_bytes_ : 0) {
  for (int index = 0; index < static_cast<int>(values_.size()); ++index) {
    const instruction& value = work_.code[index];
    values_[index] = slot(index);
    if (value.opcode == opcode::call)
      calls_.resize(values_.size()), calls_[index] = user_call::of(work_, value);
    if (code.bindings[index].is_uniform) {
      std::memcpy(slot(index), work_.operands[value.immediate].first_element(), byte_size(value.type));
    } else if (value.opcode == opcode::constant) {
      std::memcpy(slot(index), work_.constants[value.immediate], byte_size(value.type));
    } else {
      continue;
    }
    repeat_values(slot(index), byte_size(value.type), 1, capacity);
  }
}

bool tile_evaluator::may_change(const tile& area) {
  if (code_.guard.empty()) return true;
  for (const int index : code_.guard) run(index, area, slot(index));
  const auto* mask = static_cast<const unsigned char*>(values_[code_.guard.back()]);
  return mask[0] != 0 || std::memcmp(mask, mask + 1, area.size() - 1) != 0;
}

void tile_evaluator::run_pass(int pass, const tile& area, std::int64_t piece) {
  pass_ = pass;
  tabulates_rows_ = !code_.tabulations.empty() &&
                    std::ranges::all_of(code_.tabulations,
                                        [&](const tabulation& each) { return each.has_rows(work_, area); });
  if (cached_.empty()) {
    for (const int index : code_.passes[pass]) run(index, area, slot(index));
    return;
  }
  const std::size_t first = piece * code_.cached.size();
  for (const int index : code_.cached) values_[index] = cached_[first + code_.bindings[index].cached];
  for (const int index : code_.new_in_passes[pass]) {
    const int place = code_.bindings[index].cached;
    run(index, area, place < 0 ? slot(index) : cached_memory_.data() + (first + place) * slot_bytes_);
    if (place >= 0) cached_[first + place] = values_[index];
  }
}

void tile_evaluator::run_row_values(int passes_done, const tile& rows, int length) {
  for (const int index : code_.row_values[passes_done]) {
    const instruction& value = work_.code[index];
    if (value.opcode != opcode::reduce) run(index, rows, slot(index));
    if (!code_.bindings[index].is_broadcast) continue;
    if (repeated_memory_.data()) {
      std::byte* repeated = repeated_memory_.data() + code_.bindings[index].slot * slot_bytes_;
      copy_2d(repeated, slot(index), {rows.width, length, 1}, {length, 1, 0}, byte_size(value.type));
      values_[index] = repeated;
    } else {
      repeat_values(slot(index), byte_size(value.type), rows.width, rows.width * length);
    }
  }
}

const std::int64_t* tile_evaluator::positions(int index, const tile& area, void* buffer) const {
  if (!code_.bindings[index].is_unused) return static_cast<const std::int64_t*>(values_[index]);
  gather(buffer, work_.operands[work_.code[index].immediate], area);
  return static_cast<const std::int64_t*>(buffer);
}

void tile_evaluator::store(bool per_row, const tile& area) {
  for (const step_operand& operand : work_.operands) {
    if (!operand.is_store() || work_.is_per_row(operand) != per_row) continue;
    const auto values_of = [&](int index) { return per_row ? slot(index) : values_[index]; };
    if (operand.shift >= 0) {
      const instruction& stored = work_.code[operand.stored_value];
      store_shifted(work_, stored, area, values_of(stored.operands().back()));
    } else if (!operand.is_indexed()) {
      scatter(values_of(operand.stored_value), operand, area);
    }
  }
}

void tile_evaluator::run(int index, const tile& area, std::byte* buffer) {
  const instruction& value = work_.code[index];
  const program::binding& bound = code_.bindings[index];
  // The caller runs these, since they reach beyond one tile.
  if (index == work_.scan || index == work_.sink || value.opcode == opcode::shifted_store || bound.is_unused)
    return;
  if (bound.is_tabulated_index && tabulates_rows_) return;
  if (bound.is_uniform) {
    values_[index] = slot(index);
    return;
  }
  if (value.opcode == opcode::load) {
    const step_operand& operand = work_.operands[value.immediate];
    const std::byte* dense = bound.must_copy || value.per_row ? nullptr : dense_elements(operand, area);
    if (dense == nullptr) gather(buffer, operand, area);
    values_[index] = dense ? dense : buffer;
    return;
  }
  std::array<const void*, max_function_arity + 1> inputs{};
  for (int position = 0; position < value.arity; ++position)
    inputs[position] = value.per_row ? slot(value.inputs[position]) : values_[value.inputs[position]];
  std::byte* out =
      bound.direct_store >= 0 ? dense_elements(work_.operands[bound.direct_store], area) : nullptr;
  if (out == nullptr) out = buffer;
  if (value.opcode == opcode::shift) {
    values_[index] = load_shifted(work_, value, area, out, inputs[value.arity - 1]);
    if (!value.per_row || values_[index] == out) return;
    std::memcpy(out, values_[index], static_cast<std::size_t>(area.size()) * byte_size(value.type));
  } else if (value.opcode == opcode::call) {
    const auto rows = std::ranges::find(code_.tabulations, index, &tabulation::index);
    if (tabulates_rows_ && rows != code_.tabulations.end()) {
      rows->run(work_, *calls_[index], area, out);
    } else {
      calls_[index]->guarded([&] { calls_[index]->run(out, inputs.data(), area.size()); });
    }
  } else if (index == code_.slowest) {
    run_with_prefetch(index, area, out, {inputs.data(), value.arity});
  } else if (bound.run) {
    bound.run(out, inputs.data(), area.size());
  } else if (value.opcode == opcode::check_index || value.indexes_memory()) {
    read_indexed(work_, value, out, inputs.data(), area.size());
  } else {
    move_structs(work_, value, out, inputs.data(), area.size());
  }
  values_[index] = out;
}

/// Prefetches the next tile a few cache lines at a time, since the processor stalls when more are under way.
void tile_evaluator::run_with_prefetch(int index, const tile& area, std::byte* out,
                                       std::span<const void*> inputs) {
  // With cached values this runs in one pass only, and the row is in the cache by then.
  const bool once_a_row = !cached_.empty();
  const std::int64_t distance = std::max<std::int64_t>(area.size(), once_a_row ? work_.row_length() : 0);
  next_tile_.clear();
  for (const step_operand* operand : code_.prefetched) {
    if (operand->is_store() && !once_a_row && pass_ < work_.passes - 1) continue;
    const int size = byte_size(operand->type);
    next_tile_.emplace_back(corner_of(*operand, area) + distance * size, size);
  }
  const instruction& value = work_.code[index];
  const int input_size = byte_size(work_.code[value.inputs[0]].type), size = byte_size(value.type),
            chunk = bytes_between_prefetches / input_size;
  for (int done = 0; done < area.size(); done += chunk) {
    for (const auto& [start, bytes] : next_tile_) {
      for (int byte = 0; byte < chunk * bytes; byte += 64)
        __builtin_prefetch(start + done * bytes + byte, 0, 2);
    }
    code_.bindings[index].run(out + done * size, inputs.data(), std::min(chunk, area.size() - done));
    for (const void*& input : inputs) input = static_cast<const std::byte*>(input) + chunk * input_size;
  }
}

}  // namespace cupric::detail::cpu
