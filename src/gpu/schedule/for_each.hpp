// How the indices of `for_each` are shared among a GPU's threads.
#pragma once

#include "cupric/shape.hpp"

namespace cupric::detail::gpu {

/// What device/kernels/map/for_each.cuh is specialised on.
struct for_each_config {
  int items = 1;
  bool wide_index = false;
  friend bool operator==(const for_each_config&, const for_each_config&) = default;
};

struct for_each_schedule {
  /// The shape is not empty. `cost` is the lambda's, and is high if it has a loop.
  for_each_schedule(const shape& extents, int cost);

  for_each_config config;
  int threads_per_block;
  std::int64_t blocks;
  /// As in `kernels::thread_space`.
  shape thread_extents;
  std::int64_t threads, length;
};

}  // namespace cupric::detail::gpu
