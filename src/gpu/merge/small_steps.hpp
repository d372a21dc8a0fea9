// Which small steps share a launch, and which blocks run each. These are pure functions of the queue.
//
// A kernel has code for a set of steps and takes their order as an argument, so one serves a whole loop,
// wherever a run starts and whatever its sizes are.
#pragma once

#include "device/kernels/merge/step_list.cuh"
#include "gpu/merge/queued_step.hpp"
#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::gpu {

bool is_small(const queued_step& step);
/// Of a `step_list`.
int words_of(const queued_step& step);

struct small_run {
  kernels::step_list list{};
  unsigned blocks = 1;
};

/// As many of the steps, from the first, as can share a launch. All are small, fit one list, and are
/// `members`.
small_run plan_small_run(std::span<const queued_step> steps,
                         std::span<const mergeable_kernel* const> members);

jit::program small_steps_program(std::span<const mergeable_kernel* const> members);

}  // namespace cupric::detail::gpu
