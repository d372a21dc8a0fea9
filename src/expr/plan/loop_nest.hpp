// The index space of a step while it is being planned, and which reductions it can take in.
#pragma once

#include <optional>

#include "expr/graph/node.hpp"

namespace cupric::detail {

/// A row that is gone through several times stays with one core, or on a GPU with a block or a group of them.
/// That pays if the row fits on chip, or if there are enough rows to fill the device anyway.
bool worth_several_passes(const node& reduction);

/// It has no axis of extent 1. Every `index_map` here leads from its index to a node's.
struct loop_nest {
  /// Over a node's elements.
  explicit loop_nest(const shape& elements);

  /// Visits a node of this nest's shape, or of its shape without the reduced axes, once for each element.
  std::optional<index_map> visit(const shape& elements) const;

  /// Whether the map reaches each element of the node exactly once, or exactly once for each row.
  bool covers(const index_map& map, const shape& elements) const;
  /// Whether a node would be computed again along an axis that the map ignores.
  bool repeats(const index_map& map) const;

  /// How often a node is computed through the map.
  double evaluations(const index_map& map) const;
  /// The same, without the repeats along axes that the map ignores.
  double positions(const index_map& map) const;

  /// Whether the node can be computed here, once for each element. If so, the nest reduces or scans as it
  /// does.
  bool take(const node& value, const index_map& map, bool inside_row);
  /// Makes the nest reduce as the node does, if it can do so for a use of `elements` through `map`.
  /// `inside_row` says that the use comes while a row is still being gone through.
  bool take_reduction(const node& reduction, const index_map& map, const shape& elements, bool inside_row);
  /// After that: the way to the reduction's input.
  index_map map_to_input(const node& reduction, index_map to_result) const;

  shape extents;
  /// Or scanned.
  axis_set reduced;
  /// It has a scan or a sink, whose loops cannot also reduce or store other results.
  bool closed = false;

 private:
  bool take_scan(const node& scan, const index_map& map);
  axis_set ignored_axes(const index_map& map) const;
  bool is_one_to_one(const index_map& map, const shape& elements) const;
  shape extents_of(axis_set chosen) const;
};

}  // namespace cupric::detail
