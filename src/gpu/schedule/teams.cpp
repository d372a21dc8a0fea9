#include "gpu/schedule/teams.hpp"

#include <algorithm>

namespace cupric::detail::gpu {
namespace {

/// About what a multiprocessor caches. Smaller shares spend longer waiting for each other than they save.
constexpr int cached_bytes_per_block = 256 << 10;

}  // namespace

void schedule_teams(const step& work, const demands& needs, schedule& plan) {
  plan.form.large_blocks = plan.form.wide_rows = true;
  plan.threads_x = largest_block;
  const int batch = largest_block * plan.form.width * plan.form.unroll;
  allow_teams(work, needs, divide_up(plan.length, batch),
              std::max(1, cached_bytes_per_block / (batch * std::max(needs.loaded_bytes, 1))), plan);
}

void allow_teams(const step& work, const demands& needs, std::int64_t parts, std::int64_t parts_each,
                 schedule& plan) {
  plan.form.cooperative = true;
  plan.row_parts = parts;
  plan.splits = divide_up(parts, parts_each);
  // Two for each pass, where each word has a stamp.
  plan.block_mailbox_bytes = 2 * 2 * (2 * needs.total_bytes + 4 * work.passes);
}

void form_teams(schedule& plan, std::int64_t resident_blocks) {
  const std::int64_t most_teams = std::max<std::int64_t>(resident_blocks / plan.splits, 1);
  // Each team takes as many rows as the next, and each of its blocks as many parts.
  plan.block_rows = divide_up(plan.rows, divide_up(plan.rows, most_teams));
  const std::int64_t most_blocks = std::min<std::int64_t>(resident_blocks / plan.block_rows, plan.threads_x);
  plan.splits = divide_up(plan.row_parts, divide_up(plan.row_parts, most_blocks));
  plan.mailbox_bytes = plan.block_rows * plan.splits * plan.block_mailbox_bytes;
}

}  // namespace cupric::detail::gpu
