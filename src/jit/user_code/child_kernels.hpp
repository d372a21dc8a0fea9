#pragma once

#include "cupric/detail/kernel_arguments.hpp"
#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::jit {

/// A kernel's program lacks the bodies of other kernels. If it may launch them, this sets its
/// `with_children`.
void add_child_kernels(program& code, const kernel_description& kernel);

}  // namespace cupric::detail::jit
