#pragma once

#include "expr/plan/sort_job.hpp"

namespace cupric::detail::cpu {

/// The results have their memory.
void sort(const sort_job& job);

}  // namespace cupric::detail::cpu
