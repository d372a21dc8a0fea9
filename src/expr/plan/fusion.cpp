#include "expr/plan/fusion.hpp"

#include <algorithm>
#include <bit>

#include "expr/plan/step.hpp"
#include "jit/functions/user_functions.hpp"

namespace cupric::detail {
namespace {

// A kernel's limits: they bound its compile time, and keep its arguments within the 4,096 bytes of any card.
constexpr int max_operations = 200;
/// The parts of a join mostly repeat one formula, and splitting them would store what they share.
constexpr int operations_per_part = 24, max_operations_with_parts = 600;
constexpr int max_cost = 2500;
constexpr int max_argument_bytes = 3600;
/// Each thread of a block keeps its reductions' totals in shared memory.
constexpr int max_total_bytes = 128;

/// The access to a node that is indexed, which no view has.
constexpr index_map to_whole_node{.start = {-1}}, to_shifted_node{.start = {-2}};

/// The repeated work that costs about as much as storing a float and loading it again.
constexpr int cost_of_storing = 64;
/// From a square root or an exponential up, a broadcast value is stored.
constexpr int costly_to_broadcast = 16;
/// Below so many evaluations, one more launch costs more than any repeated gathers or ranges.
constexpr double min_evaluations_to_store = 1 << 19;
/// The arithmetic of a range of floats, which is computed in double.
constexpr int costly_range = 6;
constexpr int groups_tried_for_joining = 4;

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
  return (position < user.indexed_inputs() || position >= operand_count(user)) && !user.is_sink() &&
         input.is_computed() && input.input(0).is_contiguous_array();
}

constexpr int load_cost = 4;
constexpr int cost_ceiling = 1 << 20;

node_costs costs_of(const node& value, std::span<const int> inputs, std::span<const node_costs> earlier) {
  if (value.is<constant_node>()) return {};
  if (value.is_array()) return {.work = load_cost, .dense = is_row_major(value.extents, value.layout())};
  if (const auto* iota = value.as<iota_node>())
    return {.work = load_cost, .dense = is_row_major(value.extents, iota->layout), .counts = true};
  if (value.combines() || value.is_routine() || value.is<join_node>())
    return {.work = load_cost, .reduction = value.is<reduce_node>() ? &value : nullptr};
  const int operands = operand_count(value);
  node_costs costs{.arithmetic = cost_of(value),
                   .work = cost_of(value),
                   .dense = !value.is<shift_node>(),
                   .gathers = value.indexed_inputs() > 0 || value.arity > operands + 1};
  for (int position = value.indexed_inputs(); position < operands; ++position) {
    const node_costs& input = earlier[inputs[position]];
    costs.arithmetic = std::min(costs.arithmetic + input.arithmetic, cost_ceiling);
    costs.work = std::min(costs.work + input.work, cost_ceiling);
    costs.gathers |= input.gathers;
    costs.counts |= input.counts;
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
      terms(memory),
      decisions(graph.entries().size(), memory),
      graph_(graph),
      sizes_(graph),
      costs_(memory),
      accesses_(memory) {
  costs_.reserve(graph.entries().size());
  for (const pinned_graph::entry& each : graph.entries()) {
    costs_.push_back(costs_of(*each.value, graph.inputs_of(each), costs_));
    // A value that several slices share has its own turn to be stored, so their users count only a load.
    if (each.value->is<view_node>() && graph.entries()[graph.inputs_of(each)[0]].users_here > 1)
      costs_.back().work = std::min(costs_.back().work, load_cost);
  }
  uses.reserve(decisions.size() + 4);
  decide_all();
  if (!has_repeated_for_parts_ || !has_overfilled_parts_) return;
  // The kernel would spill several values as large as the one that its parts are slices of.
  stores_for_parts_ = true;
  groups.clear(), uses.clear(), terms.clear(), accesses_.clear();
  std::ranges::fill(decisions, decision());
  decide_all();
}

void fusion::decide_all() {
  for (int index = static_cast<int>(decisions.size()); index-- > 0;) {
    const node& value = *entry(index).value;
    if (value.is_leaf()) continue;
    decision& chosen = decisions[index];
    chosen.outlives_plan |= entry(index).is_held_elsewhere();
    if (value.is_routine()) {
      run_as_routine(index);
    } else if (value.is<join_node>()) {
      store_parts(index);
    } else if (value.is<part_node>()) {
      store_part(index);
    } else if (writes_join_in_place(index)) {
      decisions[input_of(index, 0)].stored_in = index;
    } else {
      decide(index);
    }
    if (!chosen.outlives_plan || chosen.stored) continue;
    for (const int input : graph_.inputs_of(entry(index))) decisions[input].outlives_plan = true;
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

/// Whether it is a write of a join that nothing else needs, into storage that nothing else touches.
bool fusion::writes_join_in_place(int index) const {
  const goal* wanted = entry(index).wanted;
  if (!wanted || !wanted->destination || !wanted->value->is<convert_node>()) return false;
  const pinned_graph::entry& join = entry(input_of(index, 0));
  if (!join.value->is<join_node>() || join.value->type != wanted->value->type ||
      join.value->extents != wanted->value->extents || join.users_here > 1 || join.wanted ||
      join.is_held_elsewhere())
    return false;
  return std::ranges::none_of(graph_.entries(), [&](const pinned_graph::entry& other) {
    const node* array = other.value->is_array() ? other.value
                        : other.wanted          ? other.wanted->destination
                                                : nullptr;
    return array && other.wanted != wanted && array->data() == wanted->destination->data();
  });
}

void fusion::store_parts(int index) {
  int first_group = 0;
  for (int each = decisions[index].first_use; each >= 0; each = uses[each].next)
    first_group = std::max(first_group, uses[each].group + 1);
  decisions[index].stored = true;
  for (const int part : graph_.inputs_of(entry(index)))
    decisions[part].stored_in = index, decisions[part].first_group = first_group;
}

void fusion::store_part(int index) {
  const int only_use = place_alone(index);
  compute(index, only_use);
  group& owner = groups[uses[only_use].group];
  ++owner.parts;
  ++owner.arguments.operands;
  if (const shift_node& rotation = entry(index).value->as<part_node>()->rotation; rotation.moved.any())
    count_shift(rotation, uses[only_use]);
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
  const bool unrolls = earliest >= 0 && can_unroll(value, uses[earliest]);
  if (!unrolls && (earliest < 0 || !can_compute_once(value, uses[earliest]))) earliest = place_alone(index);
  unrolls ? unroll(index, earliest) : compute(index, earliest);
  const bool used_elsewhere = chosen.first_use != earliest || uses[earliest].next >= 0;
  // An unrolled reduction costs less to repeat than to store.
  if (is_wanted || used_elsewhere || (unrolls ? entry(index).is_held_elsewhere() : chosen.outlives_plan)) {
    chosen.stored = uses[earliest].stores = !value.is_sink();
    ++groups[uses[earliest].group].arguments.operands;
  }
}

/// A join of slices goes along an axis one position at a time. A reduction along such an axis does the same,
/// and so shares the parts' loads.
bool fusion::can_unroll(const node& value, const use& needed) {
  const auto* kind = value.as<reduce_node>();
  const group& user = groups[needed.group];
  if (!kind || kind->axes.count() != 1 || user.nest.reduced.any()) return false;
  const std::int64_t length = value.input(0).size / value.size;
  const bool is_plain = kind->reduction == reduce_op::sum || kind->reduction == reduce_op::min ||
                        kind->reduction == reduce_op::max;
  return is_plain && length <= user.parts && user.nest.covers(map_of(needed), value.extents) &&
         has_room(user, value, static_cast<int>(length));
}

void fusion::unroll(int index, int use_index) {
  const node& value = *entry(index).value;
  const use needed = uses[use_index];
  const int axis = std::countr_zero(value.as<reduce_node>()->axes.to_ulong());
  const auto length = static_cast<int>(value.input(0).extents[axis]);
  uses[use_index].first_term = static_cast<int>(terms.size());
  group& owner = groups[needed.group];
  --owner.arguments.operands;
  owner.operations += length - 1;
  owner.cost += length - 1;
  for (index_map map = map_of(needed); map.start[axis] < length; ++map.start[axis])
    terms.push_back(add_use(input_of(index, 0), needed.group, add_access(needed.group, map), false));
}

bool fusion::cheap_to_repeat(int index) {
  const node_costs& facts = costs_[index];
  const node& value = *entry(index).value;
  if (value.only_rearranges()) return true;
  if (value.combines()) return false;
  int count = 0;
  bool broadcast = false, serves_parts = false;
  double evaluations = 0, overlap = 0;
  for (int each = decisions[index].first_use; each >= 0; each = uses[each].next, ++count) {
    const group& user = groups[uses[each].group];
    // All the uses might be in this group.
    if (!has_room(user, value, count + 1)) return false;
    serves_parts |= user.parts > 0;
    broadcast |= user.nest.repeats(map_of(uses[each]));
    evaluations += user.nest.evaluations(map_of(uses[each]));
    overlap = std::max(overlap, user.nest.positions(map_of(uses[each])) / static_cast<double>(value.size));
  }
  if (serves_parts && count > 1 && facts.work > costly_to_broadcast) {
    if (stores_for_parts_) return false;
    has_repeated_for_parts_ = true;
  }
  // Small slices of a large node cost less than all of it.
  if (evaluations <= static_cast<double>(value.size)) return true;
  // A reduction's step can finish the job and store that instead, at no cost.
  if (facts.reduction && (broadcast || count > 1)) return false;
  if (broadcast && facts.arithmetic >= costly_to_broadcast) return false;
  if (evaluations >= min_evaluations_to_store) {
    if (broadcast && facts.counts && facts.arithmetic >= costly_range) return false;
    // Sliding windows take each element several times, and from memory they are read through a tile.
    if (overlap > 1 && (facts.gathers || (overlap - 1) * facts.arithmetic > cost_of_storing)) return false;
  }
  // A double takes twice as long to store.
  return std::int64_t{count - 1} * facts.work <= cost_of_storing * (byte_size(value.type) >= 8 ? 2 : 1);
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
  int first_tried =
      std::max(decisions[index].first_group, static_cast<int>(groups.size()) - groups_tried_for_joining);
  // Half of a kernel is kept for what the node comes from, unless that is only a load.
  const bool only_loads = value.is<part_node>() && (costs_[index].work <= costly_to_broadcast ||
                                                    (stores_for_parts_ && value.input(0).is<view_node>()));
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
    if (nest.closed || !has_room(groups[candidate], value, only_loads ? 4 : 1, only_loads ? 1 : 2)) continue;
    const auto map = nest.visit(value.extents);
    if (!map || !nest.take(value, *map, false)) continue;
    return add_use(index, candidate, add_access(candidate, *map), false);
  }
}

/// Whether a group stays within 1 / `fraction` of the limits if it computes a node so many more times.
bool fusion::has_room(const group& candidate, const node& value, int times, int fraction) {
  if (candidate.first_access < 0) return true;
  // In one kernel, each unit's code would see the other's overloads and variables.
  if (candidate.unit != 0 && unit_of(value) != 0 && unit_of(value) != candidate.unit) return false;
  argument_count arguments = candidate.arguments;
  for (const edge& input : value.inputs()) arguments.add_use(*input.source, times);
  if (const auto* how = value.is<part_node>() ? &value.as<part_node>()->rotation : value.as<shift_node>())
    arguments.add_shift(*how, how->moved, times);
  // A reduction adds its axes to the nest, unless it is written out term by term.
  const auto* reduction = times == 1 && candidate.nest.reduced.none() ? value.as<reduce_node>() : nullptr;
  const int argument_bytes = sizes_.bytes_of(
      arguments, candidate.nest.extents.size() + (reduction ? static_cast<int>(reduction->axes.count()) : 0));
  const bool totals_fit = candidate.total_bytes == 0 || !value.is<reduce_node>() ||
                          candidate.total_bytes + total_bytes_of(value) <= max_total_bytes;
  const int operations =
      std::min(max_operations + candidate.parts * operations_per_part, max_operations_with_parts);
  const bool fits = candidate.operations < operations / fraction && candidate.cost < max_cost / fraction &&
                    argument_bytes <= max_argument_bytes / fraction && totals_fit;
  has_overfilled_parts_ |= !fits && candidate.parts > 0;
  return fits;
}

void fusion::count_shift(const shift_node& how, const use& needed) {
  axis_set& counted = accesses_[needed.access].counted;
  groups[needed.group].arguments.add_shift(how, how.moved & ~counted);
  counted |= how.moved;
}

void fusion::compute(int index, int use_index) {
  const node& value = *entry(index).value;
  const use needed = uses[use_index];
  group& owner = groups[needed.group];
  uses[use_index].computed = true;
  --owner.arguments.operands;
  if (!value.only_rearranges()) ++owner.operations;
  owner.cost += cost_of(value);
  owner.unit = std::max(owner.unit, unit_of(value));
  owner.total_bytes += total_bytes_of(value);
  const auto* shift = value.as<shift_node>();
  if (shift) {
    // Each has an operand of its own, even if they share their source.
    ++owner.arguments.operands;
    count_shift(*shift, needed);
  } else if (value.is<check_index_node>() || value.indexed_inputs() > 0) {
    owner.arguments.add_address();
  }

  const int operands = operand_count(value);
  if (operands < value.arity) add_captures(index, use_index);
  for (int position = 0; position < operands; ++position) {
    int input_index = input_of(index, position);
    if (is_indexed_in_place(value, position)) input_index = input_of(input_index, 0);
    const node& input = *entry(input_index).value;
    int access_index = needed.access;
    if (position < value.indexed_inputs()) {
      access_index = add_access(needed.group, shift ? to_shifted_node : to_whole_node);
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
    (shift ? uses[added].shifted : uses[added].indexed) |= position < value.indexed_inputs();
  }
}

void fusion::add_captures(int index, int use_index) {
  const node& value = *entry(index).value;
  const int group_index = uses[use_index].group, packed = operand_count(value);
  groups[group_index].arguments.add_use(value.input(packed));
  uses[use_index].first_capture = static_cast<int>(terms.size());
  for (int position = packed + 1; position < value.arity; ++position) {
    int array = input_of(index, position);
    if (is_indexed_in_place(value, position)) array = input_of(array, 0);
    decisions[array].must_be_loaded = true;
    groups[group_index].arguments.add_address();
    terms.push_back(add_use(array, group_index, add_access(group_index, to_whole_node), false));
    uses[terms.back()].indexed = true;
  }
}

int fusion::add_use(int index, int group_index, int access_index, bool inside_row) {
  int& first = decisions[index].first_use;
  for (int each = first; each >= 0; each = uses[each].next) {
    if (uses[each].access != access_index) continue;
    uses[each].inside_row |= inside_row;
    return each;
  }
  groups[group_index].arguments.add_use(*entry(index).value);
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
