#include "base/statistics.hpp"

namespace cupric::detail {

statistics current_statistics() {
  return {counters.steps_run.total(), counters.kernels_needed, counters.kernels_compiled};
}

}  // namespace cupric::detail
