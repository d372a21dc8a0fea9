#pragma once

#include <span>

#include "cupric/evaluation.hpp"
#include "expr/graph/node.hpp"

namespace cupric::detail::exec {

/// Plans expressions that are not empty, and describes the plan.
explanation explain(std::vector<handle> values);

}  // namespace cupric::detail::exec
