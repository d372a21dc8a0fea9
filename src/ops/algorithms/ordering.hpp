// What sorting, sets and counting share.
#pragma once

#include "expr/graph/node.hpp"

namespace cupric::detail {

struct sort_request {
  bool wants_sorted, wants_order;
  bool descending = false;
  /// The number of a user's function.
  int comparison = -1;
};

/// Of the keys' shape, or null where they were not wanted. One alone may be an expression.
struct sort_result {
  handle sorted, order;
};

/// Along the last axis, for complex numbers too.
sort_result sort_rows(handle keys, const sort_request& request);

/// `values` along an axis in the order of indices that are in range. The values may have more axes after
/// theirs.
handle reordered(const handle& values, const handle& order, int axis);

/// Where a line's element differs from the one before it, or with `after` the one after it. An end counts as
/// different.
handle differs_from_neighbour(const handle& line, bool after);

/// `graph::search`, for any array or expression of one axis, and values of its type.
handle search_in(const handle& sorted, const handle& values, bool after_equals);

}  // namespace cupric::detail
