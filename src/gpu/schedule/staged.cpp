// Decides whether a step is staged, and how a block's threads share its tile.
#include "gpu/schedule/staged.hpp"

#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/threads/process_state.hpp"
#include "gpu/codegen/arguments.hpp"
#include "gpu/codegen/generator.hpp"

namespace cupric::detail::gpu {
namespace {

using kernels::line_axis;

/// Scalar accesses of 4 bytes keep memory busy in a plain map, and those of 8 in a transposition or a
/// reduction of everything too.
bool gains_from_staging(const step& work, const resource_needs& needs, const schedule& unstaged) {
  const kernel_config& config = unstaged.config;
  if (work.scan >= 0 || needs.widest_element == vector_bytes) return false;
  if (config.width > 1) {
    // Arithmetic on doubles cannot afford idle threads.
    const std::int64_t packs = unstaged.length / config.width;
    const std::int64_t capacity = divide_up(packs, unstaged.threads_x) * unstaged.threads_x;
    return config.cooperative ||
           (work.passes > 1 && config.kind == kernel_template::reduce_rows && needs.widest_element == 8 &&
            100 * packs < tuning::staged.min_busy_percent * capacity);
  }
  if (work.rank == 1 && work.passes == 1 && needs.widest_element == 8) return false;
  if (work.reduces() || needs.widest_element < 4 || is_stencil(work)) return true;
  const auto is_in_sectors = [&](const step_operand& operand) {
    return std::ranges::all_of(std::span(operand.layout.strides.data(), work.rank), [&](std::int64_t stride) {
      return stride == 1 || stride * byte_size(operand.type) % kernels::sector_bytes == 0;
    });
  };
  return needs.widest_element == 4 && work.transposes() &&
         (config.tile_side == 0 || !std::ranges::all_of(work.operands, is_in_sectors));
}

bool can_be_staged(const step& work) {
  // At most, for the extents, the geometry, the tile and padding.
  constexpr std::size_t fixed_bytes = 2 * max_rank * sizeof(kernels::divisor<long long>) + 192;
  constexpr std::size_t max_operands = 8 * sizeof(kernel_config::buffer_owners);
  std::size_t bytes =
      fixed_bytes + work.operands.size() * (sizeof(kernels::staged_operand) + 8 * (1 + work.rank));
  for (const instruction& value : work.code) {
    if (value.opcode == opcode::check_index || value.indexes_memory()) return false;
    if (value.opcode == opcode::constant) bytes += byte_size(value.type) + alignment_of(value.type);
  }
  return !work.ordered && work.captures.empty() && work.operands.size() <= max_operands &&
         bytes <= kernel_arguments::max_bytes;
}

/// How a block's threads share a tile. device/kernels/map/staged.cuh explains the fields.
struct thread_layout {
  int threads_per_line = 0, lines_at_once = 0;
  bool line_along_x = false;
  int line_spacing = 1;
  /// Roughly the instructions that a thread issues for the tile.
  double cost = 0;
};

/// Whether each thread takes whole rows with no loop, which in several passes would cost more than they do.
bool unrolls_whole_rows(const step& work, const resource_needs& needs, const thread_layout& layout) {
  const int max_length = std::min(tuning::staged.max_unrolled_row, 2 * code_budget / needs.cost);
  return work.passes > 1 && layout.threads_per_line == 1 && work.row_length() <= max_length;
}

/// For the first warp's first access to an operand: its bank conflicts, or its sectors of global memory.
int transactions(const step& work, const staged_schedule& staged, int slot, const thread_layout& layout) {
  constexpr int bank_count = 32, bank_bytes = 4;
  const step_operand& operand = work.operands[slot];
  const tile_shape& tile = staged.tile;
  const auto& pitch = staged.operands[slot].pitch;
  const bool has_buffer = std::ranges::any_of(pitch, [](int bytes) { return bytes != 0; });
  const int size = byte_size(operand.type);
  const int threads_x = layout.line_along_x ? layout.threads_per_line : layout.lines_at_once;
  std::vector<std::int64_t> units;
  for (int thread = 0; thread < warp_size; ++thread) {
    const int x = thread % threads_x, y = thread / threads_x;
    const int spaced = (layout.line_along_x ? y : x) * layout.line_spacing;
    const int line = spaced % layout.lines_at_once + spaced / layout.lines_at_once;
    const std::array at{layout.line_along_x ? x : y, line % tile.extent(kernels::inner),
                        line / tile.extent(kernels::inner)};
    // A staged step's operands are seldom aligned.
    std::int64_t byte = size;
    for (int side = 0; side < kernels::tile_rank; ++side) {
      if (tile.axes[side] >= 0)
        byte += at[side] * (has_buffer ? pitch[side] : std::abs(operand.stride(tile.axes[side])) * size);
    }
    for (int part = 0; part < size; part += bank_bytes)
      units.push_back((byte + part) / (has_buffer ? bank_bytes : kernels::sector_bytes));
  }
  std::ranges::sort(units);
  units.erase(std::unique(units.begin(), units.end()), units.end());
  if (!has_buffer) return static_cast<int>(units.size()) * (operand.is_store() ? 2 : 1);
  std::array<int, bank_count> words{};
  for (const std::int64_t word : units) ++words[word % bank_count];
  return std::ranges::max(words);
}

double layout_cost(const step& work, const resource_needs& needs, const schedule& plan,
                   const thread_layout& layout) {
  constexpr auto& tuned = tuning::staged;
  const kernel_config& config = plan.config;
  const tile_shape& tile = plan.staged->tile;
  int per_element = needs.cost / work.passes, per_line = tuned.line_cost;
  for (int slot = 0; slot < std::ssize(work.operands); ++slot) {
    if (!work.operands[slot].data) continue;
    const int accesses = tuned.transaction_cost * transactions(work, *plan.staged, slot, layout);
    const bool is_uniform = work.operands[slot].stride(config.pack_axis) == 0;
    per_line += is_uniform ? accesses : tuned.cursor_cost;
    per_element += is_uniform ? 0 : accesses + 1;
  }
  if (work.reduces() && config.resident) {
    const int levels = std::bit_width(static_cast<unsigned>(layout.threads_per_line - 1));
    per_line += levels * (layout.line_along_x ? tuned.shuffle_cost : tuned.barrier_cost);
    if (layout.threads_per_line > warp_size) per_line += 2 * tuned.barrier_cost;
  }
  const std::int64_t elements = divide_up(tile.extent(line_axis), layout.threads_per_line);
  const std::int64_t loops = elements / config.unroll + elements % config.unroll;
  return static_cast<double>(divide_up(tile.lines(), layout.lines_at_once) *
                             (per_line + elements * per_element + loops * tuned.loop_cost)) *
         (unrolls_whole_rows(work, needs, layout) ? tuned.unrolled_row_factor : 1);
}

/// Each thread spends hundreds of instructions on setting up and combining, so only large tiles get more.
int staged_block_size(const step& work, const schedule& plan) {
  const auto scale = [&](int most) {
    return floor_power_of_two(2 * plan.shared_bytes / (tuning::staged.tile_bytes + 1), 1, most);
  };
  if (work.passes > 1 && !plan.config.cooperative) return block_size / 2 * scale(4);
  return block_size * (!work.reduces() && work.transposes() ? 1 : scale(2));
}

thread_layout choose_thread_layout(const step& work, const resource_needs& needs, const schedule& plan) {
  const int threads = staged_block_size(work, plan), lines = plan.staged->tile.lines();
  if (plan.config.cooperative) return {threads, 1, true};
  thread_layout best{.cost = HUGE_VAL};
  const auto consider = [&](int lines_at_once, bool line_along_x) {
    if (!plan.config.resident && lines_at_once * plan.config.rows_per_thread < lines) return;
    // The kernel supports spacings up to 4.
    for (int spacing = 1; spacing <= 4 && lines_at_once % spacing == 0; spacing *= 2) {
      thread_layout layout{threads / lines_at_once, lines_at_once, line_along_x, spacing};
      layout.cost = layout_cost(work, needs, plan, layout);
      if (layout.cost < best.cost) best = layout;
    }
  };
  for (int at_once = threads; at_once > 0; at_once /= 2) consider(at_once, true);
  // Totals are combined along y in an array of the usual block size.
  if (work.reduces() && threads > block_size) return best;
  for (int most = threads; most > 1; most /= 2) {
    const auto at_once = static_cast<int>(divide_up(lines, divide_up(lines, most)));
    consider(at_once, false);
    consider(static_cast<int>(divide_up(at_once, 4) * 4), false);
  }
  return best;
}

void place_buffers(const step& work, const tiling& chosen, staged_schedule& staged, schedule& plan) {
  kernel_config& config = plan.config;
  staged.operands.resize(work.operands.size());
  for (const shared_buffer& shared : chosen.buffers) {
    const int owner = shared.owner();
    // An operand that is the same along a line is read once for it, and needs no buffer.
    if (work.operands[owner].stride(config.pack_axis) == 0) continue;
    const buffer_layout layout = lay_out(work, shared, staged.tile);
    for (const shared_buffer::member& each : shared.members) {
      kernels::staged_operand& operand = staged.operands[each.slot] = layout.operand;
      operand.buffer_offset = plan.shared_bytes;
      for (int side = 0; side < kernels::tile_rank; ++side) {
        const int axis = staged.tile.axes[side];
        if (axis < 0) continue;
        operand.shift += static_cast<int>(each.shift[axis]) * operand.pitch[side];
        operand.global_shift += each.shift[axis] * work.operands[owner].stride(axis);
      }
      (each.slot == owner ? config.buffer_owners : config.buffer_aliases) |= 1U << each.slot;
    }
    // A thread that fails in a user's function exits, and a later TMA copy would wait for it.
    const bool loads_once = config.resident && !config.cooperative;
    if (layout.segment_bytes >= tuning::staged.min_tma_bytes && (loads_once || !work.runs_users_code()))
      config.tma_operands |= 1U << owner;
    plan.shared_bytes += static_cast<int>(layout.bytes);
  }
}

/// An input's buffer may not be overwritten if other lines or operands could read the same elements.
unsigned writable_buffers(const step& work, const tile_shape& tile, const kernel_config& config) {
  if (tile.lines() == 1 && config.buffer_aliases == 0) return config.buffer_owners;
  unsigned stores = 0;
  for (int slot = 0; slot < std::ssize(work.operands); ++slot)
    stores |= unsigned{work.operands[slot].is_store()} << slot;
  return config.buffer_owners & stores;
}

void set_launch_shape(const step& work, const resource_needs& needs, const thread_layout& layout,
                      staged_schedule& staged, schedule& plan) {
  kernel_config& config = plan.config;
  const int per_line = layout.threads_per_line;
  config.line_along_x = layout.line_along_x;
  config.multi_warp_rows = work.reduces() && layout.line_along_x && per_line > warp_size;
  if (unrolls_whole_rows(work, needs, layout))
    config.short_row_length = static_cast<std::uint8_t>(work.row_length());
  plan.threads_x = per_line, plan.threads_y = layout.lines_at_once;
  if (!layout.line_along_x) std::swap(plan.threads_x, plan.threads_y);
  staged.line_spacing = layout.line_spacing;
  for (int slot = 0; kernels::staged_operand & operand : staged.operands) {
    for (int steps = 0; int& offset : operand.element_offsets)
      offset = ++steps * per_line * operand.pitch[line_axis];
    operand.segments_at_once =
        per_line * layout.lines_at_once / std::max(operand.threads_per_segment.value, 1);
    operand.shared_step = operand.segments_at_once * operand.minor.pitch;
    operand.global_step =
        operand.segments_at_once * operand.minor.stride * byte_size(work.operands[slot++].type);
  }

  for (int axis = 0; axis < work.rank; ++axis)
    (axis < work.kept_axes ? plan.block_rows : plan.length) *= staged.tile.count_along(work, axis);
  plan.rows = plan.block_rows * layout.lines_at_once * config.rows_per_thread;
  if (config.cooperative) return use_block_groups(work, needs, plan.length, 1, plan);
  // Splits are combined in two levels, with a counter for each set of them and one more if there are several.
  const std::int64_t counters = stream::arrival_counter_count / plan.block_rows;
  if (counters == 0) return;
  plan.max_splits =
      std::min(plan.length, std::max<std::int64_t>(counters - 1, 1) * kernels::splits_per_thread * per_line);
  plan.partial_bytes = 2 * needs.accumulator_bytes;
}

/// Tries each of the tile's axes as the one that lines go along.
std::optional<schedule> best_schedule(const step& work, const resource_needs& needs, const tiling& chosen,
                                      bool wide_index) {
  std::optional<schedule> best;
  double best_cost = HUGE_VAL;
  for (const int along : chosen.tile.axes) {
    if (along < 0 || ((work.reduces() || chosen.skewed) && along != work.rank - 1)) continue;
    const auto staged = std::make_shared<staged_schedule>();
    tile_shape& tile = staged->tile = chosen.tile;
    std::ranges::sort(tile.axes, std::greater(), [&](int axis) { return axis == along ? max_rank : axis; });
    schedule plan{.config = {.kind = kernel_template::staged, .wide_index = wide_index}, .staged = staged};
    kernel_config& config = plan.config;
    config.pack_axis = along;
    config.inner_axis = static_cast<std::int8_t>(tile.axes[kernels::inner]);
    config.outer_axis = static_cast<std::int8_t>(tile.axes[kernels::outer]);
    config.cooperative = work.passes > 1 && !tile.holds_rows(work);
    config.resident = config.cooperative || tile.holds_rows(work);
    if (!config.resident) config.rows_per_thread = divide_up(tile.lines(), block_size);
    config.overlaps = tile.overlap > 0, config.skewed = chosen.skewed;
    // Most of the cost of 16-bit floats is in conversions, which are cheap to compile.
    const int budget = needs.widest_element == 2 ? code_budget : code_budget / 2;
    config.unroll = floor_power_of_two(budget / needs.cost / config.rows_per_thread, 1,
                                       std::min(kernels::max_staged_unroll / (needs.loads <= 2 ? 1 : 2),
                                                config.resident ? INT_MAX : tile.extent(line_axis)));
    place_buffers(work, chosen, *staged, plan);
    cache_between_passes(work, writable_buffers(work, tile, config), config);
    config.large_blocks = config.cooperative || plan.shared_bytes > tuning::staged.tile_bytes;
    const thread_layout layout = choose_thread_layout(work, needs, plan);
    set_launch_shape(work, needs, layout, *staged, plan);
    if (layout.cost < best_cost) best = std::move(plan), best_cost = layout.cost;
  }
  return best;
}

/// All that the schedule depends on.
std::string schedule_key(const step& work, const tiling& initial, card_limits card, bool may_use_groups) {
  std::vector<std::int64_t> facts{card.shared_bytes, card.multiprocessors, may_use_groups};
  const auto add = [&](const axis_values& values) {
    facts.insert(facts.end(), values.begin(), values.begin() + work.rank);
  };
  add(work.extents);
  for (const step_operand& operand : work.operands) add(operand.layout.strides);
  for (const shared_buffer& shared : initial.buffers) {
    facts.push_back(std::ssize(shared.members));
    for (const shared_buffer::member& each : shared.members) facts.push_back(each.slot), add(each.shift);
  }
  return kernel_key(work, {}).append(reinterpret_cast<const char*>(facts.data()),
                                     facts.size() * sizeof facts[0]);
}

}  // namespace

std::optional<schedule> schedule_staged(const step& work, const resource_needs& needs, card_limits card,
                                        const schedule& unstaged) {
  if (work.size(0, work.rank) < card.min_staged_size || !gains_from_staging(work, needs, unstaged) ||
      !can_be_staged(work))
    return std::nullopt;
  const tiling initial = initial_tiling(work);
  // The rest of shared memory is for combining totals.
  card.shared_bytes -= block_size * needs.accumulator_bytes;

  // The search takes longer than a launch, so its results are memoised.
  constexpr std::size_t max_memoised = 256;
  std::string key = schedule_key(work, initial, card, unstaged.config.cooperative);
  auto& memo = process_state<std::unordered_map<std::string, std::optional<schedule>>>();
  const kernel_cache_lock lock;
  if (const auto known = memo.find(key); known != memo.end()) return known->second;
  if (memo.size() == max_memoised) memo.clear();
  const auto chosen = choose_tiling(work, initial, card, unstaged.config.cooperative);
  return memo[std::move(key)] =
             chosen ? best_schedule(work, needs, *chosen, unstaged.config.wide_index) : std::nullopt;
}

}  // namespace cupric::detail::gpu
