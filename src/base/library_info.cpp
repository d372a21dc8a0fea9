#include "base/library_info.hpp"

#include "cupric/detail/version_check.hpp"

const char CUPRIC_MATCHING_LIBRARY = 0;

namespace cupric::detail {

statistics current_statistics() {
  return {counters.steps_run.total(), counters.kernels_needed, counters.kernels_compiled,
          counters.launches_replayed, counters.steps_merged};
}

}  // namespace cupric::detail
