#include "gpu/schedule/staging.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <unordered_map>

#include "base/process_state.hpp"
#include "gpu/codegen/arguments.hpp"
#include "gpu/codegen/kernel_key.hpp"
#include "gpu/schedule/boxes.hpp"
#include "gpu/schedule/carrying.hpp"
#include "gpu/schedule/teams.hpp"

namespace cupric::detail::gpu {
namespace {

/// Shorter runs keep the copy engine too busy.
constexpr int least_bulk_bytes = 512;
constexpr int most_staged_operands = 16;
/// At most, for the extents, the geometry, the box and the gaps between them.
constexpr std::size_t other_argument_bytes = 2 * max_rank * sizeof(kernels::divisor<long long>) + 192;
constexpr std::size_t most_remembered = 256;

/// The box with `walked` first, and then its later axes before its earlier ones.
box_shape walking_along(box_shape box, int walked) {
  std::ranges::sort(box.axes, std::greater(), [&](int axis) { return axis == walked ? max_rank : axis; });
  return box;
}

/// An operand that is the same along a line is read once for it, and needs no room.
void assign_rooms(const step& work, const std::vector<room>& rooms, staging& staged, schedule& plan) {
  staged.operands.resize(work.operands.size());
  for (const room& shared : rooms) {
    const int owner = shared.members[0].slot;
    if (work.operands[owner].stride(plan.form.pack_axis) == 0) continue;
    const room_layout laid = lay_out(work, shared, staged.box);
    for (const room::member& each : shared.members) {
      kernels::staged_operand& layout = staged.operands[each.slot] = laid.layout;
      layout.room = plan.shared_bytes;
      for (int side = 0; side < kernels::box_rank; ++side) {
        const int axis = staged.box.axes[side];
        if (axis < 0) continue;
        layout.shift += static_cast<int>(each.shift[axis]) * layout.pitch[side];
        layout.lead += each.shift[axis] * work.operands[owner].stride(axis);
      }
      (each.slot == owner ? plan.form.staged : plan.form.staged_beside) |= 1U << each.slot;
    }
    // A thread that fails in a user's function exits, and a later bulk copy would wait for it.
    const bool fetches_once = plan.form.resident && !plan.form.cooperative;
    if (laid.run_bytes >= least_bulk_bytes && (fetches_once || !work.runs_users_code()))
      plan.form.long_runs |= 1U << owner;
    plan.shared_bytes += static_cast<int>(laid.bytes);
  }
}

unsigned rooms_for_carrying(const step& work, const box_shape& box, const variant& form) {
  // Lines or operands may share an input's elements.
  if (box.lines() == 1 && form.staged_beside == 0) return form.staged;
  unsigned results = 0;
  for (int slot = 0; slot < std::ssize(work.operands); ++slot)
    results |= unsigned{work.operands[slot].is_store()} << slot;
  return form.staged & results;
}

void lay_grid(const step& work, const demands& needs, const lane_choice& choice, schedule& plan) {
  plan.form.lanes_adjacent = choice.lanes_adjacent;
  plan.threads_x = choice.lanes_adjacent ? choice.lanes : choice.slots;
  plan.threads_y = choice.lanes_adjacent ? choice.slots : choice.lanes;
  plan.form.wide_rows = work.reduces() && choice.lanes_adjacent && choice.lanes > warp_size;
  for (int axis = 0; axis < work.rank; ++axis)
    (axis < work.kept_axes ? plan.block_rows : plan.length) *= plan.staged->box.count_along(work, axis);
  plan.rows = plan.block_rows * choice.slots * plan.form.rows_each;
  if (plan.form.cooperative) return allow_teams(work, needs, plan.length, 1, plan);
  // A row takes a counter for each group of blocks, and one more if there are several.
  const std::int64_t counters = stream::arrival_counter_count / plan.block_rows;
  if (counters == 0) return;
  plan.most_splits = std::min(
      plan.length, std::max<std::int64_t>(counters - 1, 1) * kernels::split_group_size * choice.lanes);
  plan.partial_bytes = 2 * needs.total_bytes;
}

/// Each thread spends hundreds of instructions on setting up and on combining, so it needs a fair share.
int threads_for(const step& work, const schedule& plan) {
  const auto scale = [&](int most) {
    return power_of_two_within(2 * plan.shared_bytes / (usual_box_bytes + 1), 1, most);
  };
  if (work.passes > 1 && !plan.form.cooperative) return usual_block_size / 2 * scale(4);
  return usual_block_size * (!work.reduces() && work.transposes() ? 1 : scale(2));
}

std::optional<schedule> best_schedule(const step& work, const demands& needs, const box_choice& chosen) {
  std::optional<schedule> best;
  double least_cost = HUGE_VAL;
  for (const int walked : chosen.box.axes) {
    if (walked < 0 || ((work.reduces() || chosen.skews) && walked != work.rank - 1)) continue;
    const auto staged = std::make_shared<staging>();
    staged->box = walking_along(chosen.box, walked);
    schedule plan = blank_schedule(work);
    plan.staged = staged;
    variant& form = plan.form;
    form.kind = kernel_template::staged;
    form.pack_axis = walked;
    form.inner_axis = static_cast<std::int8_t>(staged->box.axes[kernels::inner]);
    form.outer_axis = static_cast<std::int8_t>(staged->box.axes[kernels::outer]);
    form.cooperative = work.passes > 1 && !chosen.box.holds_rows(work);
    form.resident = form.cooperative || chosen.box.holds_rows(work);
    if (!form.resident) form.rows_each = divide_up(staged->box.lines(), usual_block_size);
    form.overlaps = chosen.box.overlap > 0;
    form.skews = chosen.skews;
    // Most of the cost of halves is in conversions, which are brief.
    const int budget = needs.widest_element == 2 ? code_budget : code_budget / 2;
    form.unroll =
        power_of_two_within(budget / needs.cost / form.rows_each, 1,
                            std::min(kernels::most_staged_unroll / (needs.loads <= 2 ? 1 : 2),
                                     form.resident ? INT_MAX : staged->box.extent(kernels::walked)));
    assign_rooms(work, chosen.rooms, *staged, plan);
    if (work.passes > 1) choose_carried(work, rooms_for_carrying(work, staged->box, form), form);
    form.large_blocks = form.cooperative || plan.shared_bytes > usual_box_bytes;
    const int threads = threads_for(work, plan);
    const lane_choice choice =
        form.cooperative ? lane_choice{threads, 1, true} : choose_lanes(work, needs, *staged, form, threads);
    lay_grid(work, needs, choice, plan);
    staged->spread = choice.spread;
    if (unrolls_rows(work, needs, choice)) form.short_length = static_cast<std::uint8_t>(work.row_length());
    for (int slot = 0; kernels::staged_operand & layout : staged->operands) {
      for (int steps = 0; int& distance : layout.lane_steps)
        distance = ++steps * choice.lanes * layout.pitch[kernels::walked];
      layout.teams = choice.lanes * choice.slots / std::max(layout.run_team.value, 1);
      layout.team_pitch = layout.teams * layout.near.pitch;
      layout.team_stride_bytes = layout.teams * layout.near.stride * byte_size(work.operands[slot++].type);
    }
    if (choice.cost < least_cost) best = std::move(plan), least_cost = choice.cost;
  }
  return best;
}

bool arguments_fit(const step& work) {
  const std::size_t per_operand = sizeof(kernels::staged_operand) + 8 * (1 + work.rank);
  std::size_t bytes = work.operands.size() * per_operand + other_argument_bytes;
  for (const instruction& value : work.code) {
    if (value.opcode == opcode::check_index || value.indexes_memory()) return false;
    if (value.opcode == opcode::constant) bytes += byte_size(value.type) + alignment_of(value.type);
  }
  return work.operands.size() <= most_staged_operands && bytes <= kernel_arguments::most_bytes;
}

/// All that the schedule depends on.
std::string key_of(const step& work, const std::vector<room>& rooms, card_limits card, bool may_cooperate) {
  std::vector<std::int64_t> facts{card.shared_bytes, card.multiprocessors, may_cooperate};
  const auto add = [&](const axis_values& values) {
    facts.insert(facts.end(), values.begin(), values.begin() + work.rank);
  };
  add(work.extents);
  for (const step_operand& operand : work.operands) add(operand.layout.strides);
  for (const room& shared : rooms) {
    facts.push_back(std::ssize(shared.members));
    for (const room::member& each : shared.members) facts.push_back(each.slot), add(each.shift);
  }
  std::string key;
  write_kernel_key(key, work, {});
  return key.append(reinterpret_cast<const char*>(facts.data()), facts.size() * sizeof facts[0]);
}

}  // namespace

std::optional<schedule> schedule_staged(const step& work, const demands& needs, card_limits card,
                                        bool may_cooperate) {
  if (work.ordered || !arguments_fit(work)) return std::nullopt;
  box_shape least;
  if (work.reduces()) least.add(work, work.rank - 1);
  std::vector<room> rooms = rooms_of(work, least);
  // Choosing takes longer than a launch, and a loop asks again and again.
  auto& remembered = process_state<std::unordered_map<std::string, std::optional<schedule>>>();
  const kernel_cache_lock lock;
  std::string key = key_of(work, rooms, card, may_cooperate);
  if (const auto known = remembered.find(key); known != remembered.end()) return known->second;
  if (remembered.size() == most_remembered) remembered.clear();
  // The rest of shared memory is for combining totals.
  const int for_rooms = card.shared_bytes - usual_block_size * needs.total_bytes;
  const auto chosen = may_cooperate
                          ? choose_box_for_long_rows(work, rooms, least, for_rooms, card.multiprocessors)
                          : choose_box(work, rooms, least, for_rooms);
  return remembered[std::move(key)] = chosen ? best_schedule(work, needs, *chosen) : std::nullopt;
}

}  // namespace cupric::detail::gpu
