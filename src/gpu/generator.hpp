#pragma once

#include <string>

#include "gpu/schedule.hpp"
#include "jit/nvrtc.hpp"

namespace cupric::detail::gpu {

/// How device code spells an element type.
std::string device_type(dtype type);

/// The form that a hand-written template needs to run a step: only its code for one element or one row.
/// As generated code spells it.
std::string device_type(dtype type);

jit::program generate(const step& work, const variant& form);

/// Replaces `key` with all that `generate` depends on, which is much quicker to write than the source.
void write_kernel_key(std::string& key, const step& work, const variant& form);

}  // namespace cupric::detail::gpu
