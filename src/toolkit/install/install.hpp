// Puts a toolkit into the store, whole or not at all.
#pragma once

#include "toolkit/install/store.hpp"

namespace cupric::detail::toolkit {

struct install_request {
  /// By default the newest that suits the machine.
  std::optional<version_pattern> version;
  /// By default `default_parts()`, or those of them that `wheel_folder` holds. Parts that are already
  /// installed stay.
  strings parts;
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

/// Throws `toolkit_error` unless the disk of `folder`, with `free` bytes left, can take these parts.
void require_room(const strings& part_names, std::uint64_t free, const std::string& folder);

}  // namespace cupric::detail::toolkit
