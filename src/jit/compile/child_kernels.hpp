#pragma once

#include <functional>

#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::jit {

/// The program that `write` gives, which lacks the bodies of other kernels. If it may launch those, it is
/// written again with them, as its `with_children`.
program with_child_kernels(const std::function<program()>& write);

}  // namespace cupric::detail::jit
