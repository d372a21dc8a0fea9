#include "cupric/manipulation.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "expr/graph/graph.hpp"

namespace cupric::detail {
namespace {

/// The map for a reshape that only splits axes, or adds and removes those of extent 1.
std::optional<index_map> splitting_map(const shape& to, const shape& source) {
  index_map map;
  int source_axis = source.size();
  std::int64_t left = 1, step = 1;
  for (int axis = to.size(); axis-- > 0;) {
    if (to[axis] == 1) continue;
    for (; left == 1; step = 1) left = source[--source_axis];
    if (left % to[axis] != 0) return std::nullopt;
    map.follow(axis, source_axis, step);
    step *= to[axis];
    left /= to[axis];
  }
  return map;
}

/// Counts along the source's last axis as if it went on through all the elements.
index_map flattening_map(const shape& to, const shape& source) {
  int last = source.size() - 1;
  while (source[last] == 1) --last;
  index_map map;
  const strided_layout flat = row_major(to);
  for (int axis = 0; axis < to.size(); ++axis) map.follow(axis, last, flat.strides[axis]);
  return map;
}

handle reshape_node(handle x, const shape& extents) {
  if (x->size == 0) return graph::view(x, extents, {});
  if (!x->is_array()) {
    const auto map = splitting_map(extents, x->extents);
    return graph::view(x, extents, map ? *map : flattening_map(extents, x->extents), !map);
  }
  auto layout = reshape_layout(x->extents, x->layout(), extents);
  if (!layout) {
    exec::compute({&x, 1});
    layout = row_major(extents);
  }
  return graph::stored(x->data(), x->type, extents, *layout);
}

}  // namespace

handle reshaped(const argument& x, const shape& extents) {
  handle source = graph::take(x);
  const shape fitted = fit_to_size(extents, source->size);
  return reshape_node(std::move(source), fitted);
}

handle permuted(const argument& x, const axes& order) {
  const handle source = graph::take(x);
  const int rank = source->extents.size();
  if (order.size() != rank || order.is_all()) {
    throw shape_error(concat("cannot permute shape ", source->extents, " by axes ", order,
                             "; name each of its ", rank, " axes once"));
  }
  checked_axes(order, rank);
  shape extents;
  index_map map;
  for (int axis = 0; axis < rank; ++axis) {
    map.follow(axis, checked_axis(order[axis], rank));
    extents.push_back(source->extents[order[axis]]);
  }
  return graph::view(source, extents, map);
}

handle broadcast(const argument& x, const shape& extents) {
  const handle source = graph::take(x);
  checked_size(extents);
  if (!broadcasts_to(source->extents, extents)) {
    throw shape_error(concat("shape ", source->extents, " does not broadcast to ", extents,
                             "; its extents must match from the right, or be 1"));
  }
  return graph::view(source, extents, broadcast_map(extents, source->extents));
}

handle squeezed(const argument& x, const axes& which) {
  handle source = graph::take(x);
  const axis_set chosen = checked_axes(which, source->extents.size());
  shape extents;
  for (int axis = 0; axis < source->extents.size(); ++axis) {
    const std::int64_t extent = source->extents[axis];
    if (chosen[axis] && extent == 1) continue;
    if (chosen[axis] && !which.is_all()) {
      throw shape_error(concat("cannot squeeze axis ", axis, " of shape ", source->extents,
                               ": its extent is ", extent, ", not 1; index it to keep one position"));
    }
    extents.push_back(extent);
  }
  return reshape_node(std::move(source), extents);
}

handle expanded(const argument& x, const axes& which) {
  if (which.is_all()) throw shape_error("expand_dims was given no position; pass {.axis = ...}");
  handle source = graph::take(x);
  const int rank = source->extents.size() + which.size();
  if (rank > max_rank) refuse_rank(rank);
  const axis_set added = checked_axes(which, rank);
  shape extents;
  for (int axis = 0, next = 0; axis < rank; ++axis)
    extents.push_back(added[axis] ? 1 : source->extents[next++]);
  return reshape_node(std::move(source), extents);
}

handle flipped(const argument& x, const axes& which) {
  const handle source = graph::take(x);
  const axis_set chosen = checked_axes(which, source->extents.size());
  index_map map;
  for (int axis = 0; axis < source->extents.size(); ++axis) {
    map.follow(axis, axis, chosen[axis] ? -1 : 1);
    if (chosen[axis]) map.start[axis] = std::max<std::int64_t>(source->extents[axis] - 1, 0);
  }
  return graph::view(source, source->extents, map);
}

}  // namespace cupric::detail
