// Views: reshaping, permuting, broadcasting and slicing.
#include "cupric/manipulation.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "ops/algorithms/masks.hpp"

namespace cupric::detail {
namespace {

handle reshape_node(handle x, const shape& extents) {
  if (x->size == 0) return graph::view(x, extents, {});
  if (!x->is_array()) return graph::reshape(x, extents);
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
inline index_range resolve(const slice& range, std::int64_t extent) {
  const auto bound = [&](const optional_index& index, std::int64_t lowest, std::int64_t omitted) {
    const std::int64_t position = index.value < 0 ? index.value + extent : index.value;
    return index.given ? std::max(std::min(position, lowest + extent), lowest) : omitted;
  };
  if (!range.step.given) {
    const std::int64_t start = bound(range.start, 0, 0), stop = bound(range.stop, 0, extent);
    return stop > start ? index_range{start, 1, stop - start} : index_range{0, 1, 0};
  }
  if (range.step.value == 0) throw index_error("a slice's step is 0; use a positive or negative one");
  // Any longer step also takes one element at most, and could overflow.
  const std::int64_t step = std::clamp(range.step.value, -extent - 1, extent + 1);
  const std::int64_t lowest = step > 0 ? 0 : -1, highest = lowest + extent;
  const std::int64_t start = bound(range.start, lowest, step > 0 ? lowest : highest);
  const std::int64_t stop = bound(range.stop, lowest, step > 0 ? highest : lowest);
  const std::int64_t distance = step > 0 ? stop - start : start - stop;
  if (distance <= 0) return {0, 1, 0};
  return {start, step, divide_up(distance, std::abs(step))};
}

[[noreturn]] void refuse_index(std::int64_t position, const shape& extents, int axis) {
  const std::int64_t extent = extents[axis];
  throw index_error(concat("index ", position, " is out of range for axis ", axis, " of shape ", extents,
                           extent == 0 ? ", which is empty" : concat("; use ", -extent, " to ", extent - 1)));
}

/// Gives how many of the source's axes an index names.
int check_subscripts(const shape& from, std::span<const subscript> index) {
  const auto count = [&](subscript::part_kind kind) {
    return static_cast<int>(std::ranges::count(index, kind, &subscript::kind));
  };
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
  return named;
}

/// Gives the extents of a slice. Calls `start(source_axis, index)` for each axis of the source, and
/// `follow(axis, source_axis, step)` for each of the slice's that has several elements.
template <class Start, class Follow>
inline shape apply_subscripts(const shape& from, std::span<const subscript> index, Start start,
                              Follow follow) {
  if (std::ssize(index) > from.size()) check_subscripts(from, index);
  shape extents;
  int axis = 0;
  const auto take = [&](const index_range& taken) {
    extents.push_back(taken.count);
    if (taken.count > 1) follow(extents.size() - 1, axis, taken.step);
    start(axis++, taken.start);
  };
  const auto take_whole_until = [&](int end) {
    for (int whole = axis; whole < end; ++whole) take({0, 1, from.begin()[whole]});
  };
  for (const subscript& part : index) {
    if (part.kind == subscript::part_kind::range) {
      take(resolve(part.range, from.begin()[axis]));
    } else if (part.kind == subscript::part_kind::position) {
      const std::int64_t position = part.range.start.value, extent = from.begin()[axis];
      if (position < -extent || position >= extent) refuse_index(position, from, axis);
      start(axis++, position < 0 ? position + extent : position);
    } else if (const int named = check_subscripts(from, index); part.kind == subscript::part_kind::ellipsis) {
      take_whole_until(axis + from.size() - named);
    } else {
      extents.push_back(1);
    }
  }
  take_whole_until(from.size());
  return extents;
}

inline handle sliced_array(const node& array, std::span<const subscript> index) {
  const axis_values& strides = array.layout().strides;
  return handle(new node(array, [&](strided_layout& layout) {
    return apply_subscripts(
        array.extents, index, [&](int axis, std::int64_t first) { layout.offset += first * strides[axis]; },
        [&](int own, int axis, std::int64_t step) { layout.strides[own] = step * strides[axis]; });
  }));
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
  if (x.kept && x.kept->get() && (*x.kept)->is_array()) return sliced_array(**x.kept, index);
  if (handle part = is_selection(x) ? sliced_through_mask(x, index) : handle(); part.get()) return part;
  return sliced(graph::take_for_view(x), index);
}

handle sliced(const handle& source, std::span<const subscript> index) {
  if (source->is_array()) return sliced_array(*source, index);
  index_map map;
  const shape extents = apply_subscripts(
      source->extents, index, [&](int axis, std::int64_t first) { map.start[axis] = first; },
      [&](int own, int axis, std::int64_t step) { map.follow(own, axis, step); });
  return graph::view(source, extents, map);
}

}  // namespace cupric::detail
