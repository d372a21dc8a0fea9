// What sorting, sets and counting share. Use this under the library lock.
#pragma once

#include "exec/sort.hpp"

namespace cupric::detail {

/// Along the last axis, for complex numbers too.
exec::sort_result sort_rows(handle keys, const exec::sort_request& request);

/// `values` along an axis in the order of indices that are in range. The values may have more axes after
/// theirs.
handle reordered(const handle& values, const handle& order, int axis);

/// Where a line's element differs from the one before it, or with `after` the one after it. An end counts as
/// different.
handle differs_from_neighbour(const handle& line, bool after);

/// `graph::search`, for any array or expression of one axis, and values of its type.
handle search_in(const handle& sorted, const handle& values, bool after_equals);

}  // namespace cupric::detail
