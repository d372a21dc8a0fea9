// Saves compile time by removing other kernels' bodies, which no device code can call.
#pragma once

#include <string>
#include <string_view>

#include "jit/user_code/scanner.hpp"

namespace cupric::detail::jit {

/// Whether a macro has unbalanced braces or the text uses `__COUNTER__`. Either makes stripping unsafe.
bool has_unsafe_macros(std::string_view text);

/// Turns each kernel other than `wanted` into a declaration, keeping line numbers. One that a directive or
/// any of the `macros` could change stays whole. A mistake leaves a kernel undefined, never empty.
std::string strip_other_kernels(std::string_view text, std::string_view wanted, const name_set& macros);

/// Turns each host function that launches with `<<<` into a declaration, since NVRTC cannot compile host
/// code.
std::string strip_host_wrappers(std::string text, const name_set& macros);

}  // namespace cupric::detail::jit
