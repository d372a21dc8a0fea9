// Checks a tour against a GPU's log.
#pragma once

#include "sample.hpp"

namespace cupric::test {

/// FNV-1a over the values, with all NaNs alike.
inline std::uint64_t digest_of(const values& log) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const double each : log) {
    const auto bits = std::isnan(each) ? 1 : std::bit_cast<std::uint64_t>(each);
    for (int shift = 0; shift < 64; shift += 8) hash = (hash ^ (bits >> shift & 0xff)) * 0x100000001b3;
  }
  return hash;
}

/// `digest` is that of the log of an H200. A run on a GPU says which entry differs.
template <auto Kernel>
void expect_tour(const std::string& file, const launch_config& config, std::uint64_t digest) {
  constexpr int most_entries = 256;
  const auto log = zeros<double>(most_entries * config.threads.x * config.threads.y * config.blocks.x);
  sample(file).run<Kernel>(config, log);
  EXPECT_EQ(digest_of(values_of(log)), digest);
}

}  // namespace cupric::test
