#pragma once

#include "expr/graph/node.hpp"

namespace cupric::detail {

/// For a new array over a user's memory. While it overlaps another such array, each counts as lent to whoever
/// writes the other, so expressions read copies and keep their values.
void watch_for_overlap(const handle& array);

}  // namespace cupric::detail
