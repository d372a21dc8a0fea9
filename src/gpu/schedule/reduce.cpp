// Reductions: `reduce_rows` along the contiguous axis, and `reduce_columns` across it. One that several
// blocks share is still one launch: the last block to finish combines the partial results, in a fixed order.
//
// A row that takes several passes, as softmax does, stays in registers if one block can hold it. A longer one
// goes to a block group, whose blocks exchange their totals after each pass. The launch is cooperative, so no
// block waits for one that has not started. Each keeps its part in shared memory if staged.cpp can fit it
// there, and otherwise reads it again from the cache. Without cooperative launch, one block rereads the row.
#include "gpu/schedule/families.hpp"

namespace cupric::detail::gpu {
namespace {

/// Lets several blocks share a row. Each row then needs a counter of the blocks that have finished.
void allow_splits(const step& work, const resource_needs& needs, std::int64_t batch, std::int64_t most,
                  schedule& plan) {
  constexpr auto& tuned = tuning::reduce;
  if (work.passes > 1 || plan.block_rows > stream::arrival_counter_count) return;
  const bool is_small =
      work.size(0, work.rank) <= tuned.small_size && plan.length >= tuned.batches_per_block * batch;
  plan.max_splits =
      std::clamp<std::int64_t>(plan.length / ((is_small ? 1 : tuned.batches_per_block) * batch), 1, most);
  plan.partial_bytes = 2 * needs.accumulator_bytes;
}

/// A small reduction across rows is over sooner in narrow blocks that each take whole rows than in blocks
/// that pass partial totals through memory. Gives their threads along y and sets their unrolling, or else
/// gives 0.
int narrow_threads_y(const step& work, const resource_needs& needs, schedule& plan) {
  constexpr auto& tuned = tuning::reduce_columns;
  kernel_config& config = plan.config;
  if (work.size(0, work.rank) > tuned.max_narrow_bytes / needs.widest_element) return 0;
  const int pack_bytes = config.width * needs.widest_element,
            block_bytes = floor_power_of_two(plan.rows * needs.widest_element / tuned.min_narrow_blocks,
                                             tuned.min_narrow_block_bytes, tuned.narrow_block_bytes),
            most = block_size / std::max(1, block_bytes / pack_bytes);
  // The further packs in flight cost registers, of which a block that has a multiprocessor to itself has
  // plenty.
  const int deepest =
      std::max<int>(config.unroll, unroll_for(needs, config.width, INT_MAX, tuned.narrow_unroll));
  if (plan.length > std::int64_t{tuned.max_narrow_batches} * most * deepest) return 0;
  if (plan.length > most * config.unroll) config.unroll = deepest;
  return floor_power_of_two(2 * divide_up(plan.length, config.unroll) - 1, 1, most);
}

/// The packs of a row that each thread should keep in registers through all passes.
int register_packs(const resource_needs& needs, int width, std::int64_t length) {
  constexpr auto& tuned = tuning::reduce_rows;
  const int elements =
      std::min({tuned.register_bytes / needs.widest_element,
                tuned.all_register_bytes / std::max(needs.loaded_bytes, 1), 2 * code_budget / needs.cost});
  int packs = floor_power_of_two(elements / width, 1, tuned.max_register_packs);
  // Further loads and scalar addressing need registers too, so keep half if the row still fits.
  if ((needs.loads > 1 || width == 1) && length <= tuned.max_multipass_block_size * (packs / 2) * width)
    packs /= 2;
  return std::min(packs, floor_power_of_two((2 * length / width - 1) / tuned.min_threads_per_row, 2,
                                            tuned.max_register_packs));
}

unsigned operands_in_registers(const step& work) {
  unsigned inputs = 0;
  for (const instruction& value : work.code) {
    if (value.opcode == opcode::load && !value.per_row && value.immediate < cacheable_value::max_operands &&
        work.operands[value.immediate].data)
      inputs |= 1U << value.immediate;
  }
  return inputs;
}

}  // namespace

void cache_between_passes(const step& work, unsigned on_chip, kernel_config& config) {
  for (const cacheable_value& value : work.cacheable) {
    if ((value.free_operands & on_chip) == 0) continue;
    config.cached_value = static_cast<std::int16_t>(value.instruction);
    config.cache_operand = static_cast<std::int8_t>(std::countr_zero(value.free_operands & on_chip));
    return;
  }
}

void use_block_groups(const step& work, const resource_needs& needs, std::int64_t parts,
                      std::int64_t parts_per_block, schedule& plan) {
  plan.config.cooperative = true;
  plan.row_parts = parts;
  plan.splits = divide_up(parts, parts_per_block);
  // Two statuses for each pass, in which each word has a stamp.
  plan.status_bytes_per_block = 2 * 2 * (2 * needs.accumulator_bytes + 4 * work.passes);
}

void schedule_reduce_rows(const step& work, const resource_needs& needs, card_limits card, schedule& plan) {
  constexpr auto& tuned = tuning::reduce_rows;
  kernel_config& config = plan.config;
  config.kind = kernel_template::reduce_rows;
  const bool is_multipass = work.passes > 1, is_one_total = work.kept_axes == 0 && !is_multipass;
  // A resident row has no loop for a last, partial pack.
  if (is_one_total || plan.length % (vector_bytes / needs.widest_element) == 0 || work.rank > 1)
    config.width = pack_width(work, needs, config.pack_axis);
  const int width = config.width;
  const bool is_tiny = is_multipass && work.size(0, work.rank) <= tuned.max_tiny_size;
  config.unroll = unroll_for(needs, width, tuning::reduce.bytes_in_flight, tuning::reduce.max_unroll);
  const int max_threads = is_multipass ? tuned.max_multipass_block_size : tuned.max_block_size;

  if (!is_one_total &&
      plan.length <= (width == 1 && is_multipass ? tuned.short_scalar_multipass_row : tuned.short_row)) {
    const int elements = width * config.unroll;
    config.unroll = std::max(1, std::min(elements, tuned.short_row_elements) / width);
    config.rows_per_thread = std::min(tuned.max_rows_per_thread, elements / (width * config.unroll));
    config.resident = true;
  } else if (is_multipass) {
    int packs = register_packs(needs, width, plan.length);
    if (is_tiny) packs = floor_power_of_two(2 * divide_up(plan.length, block_size * width) - 1, 1, packs);
    config.resident = plan.length <= max_threads * packs * width;
    if (config.resident) config.unroll = packs;
  }
  const int per_thread = width * config.unroll;
  if (is_multipass && config.resident) cache_between_passes(work, operands_in_registers(work), config);

  // The block size.
  const bool uses_groups =
      is_multipass && !config.resident && plan.length >= tuned.min_block_group_row && card.cooperative_launch;
  const int batches = !config.resident && plan.rows >= tuned.many_rows ? tuning::reduce.batches_per_block : 1;
  plan.threads_x = uses_groups || (work.rank == 1 && !config.resident) ? max_threads
                   : work.rank == 1 && is_tiny && plan.length <= block_size * per_thread
                       ? block_size
                       : threads_per_row(divide_up(plan.length, per_thread * batches), max_threads);
  plan.threads_y = std::max(1, block_size / plan.threads_x);
  config.multi_warp_rows = plan.threads_x > warp_size;
  config.large_blocks = plan.threads_x > block_size;

  const int batch = plan.threads_x * per_thread;
  if (uses_groups) {
    const int per_block = tuned.block_group_bytes_per_block / (batch * std::max(needs.loaded_bytes, 1));
    return use_block_groups(work, needs, divide_up(plan.length, batch), std::max(1, per_block), plan);
  }
  plan.block_rows = divide_up(plan.rows, plan.threads_y * config.rows_per_thread);
  if (!config.resident && plan.threads_y == 1) allow_splits(work, needs, batch, plan.length, plan);
}

void schedule_reduce_columns(const step& work, const resource_needs& needs, schedule& plan) {
  constexpr auto& tuned = tuning::reduce_columns;
  kernel_config& config = plan.config;
  config.kind = kernel_template::reduce_columns;
  config.pack_axis = work.kept_axes - 1;
  // A power sum's further totals are not in the loop, so they must not narrow the loads.
  const bool has_power_sum = std::ranges::any_of(work.code, is_power_sum, &instruction::reduction);
  const int bytes = tuned.accumulator_bytes << has_power_sum;
  if (has_power_sum && work.passes > 1) config.min_blocks = tuned.variance_blocks;
  config.width = pack_width(work, needs, config.pack_axis, bytes / needs.accumulator_bytes);
  config.unroll = unroll_for(needs, config.width, tuning::reduce.bytes_in_flight, tuning::reduce.max_unroll);

  // The block size. Threads along x take neighbouring packs of rows, and those along y share each row.
  const std::int64_t packs = plan.rows / config.width;
  const bool is_small = work.size(0, work.rank) <= tuning::reduce.small_size;
  const int narrow_y = narrow_threads_y(work, needs, plan);
  const int wanted_y =
      narrow_y > 0 ? narrow_y
                   : floor_power_of_two(plan.length / (tuning::reduce.batches_per_block * config.unroll), 1,
                                        work.passes > 1 || is_small ? tuned.max_threads_y_small_or_multipass
                                                                    : tuned.max_threads_y);
  plan.threads_x = static_cast<int>(std::min<std::int64_t>(packs, block_size / wanted_y));
  plan.threads_y = static_cast<int>(
      std::min<std::int64_t>(block_size / plan.threads_x, divide_up(plan.length, config.unroll)));
  plan.block_rows = divide_up(packs, plan.threads_x);
  if (narrow_y > 0) return;
  allow_splits(work, needs, plan.threads_y * config.unroll,
               std::max(tuned.max_splits_per_thread * plan.threads_y, tuned.splits_always_allowed), plan);
}

}  // namespace cupric::detail::gpu
