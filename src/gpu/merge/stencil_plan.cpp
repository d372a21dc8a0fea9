#include "gpu/merge/stencil_plan.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "base/small_vector.hpp"

namespace cupric::detail::gpu {
namespace {

constexpr box one_point{{0, 0, 0}, {1, 1, 1}};

/// Calls `visit(slot, access)` for each operand on the grid that a step reads, or else for each that it
/// writes.
template <class Visit>
void for_each_access(const grid_step& step, bool writes, Visit visit) {
  for (int slot = 0; slot < std::ssize(step.operands); ++slot) {
    if (step.operands[slot].is_on_grid && step.kernel->operands[slot].is_store == writes)
      visit(slot, step.operands[slot]);
  }
}

/// Another row's plane is shared at the start of a turn, so it must be from an earlier turn.
int lag_behind(const grid_access& read) { return read.shift[0] + (read.shift[1] != 0); }

/// What the next large step to use a storage writes of it, if nothing reads it before.
box overwritten_unread(std::span<const grid_step> later, int storage) {
  for (const grid_step& step : later) {
    bool writes = false;
    for (int slot = 0; slot < std::ssize(step.operands); ++slot) {
      if (step.operands[slot].storage != storage) continue;
      if (!step.kernel->operands[slot].is_store) return {};
      writes = true;
    }
    if (writes && step.is_large) return step.place;
  }
  return {};
}

void number_versions(stencil_plan& plan) {
  const std::vector<grid_step>& steps = plan.grid.steps;
  plan.traffic.resize(plan.grid.storages.size());
  for (const grid_step& step : steps) {
    for (const grid_access& access : step.operands) {
      if (!access.is_on_grid) continue;
      box& touched = plan.traffic[access.storage].touched;
      touched = touched.hull_with(step.place.moved(access.shift));
    }
  }
  const auto latest = [&](int storage) {
    storage_traffic& own = plan.traffic[storage];
    if (own.stored < 0 && own.loaded < 0)
      own.loaded = std::ssize(plan.versions), plan.versions.push_back({storage});
    return own.stored < 0 ? own.loaded : own.stored;
  };
  for (int number = 0; number < std::ssize(steps); ++number) {
    const grid_step& step = steps[number];
    std::vector<int>& operands = plan.operands.emplace_back(step.operands.size(), -1);
    for_each_access(step, false,
                    [&](int slot, const grid_access& read) { operands[slot] = latest(read.storage); });
    for_each_access(step, true, [&](int slot, const grid_access& write) {
      storage_traffic& own = plan.traffic[write.storage];
      if (own.stored < 0 && own.loaded < 0) own.overwritten = step.place;
      const int previous = step.place.covers(own.touched) ? -1 : latest(write.storage);
      operands[slot] = own.stored = std::ssize(plan.versions);
      plan.versions.push_back({write.storage, number, slot, previous});
      own.written = own.written.hull_with(step.place);
    });
  }
}

/// Some points of the grid, or more than those.
class region {
 public:
  std::span<const box> boxes() const { return boxes_; }

  void add(const box& part) {
    constexpr std::size_t max_boxes = 16;
    if (std::ranges::any_of(boxes_, [&](const box& own) { return own.covers(part); }) || part.volume() == 0)
      return;
    boxes_.push_back(part);
    if (boxes_.size() > max_boxes)
      boxes_ = {std::accumulate(boxes_.begin(), boxes_.end(), box(), std::mem_fn(&box::hull_with))};
  }

  void add_difference(box rest, const box& hole) {
    const box common = rest.intersection_with(hole);
    if (common.volume() == 0) return add(rest);
    for (int axis = 0; axis < 3; ++axis) {
      box before = rest, after = rest;
      before.high[axis] = rest.low[axis] = common.low[axis];
      after.low[axis] = rest.high[axis] = common.high[axis];
      add(before), add(after);
    }
  }

