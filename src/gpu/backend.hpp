#pragma once

#include "backend/backend.hpp"

namespace cupric::detail::gpu {

/// It queues work on the calling thread's current stream.
backend& the_backend();

// For `CUPRIC_VERIFY`, which has an architecture but no card.

std::vector<jit::kernel_spec> kernels_for_any_card(const step& work, std::span<const step> follow);
std::vector<jit::kernel_spec> kernels_of(const routine_call& call);

}  // namespace cupric::detail::gpu
