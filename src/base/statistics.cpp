#include "base/statistics.hpp"

#include "base/lock.hpp"

namespace cupric::detail {

statistics current_statistics() {
  const library_lock lock;
  return counters;
}

}  // namespace cupric::detail
