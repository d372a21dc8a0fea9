#include "gpu/schedule/schedule.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "cupric/detail/statistics.hpp"
#include "gpu/schedule/carrying.hpp"
#include "gpu/schedule/staging.hpp"
#include "gpu/schedule/teams.hpp"

namespace cupric::detail::gpu {
namespace {

/// Leaves room for the threads that overshoot an edge.
constexpr std::int64_t largest_narrow_index = (std::int64_t{1} << 31) - (1 << 26);

/// In elements. One block does well enough with a shorter row, even if it must read it again.
constexpr std::int64_t least_shared_row = 1 << 14;

/// Below this a step is over before memory is busy, and its latency counts.
std::int64_t least_staged_size = 1 << 20;

bool needs_wide_index(const step& work) {
  if (work.size(0, work.rank) > largest_narrow_index) return true;
  return std::any_of(work.operands.begin(), work.operands.end(), [&](const step_operand& operand) {
    std::int64_t reach = 0;
    for (int axis = 0; axis < work.rank; ++axis)
      reach += std::abs(operand.stride(axis)) * (work.extents[axis] - 1);
    return reach > largest_narrow_index;
  });
}

/// Spreads `packs` evenly over as few groups of at most `most` threads as will do.
int threads_across(std::int64_t packs, int most) {
  if (packs <= most) return static_cast<int>(packs);
  return static_cast<int>(divide_up(divide_up(packs, divide_up(packs, most)), warp_size) * warp_size);
}

int tile_side(const step& work, const demands& needs) {
  const int last = work.rank - 1;
  if (work.rank < 2 || std::min(work.extents[last - 1], work.extents[last]) < 16) return 0;
  int crosswise_bytes = 0;
  for (const step_operand& operand : work.operands) {
    if (work.is_crosswise(operand)) crosswise_bytes += byte_size(operand.type);
  }
  if (crosswise_bytes == 0 || crosswise_bytes > 32) return 0;
  return needs.loaded_bytes <= 8 && needs.loads <= 3 && 16 * needs.cost <= code_budget ? 64 : 32;
}

/// Whether two inputs are views of one array that start in different rows.
bool is_stencil(const step& work) {
  return std::any_of(work.operands.begin(), work.operands.end(), [&](const step_operand& a) {
    return std::any_of(work.operands.begin(), work.operands.end(), [&](const step_operand& b) {
      return a.data && a.data == b.data && a.layout.strides == b.layout.strides &&
             b.layout.offset - a.layout.offset >= work.extents[work.rank - 1];
    });
  });
}

/// Where rows are not whole packs, warps that went along each would write parts of sectors at both ends.
bool suits_flat_walk(const step& work, const demands& needs) {
  const auto is_written_in_order = [&](const step_operand& operand) {
    return !operand.is_store() || work.lies_in_order(operand);
  };
  return !needs.gathers && !work.transposes() && !is_stencil(work) &&
         std::ranges::all_of(work.operands, is_written_in_order);
}

/// Packs may cross rows if the operands that are not in order are broadcast, since those come an element at a
/// time. Bytes cannot afford that.
int flat_width(const step& work, const demands& needs) {
  const int width = needs.widest_element == 1 ? 1 : affordable_width(needs);
  const auto allows = [&](const step_operand& operand) {
    if (!operand.data || work.is_broadcast(operand)) return true;
    return work.lies_in_order(operand) && starts_a_pack(operand, width);
  };
  return std::ranges::all_of(work.operands, allows) ? width : 1;
}

void schedule_map(const step& work, const demands& needs, schedule& plan) {
  variant& form = plan.form;
  const int last = form.pack_axis = work.rank - 1;
  plan.rows = work.size(0, last);
  plan.length = work.extents[last];
  if ((form.tile = tile_side(work, needs))) {
    form.kind = kernel_template::tiled_map;
    plan.threads_x = warp_size;
    plan.threads_y = usual_block_size / warp_size;
    plan.block_rows = work.size(0, last - 1) * divide_up(work.extents[last - 1], form.tile);
    plan.splits = divide_up(plan.length, form.tile);
    return;
  }
  form.width = pack_width(work, needs, last);
  if (work.rank == 1) {
    // One load each keeps memory busy, unless the threads spend long on arithmetic or wait twice.
    form.unroll =
        unroll_for(needs, form.width, needs.cost > 100 || needs.gathers ? 128 : 16, form.width > 1 ? 2 : 8);
  } else if ((form.flat = form.width == 1 && suits_flat_walk(work, needs))) {
    form.width = flat_width(work, needs);
    form.unroll =
        unroll_for(needs, form.width, 128, std::clamp(32 / (needs.widest_element * form.width), 1, 8));
    plan.length *= std::exchange(plan.rows, 1);
  } else {
    form.unroll = unroll_for(needs, form.width, 128, form.width > 1 ? 4 : 8);
    form.unrolls_down = plan.rows >= 16 || work.transposes();
    plan.threads_x = threads_across(plan.length / form.width, usual_block_size);
    plan.threads_y = usual_block_size / plan.threads_x;
  }
  plan.block_rows = divide_up(plan.rows, plan.threads_y * (form.unrolls_down ? form.unroll : 1));
  plan.splits = divide_up(plan.length, plan.threads_x * form.width * (form.unrolls_down ? 1 : form.unroll));
}

/// Each block takes several batches, and each row has a counter for the blocks that have finished it.
void allow_splits(const step& work, const demands& needs, std::int64_t batch, std::int64_t most,
                  schedule& plan) {
  if (work.passes > 1 || plan.block_rows > stream::arrival_counter_count) return;
  // A small step takes as long as its threads' round trips to memory, unless splitting it costs more.
  const int batches = work.size(0, work.rank) <= 1 << 24 && plan.length >= 4 * batch ? 1 : 4;
  plan.most_splits = std::clamp<std::int64_t>(plan.length / (batches * batch), 1, most);
  plan.partial_bytes = 2 * needs.total_bytes;
}

unsigned registers_for_carrying(const step& work) {
  unsigned inputs = 0;
  for (const instruction& value : work.code) {
    if (value.opcode == opcode::load && !value.per_row && value.which < most_carriers &&
        work.operands[value.which].data)
      inputs |= 1U << value.which;
  }
  return inputs;
}

void schedule_rows(const step& work, const demands& needs, card_limits card, schedule& plan) {
  variant& form = plan.form;
  form.kind = kernel_template::reduce_rows;
  form.pack_axis = work.rank - 1;
  const bool single_total = work.kept_axes == 0 && work.passes == 1;
  // A resident row has no tail loop.
  form.width = single_total || plan.length % (widest_access / needs.widest_element) == 0 || work.rank > 1
                   ? pack_width(work, needs, form.pack_axis)
                   : 1;
  form.unroll = unroll_for(needs, form.width, 64, 16);
  // Without vectors, a thread that took much of one row would share no cache line with its neighbours.
  if (!single_total && plan.length <= (form.width == 1 && work.passes > 1 ? 128 : 8)) {
    const int elements = form.width * form.unroll;
    form.unroll = std::max(1, std::min(elements, 4) / form.width);
    form.rows_each = std::min(4, elements / (form.width * form.unroll));
    form.resident = true;
  } else if (work.passes > 1) {
    // A thread holds 128 bytes of its row if that is all it loads, and otherwise 64 unless the row needs
    // more.
    const int elements = std::min(
        {128 / needs.widest_element, 512 / std::max(needs.loaded_bytes, 1), 2 * code_budget / needs.cost});
    int unroll = power_of_two_within(elements / form.width, 1, 32);
    const bool crowded = needs.loads > 1 || form.width == 1;
    if (crowded && plan.length <= std::int64_t{largest_block} * (unroll / 2) * form.width) unroll /= 2;
    // Fewer than four threads to a row would each take a sliver of many cache lines.
    unroll = std::min(unroll, power_of_two_within((2 * plan.length / form.width - 1) / 4, 2, 32));
    form.resident = plan.length <= std::int64_t{largest_block} * unroll * form.width;
    if (form.resident) form.unroll = unroll;
    if (!form.resident && plan.length >= least_shared_row && card.cooperative_launch)
      return schedule_teams(work, needs, plan);
  }
  if (form.resident && work.passes > 1) choose_carried(work, registers_for_carrying(work), form);
  const int per_thread = form.width * form.unroll;
  // Streaming threads take several batches each, if there are rows enough to fill the device even so.
  const int batches = !form.resident && plan.rows >= 4096 ? 4 : 1;
  const int most_lanes = work.passes > 1 ? largest_block : usual_block_size;
  plan.threads_x = work.rank == 1 && !form.resident
                       ? most_lanes
                       : lanes_for(divide_up(plan.length, per_thread * batches), most_lanes);
  plan.threads_y = std::max(1, usual_block_size / plan.threads_x);
  form.wide_rows = plan.threads_x > warp_size;
  form.large_blocks = plan.threads_x > usual_block_size;
  plan.block_rows = divide_up(plan.rows, plan.threads_y * form.rows_each);
  if (!form.resident && plan.threads_y == 1) {
    allow_splits(work, needs, plan.threads_x * per_thread, plan.length, plan);
  }
}

void schedule_columns(const step& work, const demands& needs, schedule& plan) {
  variant& form = plan.form;
  form.kind = kernel_template::reduce_columns;
  form.pack_axis = work.kept_axes - 1;
  // Each of a block's threads keeps a pack of totals in shared memory.
  form.width = pack_width(work, needs, form.pack_axis, 64 / needs.total_bytes);
  form.unroll = unroll_for(needs, form.width, 64, 16);
  const std::int64_t packs = plan.rows / form.width;
  const int down = power_of_two_within(plan.length / (4 * form.unroll), 1,
                                       work.passes > 1 || work.size(0, work.rank) <= 1 << 24 ? 32 : 8);
  plan.threads_x = static_cast<int>(std::min<std::int64_t>(packs, usual_block_size / down));
  plan.threads_y = static_cast<int>(
      std::min<std::int64_t>(usual_block_size / plan.threads_x, divide_up(plan.length, form.unroll)));
  plan.block_rows = divide_up(packs, plan.threads_x);
  // The last block reads every split's totals, so each of its threads must have few.
  allow_splits(work, needs, plan.threads_y * form.unroll, std::max(32 * plan.threads_y, 512), plan);
}

/// Only random numbers gain from knowing it.
bool counts_whole_packs(const step& work, const step_operand& counter, const variant& form) {
  const auto shares_blocks = [](const instruction& value) {
    return value.opcode == opcode::apply &&
           (value.op() == operation::random_word || value.op() == operation::random_pair);
  };
  if (form.width == 1 || form.flat || counter.stride(form.pack_axis) != 1 ||
      counter.layout.offset % form.width != 0)
    return false;
  for (int axis = 0; axis < work.rank; ++axis) {
    if (axis != form.pack_axis && counter.stride(axis) % form.width != 0) return false;
  }
  return std::any_of(work.code.begin(), work.code.end(), shares_blocks);
}

schedule schedule_direct(const step& work, const demands& needs, card_limits card) {
  schedule plan = blank_schedule(work);
  if (!work.reduces()) {
    work.sink >= 0 ? schedule_sink(work, needs, plan) : schedule_map(work, needs, plan);
    return plan;
  }
  plan.rows = work.row_count();
  plan.length = work.row_length();
  if (work.scan >= 0) {
    schedule_scan(work, needs, plan);
  } else if (work.kept_axes == 0 || work.rows_are_contiguous()) {
    schedule_rows(work, needs, card, plan);
  } else {
    schedule_columns(work, needs, plan);
  }
  return plan;
}

/// Whether a short row's packs fill under 70% of its threads' turns, which doubles' arithmetic cannot afford.
bool leaves_lanes_idle(const step& work, const demands& needs, const schedule& plan) {
  const std::int64_t packs = plan.length / plan.form.width;
  return work.passes > 1 && plan.form.kind == kernel_template::reduce_rows && needs.widest_element == 8 &&
         10 * packs < 7 * divide_up(packs, plan.threads_x) * plan.threads_x;
}

/// Single elements of 4 bytes keep memory busy in a plain map, and those of 8 in a transposition or a total
/// too.
bool gains_from_staging(const step& work, const demands& needs, const schedule& plan) {
  const variant& direct = plan.form;
  if (work.scan >= 0 || work.size(0, work.rank) < least_staged_size) return false;
  if (needs.widest_element == widest_access) return false;
  if (direct.width > 1) return direct.cooperative || leaves_lanes_idle(work, needs, plan);
  if (work.rank == 1 && work.passes == 1 && needs.widest_element == 8) return false;
  if (work.reduces() || needs.widest_element < 4 || is_stencil(work)) return true;
  const auto is_in_sectors = [&](const step_operand& operand) {
    const std::span strides(operand.layout.strides.data(), work.rank);
    return std::ranges::all_of(strides, [&](std::int64_t stride) {
      return stride == 1 || stride * byte_size(operand.type) % kernels::sector_bytes == 0;
    });
  };
  return needs.widest_element == 4 && work.transposes() &&
         (direct.tile == 0 || !std::ranges::all_of(work.operands, is_in_sectors));
}

}  // namespace

schedule blank_schedule(const step& work) { return {.form = {.wide_index = needs_wide_index(work)}}; }

schedule schedule_direct(const step& work) { return schedule_direct(work, demands_of(work), {}); }

schedule schedule_step(const step& work, card_limits card) {
  const demands needs = demands_of(work);
  schedule direct = schedule_direct(work, needs, card);
  if (!gains_from_staging(work, needs, direct)) return direct;
  return schedule_staged(work, needs, card, direct.form.cooperative).value_or(direct);
}

void split_to_fill(schedule& plan, std::int64_t resident_blocks) {
  // One full wave of blocks is best. Where it would leave much of the device idle, several waves even out.
  const std::int64_t one_wave = resident_blocks / plan.block_rows;
  const bool fills = 4 * one_wave * plan.block_rows >= 3 * resident_blocks;
  plan.splits =
      std::clamp<std::int64_t>(fills ? one_wave : 4 * resident_blocks / plan.block_rows, 1, plan.most_splits);
}

kernels::access access_of(const step& work, const step_operand& operand, const variant& form) {
  using kernels::access;
  if (!operand.data)
    return counts_whole_packs(work, operand, form) ? access::aligned_counter : access::counter;
  if (form.kind == kernel_template::staged) {
    const auto slot = &operand - work.operands.data();
    if (form.staged >> slot & 1) return access::staged;
    if (form.staged_beside >> slot & 1) return access::staged_beside;
  }
  if (form.tile != 0 && work.is_crosswise(operand)) return access::crosswise;
  const std::int64_t stride = operand.stride(form.pack_axis);
  if (form.flat && stride == 1 && !work.lies_in_order(operand)) return access::strided;
  return stride == 1 ? access::vector : stride == 0 ? access::uniform : access::strided;
}

}  // namespace cupric::detail::gpu

std::int64_t cupric::detail::set_least_staged_size(std::int64_t elements) {
  return std::exchange(gpu::least_staged_size, elements);
}
