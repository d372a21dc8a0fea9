// Call these under the library lock, with every operand's memory allocated.
#pragma once

#include "expr/plan/step.hpp"

namespace cupric::detail::gpu {

/// Queues the step on the calling thread's stream. If its kernel is new, those of the steps that `follow` are
/// compiled beside it; their results need no memory yet.
void run(const step& work, std::span<const step> follow);

/// Under `CUPRIC_VERIFY`, compiles the kernels that a GPU would.
void verify(const step& work, std::span<const step> follow);

/// For scratch memory of whole words. The GPU is current.
void allocate_zeros(buffer& scratch, stream& on);

}  // namespace cupric::detail::gpu
