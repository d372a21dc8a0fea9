// Pooled pinned memory: the driver takes milliseconds to pin pages, and waits for the GPU to free them.
// Call these under the stream order lock.
#pragma once

#include <cstddef>
#include <vector>

#include "runtime/stream/stream.hpp"

namespace cupric::detail::pinned_pool {

/// Some GPU must be open. Every GPU can reach the block.
void* allocate(std::size_t bytes);
/// It is reused once the marks have been reached.
void free(void* block, std::size_t bytes, std::vector<stream_mark> uses);
void trim();

}  // namespace cupric::detail::pinned_pool
