// Loads one toolkit's NVRTC and finds out whether it works.
#pragma once

#include "base/os/shared_library.hpp"
#include "toolkit/discover/discovery.hpp"

namespace cupric::detail::toolkit {

struct loaded_nvrtc {
  os::shared_library builtins;
  os::shared_library library;

  /// Records in `kit` what only loading tells: its `capabilities`, or a `defect`.
  explicit loaded_nvrtc(found_toolkit& kit);
  void unload();
};

/// For a toolkit that has been loaded, when there is no card to compile for.
std::string newest_target(const found_toolkit& kit);

/// Compiles a small kernel. Returns what went wrong, or nothing.
std::string try_compiling(const os::shared_library& nvrtc, const std::string& target);

}  // namespace cupric::detail::toolkit
