#pragma once

#include <functional>

#include "cupric/kernel/inspect.hpp"
#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::jit {

/// For `cupric::inspect`: compiles without the cache, and reports PTX, SASS and occupancy. Without a `target`
/// it is for `place`.
kernel_info reflect(const std::function<program()>& write, device place, compute_capability target,
                    int threads, int shared_bytes);

}  // namespace cupric::detail::jit
