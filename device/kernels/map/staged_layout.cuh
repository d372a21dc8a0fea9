// Where a tile of a staged step lies in shared memory. Both sides compile this header.
//
// An operand's part of a tile is made of segments of nearly adjacent elements, which move in aligned chunks
// of 16 bytes. Its pitches in shared memory equal its strides modulo the chunk, so each segment keeps its
// alignment, whatever that is. Threads compute the tile by lines, which need not be the segments.
#pragma once

#include "device/kernels/common/geometry.cuh"

namespace cupric::detail::kernels {

/// A thread adds up so many blocks' totals at most, and then so many such sums.
inline constexpr int splits_per_thread = 32;

inline constexpr int max_staged_unroll = 8;

inline constexpr int chunk_bytes = 16;
/// Memory moves in sectors. Reading across a shorter gap costs nothing, and writing part of one costs much.
inline constexpr int sector_bytes = 32;

/// The axes along which a tile may have several elements. Lines go along the first.
enum tile_axis : unsigned char { line_axis, inner, outer, tile_rank };

/// A number that is `base` for a tile of one element, and grows by `step` along each axis.
struct extent_formula {
  int base, step[tile_rank];
};

/// One of the two axes along which a buffer's segments are counted.
struct segment_axis {
  long long stride = 0;
  int pitch = 0;
  extent_formula count{1, {}};
};

/// Strides are in elements, and the rest in bytes. Shifted views of one array share a buffer.
struct staged_operand {
  /// Where its buffer starts, and how far its first element lies from the buffer's first.
  int buffer_offset, shift;
  int pitch[tile_rank];
  /// From one of a thread's elements to each of its next. Given one step, ptxas would add it up for each
  /// access.
  int element_offsets[max_staged_unroll];

  // The rest is for the operand that moves the buffer's elements.
  /// `shift` in global memory, in elements.
  long long global_shift;
  extent_formula segment_bytes;
  segment_axis minor, major;
  /// In a whole tile.
  int segment_count;
  divisor<int> minor_segments;
  /// How many threads share a segment's chunks, and how many segments a block copies at once.
  divisor<int> threads_per_segment;
  int segments_at_once;
  /// From one of a thread's segments to its next, in each memory.
  int shared_step;
  long long global_step;
};

}  // namespace cupric::detail::kernels
