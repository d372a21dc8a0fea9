// The precompiled loops that the CPU runs a step with.
#pragma once

#include <cstdint>

#include "base/element_types.hpp"
#include "cupric/detail/operations.hpp"

namespace cupric::detail::cpu {

/// Over dense elements. `out` may be exactly one of the inputs.
using loop = void (*)(void* out, const void* const* in, int count);

/// Finds where each column of a tile first holds its `best`, and writes both as a `math::located`.
using locate_loop = void (*)(void* out, const void* best, const void* tile, const std::int64_t* positions,
                             int height, int width);

/// The inclusive totals of `count` elements, `stride` apart in both places.
using scan_loop = void (*)(void* out, const void* in, int count, int stride);

/// The total of each of so many dense lines, which have at least `shortest_run` elements.
using total_loop = void (*)(void* out, const void* in, int lines, int length);
inline constexpr int shortest_run = 32;

/// Totals down the columns of some planes, which are written one after another. Pitches are in elements. One
/// plane's totals may take the place of its first line.
struct folding {
  void* to;
  const void* from;
  int width, lines;
  std::int64_t line_pitch;
  /// So many bytes further on lie the elements that the next job reads.
  std::int64_t ahead = 0;
  int planes = 1;
  std::int64_t plane_pitch = 0;
};
/// Lines are combined in turn, so rounding errors grow with their number.
inline constexpr int most_folded_lines = 16;

struct total_loops {
  total_loop of_lines;
  void (*of_columns)(const folding& job);
};

struct extreme_loops {
  locate_loop locate;
  /// Of `math::located` values.
  loop combine_least, combine_greatest;
};

/// For products that leave a floating type's range midway, and so go on as `math::scaled_number` values.
struct scaled_product_loops {
  loop widen, multiply, narrow;
  scan_loop scan;
};

/// A transposition. The source has `writes` lines of `reads` elements, and pitches are in bytes.
struct turning {
  std::byte* to;
  const std::byte* from;
  std::int64_t to_pitch, from_pitch;
  int reads, writes;
  /// It goes along the source's lines, and otherwise along the target's.
  bool follows_source;
};

/// These move 16 bytes of a line at least, even if that passes its end. Lines are written in ascending order.
struct patch_loops {
  /// Lines may be shorter than that on one side only.
  void (*turn)(const turning& job);
  /// Repeats one element along each of so many dense lines, and may write a whole vector past each.
  void (*fill)(std::byte* to, const std::byte* from, std::int64_t from_pitch, int lines, int length);
};
inline constexpr int least_moved_bytes = 16, widest_vector_bytes = 64;

/// So many times, writes 16 bytes that it `picks` out of 16.
using pick_loop = void (*)(std::byte* to, int to_pitch, const std::byte* from, int from_pitch, int count,
                           const std::uint8_t* picks);

/// Plain arrays, indexed by operation and by type. An entry that the headers never ask for is null.
/// Some operations have a loop for halves, which gives what widening, computing and rounding would.
struct loop_table {
  loop apply[sizeof(operation_table) / sizeof(operation_facts)][number_type_count];
  /// From, to.
  loop convert[number_type_count][number_type_count];
  loop select[number_type_count];
  extreme_loops extremes[number_type_count];
  /// For the reductions from sum to max. Totals go by the elements' type and then their own, which may be
  /// wider.
  total_loops totals[4][number_type_count][number_type_count];
  scan_loop scan[4][number_type_count];
  scaled_product_loops scaled_products[number_type_count];
  /// By element size.
  patch_loops patches[9];
  pick_loop pick;
};

/// The best loops that this processor can run.
const loop_table& loops();

// simd/table.cpp, once for each instruction set. The first fills the table and the others improve on it.
// clang-format off
namespace baseline { void add_loops(loop_table& table); }
namespace avx2 { void add_loops(loop_table& table); }
namespace avx512 { void add_loops(loop_table& table); }
// clang-format on

}  // namespace cupric::detail::cpu
