// What the host tells the tiled, skinny and small-k GEMMs. Both sides compile this header.
#pragma once

namespace cupric::detail::kernels {

inline constexpr int max_batch_axes = 6;
inline constexpr int tiled_block_size = 256;

/// One operand's matrices. A line is a row of the left one, or a column of the right one.
struct factor_layout {
  const void* first;
  /// In elements.
  long long between_lines, along_line, batch_strides[max_batch_axes];
};

struct tiled_layout {
  factor_layout left, right;
  /// Row-major.
  void* result;
  long long rows, columns, depth;
  long long batch_extents[max_batch_axes] = {};
  int batch_rank = 0;
  /// The tile of this launch's first block.
  long long first_tile = 0;
};

inline constexpr int skinny_block_size = 512, skinny_block_lines = 32, skinny_tile_k = 256;

/// Strides are in elements.
struct skinny_layout {
  const float* skinny;
  float *result, *partials;
  unsigned* arrivals;
  long long lines, depth, skinny_between, skinny_along, result_per_large, result_per_skinny;
  /// How many blocks share the depth.
  int splits;
};

/// A block has a thread for each row.
inline constexpr int small_k_tile_rows = 128, small_k_tile_columns = 64;

struct small_k_factor {
  const float* first;
  long long lines, between_lines, along_line;
};

struct small_k_layout {
  small_k_factor left, right;
  /// Row-major, in whole vectors.
  float* result;
  unsigned tiles_across;
};

}  // namespace cupric::detail::kernels
