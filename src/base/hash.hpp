#pragma once

#include <cstdint>

namespace cupric::detail {

/// For tables in memory. All 64 bits depend on both arguments, and on their order.
constexpr std::uint64_t hash_combine(std::uint64_t hash, std::uint64_t word) {
  const std::uint64_t mixed = (hash * 0x9e3779b97f4a7c15 + word + 1) * 0xd6e8feb86659fd93;
  return mixed ^ mixed >> 32;
}

}  // namespace cupric::detail
