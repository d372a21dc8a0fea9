#pragma once

#include "gpu/schedule/schedule.hpp"
#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::gpu {

/// The form that a hand-written template needs to run a step: only its code for one element or one row.
jit::program generate(const step& work, const variant& form);

/// That alone, for a kernel that has included its template. The step runs no user's code.
std::string generate_form(const step& work, const variant& form);

}  // namespace cupric::detail::gpu
