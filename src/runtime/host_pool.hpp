// Pooled memory for arrays on the CPU: fresh pages cost several times what the arithmetic does.
// Call these under the library lock.
#pragma once

#include <cstddef>

#include "cupric/detail/statistics.hpp"

namespace cupric::detail::host_pool {

/// Aligned to a cache line. Throws `out_of_memory` only after emptying the pool.
void* allocate(std::size_t bytes);
void free(void* block, std::size_t bytes);
memory_usage usage();

}  // namespace cupric::detail::host_pool
