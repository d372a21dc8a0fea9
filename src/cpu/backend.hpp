#pragma once

#include "expr/plan/step.hpp"

namespace cupric::detail::cpu {

/// Runs the step on all cores, and returns when it is done. How it is cut up depends on the step alone, so
/// any number of cores gives the same bits. Call it under the library lock, with all memory allocated.
void run(const step& work);

}  // namespace cupric::detail::cpu
