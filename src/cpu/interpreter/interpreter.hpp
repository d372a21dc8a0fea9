// Runs a step tile by tile, with one precompiled loop for each instruction. The tiling depends only on the
// step, so any number of cores gives the same bits.
#pragma once

#include "cpu/interpreter/program.hpp"

namespace cupric::detail::cpu {

/// Uses all cores if the step is large.
void run_step(const step& planned);

/// Runs a step that combines its rows, in as many passes as it needs.
void run_reduction(const program& code);

/// Runs a step that scans.
void run_scan(const program& code);

/// Checks, gathers or searches for a tile. An index out of range throws.
void read_indexed(const step& work, const instruction& value, std::byte* out, const void* const* in,
                  int count);

/// Runs a step that scatters or compacts, in row-major order and on one core.
void run_sink(const program& code);

}  // namespace cupric::detail::cpu
