// Reading and repairing the PTX that NVRTC writes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cupric::detail::jit {

struct ptx_variable {
  std::string symbol;
  /// `.visible`, `.weak`, `.extern` or nothing.
  std::string linkage;
  bool is_constant;
  /// Code or another variable refers to it.
  bool is_used;
  /// Its declaration, as a part of the text.
  std::string_view line;
};

/// Those in global or constant memory.
std::vector<ptx_variable> variables_in(std::string_view ptx);

/// NVRTC keeps all of a unit's variables, and each kernel's module would hold a copy of the large ones.
std::string without_unused_arrays(std::string_view ptx, std::string_view entry);

/// From `sm_90` on, ptxas (13.0 at least) merges two signed minima or maxima into one instruction and drops
/// an operand's negation. This writes each that feeds another as a comparison and a selection, which it
/// leaves.
std::string without_chained_extremes(std::string_view ptx);

}  // namespace cupric::detail::jit
