// Call these under the library lock, with every operand's memory allocated.
#pragma once

#include "expr/step.hpp"

namespace cupric::detail::gpu {

/// Queues the step on the calling thread's stream.
void run(const step& work);

/// Under `CUPRIC_VERIFY`, compiles the kernel that a GPU would need for the step.
void verify(const step& work);

/// For scratch memory of whole words. The GPU is current.
void allocate_zeros(buffer& scratch, stream& on);

}  // namespace cupric::detail::gpu
