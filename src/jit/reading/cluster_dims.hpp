#pragma once

#include <array>
#include <optional>

#include "jit/reading/outline.hpp"

namespace cupric::detail::jit::reading {

/// Unset if the kernel has no `__cluster_dims__`. Zeros if they are empty, or more than arithmetic on
/// numbers, constants and the kernel's template arguments, which are given with their angle brackets.
std::optional<std::array<unsigned, 3>> cluster_dims_of(const definition& kernel, word_span template_arguments,
                                                       const outline& parts);

}  // namespace cupric::detail::jit::reading
