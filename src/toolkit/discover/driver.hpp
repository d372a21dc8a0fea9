// Loads and starts the NVIDIA driver.
#pragma once

#include <string>
#include <vector>

#include "base/os/shared_library.hpp"
#include "toolkit/discover/snapshot.hpp"

namespace cupric::detail::toolkit {

struct loaded_driver {
  /// After a successful `cuInit` if `problem` is empty.
  os::shared_library library;
  /// In the driver's order.
  std::vector<card> cards;
  /// Whether the machine seems to have an NVIDIA card, so that a `problem` is worth a warning.
  bool card_present = false;
  /// Cause and cure, on one line.
  std::string problem;

  /// The library's real path, and the newest CUDA release that it knows.
  std::string path;
  std::optional<release> version;
  /// "580.65.06", where the kernel says.
  std::string kernel_version;
  /// The libraries that were passed over, each with its cure.
  strings notes;
};

/// Loaded on first use.
const loaded_driver& driver();

/// Tries each of a machine's driver libraries until one starts.
loaded_driver load_driver(const machine& host);

/// A driver status as `CUDA_ERROR_NAME (number)`, with its usual cause and cure where one is known.
std::string describe_driver_status(int status);

}  // namespace cupric::detail::toolkit
