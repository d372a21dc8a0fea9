// What files say about a machine's driver and cards, before anything is loaded.
#pragma once

#include "toolkit/discover/machine.hpp"

namespace cupric::detail::toolkit {

struct driver_file {
  place found;
  std::string real_path;
  /// From the real file's name: "580.65.06". Empty if that does not say.
  std::string version;
  /// Why it should not be used if another works, with the cure.
  std::string objection;
  bool stub = false;
  /// From a `cuda-compat` package, which lays a driver library over the host's.
  bool compat = false;
};

std::string kernel_module_version(const machine& host);

/// In the loader's order, but with those that are known to be wrong last.
std::vector<driver_file> find_driver_files(const machine& host, const std::string& kernel_version);

/// Whether there is an NVIDIA card, with or without a driver.
bool shows_a_card(const machine& host);

}  // namespace cupric::detail::toolkit
