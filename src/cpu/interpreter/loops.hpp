// The precompiled loops that the CPU runs a step with. Those in cpu/simd/ are built for SSE2, AVX2 and
// AVX-512, of which one set is chosen at run time, or else for NEON.
#pragma once

#include <cfenv>
#include <cstdint>

#include "base/element_types.hpp"
#include "cupric/detail/operations.hpp"
#include "device/math/complex.cuh"

namespace cupric::detail::cpu {

/// Over dense elements. `out` may be exactly one of the inputs.
using loop = void (*)(void* out, const void* const* in, int count);

/// Finds where each column of a tile first holds its `best`, and writes both as a `math::located`.
using locate_loop = void (*)(void* out, const void* best, const void* tile, const std::int64_t* positions,
                             int height, int width);

/// The inclusive totals of `count` elements, `stride` apart in both places.
using scan_loop = void (*)(void* out, const void* in, int count, int stride);

/// The total of each of `lines` dense lines, which have at least `shortest_run` elements.
using reduce_loop = void (*)(void* out, const void* in, int lines, int length);
inline constexpr int shortest_run = 32;

/// Totals down the columns of some planes, which are written one after another. Pitches are in elements. One
/// plane's totals may take the place of its first line.
struct column_job {
  void* to;
  const void* from;
  int width, lines;
  std::int64_t line_pitch;
  /// The distance in bytes to the next job's elements, which are prefetched.
  std::int64_t ahead = 0;
  int planes = 1;
  std::int64_t plane_pitch = 0;
};
/// Lines are combined one after another in registers, so rounding errors grow with their number.
inline constexpr int max_folded_lines = 16;

struct reduce_loops {
  reduce_loop of_lines;
  void (*of_columns)(const column_job& job);
};

struct arg_reduce_loops {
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
struct transpose_job {
  std::byte* to;
  const std::byte* from;
  std::int64_t to_pitch, from_pitch;
  int reads, writes;
  /// Whether the inner loop follows the source's lines, or else the target's.
  bool follows_source;
};

/// These move 16 bytes of a line at least, even if that passes its end. Lines are written in ascending order.
struct copy_loops {
  /// Lines may be shorter than that on one side only.
  void (*transpose)(const transpose_job& job);
  /// Repeats one element along each of `lines` dense lines, and may write a whole vector past each.
  void (*fill)(std::byte* to, const std::byte* from, std::int64_t from_pitch, int lines, int length);
};
inline constexpr int min_moved_bytes = 16, widest_vector_bytes = 64;

/// `count` byte shuffles, each of 16 bytes into the order that `byte_order` gives.
using shuffle_loop = void (*)(std::byte* to, int to_pitch, const std::byte* from, int from_pitch, int count,
                              const std::uint8_t* byte_order);

/// Adds `weights[k] * samples[j - k]` to each `sums[j]`, in the order of k.
using tap_loop = void (*)(void* sums, const void* samples, const void* weights, std::int64_t taps,
                          int outputs);

/// Adds the dot product of lines i and j to `sums[i * lines + j]`, for each j from i up and some below.
/// `lines` is a multiple of `gram_tile`. The lines are whole vectors long, and their pitch is in elements.
using gram_loop = void (*)(void* sums, const void* matrix, int lines, int length, int pitch);
inline constexpr int gram_tile = 4;

/// The extremes that are not NaN, or NaN where there is none.
struct nan_extreme_loops {
  /// Of each of `lines` dense lines.
  void (*of_lines)(void* out, const void* in, std::int64_t lines, std::int64_t length);
  /// Down `width` columns. The pitch is in elements.
  void (*of_columns)(void* out, const void* in, std::int64_t lines, std::int64_t pitch, int width);
};

/// The distances from each of some dense points to each of some others. The pitch is in elements.
struct distance_job {
  static constexpr int max_columns = 256;
  void* out;
  std::int64_t out_pitch;
  const void *row_points, *column_points;
  int rows, columns;
  std::int64_t coordinates;
};
using distance_loop = void (*)(const distance_job& job);

struct distance_loops {
  distance_loop euclidean, sqeuclidean, cityblock, chebyshev, cosine, hamming, jaccard, canberra, braycurtis;
};

/// Plain arrays, indexed by operation and by type. An entry that the headers never ask for is null.
/// Some operations have a loop for halves, which gives what widening, computing and rounding would.
struct loop_table {
  loop apply[sizeof(operation_table) / sizeof(operation_facts)][number_type_count];
  /// From, to.
  loop convert[number_type_count][number_type_count];
  loop select[number_type_count];
  arg_reduce_loops extremes[number_type_count];
  /// For the reductions from sum to max. Totals go by the elements' type and then their own, which may be
  /// wider.
  reduce_loops totals[4][number_type_count][number_type_count];
  scan_loop scan[4][number_type_count];
  scaled_product_loops scaled_products[number_type_count];
  tap_loop add_taps[number_type_count];
  gram_loop add_gram[number_type_count];
  /// The least, then the greatest.
  nan_extreme_loops nan_extremes[number_type_count][2];
  distance_loops distances[number_type_count];
  /// By element size.
  copy_loops copies[9];
  shuffle_loop shuffle;
};

/// The best loops that this processor can run.
const loop_table& loops();

// simd/table.cpp, once for each instruction set. The first fills the table and the others improve on it.
// clang-format off
namespace baseline { void add_loops(loop_table& table); }
namespace avx2 { void add_loops(loop_table& table); }
namespace avx512 { void add_loops(loop_table& table); }
// clang-format on

/// In special_functions.cpp.
void add_special_loops(loop_table& table);

/// The type that device/math/ computes an element type in.
template <dtype Type>
using formula_type =
    std::conditional_t<is_complex(Type), complex_math::complex<type_of<real_part(Type)>>, type_of<Type>>;

/// Whether this thread's arithmetic has overflowed or underflowed since the last call.
inline bool take_range_flags() {
  return std::fetestexcept(FE_OVERFLOW | FE_UNDERFLOW) && std::feclearexcept(FE_OVERFLOW | FE_UNDERFLOW) == 0;
}

/// Runs `compute`, and says whether none of its arithmetic overflowed or underflowed. It must call its loops
/// through pointers, which keeps the compiler from moving them past the test.
template <class Compute>
bool stays_in_range(const Compute& compute) {
  compute();
  if (!take_range_flags()) return true;
  // Earlier work may have raised the flag. Clearing it every time would cost more than this second try.
  compute();
  return !take_range_flags();
}

}  // namespace cupric::detail::cpu
