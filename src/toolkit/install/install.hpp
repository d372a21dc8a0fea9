// Installs a toolkit into the store, atomically.
#pragma once

#include "toolkit/install/store.hpp"

namespace cupric::detail::toolkit {

struct install_request {
  /// By default the newest that suits the machine.
  std::optional<version_pattern> version;
  /// By default `default_components()`, or those of them that `wheel_folder` holds. Components that are
  /// already installed stay.
  strings components;
  /// Installs from these wheels, offline.
  std::optional<std::string> wheel_folder;
};

struct install_outcome {
  stored_toolkit toolkit;
  /// False if all was there already.
  bool changed = false;
};

/// Reports its progress on stderr. Throws `toolkit_error`.
install_outcome install(const machine& host, const snapshot& found, const install_request& request);

/// Throws `toolkit_error` unless the disk of `folder`, with `free` bytes left, can take these components.
void require_disk_space(const strings& component_names, std::uint64_t free, const std::string& folder);

}  // namespace cupric::detail::toolkit
