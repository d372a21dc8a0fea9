// The checks that go through the array library itself.
#pragma once

#include <optional>

#include "report/checkup.hpp"

namespace cupric::detail::report {

finding check_cache();
/// Runs a fused reduction on that GPU, or else on the CPU, and checks its result.
finding check_kernel(std::optional<int> gpu);

}  // namespace cupric::detail::report