 private:
  std::vector<box> boxes_;
};

/// Where edges are set after a step, nothing reads what the array held there before. A thread would otherwise
/// keep that for several turns.
void drop_unread_versions(stencil_plan& plan) {
  std::vector<region> live(plan.versions.size());
  for (const storage_traffic& own : plan.traffic) {
    if (own.stored >= 0) live[own.stored].add_difference(own.written, own.dead);
  }
  for (std::size_t number = plan.grid.steps.size(); number-- > 0;) {
    const grid_step& step = plan.grid.steps[number];
    region computed;
    for_each_access(step, true, [&](int slot, const grid_access&) {
      const int version = plan.operands[number][slot];
      int& previous = plan.versions[version].previous;
      bool keeps_some = false;
      for (const box& part : live[version].boxes()) {
        computed.add(part.intersection_with(step.place));
        keeps_some |= !step.place.covers(part);
        if (previous >= 0) live[previous].add_difference(part, step.place);
      }
      if (!keeps_some) previous = -1;
    });
    for_each_access(step, false, [&](int slot, const grid_access& read) {
      for (const box& part : computed.boxes()) live[plan.operands[number][slot]].add(part.moved(read.shift));
    });
  }
}

/// What a step needs of an operand. An edge that reads inwards does not add to the reach at every step: a
/// tile that needs the edge owns a point at or inside it, so it is enough to reach that far from what it
/// owns.
box reach_of_read(const grid_step& step, const box& reach, grid_point shift, const box& all) {
  grid_point inward{};
  for (int axis = 0; axis < 3; ++axis) {
    const bool is_outermost = shift[axis] > 0 ? step.place.high[axis] == all.low[axis] + 1
                                              : step.place.low[axis] == all.high[axis] - 1;
    if (is_outermost) std::swap(inward[axis], shift[axis]);
  }
  const box moved = reach.moved(shift);
  return inward == grid_point{} || reach.volume() == 0 ? moved : moved.hull_with(one_point.moved(inward));
}

/// Backwards from what is stored.
void find_reaches(stencil_plan& plan) {
  box all;
  for (const storage_traffic& own : plan.traffic) {
    all = all.hull_with(own.touched);
    if (own.stored >= 0) plan.versions[own.stored].reach = one_point;
  }
  const auto widen = [&](int version, const box& by) {
    if (version >= 0) plan.versions[version].reach = plan.versions[version].reach.hull_with(by);
  };
  plan.lags.resize(plan.grid.steps.size());
  for (std::size_t number = plan.grid.steps.size(); number-- > 0;) {
    const grid_step& step = plan.grid.steps[number];
    box reach;
    for_each_access(step, true, [&](int slot, const grid_access&) {
      const grid_version& written = plan.versions[plan.operands[number][slot]];
      reach = reach.hull_with(written.reach);
      widen(written.previous, written.reach);
    });
    if (reach.volume() > 0) plan.lags[number] = 0;
    for_each_access(step, false, [&](int slot, const grid_access& read) {
      widen(plan.operands[number][slot], reach_of_read(step, reach, read.shift, all));
    });
  }
}

/// Calls `visit(step, version, access)` for each read by a step that is needed.
template <class Visit>
void for_each_read(const stencil_plan& plan, Visit visit) {
  for (int number = 0; number < std::ssize(plan.lags); ++number) {
    if (!plan.lags[number]) continue;
    const grid_step& step = plan.grid.steps[number];
    for_each_access(step, false, [&](int slot, const grid_access& read) {
      visit(number, plan.operands[number][slot], read);
    });
    for_each_access(step, true, [&](int slot, const grid_access&) {
      const grid_version& written = plan.versions[plan.operands[number][slot]];
      if (written.is_needed() && written.previous >= 0) visit(number, written.previous, grid_access{});
    });
  }
}

/// Steps go as early as their operands allow, and loads as late.
void find_lags(stencil_plan& plan) {
  for_each_read(plan, [&](int number, int version, const grid_access& read) {
    const grid_version& source = plan.versions[version];
    if (!source.is_loaded())
      plan.lags[number] = std::max(*plan.lags[number], *plan.lags[source.step] + lag_behind(read));
  });
  for (grid_version& version : plan.versions)
    version.lag = version.is_loaded() ? INT_MAX : plan.lags[version.step].value_or(0);
  for_each_read(plan, [&](int number, int version, const grid_access& read) {
    grid_version& source = plan.versions[version];
    if (!source.is_loaded()) return;
    source.lag = std::min(source.lag, *plan.lags[number] - lag_behind(read));
    // A thread loads an element before it overwrites it.
    if (const int stored = plan.traffic[source.storage].stored; stored >= 0)
      source.lag = std::min(source.lag, plan.versions[stored].lag);
  });
  for_each_read(plan, [&](int number, int version, const grid_access& read) {
    grid_version& source = plan.versions[version];
    const std::pair plane(version, *plan.lags[number] - read.shift[0] - source.lag);
    source.depth = std::max(source.depth, plane.second + 1);
    if (read.shift[1] != 0 && std::ranges::count(plan.exchanged, plane) == 0) plan.exchanged.push_back(plane);
  });
}

void lay_out_tiles(stencil_plan& plan, std::span<const queued_step> queued) {
  int widest = 4;
  plan.halo = one_point;
  for (const grid_version& version : plan.versions) plan.halo = plan.halo.hull_with(version.reach);
  for (const grid_step& step : plan.grid.steps) {
    for (const mergeable_kernel::operand& operand : step.kernel->operands)
      widest = std::max(widest, byte_size(operand.type));
  }
  const int width = plan.width = 16 / widest;
  plan.lanes = plan.grid.rank == 3 ? tuning::stencil.lanes_3d : kernels::warp_size,
  plan.rows = plan.grid.rank == 3 ? tuning::stencil.rows_3d : 1;
  plan.halo.low[2] = -divide_up(-plan.halo.low[2], width) * width;
  plan.halo.high[2] = divide_up(plan.halo.high[2] - 1, width) * width + 1;
  for (std::size_t number = 0; number < plan.traffic.size(); ++number) {
    storage_traffic& own = plan.traffic[number];
    const grid_storage& storage = plan.grid.storages[number];
    if (own.loaded >= 0 && !plan.versions[own.loaded].is_needed()) own.loaded = -1;
    if (own.stored >= 0) plan.domain = plan.domain.hull_with(own.written);
    own.needs_scratch =
        plan.has_halo() && own.loaded >= 0 && own.stored >= 0 && !own.overwritten.covers(own.written);
    own.is_aligned = (plan.grid.rank == 1 || storage.pitch[1] % width == 0) &&
                     queued[storage.step].storage_of(storage.slot).start % 16 == 0;
  }
  plan.domain.low[2] -= plan.domain.low[2] % (2 * width);
}

/// The corners of a box around some accesses may lie past the end of their storage.
bool stays_in_storage(const stencil_plan& plan) {
  for (std::size_t number = 0; number < plan.traffic.size(); ++number) {
    const box& touched = plan.traffic[number].touched;
    std::int64_t last = 0;
    for (int axis = 0; axis < 3; ++axis)
      last += (touched.high[axis] - 1LL) * plan.grid.storages[number].pitch[axis];
    if (touched.volume() > 0 && last >= plan.grid.storages[number].size) return false;
  }
  return true;
}

bool fits_a_kernel(const stencil_plan& plan, int max_shared_bytes) {
  constexpr auto& tuned = tuning::stencil;
  constexpr int registers_per_pack = 4, max_fetched_operands = 32;
  int packs = 0, cost = 0, fetched = 0;
  // A computed version's newest plane takes the place of its input's oldest.
  for (const grid_version& version : plan.versions) packs += version.is_needed() ? version.depth - 1 : 0;
  for (const grid_step& step : plan.grid.steps) {
    cost += step.kernel->cost + std::ssize(step.operands);
    fetched += std::ranges::count(step.operands, false, &grid_access::is_on_grid);
  }
  for (std::size_t number = 0; number < plan.traffic.size(); ++number) {
    const storage_traffic& own = plan.traffic[number];
    // An asynchronous copy takes four bytes or more.
    if (own.loaded >= 0 && byte_size(plan.grid.storages[number].type) * (own.is_aligned ? plan.width : 1) < 4)
      return false;
  }
  return packs * registers_per_pack <= (plan.grid.rank == 3 ? tuned.max_registers_3d : tuned.max_registers) &&
         cost <= tuned.max_cost && fetched <= max_fetched_operands &&
         plan.shared_bytes() <= max_shared_bytes && plan.owned(1) > 0 && plan.owned(2) > 0 &&
         plan.domain.volume() > 0 && divide_up(plan.domain.extent(1), plan.owned(1)) <= UINT16_MAX &&
         stays_in_storage(plan);
}

/// Whether a step reads what another wrote. A loop that only repeats a statement is probably being timed, so
/// element-wise steps are also left alone if one's result is thrown away.
bool passes_results_on(const stencil_plan& plan) {
  const bool needs_all =
      std::ranges::all_of(plan.lags, [](std::optional<int> lag) { return lag.has_value(); });
  bool found = false;
  for_each_read(plan, [&](int, int version, const grid_access& read) {
    found |= !plan.versions[version].is_loaded() &&
             (read.shift != grid_point{} || (needs_all && !plan.has_halo() && read.is_on_grid));
  });
  return found;
}

/// As the bytes that the card moves meanwhile. Arithmetic and traffic do not overlap perfectly.
double time_of(double bytes, double instructions) {
  const double computing = instructions / tuning::stencil.instructions_per_byte;
  return std::max(bytes, computing) + std::min(bytes, computing) / 4;
}

/// Over the time of its steps alone.
double relative_time(const stencil_plan& plan) {
  const double points = plan.domain.volume();
  double computed = points, inner = 1;
  for (const int axis : {1, 2}) {
    const int owned = plan.owned(axis), halo = plan.halo.extent(axis) - 1;
    computed *= 1.0 * divide_up(plan.domain.extent(axis), owned) * (owned + halo) / plan.domain.extent(axis);
    inner *= std::max(0.0, 1 - 1.0 * halo / owned);
  }
  double bytes = 0, instructions = 0, alone = 0;
  for (std::size_t number = 0; number < plan.traffic.size(); ++number) {
    const storage_traffic& own = plan.traffic[number];
    const auto share_outside = [&](const box& part) {
      return std::max(0.0, 1 - part.volume() / own.touched.volume());
    };
    const double loaded = own.loaded >= 0 ? share_outside(own.overwritten) : 0;
    const double borders = plan.has_halo() ? loaded * (1.1 - inner) * tuning::stencil.border_cost : 0;
    const double stored = own.stored >= 0 ? share_outside(own.dead) * (1 + borders) : 0;
    bytes += byte_size(plan.grid.storages[number].type) * (loaded * computed + stored * points);
  }
  for (const grid_step& step : plan.grid.steps) {
    std::set<int> storages[2];
    double own_bytes = 0, own_instructions = step.kernel->cost + 3;
    for (int slot = 0; slot < std::ssize(step.operands); ++slot) {
      const grid_access& access = step.operands[slot];
      const mergeable_kernel::operand& operand = step.kernel->operands[slot];
      if (!access.is_on_grid) own_instructions += 6;
      if (access.is_on_grid && storages[operand.is_store].insert(access.storage).second)
        own_bytes += byte_size(operand.type);
    }
    instructions += computed * (step.is_large ? own_instructions : 1);
    alone +=
        step.place.volume() * std::max(own_bytes, own_instructions / tuning::stencil.instructions_per_byte);
  }
  return time_of(bytes, instructions) / alone;
}

}  // namespace

int stencil_plan::buffers() const {
  const auto loaded =
      std::ranges::count_if(traffic, [](const storage_traffic& own) { return own.loaded >= 0; });
  return static_cast<int>(2 * exchanged.size() + loaded * ring_size());
}

bool stencil_plan::needs_scratch() const {
  return std::ranges::any_of(traffic, &storage_traffic::needs_scratch);
}

int stencil_plan::age_of(int step, int slot) const {
  return *lags[step] - grid.steps[step].operands[slot].shift[0] - versions[operands[step][slot]].lag;
}

bool reads_beside_its_result(const queued_step& step) {
  const auto position = [&](int slot) {
    return (step.first(slot) - step.storage_of(slot).start) / byte_size(step.kernel.operands[slot].type);
  };
  // Results come last.
  const int result = step.operand_count() - 1;
  for (int slot = 0; slot < result; ++slot) {
    bool is_on_grid = !step.kernel.operands[slot].is_iota;
    for (int axis = 0; axis < step.kernel.rank; ++axis) is_on_grid &= step.stride(slot, axis) != 0;
    if (is_on_grid && position(slot) != position(result)) return true;
  }
  return false;
}

bool may_read_neighbours(std::span<const queued_step> queued) {
  return queued.size() > 1 && std::ranges::any_of(queued, [&](const queued_step& step) {
           return is_large_beside(step, queued[0]) && reads_beside_its_result(step);
         });
}

bool may_pass_results_on(std::span<const queued_step> queued) {
  small_vector<std::int64_t, 32> results;
  for (const queued_step& step : queued) {
    for (int slot = 0; const mergeable_kernel::operand& operand : step.kernel.operands) {
      const std::int64_t first = step.first(slot++);
      if (operand.is_store) {
        results.push_back(first);
      } else if (!operand.is_iota && std::ranges::count(results, first) > 0) {
        return true;
      }
    }
  }
  return false;
}

std::optional<stencil_plan> plan_stencil(std::span<const queued_step> queued, int max_shared_bytes) {
  const grid_steps all(queued);
  std::optional<stencil_plan> best;
  double best_time = tuning::stencil.max_time;
  std::size_t constant_bytes = 0;
  int large_steps = 0;
  for (std::size_t count = 1; count <= all.steps.size(); ++count) {
    large_steps += all.steps[count - 1].is_large;
    constant_bytes += std::max<std::size_t>(queued[count - 1].constants().size(), 16) + 32;
    if (large_steps > tuning::stencil.max_large_steps || constant_bytes > 2048) break;
    // Edges go with the step before them.
    if (large_steps < 2 || (count < all.steps.size() && !all.steps[count].is_large)) continue;
    stencil_plan plan{all};
    plan.grid.steps.resize(count);
    number_versions(plan);
    for (int storage = 0; storage_traffic & own : plan.traffic) {
      own.dead = overwritten_unread(std::span(all.steps).subspan(count), storage++);
      if (own.dead.covers(own.written)) own.stored = -1;
    }
    drop_unread_versions(plan);
    find_reaches(plan);
    find_lags(plan);
    lay_out_tiles(plan, queued);
    if (!passes_results_on(plan) || !fits_a_kernel(plan, max_shared_bytes)) continue;
    if (const double time = relative_time(plan); time < best_time) best_time = time, best = std::move(plan);
  }
  return best;
}

}  // namespace cupric::detail::gpu
