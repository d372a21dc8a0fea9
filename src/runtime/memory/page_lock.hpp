#pragma once

#include <cstddef>
#include <memory>

#include "runtime/driver/gpu_context.hpp"

namespace cupric::detail {

/// Page-locks a user's host memory for every GPU, until the last copy of the result is gone. Ranges inside
/// one that is locked share its lock. Null if the memory is pinned by other means.
std::shared_ptr<const void> lock_pages(gpu_context& gpu, const std::byte* first, std::size_t bytes);

}  // namespace cupric::detail
