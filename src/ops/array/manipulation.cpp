// Views: reshaping, permuting, broadcasting and slicing.
#include "cupric/manipulation.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "ops/algorithms/masks.hpp"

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
    x = graph::take_operand(pass(x));
    exec::compute({&x, 1});
    layout = row_major(extents);
  }
  return graph::stored(x->data(), x->type, extents, *layout);
}

struct index_range {
  std::int64_t start, step, count;
};

/// Python's rules: negative bounds count from the end, and bounds past an end are clamped.
index_range resolve(const slice& range, std::int64_t extent) {
  if (range.step.given && range.step.value == 0)
    throw index_error("a slice's step is 0; use a positive or negative one");
  // Any longer step also takes one element at most, and could overflow.
  const std::int64_t step = range.step.given ? std::clamp(range.step.value, -extent - 1, extent + 1) : 1;
  const std::int64_t lowest = step > 0 ? 0 : -1, highest = lowest + extent;
  const auto bound = [&](const optional_index& index, std::int64_t omitted) {
    return index.given ? std::clamp(index.value < 0 ? index.value + extent : index.value, lowest, highest)
                       : omitted;
  };
  const std::int64_t start = bound(range.start, step > 0 ? lowest : highest);
  const std::int64_t stop = bound(range.stop, step > 0 ? highest : lowest);
  const std::int64_t distance = step > 0 ? stop - start : start - stop;
  if (distance <= 0) return {0, 1, 0};
  return {start, step, step == 1 ? distance : divide_up(distance, std::abs(step))};
}

std::int64_t checked_position(std::int64_t position, const shape& extents, int axis) {
  const std::int64_t extent = extents[axis];
  if (position < -extent || position >= extent) {
    throw index_error(
        concat("index ", position, " is out of range for axis ", axis, " of shape ", extents,
               extent == 0 ? ", which is empty" : concat("; use ", -extent, " to ", extent - 1)));
  }
  return position < 0 ? position + extent : position;
}

}  // namespace

handle reshaped(const argument& x, const shape& extents) {
  handle source = graph::take_for_view(x);
  const shape fitted = fit_to_size(extents, source->size);
  return reshape_node(std::move(source), fitted);
}

handle permuted(const argument& x, const axes& order) {
  const handle source = graph::take_for_view(x);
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
  const handle source = graph::take_for_view(x);
  checked_size(extents);
  if (!broadcasts_to(source->extents, extents)) {
    throw shape_error(concat("shape ", source->extents, " does not broadcast to ", extents,
                             "; its extents must match from the right, or be 1"));
  }
  return graph::view(source, extents, broadcast_map(extents, source->extents));
}

handle squeezed(const argument& x, const axes& which) {
  handle source = graph::take_for_view(x);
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
  handle source = graph::take_for_view(x);
  const int rank = source->extents.size() + which.size();
  if (rank > max_rank) refuse_rank(rank);
  const axis_set added = checked_axes(which, rank);
  shape extents;
  for (int axis = 0, next = 0; axis < rank; ++axis)
    extents.push_back(added[axis] ? 1 : source->extents[next++]);
  return reshape_node(std::move(source), extents);
}

handle flipped(const argument& x, const axes& which) {
  const handle source = graph::take_for_view(x);
  const axis_set chosen = checked_axes(which, source->extents.size());
  index_map map;
  for (int axis = 0; axis < source->extents.size(); ++axis) {
    map.follow(axis, axis, chosen[axis] ? -1 : 1);
    if (chosen[axis]) map.start[axis] = std::max<std::int64_t>(source->extents[axis] - 1, 0);
  }
  return graph::view(source, source->extents, map);
}

handle subscripted(const argument& x, std::initializer_list<subscript> index) {
  // Loops slice named arrays at every turn, and taking one would count a reference.
  if (x.kept && x.kept->get() && (*x.kept)->is_array()) return sliced(*x.kept, index);
  if (handle part = is_selection(x) ? sliced_through_mask(x, index) : handle(); part.get()) return part;
  return sliced(graph::take_for_view(x), index);
}

handle sliced(const handle& source, std::span<const subscript> index) {
  const shape& from = source->extents;
  std::array<int, 4> counts{};
  for (const subscript& part : index) ++counts[static_cast<int>(part.kind)];
  const auto count = [&](subscript::part_kind kind) { return counts[static_cast<int>(kind)]; };
  const int named = count(subscript::part_kind::position) + count(subscript::part_kind::range);
  if (named > from.size()) {
    throw index_error(
        concat(named, " indices are too many for shape ", from, "; give at most ", from.size()));
  }
  if (count(subscript::part_kind::ellipsis) > 1)
    throw index_error("an index has more than one ellipsis; use slice() for the others");
  const int rank =
      from.size() - count(subscript::part_kind::position) + count(subscript::part_kind::new_axis);
  if (rank > max_rank) refuse_rank(rank);

  shape extents;
  index_map map;
  int axis = 0;
  const auto take_range = [&](const slice& range) {
    const index_range taken = resolve(range, from[axis]);
    map.start[axis] = taken.start;
    map.follow(extents.size(), axis++, taken.step);
    extents.push_back(taken.count);
  };
  for (const subscript& part : index) {
    switch (part.kind) {
      case subscript::part_kind::position:
        map.start[axis] = checked_position(part.range.start.value, from, axis);
        ++axis;
        break;
      case subscript::part_kind::range: take_range(part.range); break;
      case subscript::part_kind::new_axis: extents.push_back(1); break;
      case subscript::part_kind::ellipsis:
        for (int skipped = named; skipped < from.size(); ++skipped) take_range({});
    }
  }
  while (axis < from.size()) take_range({});
  return graph::view(source, extents, map);
}

}  // namespace cupric::detail
