#pragma once

#include "expr/plan/step.hpp"

namespace cupric::detail::cpu {

/// Runs it in tiles, on all cores if it is large.
void run_step(const step& planned);

}  // namespace cupric::detail::cpu
