// Running plans.
#pragma once

#include <span>

#include "expr/graph/node.hpp"

namespace cupric::detail::exec {

/// Replaces each expression with an array of its value in fresh storage. One that is also held elsewhere
/// names that array from then on.
void compute(std::span<handle> values);

/// The array that holds a value, computed now if need be. It may be shared, so it is only for reading, and
/// another thread may write it unless the value is pinned.
handle stored_value(handle value);

/// The same for work that reads the array after this call returns: while it lives, other threads' writes
/// wait.
class pinned_value {
 public:
  explicit pinned_value(handle value, bool must_be_contiguous = false);
  const handle& array() const { return array_; }

 private:
  std::optional<node_pin> pin_;
  handle array_;
};

/// The array that holds a value, in row-major order.
handle contiguous_value(handle value);

/// Runs a node that scatters or compacts. The readers of what it writes have been settled.
void run_sink(const handle& sink);

/// Writes values that have their destinations' types and broadcast to their shapes.
void write(std::span<const handle> destinations, std::span<handle> values);

/// Makes an expression name the array that holds its value, once no thread is reading it.
void replace_with_result(node& expression, node& array);

/// Gives `compute` and `explain` the distinct, unevaluated nodes that planning needs.
void prepare_goals(std::span<handle> values);

}  // namespace cupric::detail::exec
