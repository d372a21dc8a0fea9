#pragma once

#include <span>

#include "cupric/evaluation.hpp"
#include "expr/graph/node.hpp"

namespace cupric::detail::exec {

/// Plans expressions that are not empty, and describes the plan. Call it under the library lock.
explanation explain(std::span<handle> values);

}  // namespace cupric::detail::exec
