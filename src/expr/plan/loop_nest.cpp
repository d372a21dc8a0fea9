#include "expr/plan/loop_nest.hpp"

#include <algorithm>

namespace cupric::detail {
namespace {

shape row_shape(const node& reduction) {
  shape row;
  for (int axis = 0; axis < reduction.extents.size(); ++axis) {
    if (reduction.as<reduce_node>()->axes[axis]) row.push_back(reduction.input(0).extents[axis]);
  }
  return row;
}

}  // namespace

bool worth_several_passes(const node& reduction) {
  const std::int64_t rows = reduction.size, length = reduction.input(0).size / rows;
  int last_axis = reduction.extents.size() - 1;
  while (last_axis > 0 && reduction.input(0).extents[last_axis] == 1) --last_axis;
  if (rows >= 4096 || last_axis < 0) return true;
  return length <= (!reduction.as<reduce_node>()->axes[last_axis] ? 1024 : rows >= 64 ? 1 << 21 : 32768);
}

loop_nest::loop_nest(const shape& elements) {
  for (const std::int64_t extent : elements) {
    if (extent != 1) extents.push_back(extent);
  }
}

std::optional<index_map> loop_nest::visit(const shape& elements) const {
  index_map map;
  int own = 0;
  const auto skip_reduced = [&] {
    while (own < extents.size() && reduced[own]) ++own;
  };
  for (int axis = 0; axis < elements.size(); ++axis) {
    if (elements[axis] == 1) continue;
    skip_reduced();
    if (own == extents.size() || extents[own] != elements[axis]) return std::nullopt;
    map.follow(own++, axis);
  }
  skip_reduced();
  return own == extents.size() ? std::optional(map) : std::nullopt;
}

bool loop_nest::covers(const index_map& map, const shape& elements) const {
  return !repeats(map) && is_one_to_one(map, elements);
}

bool loop_nest::repeats(const index_map& map) const {
  const axis_set ignored = ignored_axes(map);
  return ignored.any() && ignored != reduced;
}

double loop_nest::evaluations(const index_map& map) const {
  const bool once_a_row = (reduced & ~ignored_axes(map)).none();
  double count = 1;
  for (int axis = 0; axis < extents.size(); ++axis)
    count *= once_a_row && reduced[axis] ? 1 : static_cast<double>(extents[axis]);
  return count;
}

double loop_nest::positions(const index_map& map) const {
  double count = 1;
  for (int axis = 0; axis < extents.size(); ++axis)
    count *= map.moves(axis) ? static_cast<double>(extents[axis]) : 1;
  return count;
}

bool loop_nest::take(const node& value, const index_map& map, bool inside_row) {
  if (value.is<reduce_node>()) return take_reduction(value, map, value.extents, inside_row);
  if (!covers(map, value.extents)) return false;
  closed |= value.is_sink();
  return !value.is<scan_node>() || take_scan(value, map);
}

bool loop_nest::take_scan(const node& scan, const index_map& map) {
  if (closed || reduced.any()) return false;
  for (int axis = 0; axis < extents.size(); ++axis)
    reduced[axis] = map.step[axis] == 1 && map.axis[axis] == scan.as<scan_node>()->axis;
  return closed = reduced.any();
}

bool loop_nest::take_reduction(const node& reduction, const index_map& map, const shape& elements,
                               bool inside_row) {
  if (closed || !is_one_to_one(map, elements)) return false;
  const axis_set ignored = ignored_axes(map);
  const shape row = row_shape(reduction);
  if (ignored.none() && reduced.none()) {
    // All that the step had so far now happens once a row.
    for (const std::int64_t extent : row) {
      reduced[extents.size()] = true;
      extents.push_back(extent);
    }
    return true;
  }
  if ((reduced.any() && ignored != reduced) || extents_of(ignored) != row) return false;
  if ((inside_row || reduced.none()) && !worth_several_passes(reduction)) return false;
  reduced = ignored;
  return true;
}

index_map loop_nest::map_to_input(const node& reduction, index_map to_result) const {
  int source = 0;
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (!reduced[axis]) continue;
    while (!reduction.as<reduce_node>()->axes[source]) ++source;
    to_result.follow(axis, source++);
  }
  return to_result;
}

axis_set loop_nest::ignored_axes(const index_map& map) const {
  axis_set ignored;
  for (int axis = 0; axis < extents.size(); ++axis) ignored[axis] = !map.moves(axis);
  return ignored;
}

bool loop_nest::is_one_to_one(const index_map& map, const shape& elements) const {
  axis_set reached;
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (!map.moves(axis)) continue;
    const int source = map.axis[axis];
    if (reached[source] || std::abs(map.step[axis]) != 1 || extents[axis] != elements[source]) return false;
    reached[source] = true;
  }
  return static_cast<long>(reached.count()) ==
         elements.size() - std::count(elements.begin(), elements.end(), 1);
}

shape loop_nest::extents_of(axis_set chosen) const {
  shape picked;
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (chosen[axis]) picked.push_back(extents[axis]);
  }
  return picked;
}

}  // namespace cupric::detail
