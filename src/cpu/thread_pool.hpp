#pragma once

#include <cstdint>
#include <functional>

namespace cupric::detail::cpu {

/// `CUPRIC_THREADS`, or the cores that this process may use.
int worker_count();

/// Calls `run(task, worker)` for every task, on the calling thread and the pool's, and rethrows the first
/// exception. No two of its calls at once have the same worker.
void parallel_for(std::int64_t tasks, const std::function<void(std::int64_t, int)>& run);

}  // namespace cupric::detail::cpu
