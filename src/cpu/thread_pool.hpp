#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/shapes.hpp"

namespace cupric::detail::cpu {

/// `CUPRIC_THREADS`, or the cores that this process may use.
int worker_count();

/// Calls `run(task, worker)` for every task, on the calling thread and the pool's, and rethrows the first
/// exception. No two of its calls at once have the same worker.
void parallel_for(std::int64_t tasks, const std::function<void(std::int64_t, int)>& run);

/// Enough work to be worth handing to another core.
inline constexpr std::int64_t elements_per_task = 32768;

/// Runs `body(state, item)` for all items, `per_task` at a time. Each worker makes its own state once.
template <class Make, class Body>
void for_each_item(std::int64_t items, std::int64_t per_task, Make make_state, Body body) {
  const std::int64_t tasks = divide_up(items, per_task);
  // Workers write to their states, so each has cache lines of its own.
  struct alignas(128) slot {
    std::optional<decltype(make_state())> state;
  };
  std::vector<slot> slots(tasks > 1 ? worker_count() : 1);
  parallel_for(tasks, [&](std::int64_t task, int worker) {
    auto& state = slots[worker].state;
    if (!state) state.emplace(make_state());
    for (std::int64_t item = task * per_task; item < std::min(items, (task + 1) * per_task); ++item)
      body(*state, item);
  });
}

}  // namespace cupric::detail::cpu
