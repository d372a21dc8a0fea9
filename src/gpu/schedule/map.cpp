// Element-wise steps. `map` moves 16 bytes a thread where it can, and over rows that are not whole packs it
// goes through the result as one flat axis. `tiled_map` takes transposed operands through shared memory.
#include <utility>

#include "gpu/schedule/families.hpp"

namespace cupric::detail::gpu {
namespace {

/// Spreads `packs` evenly over as few blocks as will do.
int threads_across(std::int64_t packs) {
  if (packs <= block_size) return static_cast<int>(packs);
  return static_cast<int>(divide_up(divide_up(packs, divide_up(packs, block_size)), warp_size) * warp_size);
}

/// 0 if the step does not suit `tiled_map`.
int transpose_tile_side(const step& work, const resource_needs& needs) {
  constexpr auto& tuned = tuning::transpose;
  const int last = work.rank - 1;
  if (work.rank < 2 || std::min(work.extents[last - 1], work.extents[last]) < tuned.min_extent) return 0;
  int transposed_bytes = 0;
  for (const step_operand& operand : work.operands) {
    if (work.is_transposed(operand)) transposed_bytes += byte_size(operand.type);
  }
  if (transposed_bytes == 0 || transposed_bytes > tuned.max_transposed_bytes) return 0;
  const bool fits_large = needs.loaded_bytes <= tuned.large_max_loaded_bytes &&
                          needs.loads <= tuned.large_max_loads &&
                          tuned.large_side * tuned.large_side / block_size * needs.cost <= code_budget;
  return fits_large ? tuned.large_side : tuned.small_side;
}

/// Where rows are not whole packs, warps that went along each would write parts of sectors at both ends.
bool suits_flat_indexing(const step& work, const resource_needs& needs) {
  return !needs.gathers && !work.transposes() && !is_stencil(work) &&
         std::ranges::all_of(work.operands, [&](const step_operand& operand) {
           return !operand.is_store() || work.is_contiguous_over_axes(operand);
         });
}

/// Packs may cross rows if each operand is row-major or broadcast. The latter are loaded an element at a
/// time, which is too slow for bytes.
int flat_pack_width(const step& work, const resource_needs& needs) {
  const int width = needs.widest_element == 1 ? 1 : max_pack_width(needs);
  const auto allows = [&](const step_operand& operand) {
    if (!operand.data || work.is_broadcast(operand)) return true;
    return work.is_contiguous_over_axes(operand) && is_aligned(operand, width);
  };
  return std::ranges::all_of(work.operands, allows) ? width : 1;
}

}  // namespace

bool is_stencil(const step& work) {
  return std::ranges::any_of(work.operands, [&](const step_operand& a) {
    return std::ranges::any_of(work.operands, [&](const step_operand& b) {
      return a.data && a.data == b.data && a.layout.strides == b.layout.strides &&
             b.layout.offset - a.layout.offset >= work.extents[work.rank - 1];
    });
  });
}

std::vector<int> uniform_checks(const step& work) {
  std::vector<int> checks;
  for (int index = 0; index < std::ssize(work.code); ++index) {
    if (work.code[index].opcode != opcode::check_index) continue;
    const instruction* source = &work.code[work.code[index].inputs[0]];
    if (source->opcode == opcode::convert) source = &work.code[source->inputs[0]];
    const step_operand* stored = source->opcode == opcode::load ? &work.operands[source->immediate] : nullptr;
    if (stored && stored->data && work.fastest_axis(*stored) < 0) checks.push_back(index);
  }
  return checks;
}

void schedule_map(const step& work, const resource_needs& needs, schedule& plan) {
  constexpr auto& tuned = tuning::map;
  kernel_config& config = plan.config;
  const int last = work.rank - 1;
  plan.rows = work.size(0, last), plan.length = work.extents[last];
  if ((config.tile_side = transpose_tile_side(work, needs))) {
    config.kind = kernel_template::tiled_map;
    plan.threads_x = warp_size, plan.threads_y = block_size / warp_size;
    plan.block_rows = work.size(0, last - 1) * divide_up(work.extents[last - 1], config.tile_side);
    plan.splits = divide_up(plan.length, config.tile_side);
    return;
  }
  config.width = pack_width(work, needs, last);
  int bytes = tuned.bytes_in_flight, max_unroll = tuned.max_scalar_unroll;
  if (work.rank == 1) {
    if (needs.cost <= tuned.costly && !needs.gathers) bytes = tuned.bytes_in_flight_1d;
    if (config.width > 1) max_unroll = tuned.max_vector_unroll_1d;
  } else if ((config.flat = config.width == 1 && suits_flat_indexing(work, needs))) {
    config.width = flat_pack_width(work, needs);
    max_unroll =
        std::clamp(tuned.flat_bytes_per_thread / (needs.widest_element * config.width), 1, max_unroll);
    plan.length *= std::exchange(plan.rows, 1);
  } else {
    if (config.width > 1) max_unroll = tuned.max_vector_unroll;
    config.unrolls_rows = plan.rows >= tuned.min_rows_to_unroll || work.transposes();
    plan.threads_x = threads_across(plan.length / config.width);
    plan.threads_y = block_size / plan.threads_x;
  }
  const bool is_large = work.size(0, work.rank) >= tuned.min_guarded_size;
  if (const std::vector<int> guard = is_large ? guard_of(work) : std::vector<int>(); !guard.empty()) {
    config.guard = static_cast<std::int16_t>(guard.back());
    bytes = tuned.guarded_bytes_in_flight;
    max_unroll = config.width > 1 ? tuned.max_vector_unroll : tuned.max_scalar_unroll;
  } else {
    if (needs.widest_element >= 4 && !work.shifts.empty()) max_unroll = tuned.max_shifted_unroll;
    config.checks_once = !uniform_checks(work).empty();
  }
  config.unroll = unroll_for(needs, config.width, bytes, max_unroll);
  const int rows_per_thread = config.unrolls_rows ? config.unroll : 1;
  plan.block_rows = divide_up(plan.rows, plan.threads_y * rows_per_thread);
  plan.splits = divide_up(plan.length, plan.threads_x * config.width * config.unroll / rows_per_thread);
}

}  // namespace cupric::detail::gpu
