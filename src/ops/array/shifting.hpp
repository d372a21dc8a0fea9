#pragma once

#include "expr/graph/node.hpp"

namespace cupric::detail {

/// `graph::shift` of a value that is not empty. Where it can, it shifts the arrays that the value comes from,
/// as a slice would, so that the value need not be stored first.
handle shifted(const handle& x, const shape& extents, const shift_node& how, const handle& fill = {});

}  // namespace cupric::detail
