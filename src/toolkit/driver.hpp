// Loads and starts the NVIDIA driver.
#pragma once

#include <string>
#include <vector>

#include "base/shared_library.hpp"
#include "cupric/device.hpp"

namespace cupric::detail::toolkit {

struct card {
  std::string name;
  compute_capability capability;
};

struct loaded_driver {
  /// After a successful `cuInit` if `problem` is empty.
  os::shared_library library;
  /// In the driver's order.
  std::vector<card> cards;
  /// Whether the machine seems to have an NVIDIA card, so that a `problem` is worth a warning.
  bool card_present = false;
  /// Cause and cure, on one line.
  std::string problem;
};

/// Loaded on first use.
const loaded_driver& driver();

/// A driver status as `CUDA_ERROR_NAME (number)`, with its usual cause and cure where one is known.
std::string describe_driver_status(int status);

}  // namespace cupric::detail::toolkit
