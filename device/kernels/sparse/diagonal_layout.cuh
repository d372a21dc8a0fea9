// What the host tells diagonals.cuh. Both sides compile this header.
#pragma once

namespace cupric::detail::kernels {

inline constexpr int diagonal_block_size = 128, max_diagonals = 32;

struct diagonal_layout {
  const void* offsets;
  /// For each row, a bit for each diagonal on which it has an entry.
  const unsigned* masks;
  const void *values, *x;
  void* y;
  long long rows;
  /// Each one's column less its row, in ascending order.
  long long diagonals[max_diagonals];
};

}  // namespace cupric::detail::kernels
