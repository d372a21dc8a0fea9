// Plans and steps in words, for `cupric::explain` and the profiler.
#pragma once

#include <span>

#include "backend/primitives.hpp"
#include "cupric/evaluation.hpp"
#include "expr/graph/node.hpp"
#include "expr/plan/step.hpp"
#include "runtime/profile/profiler.hpp"

namespace cupric::detail::exec {

/// Plans expressions that are not empty, and describes the plan.
explanation explain(std::vector<handle> values);

/// The step as a formula that its author would recognise, and the bytes that it reads and writes.
profiler::description describe_for_profile(const step& work);
/// By its library, as in "matmul (cuBLAS)", or without one by its first input.
profiler::description describe_for_profile(const routine_call& call, std::string_view library);

}  // namespace cupric::detail::exec
