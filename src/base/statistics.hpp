#pragma once

#include "base/process_state.hpp"
#include "cupric/detail/statistics.hpp"

namespace cupric::detail {

struct live_statistics {
  sharded_counter steps_run;
  std::atomic<std::int64_t> kernels_needed, kernels_compiled;
};

inline constinit live_statistics counters{};

}  // namespace cupric::detail
