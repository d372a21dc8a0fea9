#pragma once

#include "expr/sort_job.hpp"

namespace cupric::detail::cpu {

/// The results have their memory.
void sort(const sort_job& job);

}  // namespace cupric::detail::cpu
