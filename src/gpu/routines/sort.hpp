#pragma once

#include "expr/plan/sort_job.hpp"

namespace cupric::detail::gpu {

/// Queues it on the current stream. The results have their memory.
void sort(const sort_job& job);

/// Under `CUPRIC_VERIFY`, compiles the kernels that `sort` would run.
void verify(const sort_job& job);

}  // namespace cupric::detail::gpu
