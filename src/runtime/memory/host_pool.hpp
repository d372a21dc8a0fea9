// Pooled memory for arrays on the CPU: fresh pages cost several times what the arithmetic does.
#pragma once

#include <cstddef>

#include "runtime/memory/pool_account.hpp"

namespace cupric::detail::host_pool {

/// Aligned to a cache line. Throws `out_of_memory` only after emptying the pool.
void* allocate(std::size_t bytes);
void free(void* block, std::size_t bytes);
void trim();

pool_statistics statistics();
void reset_peak();
void set_limit(std::size_t bytes);
/// What this process may use, less what arrays do.
std::size_t bytes_free();

/// Rounds up to one of eight sizes in each doubling, so that similar arrays share blocks.
std::size_t size_class(std::size_t bytes);

}  // namespace cupric::detail::host_pool
