// Scans and compactions, which take one pass by decoupled look-back, and scatters, which use atomics.
#include "gpu/schedule/families.hpp"

namespace cupric::detail::gpu {
namespace {

static_assert(kernels::max_ticket_counters <= stream::arrival_counter_count);

/// The packs that a thread keeps in registers, as values of `value_bytes` each.
int scan_unroll(const resource_needs& needs, int width, int value_bytes, int most = tuning::scan.max_unroll,
                int bytes = tuning::scan.register_bytes) {
  const int elements =
      std::min({bytes / value_bytes, 2 * tuning::scan.register_bytes / std::max(needs.loaded_bytes, 1),
                2 * code_budget / needs.cost});
  return floor_power_of_two(elements / width, 1, most);
}

/// device/kernels/scan/look_back.cuh has the layout.
void add_tile_statuses(schedule& plan, int value_bytes) {
  if (plan.splits > 1) plan.status_bytes = plan.rows * 2 * plan.splits * divide_up(value_bytes, 4) * 8;
}

void schedule_scan_rows(const step& work, const resource_needs& needs, int value_bytes, schedule& plan) {
  constexpr auto& tuned = tuning::scan;
  kernel_config& config = plan.config;
  config.kind = kernel_template::scan_rows;
  config.width = pack_width(work, needs, config.pack_axis, vector_bytes / value_bytes);
  config.unroll = scan_unroll(needs, config.width, value_bytes);
  const std::int64_t packs = std::max<std::int64_t>(plan.length / config.width, 1);
  const int short_unroll = std::min<int>(config.unroll, tuned.max_short_row_unroll);
  config.resident = work.rank > 1 && packs <= warp_size * short_unroll;
  if (config.resident) config.unroll = short_unroll;
  config.pipelined = work.rank == 1 || packs > block_size * config.unroll;
  if (config.pipelined) {
    // A block works on two tiles at once.
    config.unroll = scan_unroll(needs, config.width, value_bytes, tuned.max_unroll, tuned.register_bytes / 2);
  } else {
    plan.threads_x = threads_per_row(
        std::max<std::int64_t>(divide_up(packs, config.unroll), config.resident ? 1 : warp_size), block_size);
  }
  plan.threads_y = block_size / plan.threads_x;
  plan.block_rows = divide_up(plan.rows, plan.threads_y);
  plan.splits = divide_up(packs, plan.threads_x * config.unroll);
}

void schedule_scan_columns(const step& work, const resource_needs& needs, int value_bytes, schedule& plan) {
  kernel_config& config = plan.config;
  config.kind = kernel_template::scan_columns;
  config.pack_axis = work.kept_axes - 1;
  config.width = pack_width(work, needs, config.pack_axis, vector_bytes / value_bytes);
  config.unroll = scan_unroll(needs, config.width, value_bytes);
  const std::int64_t packs = plan.rows / config.width;
  // A block is a cache line wide, or wider if the rows are short.
  const int min_threads_x = floor_power_of_two(
      std::min<std::int64_t>(cache_line_bytes / (config.width * needs.widest_element), 2 * packs - 1), 1,
      warp_size);
  plan.threads_y =
      floor_power_of_two(2 * divide_up(plan.length, config.unroll) - 1, 1, block_size / min_threads_x);
  plan.threads_x = static_cast<int>(std::min<std::int64_t>(packs, block_size / plan.threads_y));
  plan.block_rows = divide_up(packs, plan.threads_x);
  plan.splits = divide_up(plan.length, plan.threads_y * config.unroll);
}

}  // namespace

void schedule_scan(const step& work, const resource_needs& needs, schedule& plan) {
  const instruction& scan = work.code[work.scan];
  // At most, for a running total. A product's exponent is left out, since it must not narrow the loads.
  const int flags = scan.runs_users_code() + (scan.arity > 1);
  const int value_bytes = byte_size(scan.type) + flags * alignment_of(scan.type);
  const bool is_along_rows = work.kept_axes == 0 || work.rows_are_contiguous();
  (is_along_rows ? schedule_scan_rows : schedule_scan_columns)(work, needs, value_bytes, plan);
  const int exponent = exponent_bytes(scan.reduction, scan.type);
  add_tile_statuses(plan, value_bytes + exponent);
  constexpr auto& tuned = tuning::scan;
  if (exponent == 0 || is_complex(scan.type) || needs.cost > tuned.max_cost_for_blocks) return;
  if (plan.config.pipelined) plan.config.min_blocks = tuned.pipelined_product_blocks;
  if (!is_along_rows) plan.config.min_blocks = tuned.column_product_blocks;
}

void schedule_compact(const step& work, const resource_needs& needs, schedule& plan) {
  kernel_config& config = plan.config;
  config.kind = kernel_template::compact;
  config.pipelined = true;
  const int value_bytes = byte_size(work.code[work.sink].type);
  // The kernel takes at most 4 elements to a pack, and 32 to a thread.
  config.width =
      pack_width(work, needs, config.pack_axis, std::min(4, tuning::scan.register_bytes / value_bytes));
  config.unroll =
      scan_unroll(needs, config.width, value_bytes, config.width > 1 ? 8 : tuning::scan.max_unroll);
  plan.splits = std::max<std::int64_t>(divide_up(plan.length / config.width, block_size * config.unroll), 1);
  add_tile_statuses(plan, config.wide_index ? 8 : 4);
}

void schedule_scatter(const step& work, const resource_needs& needs, schedule& plan) {
  constexpr auto& tuned = tuning::scatter;
  kernel_config& config = plan.config;
  config.kind = kernel_template::scatter;
  config.unroll = unroll_for(needs, 1, tuned.bytes_in_flight, tuned.max_unroll);
  plan.max_splits = divide_up(plan.length, block_size * config.unroll);

  // A small target is privatised: each block adds up in copies of it in shared memory first.
  const instruction& sink = work.code[work.sink];
  const scatter_mode mode = sink.scatters_by();
  const bool has_32_bit_bins = mode == scatter_mode::count || mode == scatter_mode::add_floats;
  const int bin_bytes = has_32_bit_bins ? 4 : byte_size(sink.type);
  const std::int64_t bins = work.operands[sink.immediate].indexed_size;
  const std::int64_t blocks =
      plan.length / std::max<std::int64_t>(tuned.min_elements_per_bin * bins, tuned.min_elements_per_block);
  config.resident = (has_32_bit_bins || mode == scatter_mode::add) && bin_bytes >= 4 &&
                    bins * bin_bytes <= kernels::shared_bin_bytes && blocks >= tuned.min_blocks;
  if (!config.resident) return;
  plan.rows = floor_power_of_two(kernels::shared_bin_bytes / (bins * bin_bytes), 1, warp_size);
  plan.max_splits = blocks;
}

}  // namespace cupric::detail::gpu
