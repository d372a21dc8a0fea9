#pragma once

namespace cupric::detail {

/// Guards everything that host threads share: expression graphs, pools, caches and the order of work on
/// streams. A thread may take it again. It is never held while the host waits for a GPU's result.
class library_lock {
 public:
  library_lock();
  ~library_lock();
  library_lock(const library_lock&) = delete;
  library_lock& operator=(const library_lock&) = delete;
};

}  // namespace cupric::detail
