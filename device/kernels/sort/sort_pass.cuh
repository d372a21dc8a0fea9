// What the host tells a sorting kernel. Both sides compile this header.
//
// Their generated `Config` has:
//   key                 the elements' type
//   has_positions       where each key came from goes with it
//   offset              unsigned, or 64 bits if a row needs them
//   threads, items      a block's threads, and the keys that each has
#pragma once

namespace cupric::detail::kernels {

inline constexpr int digit_count = 256;
inline constexpr int digit_counting_threads = 512;

/// One kernel does all the stages of a merge sort, so that it is compiled once.
enum class merge_stage : int { sort_tiles, find_splits, check_splits, merge };

/// Every pass moves each row from one place to another.
struct sort_pass {
  const void* keys = nullptr;
  /// Null in the first pass, where a key's position is its index.
  const void* positions = nullptr;
  /// Null if the last pass need only write positions.
  void* sorted_keys = nullptr;
  /// Offsets, but int64 in the last pass.
  void* sorted_positions = nullptr;
  /// Zeroed scratch memory.
  void* row_scratch = nullptr;
  void* tile_scratch = nullptr;
  unsigned* tickets = nullptr;
  long long rows = 0, length = 0;
  /// Of one row.
  int tiles = 0;
  /// Counted from 0.
  int number = 0;
  bool is_last = false, descending = false;
  merge_stage stage = merge_stage::sort_tiles;
};

}  // namespace cupric::detail::kernels
