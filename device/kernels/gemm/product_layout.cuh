// What the host tells the tiled, thin, shallow and diagonal products. Both sides compile this header.
#pragma once

namespace cupric::detail::kernels {

inline constexpr int most_batch_axes = 6;
inline constexpr int product_block_size = 256;

/// One operand's matrices. A line is a row of the left one, or a column of the right one.
struct factor_layout {
  const void* first;
  /// In elements.
  long long between_lines, along_line, batch_strides[most_batch_axes];
};

struct product_layout {
  factor_layout left, right;
  /// Row-major.
  void* result;
  long long rows, columns, depth;
  long long batch_extents[most_batch_axes];
  int batch_rank;
  /// The tile of this launch's first block.
  long long first_tile;
};

inline constexpr int thin_block_size = 512, thin_block_lines = 32, thin_slab_depth = 256;

/// Strides are in elements.
struct thin_layout {
  const float* thin;
  float *result, *partials;
  unsigned* arrivals;
  long long lines, depth, thin_between, thin_along, result_per_wide, result_per_thin;
  /// How many blocks share the depth.
  int splits;
};

/// A block has a thread for each row.
inline constexpr int shallow_tile_rows = 128, shallow_tile_columns = 64;

struct shallow_factor {
  const float* first;
  long long lines, between_lines, along_line;
};

struct shallow_layout {
  shallow_factor left, right;
  /// Row-major, in whole vectors.
  float* result;
  unsigned tiles_across;
};

inline constexpr int diagonal_block_size = 128, most_diagonals = 32;

struct diagonal_layout {
  const void* offsets;
  /// For each row, a bit for each diagonal on which it has an entry.
  const unsigned* masks;
  const void *values, *x;
  void* y;
  long long rows;
  /// Each one's column less its row, in ascending order.
  long long diagonals[most_diagonals];
};

}  // namespace cupric::detail::kernels
