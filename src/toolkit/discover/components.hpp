// The libraries of a toolkit, and the parts in which they are installed.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "toolkit/choose/releases.hpp"
#include "toolkit/discover/machine.hpp"

namespace cupric::detail::toolkit {

struct library_kind {
  /// As in its file name: `cublasLt`.
  std::string_view name;
  /// As NVIDIA writes it: `cuBLASLt`.
  std::string_view title;
  std::string_view part;
  /// The number in its file name under CUDA 12 and under CUDA 13.
  std::array<int, 2> suffix;
  /// What it links, which must be loaded before it. Comma-separated.
  std::string_view needs = {};
  /// What it opens by name later, if at all.
  std::string_view may_open = {};
};

/// Each after those that it needs.
std::span<const library_kind> library_kinds();
/// Ignores case. Null if there is none.
const library_kind* find_library_kind(std::string_view name);
/// The numbers in a file's name if it is this library: `libcufft.so.11.2` gives 11, 2.
std::vector<int> file_version(std::string_view library, std::string_view file, platform system);

struct part {
  std::string_view name;
  /// Other parts, comma-separated.
  std::string_view needs;
  /// The larger of CUDA 12.9 and 13.5, in MiB.
  std::uint64_t download_size;
  std::uint64_t installed_size;
};

/// Each after those that it needs.
std::span<const part> parts();
/// All that cupric's own functions use.
strings default_parts();
/// NVRTC and the headers, which are enough for statements and users' kernels.
strings compiler_parts();
/// Adds NVRTC and all that the names need, in the table's order, and expands `all`. Throws on other names.
strings with_needed_parts(const strings& names);
/// The extras of NVIDIA's `cuda-toolkit` package that hold these parts.
strings extras_for(const strings& names, int major);

}  // namespace cupric::detail::toolkit
