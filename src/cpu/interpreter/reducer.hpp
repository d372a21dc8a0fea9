#pragma once

#include "cpu/interpreter/program.hpp"

namespace cupric::detail::cpu {

/// Runs a step that combines its rows, in as many passes as it needs.
void run_reduction(const program& code);

}  // namespace cupric::detail::cpu
