// What the host tells small_lu.cuh. Both sides compile this header.
#pragma once

namespace cupric::detail::kernels {

/// A lane takes each row.
inline constexpr int max_small_lu_rows = 32, small_lu_block_size = 64;

/// A batch of right sides, and how many matrices apart their factors lie along each of its axes.
struct small_lu_batch {
  long long extents[6], steps[6];
  int rank;
};

}  // namespace cupric::detail::kernels
