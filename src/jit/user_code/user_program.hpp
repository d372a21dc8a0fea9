// Assembles the source that NVRTC compiles for a user's kernel or variable.
//
// `CUPRIC_DEVICE_CODE` and `cupric-embed` register text when the program starts. At a kernel's first launch,
// its mangled name is turned back into source form (demangle.hpp) and the translation unit that defines it is
// found (translation_unit.hpp). NVRTC gets all of that unit's device code, less the bodies of other kernels
// (strip_kernels.hpp), and a check of each argument type's layout.
#pragma once

#include "cupric/detail/kernel_arguments.hpp"
#include "cupric/kernel/variables.hpp"
#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::jit {

program kernel_program(const kernel_description& kernel, bool contract);

/// All of some source text, with no entry. `file` names it in errors.
program text_program(std::string_view text, const std::string& file);

/// A program whose entry is the variable.
program variable_program(const variable_description& variable);

}  // namespace cupric::detail::jit
