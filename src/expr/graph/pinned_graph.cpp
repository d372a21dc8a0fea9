#include "expr/graph/pinned_graph.hpp"

#include <algorithm>
#include <bit>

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
  // The planner, reading backwards, then meets a reduction before the larger results that can share its step.
  small_vector<const goal*, 8> largest_first;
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
    for (backoff waiting; !try_add_all(); waiting.pause()) {
      unpin_all();
      entries_.clear(), inputs_.clear(), shared_numbers_.clear(), shared_positions_.clear();
    }
  } catch (...) {
    unpin_all();
    throw;
  }
  ++pin_scopes;
}

pinned_graph::~pinned_graph() {
  unpin_all();
  --pin_scopes;
}

inline int pinned_graph::add_entry(const entry& own) {
  const auto position = static_cast<int>(entries_.size());
  if (own.references > 1) shared_positions_.push_back(position), shared_numbers_.add(own.value);
  entries_.push_back(own);
  return position;
}

bool pinned_graph::try_add(const goal& wanted) {
  node* next = wanted.value;
  for (int slot = -1;;) {
    const entry own{next, nullptr, static_cast<int>(inputs_.size()), next->reference_count(), 0, false};
    const int number = own.references > 1 ? shared_numbers_.find(next) : -1;
    if (number < 0 && !next->is_leaf()) {
      frame& pinned = path_.emplace_back(frame{own, 0, slot});
      if (!next->access.try_pin(pin_scopes > 0)) return path_.pop_back(), false;
      pinned.inputs_left = ~std::uint64_t{0} >> (64 - next->arity);
      inputs_.resize(inputs_.size() + next->arity, boost::container::default_init);
    } else {
      for (int position = number < 0 ? add_entry(own) : shared_positions_[number];;) {
        if (slot < 0) return entries_[position].wanted = &wanted, true;
        inputs_[slot] = position, ++entries_[position].users_here;
        const frame& user = path_.back();
        if (user.inputs_left != 0) break;
        position = add_entry(user.own), slot = user.slot;
        path_.pop_back();
      }
    }
    // The deepest input goes first, so that the planner, reading backwards, finishes the small branches of a
    // long chain as it meets them.
    frame& user = path_.back();
    const edge* inputs = user.own.value->edges;
    int deepest = std::countr_zero(user.inputs_left);
    for (std::uint64_t left = user.inputs_left; (left &= left - 1) != 0;) {
      if (const int other = std::countr_zero(left);
          inputs[other].source->depth > inputs[deepest].source->depth)
        deepest = other;
    }
    user.inputs_left ^= std::uint64_t{1} << deepest;
    next = inputs[deepest].source, slot = user.own.first_input + deepest;
  }
}

void pinned_graph::unpin_all() {
  // Inputs first, since only a pinned user keeps them alive.
  for (const entry& each : entries_) {
    if (!each.value->is_leaf()) each.is_locked ? each.value->access.unlock() : each.value->access.unpin();
  }
  for (; !path_.empty(); path_.pop_back()) path_.back().own.value->access.unpin();
}

bool pinned_graph::try_lock(entry& own) {
  return own.is_locked = own.is_locked || own.value->access.try_upgrade();
}

bool pinned_graph::try_lock_fresh_goals() {
  return std::ranges::all_of(
      entries_, [](entry& each) { return !each.wanted || each.wanted->destination || try_lock(each); });
}

void pinned_graph::keep_result(int position, node& array) {
  if (!try_lock(entries_[position])) return;
  dropped_.emplace_back();
  dropped_.back() = become_computed(*entries_[position].value, array);
}

}  // namespace cupric::detail
