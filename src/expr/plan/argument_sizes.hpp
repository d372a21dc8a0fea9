// An upper bound on the size of a kernel's arguments, for the planner to keep within what a card takes.
#pragma once

#include "expr/graph/pinned_graph.hpp"

namespace cupric::detail {

struct argument_count {
  /// For one use of a node, until it turns out to be computed.
  void add_use(const node& value, int times = 1);
  /// For a node that indexes memory or reports to it.
  void add_address() { bytes += 16; }
  /// Beside its operand. `new_axes` of its axes need an iota that the kernel does not have yet.
  void add_shift(const shift_node& how, axis_set new_axes, int times = 1);

  int operands = 0, indices = 0, bytes = 0;
};

class argument_sizes {
 public:
  explicit argument_sizes(const pinned_graph& graph);

  /// In a kernel with so many axes.
  int bytes_of(const argument_count& count, int rank) const;

 private:
  /// Rolls and joins take many operands. Elsewhere the worst case bounds the compile time too.
  bool assumes_worst_ = true;
  int index_bytes_ = 8;
};

}  // namespace cupric::detail
