#pragma once

#include "cupric/kernel/inspect.hpp"
#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::jit {

/// For `cupric::inspect`: compiles without the cache, and reports PTX, SASS and occupancy. Without a `target`
/// it is for `place`.
kernel_info reflect(const program& code, device place, compute_capability target, int threads,
                    int shared_bytes);

}  // namespace cupric::detail::jit
