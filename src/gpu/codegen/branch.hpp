#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "expr/plan/step.hpp"

namespace cupric::detail::gpu {

/// Gathers that only the true side of some `where`s needs, with all that only they need. A warp in which the
/// condition is false can skip them.
struct branch {
  bool has(int index) const {
    return std::ranges::count(body, index) + std::ranges::count(selects, index) > 0;
  }

  int condition;
  /// Both ascend, and nothing uses a select before the last of them.
  std::vector<int> body, selects;
};

/// The first in a map, if there is one. `harmless` are the checks of indices that report nothing.
std::optional<branch> find_branch(const step& work, std::span<const int> harmless);

}  // namespace cupric::detail::gpu
