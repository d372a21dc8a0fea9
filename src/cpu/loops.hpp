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

/// The total of `shortest_run` to `longest_run` dense elements.
using total_loop = void (*)(void* out, const void* in, int count);
inline constexpr int shortest_run = 32, longest_run = 512;

struct extreme_loops {
  locate_loop locate;
  /// Of `math::located` values.
  loop combine_least, combine_greatest;
};

/// Plain arrays, indexed by operation and by type. An entry that the headers never ask for is null.
struct loop_table {
  loop apply[sizeof(operation_table) / sizeof(operation_facts)][number_type_count];
  /// From, to.
  loop convert[number_type_count][number_type_count];
  loop select[number_type_count];
  extreme_loops extremes[number_type_count];
  /// For the reductions from sum to max.
  total_loop total[4][number_type_count];
  scan_loop scan[4][number_type_count];
};

/// The best loops that this processor can run.
const loop_table& loops();

// simd_loops.cpp, once for each instruction set. The first fills the table and the others improve on it.
void add_baseline_loops(loop_table& table);
void add_avx2_loops(loop_table& table);
void add_avx512_loops(loop_table& table);

}  // namespace cupric::detail::cpu
