#include "gpu/schedule/drift.hpp"

#include <algorithm>
#include <bit>
#include <string_view>

#include "base/hash.hpp"
#include "gpu/schedule/tuning.hpp"

namespace cupric::detail::gpu {
namespace {

std::size_t hash_of_code(const step& work) {
  const std::string_view bytes(reinterpret_cast<const char*>(work.code.data()),
                               work.code.size() * sizeof(instruction));
  return hash_combine(std::hash<std::string_view>()(bytes),
                      work.operands.size() * (max_rank + 1) + work.rank);
}

bool is_steady_drift(const axis_values& first, const axis_values& second, const axis_values& third) {
  for (int axis = 0; axis < max_rank; ++axis) {
    const std::int64_t change = third[axis] - second[axis];
    if (change != second[axis] - first[axis] || std::abs(change) > tuning::drift.max_change) return false;
  }
  return true;
}

}  // namespace

std::vector<step> drift_predictor::steps_after(const step& work) {
  if (histories_.size() > tuning::drift.max_codes) histories_.clear();
  history& known = histories_[hash_of_code(work)];
  std::vector<sighting>& recent = known.recent;
  sighting now{};
  std::copy_n(work.extents.begin(), work.rank, now.extents.begin());
  if (std::ranges::count(recent, now.extents, &sighting::extents) > 0) return {};
  now.layouts.reserve(work.operands.size());
  for (const step_operand& operand : work.operands) now.layouts.push_back(operand.layout);

  const auto previous = std::find_if(recent.rbegin(), recent.rend(), [&](const sighting& second) {
    return second.layouts.size() == now.layouts.size() &&
           std::any_of(std::as_const(recent).data(), &second, [&](const sighting& first) {
             return is_steady_drift(first.extents, second.extents, now.extents);
           });
  });
  std::vector<step> coming;
  if (previous != recent.rend()) {
    now.turn = previous->turn + 1;
    now.next_look = previous->next_look;
    if (now.turn >= now.next_look) {
      const std::int64_t horizon = std::max<std::int64_t>(tuning::drift.min_turns_ahead, 2 * now.turn);
      now.next_look = now.turn + horizon / 2;
      // An inner loop begins again and again over much the same sizes, and looking ahead costs many turns.
      if (now.turn > 1 || ++known.runs <= tuning::drift.runs_always_predicted ||
          std::has_single_bit(known.runs))
        coming = extrapolate(work, *previous, horizon);
    }
  }
  if (recent.size() == tuning::drift.max_sightings) recent.erase(recent.begin());
  recent.push_back(std::move(now));
  return coming;
}

std::vector<step> drift_predictor::extrapolate(const step& work, const sighting& previous,
                                               std::int64_t horizon) {
  constexpr auto& tuned = tuning::drift;
  std::vector<step> coming;
  step later = work;
  for (std::int64_t turns = 1; turns <= horizon; ++turns) {
    const auto extrapolated = [&](std::int64_t now, std::int64_t before) {
      return now + turns * (now - before);
    };
    for (int axis = 0; axis < work.rank; ++axis) {
      later.extents[axis] = extrapolated(work.extents[axis], previous.extents[axis]);
      // The planner drops an axis of one element, which gives other code.
      if (later.extents[axis] < std::min<std::int64_t>(work.extents[axis], 2)) return coming;
    }
    for (std::size_t slot = 0; slot < work.operands.size(); ++slot) {
      const strided_layout &now = work.operands[slot].layout, &before = previous.layouts[slot];
      strided_layout& layout = later.operands[slot].layout;
      layout.offset = extrapolated(now.offset, before.offset);
      for (int axis = 0; axis < work.rank; ++axis)
        layout.strides[axis] = extrapolated(now.strides[axis], before.strides[axis]);
    }
    coming.push_back(later);
    // A schedule depends on a size's magnitude and on its remainders, so each run of turns has every
    // remainder, and the runs grow apart.
    if (turns % tuned.turns_in_a_run == 0) turns += turns / 4 / tuned.turns_in_a_run * tuned.turns_in_a_run;
  }
  return coming;
}

}  // namespace cupric::detail::gpu
