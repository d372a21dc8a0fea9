#pragma once

#include "cpu/interpreter/program.hpp"

namespace cupric::detail::cpu {

/// Runs a step that scans. Any number of cores gives the same bits.
void run_scan(const program& code);

}  // namespace cupric::detail::cpu
