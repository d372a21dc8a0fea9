// What the host tells a kernel about its launch. Both sides compile this header.
#pragma once

#include "cupric/detail/portable.hpp"

namespace cupric::detail::kernels {

/// Divides a non-negative index by multiplying (Granlund and Montgomery, 1994).
template <class Index>
struct divisor {
  Index value;
  Index multiplier;
  Index shift;
};

template <class Index>
struct geometry {
  /// In a row that several blocks share: each one's results, and a count of finished blocks or of tickets.
  void* partials;
  unsigned* arrivals;
  /// A map's axes but the last, or a reduction's kept axes, as one.
  Index rows;
  /// The other axes, as one.
  Index length;
  /// How many blocks share the length. They are neighbours in the grid.
  divisor<Index> splits;
  /// 0, or the last block's number if the blocks go backwards.
  int first_block;
};

/// How an operand's elements lie along the axis that a thread takes several of at once.
enum class access : unsigned char {
  /// Adjacent and aligned, so one instruction moves them all.
  vector,
  /// The same element.
  uniform,
  strided,
  /// Adjacent along the axis before the last, so read through a tile.
  transposed,
  /// No memory: the value is the offset.
  iota,
  /// An iota whose packs count up by one from a multiple of their width.
  aligned_iota,
  /// In a shared-memory buffer, which it loads or stores.
  staged,
  /// In another operand's buffer.
  staged_alias,
  /// Stored at addresses that the code computes.
  addressed,
  /// The same element along every axis.
  single,
};

/// What lies beyond the edges of 1 2 3: another value, 1 1, 3 2, 2 1, or 2 3. Each reaches at most once
/// through the source. `rotate` wraps only before the start.
enum class edge_rule : unsigned char { fill, clamp, reflect, symmetric, wrap, rotate };

/// An axis whose index `i` stands for the source's `i - before`.
template <class Index>
struct shifted_axis {
  Index before, extent, stride;
  /// Past the end, the sum of an index and its reflection.
  Index mirror;
};

/// Memory that a kernel indexes.
template <class T>
struct indexed {
  T* first;
  long long size;
};

/// Pinned memory for an index that was out of range. `extent` is 0 until then.
struct alignas(16) bad_index {
  long long index, extent;
};

/// The shared memory that a block may add scattered values up in.
inline constexpr int shared_bin_bytes = 32768;

/// A kernel may draw tickets from so many of `geometry::arrivals`.
inline constexpr int max_ticket_counters = 4096;

inline constexpr int warp_size = 32;
/// A block's threads, unless one long row needs more.
inline constexpr int default_block_size = 256;

}  // namespace cupric::detail::kernels
