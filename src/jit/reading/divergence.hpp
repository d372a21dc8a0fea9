// Judges the places where the host's compiler and NVRTC see different code.
#pragma once

#include "jit/reading/outline.hpp"
#include "jit/reading/read_code.hpp"

namespace cupric::detail::jit::reading {

/// A difference that can change a result.
struct divergence {
  const difference* cause;
  /// What of the CPU's code it is part of. Null if it is whole definitions that the CPU lacks.
  const definition* inside = nullptr;
  std::vector<definition> missing = {};
  /// The CPU's code only lacks the GPU's atomics, so it is right if blocks run one at a time.
  bool needs_one_core = false;

  bool affects(const outline::usage& used) const;
};

/// Leaves out differences in qualifiers and checks, and those where the author gave the CPU its own version.
std::vector<divergence> divergences_of(const read_code& code, const outline& parts);

/// The conditionals at which the host's compiler can be given the GPU's branch, with no effect on host code.
chosen_branches branches_to_share(const read_code& code, const outline& parts);

}  // namespace cupric::detail::jit::reading
