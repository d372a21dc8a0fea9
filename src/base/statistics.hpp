#pragma once

#include "cupric/detail/statistics.hpp"

namespace cupric::detail {

/// Guarded by the library lock.
inline constinit statistics counters;

}  // namespace cupric::detail
