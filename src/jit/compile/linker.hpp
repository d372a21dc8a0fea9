// A kernel that launches kernels calls CUDA's device runtime, so it is compiled as relocatable code and
// linked.
#pragma once

#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::jit {

/// Whether NVRTC's log, PTX or a cubin shows that a program uses the device runtime.
bool needs_device_runtime(std::string_view output);

/// Gives relocatable PTX its machine code, and the assembler's log. Throws `compile_error`, or
/// `toolkit_error` if the toolkit cannot link.
void link_device_runtime(const toolkit::compiler& compiler, const program& code, compiled& relocatable,
                         bool verbose);

}  // namespace cupric::detail::jit
