#include "exec/donation.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "base/small_vector.hpp"
#include "exec/settle.hpp"

namespace cupric::detail::exec {
namespace {

/// Smaller arrays stay in the cache anyway, and their statements cannot afford the search.
constexpr std::size_t min_donated_bytes = 1 << 20;

/// Whether all that holds the storage is the step, and expressions that end with the goals.
bool is_last_use(const storage_ptr& data, const step& work, std::span<const goal> goals) {
  std::ptrdiff_t holders = std::ranges::count(work.operands, data, &step_operand::data);
  {
    // With no handles to the views, their references are the edges of this list.
    node_numbers views;
    int handles = 0;
    const std::lock_guard lock(data->readers.lock);
    for (const edge* use = data->readers.first; use; use = use->next, --handles) {
      if (views.find(use->source) >= 0) continue;
      views.add(use->source);
      ++holders, handles += use->source->reference_count();
    }
    if (handles > 0) return false;
  }
  return holders == data.use_count() && is_read_only_for(*data, goals);
}

/// An operand over which the step can write `written`, and whose storage `is_free`. Null if there is none.
const step_operand* find_donor(const step& work, const step_operand& written, auto is_free) {
  // The parts of a join are several operands.
  if (written.data->bytes() < min_donated_bytes || is_capturing() || work.is_routine ||
      std::ranges::any_of(work.code, &instruction::is_irregular) ||
      std::ranges::count(work.operands, written.data, &step_operand::data) > 1) {
    return nullptr;
  }
  const auto can_take = [&](const step_operand& read) {
    const auto is_apart_or_alike = [&](const step_operand& other) {
      return other.data != read.data || can_write_in_place(work, written, other);
    };
    return read.data && read.data->bytes() == written.data->bytes() &&
           std::ranges::all_of(work.operands, is_apart_or_alike) && is_free(read.data) &&
           read.data->is_plain();
  };
  const auto donor = std::ranges::find_if(work.operands, can_take);
  return donor == work.operands.end() ? nullptr : &*donor;
}

}  // namespace

void donate_operand(step& work, pinned_graph& graph, storage_ptr& result) {
  if (result->bytes() < min_donated_bytes) return;
  step_operand& written = *std::ranges::find(work.operands, result, &step_operand::data);
  const step_operand* donor = find_donor(
      work, written, [&](const storage_ptr& data) { return is_last_use(data, work, graph.goals()); });
  // Until the goals name their results, no other thread may compute them from the overwritten operand.
  if (!donor || !graph.try_lock_fresh_goals()) return;
  result = written.data = donor->data;
  result->made_by = nullptr;
}

void donate_temporaries(std::span<step> steps, std::span<plan::result> results) {
  step& work = steps[0];
  const auto is_only_read_here = [&](const storage_ptr& data) {
    return data.use_count() == std::ranges::count(work.operands, data, &step_operand::data);
  };
  for (const step_operand& written : work.operands) {
    if (!written.is_store() || written.data->data()) continue;
    const step_operand* donor = find_donor(work, written, is_only_read_here);
    if (!donor) continue;
    small_vector<storage_ptr*, 8> names;
    for (step& each : steps) {
      for (step_operand& operand : each.operands) {
        if (operand.data == written.data) names.push_back(&operand.data);
      }
    }
    for (plan::result& result : results) {
      if (result.data == written.data) names.push_back(&result.data);
    }
    // Otherwise it is an array's, which is only not allocated yet.
    if (std::ssize(names) != written.data.use_count()) continue;
    donor->data->made_by = nullptr;
    for (storage_ptr* name : names) *name = donor->data;
  }
}

}  // namespace cupric::detail::exec
