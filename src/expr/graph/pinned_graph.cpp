#include "expr/graph/pinned_graph.hpp"

#include <algorithm>

namespace cupric::detail {

int node_numbers::find(const node* value) const {
  const int few = std::min<int>(count_, few_.size());
  for (int number = few; number-- > 0;) {
    if (few_[number] == value) return number;
  }
  const auto found = count_ > few ? many_.find(value) : many_.end();
  return found == many_.end() ? -1 : found->second;
}

int node_numbers::add(const node* value) {
  count_ < std::ssize(few_) ? void(few_[count_] = value) : void(many_.emplace(value, count_));
  return count_++;
}

pinned_graph::pinned_graph(std::span<const goal> goals) : goals_(goals) {
  entries_.reserve(24), inputs_.reserve(48), path_.reserve(16);
  // The planner, reading backwards, then meets a reduction before the larger results that can share its step.
  std::pmr::vector<const goal*> largest_first(&memory_);
  largest_first.reserve(goals.size());
  for (const goal& wanted : goals) largest_first.push_back(&wanted);
  std::ranges::sort(largest_first, {}, [](const goal* each) { return std::pair(-each->value->size, each); });
  try {
    // Waiting for a writer with some nodes pinned could deadlock, so this starts again instead.
    for (backoff waiting;
         !std::ranges::all_of(largest_first, [&](const goal* each) { return try_add(*each); });) {
      unpin_all();
      waiting.pause();
    }
  } catch (...) {
    unpin_all();
    throw;
  }
  ++pin_scopes;
  for (entry& each : entries_) {
    each.is_held_elsewhere = !each.value->is_leaf() && (each.value->handle_count() > (each.wanted ? 1 : 0) ||
                                                        each.value->user_count() > each.users_here);
  }
}

pinned_graph::~pinned_graph() {
  unpin_all();
  --pin_scopes;
}

bool pinned_graph::try_add(const goal& wanted) {
  for (node* next = positions_.find(wanted.value) < 0 ? wanted.value : nullptr; next || !path_.empty();) {
    if (next) {
      path_.push_back(next);
      if (!next->is_leaf() && !next->access.try_pin(pin_scopes > 0)) return path_.pop_back(), false;
    }
    // The deepest input goes first, so that the planner, reading backwards, finishes the small branches of a
    // long chain as it meets them.
    next = nullptr;
    for (const edge& use : path_.back()->inputs()) {
      if ((!next || use.source->depth > next->depth) && positions_.find(use.source) < 0) next = use.source;
    }
    if (next) continue;
    finish_entry(*path_.back());
  }
  entries_[positions_.find(wanted.value)].wanted = &wanted;
  return true;
}

void pinned_graph::finish_entry(node& value) {
  entries_.push_back({&value, nullptr, static_cast<int>(inputs_.size()), 0, false, false});
  path_.pop_back();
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
