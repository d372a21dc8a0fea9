#pragma once

#include "expr/graph/node.hpp"

namespace cupric::detail::graph {

/// Whether two values are certainly equal, because they apply the same operations to the same elements and
/// scalars. It gives up on large expressions.
bool same_value(const handle& a, const handle& b);

}  // namespace cupric::detail::graph
