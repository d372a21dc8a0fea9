#pragma once

#include "expr/plan/step.hpp"
#include "runtime/profile/profiler.hpp"

namespace cupric::detail::exec {

/// The step as a formula that its author would recognise, and the bytes that it reads and writes.
profiler::description describe_for_profile(const step& work);

}  // namespace cupric::detail::exec
