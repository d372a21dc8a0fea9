// What each command does, apart from how it is spelled and printed.
#pragma once

#include <stdexcept>

#include "cli/reports.hpp"

namespace cupric::detail::cli {

inline constexpr int success = 0, failed = 1, wrong_usage = 2;

struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct arguments {
  bool json = false;
  bool supported = false;
  bool if_needed = false;
  /// A version, or for `use` also a folder.
  std::optional<std::string> toolkit_name;
  std::vector<std::string> components;
  std::optional<std::string> wheel_folder;
  std::optional<std::uint64_t> size;
  std::vector<std::string> architectures;
  std::optional<std::string> output_folder;
  /// A program and its arguments.
  std::vector<std::string> program;
};

/// Prints to stdout and returns an exit code, or throws.
using command = int(const arguments& args, const reports& output);

command doctor, devices;
command list_toolkits, explain_toolkits, use_toolkit, install_toolkit, remove_toolkit;
command show_cache, trim_cache, clear_cache, precompile;

}  // namespace cupric::detail::cli
