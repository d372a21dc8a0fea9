#pragma once

#include <optional>

#include "expr/step.hpp"

namespace cupric::detail::cpu {

/// A plan widens halves, computes in float and rounds, in three instructions. This is the step with one in
/// their place wherever the processor has a loop for it, or nothing if that is nowhere.
std::optional<step> with_half_operations(const step& work);

}  // namespace cupric::detail::cpu
