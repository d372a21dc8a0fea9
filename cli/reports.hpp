// Every report has two forms: text for people and JSON for scripts.
#pragma once

#include "report/doctor.hpp"
#include "toolkit/choose/selection.hpp"
#include "toolkit/install/install.hpp"
#include "toolkit/shipped.hpp"

namespace cupric::detail::cli {

/// A toolkit with the verdict on it. One that is only asked about has no root.
struct candidate {
  toolkit::found_toolkit kit;
  toolkit::verdict checked;
  bool chosen = false;
};

struct toolkit_report {
  std::vector<candidate> candidates;
  toolkit::snapshot found;
  /// Why none is chosen, with the cure.
  std::optional<std::string> problem;
};

struct device_row {
  toolkit::card gpu;
  /// Either what it is compiled for, or why it is not.
  std::string target;
  std::string problem;
  std::string uuid;
  device_telemetry telemetry;
};

struct cache_report {
  std::string folder;
  std::uint64_t kernels = 0;
  std::uint64_t bytes = 0;
  std::uint64_t limit = 0;
  std::optional<std::uint64_t> free;
  std::optional<std::uint64_t> deleted_bytes;
};

struct precompiled_set {
  toolkit::shipped_set set;
  std::uint64_t kernels = 0;
  std::uint64_t bytes = 0;
};

class reports {
 public:
  virtual ~reports() = default;
  virtual std::string doctor(const report::findings& result) const = 0;
  virtual std::string devices(const std::vector<device_row>& rows,
                              const std::string& driver_problem) const = 0;
  virtual std::string supported() const = 0;
  virtual std::string list(const toolkit_report& toolkits) const = 0;
  virtual std::string why(const toolkit_report& toolkits) const = 0;
  virtual std::string pinned(const std::optional<std::string>& pin) const = 0;
  /// Nothing means that no install was needed.
  virtual std::string installed(const std::optional<toolkit::install_outcome>& outcome) const = 0;
  virtual std::string removed(const toolkit::stored_toolkit& kit) const = 0;
  virtual std::string cache(const cache_report& state) const = 0;
  virtual std::string precompiled(const std::string& folder,
                                  const std::vector<precompiled_set>& sets) const = 0;
};

const reports& text_reports();
const reports& json_reports();
std::string json_error(const std::string& message);

}  // namespace cupric::detail::cli
