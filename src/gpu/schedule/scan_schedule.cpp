// The schedules of the steps that scan, compact or scatter.
#include <algorithm>
#include <bit>

#include "gpu/schedule/demands.hpp"

namespace cupric::detail::gpu {
namespace {

/// What a thread keeps in registers while its block waits for the ones before. The more, the better that
/// hides.
constexpr int bytes_held = 128;
constexpr int cache_line = 128;

/// An upper bound on the size of the reducer's value, less a product's exponent, which must not narrow the
/// loads.
int scanned_bytes(const instruction& scan) {
  const int flags = scan.runs_users_code() + (scan.arity > 1);
  return byte_size(scan.type) + flags * alignment_of(scan.type);
}

int packs_held(const demands& needs, int width, int value_bytes, int most, int bytes = bytes_held) {
  const int elements = std::min(
      {bytes / value_bytes, 2 * bytes_held / std::max(needs.loaded_bytes, 1), 2 * code_budget / needs.cost});
  return power_of_two_within(elements / width, 1, most);
}

/// device/kernels/scan/look_back.cuh has the layout.
void add_mailboxes(schedule& plan, std::int64_t rows, int value_bytes) {
  if (plan.splits > 1) plan.mailbox_bytes = rows * 2 * plan.splits * divide_up(value_bytes, 4) * 8;
}

void schedule_scan_rows(const step& work, const demands& needs, int value_bytes, schedule& plan) {
  variant& form = plan.form;
  form.kind = kernel_template::scan_rows;
  form.pack_axis = work.rank - 1;
  form.width = pack_width(work, needs, form.pack_axis, widest_access / value_bytes);
  form.unroll = packs_held(needs, form.width, value_bytes, 16);
  const std::int64_t packs = std::max<std::int64_t>(plan.length / form.width, 1);
  const int short_unroll = std::min<int>(form.unroll, 4);
  form.resident = work.rank > 1 && packs <= warp_size * short_unroll;
  if (form.resident) form.unroll = short_unroll;
  form.pipelined = work.rank == 1 || packs > usual_block_size * form.unroll;
  // A pipeline has two tiles in hand.
  if (form.pipelined) form.unroll = packs_held(needs, form.width, value_bytes, 16, bytes_held / 2);
  plan.threads_x =
      form.pipelined
          ? usual_block_size
          : lanes_for(std::max<std::int64_t>(divide_up(packs, form.unroll), form.resident ? 1 : warp_size),
                      usual_block_size);
  plan.threads_y = usual_block_size / plan.threads_x;
  plan.block_rows = divide_up(plan.rows, plan.threads_y);
  plan.splits = divide_up(packs, plan.threads_x * form.unroll);
}

void schedule_scan_columns(const step& work, const demands& needs, int value_bytes, schedule& plan) {
  variant& form = plan.form;
  form.kind = kernel_template::scan_columns;
  form.pack_axis = work.kept_axes - 1;
  form.width = pack_width(work, needs, form.pack_axis, widest_access / value_bytes);
  form.unroll = packs_held(needs, form.width, value_bytes, 16);
  const std::int64_t packs = plan.rows / form.width;
  // A block is a cache line wide, or wider if the rows are short.
  const int least_across = power_of_two_within(
      std::min<std::int64_t>(cache_line / (form.width * needs.widest_element), 2 * packs - 1), 1, warp_size);
  plan.threads_y =
      power_of_two_within(2 * divide_up(plan.length, form.unroll) - 1, 1, usual_block_size / least_across);
  plan.threads_x = static_cast<int>(std::min<std::int64_t>(packs, usual_block_size / plan.threads_y));
  plan.block_rows = divide_up(packs, plan.threads_x);
  plan.splits = divide_up(plan.length, plan.threads_y * form.unroll);
}

void schedule_compact(const step& work, const demands& needs, schedule& plan) {
  variant& form = plan.form;
  form.kind = kernel_template::compact;
  form.pipelined = true;
  const int value_bytes = byte_size(work.code[work.sink].type);
  form.width = pack_width(work, needs, form.pack_axis, std::min(4, bytes_held / value_bytes));
  form.unroll = packs_held(needs, form.width, value_bytes, form.width > 1 ? 8 : 16);
  plan.splits =
      std::max<std::int64_t>(divide_up(plan.length / form.width, usual_block_size * form.unroll), 1);
  add_mailboxes(plan, 1, form.wide_index ? 8 : 4);
}

void schedule_scatter(const step& work, const demands& needs, schedule& plan) {
  variant& form = plan.form;
  form.kind = kernel_template::scatter;
  form.unroll = unroll_for(needs, 1, 64, 8);
  plan.most_splits = divide_up(plan.length, usual_block_size * form.unroll);

  const instruction& sink = work.code[work.sink];
  const bool has_short_bins =
      sink.scatters_by() == scatter_mode::count || sink.scatters_by() == scatter_mode::add_floats;
  const int bin_bytes = has_short_bins ? 4 : byte_size(sink.type);
  const std::int64_t bins = work.operands[sink.which].indexed_size;
  // A block's share must outweigh its clearing of the bins and its adding them to the target.
  const std::int64_t worthwhile_blocks = plan.length / std::max<std::int64_t>(8 * bins, 8192);
  form.resident = (has_short_bins || sink.scatters_by() == scatter_mode::add) && bin_bytes >= 4 &&
                  bins * bin_bytes <= kernels::shared_bin_bytes && worthwhile_blocks >= 16;
  if (!form.resident) return;
  plan.rows = power_of_two_within(kernels::shared_bin_bytes / (bins * bin_bytes), 1, warp_size);
  plan.most_splits = worthwhile_blocks;
}

}  // namespace

void schedule_scan(const step& work, const demands& needs, schedule& plan) {
  const instruction& scan = work.code[work.scan];
  const int value_bytes = scanned_bytes(scan);
  if (work.kept_axes == 0 || work.rows_are_contiguous()) {
    schedule_scan_rows(work, needs, value_bytes, plan);
  } else {
    schedule_scan_columns(work, needs, value_bytes, plan);
  }
  add_mailboxes(plan, plan.rows, value_bytes + exponent_bytes(scan.reduction, scan.type));
}

void schedule_sink(const step& work, const demands& needs, schedule& plan) {
  plan.form.pack_axis = work.rank - 1;
  plan.length = work.size(0, work.rank);
  if (work.code[work.sink].opcode == opcode::compact) {
    schedule_compact(work, needs, plan);
  } else {
    schedule_scatter(work, needs, plan);
  }
}

}  // namespace cupric::detail::gpu
