#include "expr/graph/pinned_graph.hpp"

#include <algorithm>

namespace cupric::detail {

void node_numbers::grow() {
  std::vector<int> slots(4 * slots_.size());
  std::vector<const node*> nodes(slots.size() / 2);
  std::copy_n(nodes_, count_, nodes.begin());
  slots_ = many_slots_ = std::move(slots);
  nodes_ = (many_nodes_ = std::move(nodes)).data();
  for (int number = 0; number < count_; ++number) slots_[slot_of(nodes_[number])] = number + 1;
}

pinned_graph::pinned_graph(std::span<const goal> goals) : goals_(goals) {
  entries_.reserve(64), inputs_.reserve(128), path_.reserve(32);
  // The planner, reading backwards, then meets a reduction before the larger results that can share its step.
  std::pmr::vector<const goal*> largest_first(&memory_);
  if (goals.size() > 1) {
    for (const goal& wanted : goals) largest_first.push_back(&wanted);
    std::ranges::sort(largest_first, {},
                      [](const goal* each) { return std::pair(-each->value->size, each); });
  }
  const auto try_add_all = [&] {
    if (goals.size() == 1) return try_add(goals[0]);
    return std::ranges::all_of(largest_first, [&](const goal* each) { return try_add(*each); });
  };
  try {
    // Waiting for a writer with some nodes pinned could deadlock, so this starts again instead.
    for (backoff waiting; !try_add_all(); waiting.pause()) unpin_all();
  } catch (...) {
    unpin_all();
    throw;
  }
  ++pin_scopes;
  for (entry& each : entries_) {
    each.is_held_elsewhere =
        !each.value->is_leaf() && each.value->reference_count() > (each.wanted ? 1 : 0) + each.users_here;
  }
}

pinned_graph::~pinned_graph() {
  unpin_all();
  --pin_scopes;
}

bool pinned_graph::try_add(const goal& wanted) {
  for (node* next = positions_.find(wanted.value) < 0 ? wanted.value : nullptr; next || !path_.empty();) {
    if (next && next->is_leaf()) {
      add_entry(*std::exchange(next, nullptr));
      continue;
    }
    if (next) {
      path_.push_back(next);
      if (!next->access.try_pin(pin_scopes > 0)) return path_.pop_back(), false;
    }
    // The deepest input goes first, so that the planner, reading backwards, finishes the small branches of a
    // long chain as it meets them.
    next = nullptr;
    for (const edge& use : path_.back()->inputs()) {
      if ((!next || use.source->depth > next->depth) && positions_.find(use.source) < 0) next = use.source;
    }
    if (next) continue;
    add_entry(*path_.back());
  }
  entries_[positions_.find(wanted.value)].wanted = &wanted;
  return true;
}

void pinned_graph::add_entry(node& value) {
  entries_.push_back({&value, nullptr, static_cast<int>(inputs_.size()), 0, false, false});
  if (!value.is_leaf()) path_.pop_back();
  for (const edge& use : value.inputs())
    ++entries_[inputs_.emplace_back(positions_.find(use.source))].users_here;
  positions_.add(&value);
}

void pinned_graph::unpin_all() {
  // Inputs first, since only a pinned user keeps them alive.
  const auto unpin = [](node* value, bool is_locked) {
    if (!value->is_leaf()) is_locked ? value->access.unlock() : value->access.unpin();
  };
  for (const entry& each : entries_) unpin(each.value, each.is_locked);
  for (; !path_.empty(); path_.pop_back()) unpin(path_.back(), false);
  entries_.clear(), inputs_.clear(), positions_.clear();
}

bool pinned_graph::try_lock(const node& value) {
  entry& own = entries_[positions_.find(&value)];
  return own.is_locked = own.is_locked || own.value->access.try_upgrade();
}

void pinned_graph::keep_result(node& value, node& array) {
  if (!try_lock(value)) return;
  dropped_.emplace_back();
  dropped_.back() = become_computed(value, array);
}

}  // namespace cupric::detail
