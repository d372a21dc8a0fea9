// Reading and repairing the PTX that NVRTC writes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cupric::detail::jit {

struct ptx_variable {
  std::string symbol;
  /// `.visible`, `.weak`, `.extern` or empty.
  std::string linkage;
  bool is_constant;
  /// Code or another variable refers to it.
  bool is_used;
  /// Its declaration, as a view into the PTX.
  std::string_view line;
};

/// The variables in global or constant memory.
std::vector<ptx_variable> variables_in(std::string_view ptx);

/// Removes large unused arrays. NVRTC keeps all of a translation unit's variables, so each kernel's module
/// would hold a copy of the large ones.
std::string remove_unused_arrays(std::string_view ptx, std::string_view entry);

/// From `sm_90` on, CUDA 13.0's ptxas fuses `max(max(-a, b), c)`, or the same with min, into one three-input
/// instruction and drops the negation. This rewrites each signed min or max that feeds another as `setp` and
/// `selp`, which ptxas leaves alone.
std::string split_chained_min_max(std::string_view ptx);

}  // namespace cupric::detail::jit
