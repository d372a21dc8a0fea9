#pragma once

#include <optional>

#include "expr/plan/step.hpp"

namespace cupric::detail::cpu {

/// A plan widens narrow elements in an instruction of its own, and rounds halves in another. This is the step
/// without those wherever the loop that computes or reduces can do them too, or nothing if that is nowhere.
std::optional<step> with_widening_loops(const step& work);

}  // namespace cupric::detail::cpu
