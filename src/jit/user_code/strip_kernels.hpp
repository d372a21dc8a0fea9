// Spares NVRTC the kernels that a program does not launch. No code calls a kernel, so no other code changes.
#pragma once

#include <string>
#include <string_view>

#include "jit/user_code/symbol_index.hpp"

namespace cupric::detail::jit {

/// Whether the text's macros could make braces mean something else than they seem, or count their own uses.
bool hides_structure(std::string_view text);

/// Turns each kernel that is plainly not `wanted` into a declaration, and keeps every line's number. One that
/// a directive or any of the `macros` could change stays whole. A mistake leaves a kernel undefined, never
/// empty.
std::string without_other_kernels(std::string_view text, std::string_view wanted, const name_set& macros);

}  // namespace cupric::detail::jit
