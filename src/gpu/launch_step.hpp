#pragma once

#include "expr/plan/step.hpp"

namespace cupric::detail::gpu {

/// Schedules a step, finds or compiles its kernel, and queues that. Kernels of the steps that `follow` are
/// compiled beside a new one.
void launch_step(const step& work, std::span<const step> follow);

/// For scratch memory of whole words. The GPU is current.
void allocate_zeros(buffer& scratch, stream& on);

}  // namespace cupric::detail::gpu
