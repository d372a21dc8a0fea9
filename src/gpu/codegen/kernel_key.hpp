#pragma once

#include <string>

#include "gpu/schedule/schedule.hpp"

namespace cupric::detail::gpu {

/// Replaces `key` with all that `generate` depends on, which is much quicker to write than the source.
void write_kernel_key(std::string& key, const step& work, const variant& form);

}  // namespace cupric::detail::gpu
