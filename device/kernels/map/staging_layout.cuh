// Where a box of a step's elements lies in shared memory. Both sides compile this header.
//
// An operand's part of a box is runs of nearly adjacent elements, which move in aligned chunks. Its pitches
// in shared memory equal its strides modulo the chunk, so each run keeps its alignment, whatever that is.
#pragma once

#include "device/kernels/common/geometry.cuh"

namespace cupric::detail::kernels {

/// A thread adds up so many blocks' totals at most, and then so many groups'.
inline constexpr int split_group_size = 32;

inline constexpr int most_staged_unroll = 8;

inline constexpr int chunk_bytes = 16;
/// Memory moves in sectors. Reading across a shorter gap costs nothing, and writing part of one costs much.
inline constexpr int sector_bytes = 32;

/// The axes along which a box may have several elements. A thread walks along the first.
enum box_axis : unsigned char { walked, inner, outer, box_rank };

/// A number that is `least` for a box of one element, and grows by `step` along each axis.
struct box_formula {
  int least, step[box_rank];
};

/// One of the two axes along which a room's runs are counted.
struct run_axis {
  long long stride = 0;
  int pitch = 0;
  box_formula count{1, {}};
};

/// Strides are in elements, and the rest in bytes. Shifted views of one array share a room.
struct staged_operand {
  /// Where its room starts, and how far its first element lies from the room's first.
  int room, shift;
  int pitch[box_rank];
  /// From one of a lane's elements to each of its next. Given one step, ptxas would add it up for each
  /// access.
  int lane_steps[most_staged_unroll];

  // The rest is for the operand that moves the room's elements.
  /// `shift`, as a stride.
  long long lead;
  box_formula run_bytes;
  run_axis near, far;
  /// In a whole box.
  int run_count;
  divisor<int> near_runs;
  /// How many threads share a run's chunks, and how many such teams a block has.
  divisor<int> run_team;
  int teams;
  /// From one of a team's runs to its next, in each memory.
  int team_pitch;
  long long team_stride_bytes;
};

}  // namespace cupric::detail::kernels
