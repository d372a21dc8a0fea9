#include "toolkit/choose/releases.hpp"

#include <array>

#include "base/text.hpp"
#include "toolkit/strings.hpp"

namespace cupric::detail::toolkit {
namespace {

constexpr bool tegra = true;
constexpr release last_of_11{11, 8}, last_of_12{12, 9};

constexpr std::array table = std::to_array<architecture>({
    {{2, 0}, "Fermi", "GeForce 400, 500", {3, 0}, release{8, 0}},
    {{2, 1}, "Fermi", "GeForce 400, 500, 610M", {3, 0}, release{8, 0}},
    {{3, 0}, "Kepler", "Quadro K4000", {4, 2}, release{10, 2}},
    {{3, 2}, "Kepler", "Jetson TK1", {6, 0}, release{10, 2}, tegra},
    {{3, 5}, "Kepler", "K40", {5, 0}, last_of_11},
    {{3, 7}, "Kepler", "K80", {6, 5}, last_of_11},
    {{5, 0}, "Maxwell", "GTX 750", {6, 0}, last_of_12},
    {{5, 2}, "Maxwell", "GTX 970, 980", {7, 0}, last_of_12},
    {{5, 3}, "Maxwell", "Jetson TX1, Nano", {7, 5}, last_of_12, tegra},
    {{6, 0}, "Pascal", "P100", {8, 0}, last_of_12},
    {{6, 1}, "Pascal", "GTX 1080, Quadro P600", {8, 0}, last_of_12},
    {{6, 2}, "Pascal", "Jetson TX2", {8, 0}, last_of_12, tegra},
    {{7, 0}, "Volta", "V100", {9, 0}, last_of_12},
    {{7, 2}, "Volta", "Jetson Xavier", {9, 2}, last_of_12, tegra},
    {{7, 5}, "Turing", "T4, RTX 20", {10, 0}},
    {{8, 0}, "Ampere", "A100", {11, 0}},
    {{8, 6}, "Ampere", "RTX 30, A40", {11, 1}},
    {{8, 7}, "Ampere", "Jetson Orin", {11, 4}, {}, tegra},
    {{8, 8}, "", "", {13, 0}},
    {{8, 9}, "Ada", "RTX 40, L40", {11, 8}},
    {{9, 0}, "Hopper", "H100, H200", {11, 8}},
    {{10, 0}, "Blackwell", "B100, B200", {12, 8}},
    {{10, 1}, "Blackwell", "Jetson Thor, before CUDA 13", {12, 8}, last_of_12, tegra},
    {{10, 3}, "Blackwell", "GB300", {12, 9}},
    {{10, 7}, "Rubin", "", {13, 4}},
    {{11, 0}, "Blackwell", "Jetson Thor", {13, 0}, {}, tegra},
    {{12, 0}, "Blackwell", "RTX 50, RTX PRO 6000", {12, 8}},
    {{12, 1}, "Blackwell", "GB10 (DGX Spark)", {12, 9}},
});

struct paired_driver {
  release version;
  int branch;
};

constexpr std::array paired_drivers = std::to_array<paired_driver>({
    {{12, 0}, 525},
    {{12, 1}, 530},
    {{12, 2}, 535},
    {{12, 3}, 545},
    {{12, 4}, 550},
    {{12, 5}, 555},
    {{12, 6}, 560},
    {{12, 8}, 570},
    {{12, 9}, 575},
    {{13, 0}, 580},
    {{13, 1}, 590},
    {{13, 2}, 595},
    {{13, 3}, 610},
    {{13, 4}, 615},
});

}  // namespace

std::string to_text(release version) { return concat(version.major, '.', version.minor); }
std::string dotted(compute_capability capability) { return concat(capability.major, '.', capability.minor); }

std::string target_name(std::string_view kind, compute_capability capability) {
  return concat(kind, '_', capability.major, capability.minor);
}

std::span<const architecture> architectures() { return table; }

const architecture* find_architecture(compute_capability capability) {
  for (const architecture& row : table) {
    if (row.capability == capability) return &row;
  }
  return nullptr;
}

int shared_bytes_per_block(compute_capability capability) {
  const auto [major, minor] = capability;
  if (major < 7) return 48 << 10;
  if (major == 7) return (minor < 5 ? 96 : 64) << 10;
  if (major == 8) return (minor == 0 || minor == 7 ? 163 : 99) << 10;
  return (major < 12 ? 227 : 99) << 10;
}

std::vector<compute_capability> capabilities_of(release version) {
  std::vector<compute_capability> served;
  for (const architecture& row : table) {
    if (row.first <= version && version <= row.last.value_or(version)) served.push_back(row.capability);
  }
  return served;
}

std::string driver_branch(release version) {
  for (const paired_driver& row : paired_drivers) {
    if (row.version >= version) return concat('R', row.branch);
  }
  return concat("one for CUDA ", version);
}

std::optional<version_pattern> version_pattern::parse(std::string_view text) {
  version_pattern pattern{leading_numbers(text)};
  if (text.empty() || pattern.numbers.size() > 4 || to_text(pattern) != text) return std::nullopt;
  return pattern;
}

bool version_pattern::matches(release version) const {
  return numbers[0] == version.major && (numbers.size() == 1 || numbers[1] == version.minor);
}

std::string to_text(const version_pattern& pattern) { return join(pattern.numbers, "."); }

}  // namespace cupric::detail::toolkit
