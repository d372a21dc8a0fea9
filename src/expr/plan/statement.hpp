// Loops repeat their statements, and planning a small one costs as much as launching it. So the plans of
// recent statements that took one step are kept. Use this under the library lock.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "expr/plan/plan.hpp"

namespace cupric::detail {

/// All that the planner can see of a small graph, which is everything but its memory and its scalars' values.
class statement {
 public:
  statement(std::span<const goal> goals, device place);

  /// The step that computes the goals, with this graph's memory and scalars, or null if there is none on
  /// record. It lasts until the next call, and the caller must empty its operands' `data`.
  step* recall();
  /// After `recall`: the storage for a goal that has no destination.
  std::shared_ptr<storage>& result(std::size_t goal_index) { return results_[goal_index]; }

  /// Call it before the plan runs.
  void remember(const plan& planned) const;

 private:
  static constexpr std::size_t most_nodes = 64, most_words = 512, most_goals = 4;

  int describe(node& value);
  void describe_memory(const node& array);
  void put(std::int64_t word);
  std::size_t slot() const;

  std::span<const goal> goals_;
  device place_;
  std::uint64_t walk_;
  bool is_small_ = true;
  // Left uninitialised, since most statements use little of them.
  std::array<std::int64_t, most_words> words_;
  std::array<const node*, most_nodes> arrays_, constants_;
  std::size_t word_count_ = 0, node_count_ = 0, array_count_ = 0, constant_count_ = 0;
  std::uint64_t hash_ = 0;
  std::array<std::shared_ptr<storage>, most_goals> results_;
};

}  // namespace cupric::detail
