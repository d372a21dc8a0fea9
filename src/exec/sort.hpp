// Running sorts. Call this under the library lock.
#pragma once

#include "expr/graph/node.hpp"

namespace cupric::detail::exec {

struct sort_request {
  bool wants_sorted, wants_order;
  bool descending = false;
  /// The number of a user's function, without which the keys are real numbers.
  int comparison = -1;
};

/// Fresh arrays of the keys' shape, or null where they were not wanted.
struct sort_result {
  handle sorted, order;
};

/// Along the last axis.
sort_result sort(handle keys, const sort_request& request);

}  // namespace cupric::detail::exec
