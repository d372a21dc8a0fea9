// Cutting a step into tiles, and sharing those among the cores.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "cpu/thread_pool.hpp"
#include "expr/plan/step.hpp"

namespace cupric::detail::cpu {

/// Enough work to be worth handing to another core.
inline constexpr std::int64_t elements_per_task = 32768;
/// Rows are split until there are about this many tasks, whatever the core count.
inline constexpr std::int64_t tasks_wanted = 256;

inline int within(std::int64_t extent, int limit) {
  return static_cast<int>(std::clamp<std::int64_t>(extent, 1, std::max(limit, 1)));
}

/// The same, so that the last piece of the extent is not much shorter than the rest.
inline int evenly_within(std::int64_t extent, int limit) {
  return static_cast<int>(divide_up(extent, divide_up(extent, limit)));
}

/// The last of a run of axes, unless it is too short to fill a tile and another is longer.
inline int axis_to_cut(const step& work, int first_axis, int end_axis) {
  const auto* extents = work.extents.data();
  const auto* longest = std::max_element(extents + first_axis, extents + end_axis);
  return extents[end_axis - 1] >= std::min<std::int64_t>(*longest, 16) ? end_axis - 1
                                                                       : static_cast<int>(longest - extents);
}

/// The axis whose rows, of this length, share a tile. Columns that are few but long make dense tiles.
inline int axis_across_rows(const step& work, std::int64_t length) {
  const int last = work.kept_axes - 1;
  // A scan would have to turn its results back as well, so a smaller plane is worth a tile of its own.
  const int least_plane = work.scan >= 0 ? 80 : 384;
  const bool is_dense = !work.rows_are_contiguous() && length * work.extents[last] >= least_plane;
  return is_dense ? last : axis_to_cut(work, 0, work.kept_axes);
}

/// Columns that are few and short fill a line only as several runs. This is how many, or else 0.
inline int runs_in_line(const step& work, std::int64_t length, int capacity) {
  if (work.kept_axes < 2 || length >= 16 || work.rows_are_contiguous()) return 0;
  const std::int64_t run = work.extents[work.kept_axes - 1], runs = work.extents[work.kept_axes - 2];
  if (length * run >= 192 || runs * run < 64) return 0;
  return within(runs, capacity / within(length, 8) / static_cast<int>(run));
}

/// Runs `body(state, item)` for all items, `per_task` at a time. Each worker makes its own state once.
template <class Make, class Body>
void for_each_item(std::int64_t items, std::int64_t per_task, Make make_state, Body body) {
  const std::int64_t tasks = divide_up(items, per_task);
  std::vector<std::optional<decltype(make_state())>> states(tasks > 1 ? worker_count() : 1);
  parallel_for(tasks, [&](std::int64_t task, int worker) {
    if (!states[worker]) states[worker].emplace(make_state());
    for (std::int64_t item = task * per_task; item < std::min(items, (task + 1) * per_task); ++item)
      body(*states[worker], item);
  });
}

}  // namespace cupric::detail::cpu
