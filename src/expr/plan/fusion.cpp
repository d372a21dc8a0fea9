#include "expr/plan/fusion.hpp"

#include <algorithm>

#include "expr/plan/step.hpp"
#include "jit/user_code/user_functions.hpp"

namespace cupric::detail {
namespace {

// A kernel's limits: they bound its compile time, and keep its arguments within the 4,096 bytes of any card.
constexpr int max_operations = 200;
constexpr int max_cost = 2500;
constexpr int max_argument_bytes = 3600;
/// Each thread of a block keeps its reductions' totals in shared memory.
constexpr int max_total_bytes = 128;
constexpr int bytes_per_operand = 8 + 8 * max_rank;
/// For each node that indexes memory or reports to it.
constexpr int bytes_per_address = 16;

/// The access to a node that is indexed, which no view has.
constexpr index_map to_whole_node{.start = {-1}};

/// The repeated work that costs about as much as storing a value and loading it again.
constexpr int cost_of_storing = 64;
/// From a square root or an exponential up, a broadcast value is stored.
constexpr int costly_to_broadcast = 16;
constexpr int groups_tried_for_joining = 4;

int argument_bytes_of(const node& value) {
  // A constant may need padding too.
  return value.is<constant_node>() ? byte_size(value.type) + alignment_of(value.type) : bytes_per_operand;
}

int total_bytes_of(const node& value) {
  if (const auto* scan = value.as<scan_node>()) return total_bytes(scan->reduction, value.type);
  return value.is<reduce_node>() ? total_bytes(value.as<reduce_node>()->reduction, value.type) : 0;
}

int unit_of(const node& value) {
  return value.users_function() < 0 ? 0 : jit::user_function_at(value.users_function()).unit;
}

/// An expression that has been computed is indexed where its value lies. Copying that for each slice of a
/// gather would be quadratic.
bool is_indexed_in_place(const node& user, int position) {
  const node& input = user.input(position);
  return position < user.indexed_inputs() && !user.is_sink() && input.is_computed() &&
         input.input(0).is_contiguous_array();
}

/// Whether a group stays within 1 / `fraction` of the limits if it computes a node so many more times.
bool has_room(const fusion::group& candidate, const node& value, int times = 1, int fraction = 1) {
  if (candidate.first_access < 0) return true;
  // In one kernel, each unit's code would see the other's overloads and variables.
  if (candidate.unit != 0 && unit_of(value) != 0 && unit_of(value) != candidate.unit) return false;
  int argument_bytes = candidate.argument_bytes;
  for (const edge& input : value.inputs()) argument_bytes += times * argument_bytes_of(*input.source);
  const bool totals_fit = candidate.total_bytes == 0 || !value.is<reduce_node>() ||
                          candidate.total_bytes + total_bytes_of(value) <= max_total_bytes;
  return candidate.operations < max_operations / fraction && candidate.cost < max_cost / fraction &&
         argument_bytes <= max_argument_bytes / fraction && totals_fit;
}

constexpr int load_cost = 4;
constexpr int cost_ceiling = 1 << 20;

node_costs costs_of(const node& value, std::span<const int> inputs, std::span<const node_costs> earlier) {
  if (value.is<constant_node>()) return {};
  if (value.is_array()) return {.work = load_cost, .dense = is_row_major(value.extents, value.layout())};
  if (const auto* iota = value.as<iota_node>())
    return {.work = load_cost, .dense = is_row_major(value.extents, iota->layout)};
  if (value.combines() || value.is<routine_node>())
    return {.work = load_cost, .reduction = value.is<reduce_node>() ? &value : nullptr};
  node_costs costs{cost_of(value), cost_of(value)};
  for (int position = value.indexed_inputs(); position < value.arity; ++position) {
    const node_costs& input = earlier[inputs[position]];
    costs.arithmetic = std::min(costs.arithmetic + input.arithmetic, cost_ceiling);
    costs.work = std::min(costs.work + input.work, cost_ceiling);
    const std::int64_t size = value.input(position).size;
    if (size == value.size && input.reduction) costs.reduction = input.reduction;
    costs.dense &= size == 1 || (size == value.size && input.dense);
  }
  if (const auto* view = value.as<view_node>())
    costs.dense &= is_row_major(value.extents, view->map.place(row_major(value.input(0).extents)));
  return costs;
}

}  // namespace

fusion::fusion(const pinned_graph& graph, std::pmr::memory_resource* memory)
    : groups(memory),
      uses(memory),
      decisions(graph.entries().size(), memory),
      graph_(graph),
      costs_(memory),
      accesses_(memory) {
  costs_.reserve(graph.entries().size());
  for (const pinned_graph::entry& each : graph.entries())
    costs_.push_back(costs_of(*each.value, graph.inputs_of(each), costs_));
  uses.reserve(decisions.size() + 4);
  for (int index = static_cast<int>(decisions.size()); index-- > 0;) {
    const node& value = *entry(index).value;
    if (value.is_leaf()) continue;
    decision& chosen = decisions[index];
    chosen.outlives_plan |= entry(index).is_held_elsewhere;
    value.is<routine_node>() ? run_as_routine(index) : decide(index);
    if (!chosen.outlives_plan || chosen.stored) continue;
    for (const int input : graph.inputs_of(entry(index))) decisions[input].outlives_plan = true;
  }
}

/// A group of its own, which runs before all that there are so far.
void fusion::run_as_routine(int index) {
  const int alone = static_cast<int>(groups.size());
  groups.push_back({loop_nest({})});
  groups.back().nest.closed = true;
  const int only_use = add_use(index, alone, add_access(alone, {}), false);
  compute(index, only_use);
  decisions[index].stored = uses[only_use].stores = true;
}

void fusion::decide(int index) {
  const node_costs& facts = costs_[index];
  const node& value = *entry(index).value;
  const bool is_wanted = entry(index).wanted != nullptr;
  decision& chosen = decisions[index];
  int earliest = chosen.must_be_loaded ? -1 : sole_earliest_use(index);

  // What follows a reduction and is then broadcast over its rows brings that reduction into the step.
  if (earliest >= 0 && facts.reduction && !value.is<reduce_node>()) {
    const use& needed = uses[earliest];
    loop_nest& nest = groups[needed.group].nest;
    if (nest.repeats(map_of(needed)))
      nest.take_reduction(*facts.reduction, map_of(needed), value.extents, true);
  }

  if (!is_wanted && !chosen.must_be_loaded && cheap_to_repeat(index)) {
    for (int each = chosen.first_use; each >= 0; each = uses[each].next) compute(index, each);
    return;
  }
  if (earliest < 0 || !can_compute_once(value, uses[earliest])) earliest = place_alone(index);
  compute(index, earliest);
  const bool used_elsewhere = chosen.first_use != earliest || uses[earliest].next >= 0;
  if (is_wanted || used_elsewhere || chosen.outlives_plan) {
    chosen.stored = uses[earliest].stores = !value.is_sink();
    groups[uses[earliest].group].argument_bytes += bytes_per_operand;
  }
}

bool fusion::cheap_to_repeat(int index) const {
  const node_costs& facts = costs_[index];
  const node& value = *entry(index).value;
  if (value.only_rearranges()) return true;
  if (value.combines()) return false;
  int count = 0;
  bool broadcast = false;
  double evaluations = 0;
  for (int each = decisions[index].first_use; each >= 0; each = uses[each].next, ++count) {
    const group& user = groups[uses[each].group];
    // All the uses might be in this group.
    if (!has_room(user, value, count + 1)) return false;
    broadcast |= user.nest.repeats(map_of(uses[each]));
    evaluations += user.nest.evaluations(map_of(uses[each]));
  }
  // Small slices of a large node cost less than all of it.
  if (evaluations <= static_cast<double>(value.size)) return true;
  // A reduction's step can finish the job and store that instead, at no cost.
  if (facts.reduction && (broadcast || count > 1)) return false;
  if (broadcast && facts.arithmetic >= costly_to_broadcast) return false;
  return std::int64_t{count - 1} * facts.work <= cost_of_storing;
}

/// The use in the group that runs first, unless that group has several.
int fusion::sole_earliest_use(int index) const {
  int earliest = -1, group_index = -1;
  for (int each = decisions[index].first_use; each >= 0; each = uses[each].next) {
    if (uses[each].group < group_index) continue;
    earliest = uses[each].group == group_index ? -1 : each;
    group_index = uses[each].group;
  }
  return earliest;
}

bool fusion::can_compute_once(const node& value, const use& needed) {
  group& user = groups[needed.group];
  if (!has_room(user, value)) return false;
  return user.nest.take(value, map_of(needed), needed.inside_row);
}

/// Gives a node a use in a group that runs before all its users: a recent one of its shape, or a new one.
int fusion::place_alone(int index) {
  const node& value = *entry(index).value;
  int first_tried = std::max(0, static_cast<int>(groups.size()) - groups_tried_for_joining);
  for (int each = decisions[index].first_use; each >= 0; each = uses[each].next) {
    first_tried = std::max(first_tried, uses[each].group + 1);
  }
  // What is written and also reduced is written on the way.
  if (value.is<convert_node>() && value.input(0).extents == value.extents && !value.input(0).is_leaf()) {
    for (int each = decisions[input_of(index, 0)].first_use; each >= 0; each = uses[each].next) {
      const use reduced = uses[each];
      const group& owner = groups[reduced.group];
      if (reduced.inside_row && reduced.group >= first_tried && !owner.nest.closed &&
          has_room(owner, value) && owner.nest.covers(map_of(reduced), value.extents)) {
        return add_use(index, reduced.group, reduced.access, true);
      }
    }
  }
  for (int candidate = first_tried;; ++candidate) {
    if (candidate == static_cast<int>(groups.size())) groups.push_back({loop_nest(value.extents)});
    loop_nest& nest = groups[candidate].nest;
    if (nest.closed || !has_room(groups[candidate], value, 1, 2)) continue;
    const auto map = nest.visit(value.extents);
    if (!map || !nest.take(value, *map, false)) continue;
    return add_use(index, candidate, add_access(candidate, *map), false);
  }
}

void fusion::compute(int index, int use_index) {
  const node& value = *entry(index).value;
  const use needed = uses[use_index];
  group& owner = groups[needed.group];
  uses[use_index].computed = true;
  owner.argument_bytes -= bytes_per_operand;
  if (!value.only_rearranges()) ++owner.operations;
  owner.cost += cost_of(value);
  owner.unit = std::max(owner.unit, unit_of(value));
  owner.total_bytes += total_bytes_of(value);
  if (value.is<check_index_node>() || value.indexed_inputs() > 0) owner.argument_bytes += bytes_per_address;

  for (int position = 0; position < value.arity; ++position) {
    int input_index = input_of(index, position);
    if (is_indexed_in_place(value, position)) input_index = input_of(input_index, 0);
    const node& input = *entry(input_index).value;
    int access_index = needed.access;
    if (position < value.indexed_inputs()) {
      access_index = add_access(needed.group, to_whole_node);
      decisions[input_index].must_be_loaded = true;
    } else if (const auto* view = value.as<view_node>()) {
      access_index = add_access(needed.group, map_of(needed).then(view->map));
      if (view->flattens && !costs_[input_index].dense) decisions[input_index].must_be_loaded = true;
    } else if (value.is<reduce_node>()) {
      access_index = add_access(needed.group, owner.nest.map_to_input(value, map_of(needed)));
    } else if (input.extents != value.extents) {
      access_index =
          add_access(needed.group, map_of(needed).then(broadcast_map(value.extents, input.extents)));
    }
    const int added =
        add_use(input_index, needed.group, access_index, needed.inside_row || value.is<reduce_node>());
    uses[use_index].inputs[position] = added;
    uses[added].indexed = position < value.indexed_inputs();
  }
}

int fusion::add_use(int index, int group_index, int access_index, bool inside_row) {
  int& first = decisions[index].first_use;
  for (int each = first; each >= 0; each = uses[each].next) {
    if (uses[each].access != access_index) continue;
    uses[each].inside_row |= inside_row;
    return each;
  }
  groups[group_index].argument_bytes += argument_bytes_of(*entry(index).value);
  uses.push_back({.group = group_index, .access = access_index, .next = first, .inside_row = inside_row});
  return first = static_cast<int>(uses.size() - 1);
}

int fusion::add_access(int group_index, const index_map& map) {
  int& first = groups[group_index].first_access;
  for (int each = first; each >= 0; each = accesses_[each].next) {
    if (accesses_[each].map == map) return each;
  }
  accesses_.push_back({map, first});
  return first = static_cast<int>(accesses_.size() - 1);
}

}  // namespace cupric::detail
