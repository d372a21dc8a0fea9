// Loops repeat their statements, and planning a small one costs as much as launching it. So each thread keeps
// the plans of its recent statements that took one step.
#pragma once

#include <array>
#include <cstdint>

#include "expr/plan/plan.hpp"

namespace cupric::detail {

/// All that the planner can see of a small graph, which is everything but its memory and its scalars' values.
class plan_key {
 public:
  plan_key(const pinned_graph& graph, device place);
  plan_key(const plan_key&) = delete;
  plan_key& operator=(const plan_key&) = delete;

  /// The step that computes the goals, with this graph's memory and scalars, or null if none is cached. It
  /// lasts until this thread's next statement, and the caller must empty its operands' `data`.
  step* find();
  /// After `find`: the storage for a goal that has no destination.
  std::shared_ptr<storage>& result(std::size_t goal_index) { return results_[goal_index]; }

  /// Call it before the plan runs.
  void store(const plan& planned) const;

 private:
  static constexpr std::size_t max_nodes = 128, max_words = 2048, max_goals = 4;

  void describe(const pinned_graph::entry& entry, std::span<const int> inputs);
  void describe_memory(const node& array);
  void describe_layout(const strided_layout& layout, int rank);
  void put(std::int64_t word) { *end_++ = word; }
  std::span<const std::int64_t> words() const { return {words_.data(), end_}; }

  std::span<const goal> goals_;
  device place_;
  bool is_small_;
  // Left uninitialised, since most statements use little of them.
  std::array<std::int64_t, max_words> words_;
  std::array<const node*, max_nodes + max_goals> arrays_;
  std::array<const std::byte*, max_nodes> constants_;
  std::int64_t* end_ = words_.data();
  std::size_t array_count_ = 0, constant_count_ = 0, slot_ = 0;
  std::array<std::shared_ptr<storage>, max_goals> results_;
};

}  // namespace cupric::detail
