#pragma once

#include <string>
#include <vector>

#include "toolkit/compiler.hpp"

namespace cupric::detail::jit {

/// Device code, which may include the embedded headers.
struct program {
  /// For logs and errors.
  std::string name;
  std::string source;
  std::vector<std::string> options;
};

/// What `cuModuleLoadData` takes. Throws `compile_error` with NVRTC's log.
std::string run_nvrtc(const toolkit::compiler& compiler, const program& code);

}  // namespace cupric::detail::jit
