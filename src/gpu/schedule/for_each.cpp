#include "gpu/schedule/for_each.hpp"

#include <climits>

#include "base/shapes.hpp"
#include "gpu/schedule/families.hpp"

namespace cupric::detail::gpu {

for_each_schedule::for_each_schedule(const shape& extents, int cost)
    : thread_extents(extents.empty() ? shape(1) : extents) {
  constexpr auto& tuned = tuning::for_each;
  const int along = std::max(thread_extents.size() - 2, 0);
  const std::int64_t size = checked_size(extents);
  length = thread_extents[along];
  // Threads that took neighbouring short rows would not be neighbours in memory.
  const bool has_long_axes = thread_extents[-1] >= warp_size && length >= tuned.items * tuned.items;
  if (has_long_axes && size >= tuned.min_size_for_items && cost <= tuned.max_cost_for_items)
    config.items = tuned.items;
  thread_extents[along] = divide_up(length, config.items);
  threads = checked_size(thread_extents);
  threads_per_block = floor_power_of_two(threads / tuned.min_blocks, tuned.min_threads, block_size);
  blocks = divide_up(threads, threads_per_block);
  config.wide_index = blocks * threads_per_block * config.items > INT_MAX - threads_per_block * config.items;
}

}  // namespace cupric::detail::gpu
