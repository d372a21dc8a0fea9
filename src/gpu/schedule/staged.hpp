// The staged template takes large steps that cannot use aligned packs: odd extents, short rows, misaligned
// slices and permutations. A block copies a tile of each operand into a shared-memory buffer and computes
// there. A buffer's pitches equal the operand's strides modulo 16 bytes, so it moves in aligned chunks
// whatever its alignment, by TMA from sm_90 on. staged_tile.cpp chooses the buffers and the tile, and
// staged.cpp how threads share it. device/kernels/map/staged_layout.cuh defines segments and lines.
#pragma once

#include <vector>

#include "device/kernels/map/staged_layout.cuh"
#include "gpu/schedule/families.hpp"

namespace cupric::detail::gpu {

/// For operands that are shifted views of one array, as a stencil's are. The first copies for all.
struct shared_buffer {
  struct member {
    int slot;
    /// Its first element's index, from the lowest that any member has along each axis.
    axis_values shift;
  };
  int owner() const { return members[0].slot; }

  std::vector<member> members;
  /// The greatest shift along each axis.
  axis_values halo{};
};

struct tile_shape {
  tile_shape() { extents.fill(1); }
  bool has(int axis) const { return std::ranges::count(axes, axis) > 0; }
  /// False if the tile cannot take another axis of that kind.
  bool add(const step& work, int axis);
  std::int64_t count_along(const step& work, int axis) const;
  bool holds_rows(const step& work) const {
    return !work.reduces() || extent(kernels::line_axis) == work.row_length();
  }
  int extent(int side) const { return axes[side] < 0 ? 1 : static_cast<int>(extents[axes[side]]); }
  int lines() const { return extent(kernels::inner) * extent(kernels::outer); }
  std::int64_t volume() const { return std::int64_t{lines()} * extent(kernels::line_axis); }

  /// Which of the step's axes each `tile_axis` is, or -1.
  std::array<int, kernels::tile_rank> axes{-1, -1, -1};
  axis_values extents;
  /// The elements that neighbouring tiles share along the last axis.
  int overlap = 0;
};

struct tiling {
  tile_shape tile;
  std::vector<shared_buffer> buffers;
  /// Whether the tiles overlap to align stores that go straight to global memory.
  bool skewed = false;
};

/// A buffer for each operand whose elements lie close along some axis, and a tile of one element.
tiling initial_tiling(const step& work);
/// Grows the tile, and drops the buffers that do not pay. Nothing if the tile stays too small. With
/// `may_use_groups`, it may be one block's part of a row.
std::optional<tiling> choose_tiling(const step& work, const tiling& initial, card_limits card,
                                    bool may_use_groups);

struct buffer_layout {
  /// For the owner, but with no shift.
  kernels::staged_operand operand{};
  std::int64_t segment_bytes = 0, segments = 1, bytes = 0;
  /// False if the segments are counted along more than two axes.
  bool is_copyable = true;
};

buffer_layout lay_out(const step& work, const shared_buffer& shared, const tile_shape& tile);

/// What `kernels::staged_layout` is made from.
struct staged_schedule {
  tile_shape tile;
  /// One for each of the step's. Those with no buffer have no pitch.
  std::vector<kernels::staged_operand> operands;
  int line_spacing = 1;
};

}  // namespace cupric::detail::gpu
