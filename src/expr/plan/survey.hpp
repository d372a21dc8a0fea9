// The planner's first look at a graph: what each node would cost to compute again.
#pragma once

#include "expr/graph/pinned_graph.hpp"

namespace cupric::detail {

struct node_costs {
  /// Of its operations, counting shared ones again and stopping at reductions, scans and routines.
  int arithmetic = 0;
  /// The same, with its loads.
  int work = 0;
  /// A reduction of the same size that it comes from, element by element.
  const node* reduction = nullptr;
  /// Whether all that it reads is row-major, so that a flat index can stand for a proper one.
  bool dense = true;
};

/// One for each entry.
std::pmr::vector<node_costs> survey(const pinned_graph& graph, std::pmr::memory_resource* memory);

}  // namespace cupric::detail
