// Adds users' element-wise functions to the source of a generated kernel.
#pragma once

#include <span>

#include "cupric/kernel/functions.hpp"
#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::jit {

/// A user's function, as generated code calls it.
struct function_call {
  int number;
  /// What the generated code declares it as.
  std::string name;
  /// The generated code's types for the result and then the parameters.
  std::vector<std::string> types;

  std::string signature() const;
};

/// The number of the translation unit whose device code a function is compiled with, or 0 if it needs none.
int unit_needed_by(const function_description& function);

/// Defines the functions after the generated code, which users' macros therefore cannot reach. They must not
/// need different units.
void append_functions(program& generated, std::span<const function_call> calls);

}  // namespace cupric::detail::jit
