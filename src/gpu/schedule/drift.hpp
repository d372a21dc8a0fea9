// In a loop whose sizes drift, as when a sequence grows, each new class of sizes needs a kernel of its own: a
// general one would round its reductions differently. So the coming steps are predicted, and their kernels
// compile before the loop reaches them. A wrong prediction costs only a needless kernel.
#pragma once

#include <unordered_map>

#include "expr/plan/step.hpp"

namespace cupric::detail::gpu {

class drift_predictor {
 public:
  /// Call it when a step is scheduled. If its extents have twice changed by the same small amount, this gives
  /// a sample of the steps to come, nearest first. It gives more when half of those have passed.
  std::vector<step> steps_after(const step& work);

 private:
  struct sighting {
    axis_values extents;
    std::vector<strided_layout> layouts;
    /// How often it has drifted, and the turn at which to look ahead again.
    std::int64_t turn = 0, next_look = 0;
  };

  /// Several statements may have the same code.
  struct history {
    /// Oldest first.
    std::vector<sighting> recent;
    /// How many runs of drifting sizes have begun.
    std::uint64_t runs = 0;
  };

  static std::vector<step> extrapolate(const step& work, const sighting& previous, std::int64_t horizon);

  /// By a hash of the code.
  std::unordered_map<std::size_t, history> histories_;
};

}  // namespace cupric::detail::gpu
