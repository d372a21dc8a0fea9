#pragma once

#include "backend/backend.hpp"

namespace cupric::detail::gpu {

/// It queues work on the calling thread's current stream.
backend& the_backend();

/// Schedules a step, finds or compiles its kernel, and queues that. Kernels of the steps that `follow` are
/// compiled beside a new one.
void launch_step(const step& work, std::span<const step> later_steps);

/// Whether a user's code could reach other memory through such elements, as through a table of pointers.
inline bool may_hold_addresses(dtype type) {
  return type == dtype::uint64 || (is_struct(type) && alignment_of(type) >= int{alignof(void*)});
}

/// For scratch memory of whole words.
void allocate_zeros(buffer& scratch, stream& on);

// For `CUPRIC_VERIFY`, which has an architecture but no card.

std::vector<jit::kernel_spec> kernels_for_any_card(const step& work, std::span<const step> later_steps);
std::vector<jit::kernel_spec> kernels_of(const routine_call& call);

}  // namespace cupric::detail::gpu
