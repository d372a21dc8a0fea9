// The instructions that reach memory at positions that a step computes.
#pragma once

#include "cpu/interpreter/program.hpp"

namespace cupric::detail::cpu {

/// Checks, gathers or searches for a tile. An index out of range throws.
void read_indexed(const step& work, const instruction& value, std::byte* out, const void* const* in,
                  int count);

/// Runs a step that scatters or compacts, in row-major order and on one core.
void run_sink(const program& code);

}  // namespace cupric::detail::cpu
