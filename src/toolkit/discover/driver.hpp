// Finds, loads and starts the NVIDIA driver, and explains its status codes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/os/shared_library.hpp"
#include "toolkit/discover/discovery.hpp"
#include "toolkit/discover/machine.hpp"

namespace cupric::detail::toolkit {

struct driver_file {
  search_path found;
  std::string real_path;
  /// From the real file's name: "580.65.06". Empty if that does not say.
  std::string version;
  /// Why it should not be used if another works, with the cure.
  std::string rejection;
  bool stub = false;
  /// From a `cuda-compat` package, whose driver library overrides the host's.
  bool compat = false;
};

/// In the loader's order, but with those that are known to be wrong last.
std::vector<driver_file> find_driver_files(const machine& host, const std::string& kernel_version);

/// Whether there is an NVIDIA card, with or without a driver.
bool has_nvidia_card(const machine& host);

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

/// `CUDA_ERROR_NAME (number)`. The library is asked only for codes that we do not know.
std::string status_name(int code, const os::shared_library& library);

}  // namespace cupric::detail::toolkit
