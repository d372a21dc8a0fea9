// How a kernel tells the host that a thread failed. Both sides compile this header.
#pragma once

namespace cupric::detail {

enum class fault_kind : int { none, index, assertion, grid_barrier, child_launch, missing_texture_object };

/// In pinned host memory. `kind` is written last.
struct fault_report {
  fault_kind kind;
  unsigned block[3], thread[3];
  long long index, extent;
  /// The span's axis, the assertion's line, a child launch's status, or 1 for `tex1Dfetch` and 0 for `tex1D`.
  int place;
  char condition[160];
  char file[200];
};

/// A module's variable `cupric_faults`.
struct fault_channel {
  fault_report* report;
  unsigned claimed;
};

/// A module's variable `cupric_grid_arrivals` counts from here in a cooperative launch, and is 0 otherwise.
inline constexpr unsigned long long grid_arrivals_start = 0x100000001;

}  // namespace cupric::detail
