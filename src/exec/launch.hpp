// Checking and shaping the launches of users' kernels.
#pragma once

#include "backend/backend.hpp"
#include "cupric/kernel/launch.hpp"

namespace cupric::detail::exec {

/// Throws `kernel_error`, with the limit, unless the device can launch it so.
void check_launch(kernel_description& kernel, device place, const launch_config& config);
launch_config covering(kernel_description& kernel, device place, const cover& domain);
std::int64_t resident_blocks(kernel_description& kernel, device place, const launch_config& config);

/// The launch has been checked, and the readers of what it writes have been settled.
void launch(kernel_description& kernel, device place, const launch_config& config,
            std::span<const kernel_call::array_use> arrays, void** arguments);

}  // namespace cupric::detail::exec
