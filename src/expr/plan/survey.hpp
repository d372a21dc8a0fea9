// The planner's first look at a graph: an order, and what each node would cost to compute again.
#pragma once

#include <memory_resource>
#include <span>
#include <vector>

#include "expr/graph/node.hpp"

namespace cupric::detail {

/// A value to compute. The caller holds one handle to each, and names no node twice.
struct goal {
  node* value;
  /// The array to write, of the same shape, or null for fresh storage. Nothing else uses such a value.
  const node* destination = nullptr;
};

struct surveyed_node {
  node* value;
  const goal* wanted = nullptr;
  /// The cost of its operations, counting shared ones again and stopping at reductions and scans.
  int arithmetic = 0;
  /// The same, with its loads.
  int work = 0;
  /// A reduction of the same size that it comes from, element by element.
  const node* reduction = nullptr;
  /// Whether all that it reads is row-major, so that a flat index can stand for a proper one.
  bool dense = true;
  /// How many of its users are in this graph.
  int users_here = 0;
};

/// Every node under the goals, inputs first. Each node's `note` is its position.
std::pmr::vector<surveyed_node> survey(std::span<const goal> goals, std::pmr::memory_resource* memory);

}  // namespace cupric::detail
