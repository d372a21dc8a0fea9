// Fetches NVIDIA's wheels with the user's own pip, and so with their index, proxy and certificates.
#pragma once

#include "toolkit/choose/releases.hpp"
#include "toolkit/discover/machine.hpp"

namespace cupric::detail::toolkit {

/// Every failure is a `toolkit_error` with its own cause and cure.
class pip {
 public:
  /// `scratch` takes pip's temporary files. With `wheel_folder`, no index is contacted.
  pip(const machine& host, std::string scratch, std::optional<std::string> wheel_folder);

  /// The newest version of the `cuda-toolkit` package that matches: "12.9.1".
  std::string resolve(const version_pattern& version) const;
  /// Shows pip's progress on stderr.
  void unpack(const std::string& package_version, const strings& extras, const std::string& target) const;

 private:
  void run(strings arguments, const std::string& requirement, bool show_progress) const;
  std::string explain(const os::child_result& result, const std::string& requirement) const;

  strings program_;
  os::variable_map variables_;
  std::string scratch_;
  std::optional<std::string> wheel_folder_;
};

}  // namespace cupric::detail::toolkit
