// From source text to a loaded kernel. Call these under the library lock.
#pragma once

#include <string>

#include "jit/nvrtc.hpp"
#include "runtime/gpu_context.hpp"

namespace cupric::detail::jit {

/// The compiled program, from the disk cache if it is there.
std::string build(const toolkit::compiler& compiler, const program& code);

/// The program's `extern "C"` kernel of the same name. It stays loaded.
cuda::function load(const gpu_context& gpu, const program& code);

/// The compiler for the card that `CUPRIC_VERIFY` names, or null without it.
const toolkit::compiler* verifying_compiler();

}  // namespace cupric::detail::jit
