// Which CUDA releases serve which cards, and the drivers that they need.
#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cupric/device.hpp"

namespace cupric::detail::toolkit {

/// The version of a toolkit, or the newest one that a driver knows.
struct release {
  int major = 0;
  int minor = 0;
  friend auto operator<=>(const release&, const release&) = default;
};

std::string to_text(release version);
std::string dotted(compute_capability capability);
/// `sm_90` for the kind `sm`.
std::string target_name(std::string_view kind, compute_capability capability);

inline constexpr release oldest_supported{12, 0};
/// Anything newer is assumed to serve every current card until its NVRTC says otherwise.
inline constexpr release newest_known{13, 4};

struct architecture {
  compute_capability capability;
  std::string_view name;
  std::string_view example_cards;
  release first;
  /// Unset while current toolkits serve it.
  std::optional<release> last = {};
  /// Part of a Jetson board, whose machine code fits no other chip.
  bool tegra = false;
};

/// By rising capability.
std::span<const architecture> architectures();
const architecture* find_architecture(compute_capability capability);
/// The most shared memory that a block may ask for.
int shared_bytes_per_block(compute_capability capability);
/// What a release compiles for, according to the table.
std::vector<compute_capability> capabilities_of(release version);
/// The driver branch that came with a release: "R580".
std::string driver_branch(release version);

/// A version as a user gives it: 13, 12.9 or 12.9.1.
struct version_pattern {
  std::vector<int> numbers;

  static std::optional<version_pattern> parse(std::string_view text);
  bool matches(release version) const;
};

std::string to_text(const version_pattern& pattern);

}  // namespace cupric::detail::toolkit
