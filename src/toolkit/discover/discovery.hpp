// Finds the toolkits on a machine. The result is plain data, from which `choose` decides.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "toolkit/choose/releases.hpp"
#include "toolkit/discover/machine.hpp"

namespace cupric::detail::toolkit {

struct card {
  std::string name;
  compute_capability capability;
  /// Bytes, or 0 if the driver does not say.
  std::uint64_t memory = 0;
};

struct found_toolkit {
  release version;
  std::string root;
  /// The variable or convention that led to it.
  std::string source;
  /// The user pointed at it with `CUDA_HOME` or a variable like it.
  bool named = false;
  bool in_store = false;
  /// Absolute paths by `library_kind::name`. NVRTC is always there.
  std::map<std::string, std::string, std::less<>> libraries;
  /// The path of libnvrtc-builtins.
  std::string builtins;
  strings include_folders;
  strings program_folders;
  /// Why it cannot compile at all.
  std::string defect;
  /// What its NVRTC compiles for, once that has been loaded and asked. Until then the table says.
  std::optional<std::vector<compute_capability>> capabilities;
};

/// The toolkit that the user requires: a version, or else a folder.
struct toolkit_pin {
  std::string text;
  /// Set by `CUPRIC_TOOLKIT`, not by `cupric toolkit use`.
  bool from_variable = false;
  std::optional<version_pattern> version;
  /// The roots of the toolkits that the folder leads to.
  strings roots;
};

struct snapshot {
  /// Unset without a working driver.
  std::optional<release> driver_version;
  std::vector<card> cards;
  /// The cards are not here: compile for exactly their capability, or not at all.
  bool exact_targets = false;
  bool jetson = false;
  std::vector<found_toolkit> toolkits;
  std::optional<toolkit_pin> pin;
  std::vector<search_path> searched;
  /// Wrong settings that were worked around.
  strings notes;
};

/// Every toolkit on a machine, and the user's pin. It loads nothing, starts no process and keeps nothing on
/// disk. The driver's part of the snapshot is left to the caller. Throws if the pin cannot be read.
snapshot discover(const machine& host);

/// The same with another pin, or with none.
snapshot discover(const machine& host, std::optional<toolkit_pin> pin);

/// The first toolkit at or below a folder.
std::optional<found_toolkit> toolkit_in(const machine& host, const std::string& folder);

}  // namespace cupric::detail::toolkit
