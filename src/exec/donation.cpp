#include "exec/donation.hpp"

#include <algorithm>
#include <vector>

#include "exec/settle.hpp"

namespace cupric::detail::exec {
namespace {

/// Smaller arrays stay in the cache anyway, and their statements cannot afford the search.
constexpr std::size_t least_donated_bytes = 1 << 20;

/// Whether all that holds the storage is the step, and expressions that end with the goals.
bool is_spent(const std::shared_ptr<storage>& data, const step& work, std::span<const goal> goals) {
  const std::uint64_t walk = begin_walk();
  std::ptrdiff_t holders = std::ranges::count(work.operands, data, &step_operand::data);
  for (const edge* use = data->readers; use; use = use->next) {
    if (use->source->handle_count > 0) return false;
    holders += std::exchange(use->source->last_walk, walk) != walk;
  }
  return holders == data.use_count() && is_read_only_for(*data, goals);
}

}  // namespace

void donate_operand(step& work, std::span<const goal> goals, std::shared_ptr<storage>& result) {
  if (result->bytes() < least_donated_bytes || is_capturing() ||
      std::ranges::any_of(work.code, &instruction::is_irregular)) {
    return;
  }
  step_operand& written = *std::ranges::find(work.operands, result, &step_operand::data);
  const auto can_take = [&](const step_operand& read) {
    const auto is_apart_or_alike = [&](const step_operand& other) {
      return other.data != read.data || can_write_in_place(work, written, other);
    };
    return read.data && read.data->bytes() == result->bytes() && read.data->is_plain() &&
           std::ranges::all_of(work.operands, is_apart_or_alike) && is_spent(read.data, work, goals);
  };
  const auto spent = std::ranges::find_if(work.operands, can_take);
  if (spent != work.operands.end()) result = written.data = spent->data;
}

}  // namespace cupric::detail::exec
