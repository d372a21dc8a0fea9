#include "cupric/rearranging.hpp"

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "ops/algorithms/addressing.hpp"
#include "ops/array/shifting.hpp"
#include "ops/building.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {
namespace {

/// Each axis in `changed` takes its index from `source_index(axis, own index)`, and the others keep theirs.
template <class SourceIndex>
handle reindexed(const handle& x, const shape& extents, axis_set changed, SourceIndex source_index) {
  if (checked_size(extents) == 0) return graph::as_expression(graph::allocate(x->type, extents, *x->place));
  if (changed.none()) return graph::as_expression(x);
  flat_indexer chosen(x, extents);
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (changed[axis]) {
      chosen.set(axis, source_index(axis, build::coordinate(extents, axis, chosen.index_type())));
    } else {
      chosen.follow(axis, axis);
    }
  }
  return chosen.read();
}

std::int64_t product_of(std::int64_t extent, std::int64_t times, std::string_view function) {
  std::int64_t product = 0;
  if (times >= 0 && !__builtin_mul_overflow(extent, times, &product)) return product;
  throw shape_error(concat(function, " cannot take an extent of ", extent, ' ', times,
                           " times; use a count from 0 up that leaves fewer than 2^63"));
}

/// For padding that goes through the source more than once.
handle index_beyond_edges(const handle& index, std::int64_t extent, pad_mode mode) {
  if (mode == pad_mode::wrap || extent == 1) return build::apply(operation::remainder, index, extent);
  const std::int64_t repeats_edge = mode == pad_mode::symmetric, period = 2 * (extent - 1 + repeats_edge);
  const handle phase = build::apply(operation::remainder, index, period);
  return build::apply(operation::minimum, phase,
                      build::subtract(graph::constant(period - repeats_edge, index->type), phase));
}

edge_rule rule_of(pad_mode mode) {
  switch (mode) {
    case pad_mode::constant: return edge_rule::fill;
    case pad_mode::edge: return edge_rule::clamp;
    case pad_mode::reflect: return edge_rule::reflect;
    case pad_mode::symmetric: return edge_rule::symmetric;
    default: return edge_rule::wrap;
  }
}

handle repeat_by_counts(const handle& x, int axis, const handle& counts) {
  refuse_in_capture("repeat with an array of counts");
  const std::int64_t extent = x->extents[axis];
  if (counts->extents.size() > 1 || (counts->size != 1 && counts->size != extent)) {
    throw shape_error(concat("repeat has counts of shape ", counts->extents, " for an axis of extent ",
                             extent, "; give one count, or one for each position"));
  }
  graph::common_place(x->place, counts->place);
  if (extent == 0) return graph::as_expression(x);
  const handle each = broadcast(pass(graph::as_type(counts, dtype::int64)), extent);
  const auto [least, most] = build::extremes<std::int64_t>(each);
  product_of(extent, least < 0 ? least : most, "repeat");
  const handle ends = exec::contiguous_value(extent > 1 ? graph::scan(reduce_op::sum, each, 0, false) : each);
  const shape extents =
      build::splice(x->extents, axis, 1, build::item<std::int64_t>(build::narrow(ends, 0, extent - 1, 1)));
  return reindexed(x, extents, 1 << axis, [&](int, const handle&) {
    const handle line = graph::search(ends, build::positions(extents[axis]), true);
    return build::extend_to_rank(line, extents.size() - axis);
  });
}

void require_matrices(const node& x, std::string_view function) {
  if (x.extents.size() >= 2) return;
  throw shape_error(
      concat(function, " needs at least two axes, not shape ", x.extents, "; reshape it to a matrix"));
}

}  // namespace

handle rolled(const argument& x, const per_axis& shifts, const axes& which) {
  const composite call("roll");
  const handle source = graph::take(x);
  const shape& extents = source->extents;
  const int count = which.is_all() ? 1 : which.size();
  if (shifts.size() != 1 && shifts.size() != count) {
    throw shape_error(concat("roll has the shifts ", shifts,
                             which.is_all() ? " and no axes" : concat(" for the axes ", which),
                             "; give one shift, or one for each axis in {.axis = ...}"));
  }
  if (which.is_all() && extents.size() != 1)
    return build::reshape(rolled(pass(build::flatten(source)), shifts, 0), extents);
  shift_node how;
  for (int index = 0; index < count; ++index) {
    const int axis = which.is_all() ? 0 : checked_axis(which[index], extents.size());
    const std::int64_t extent = std::max<std::int64_t>(extents[axis], 1);
    how.before[axis] = (how.before[axis] + shifts[shifts.size() == 1 ? 0 : index] % extent + extent) % extent;
    how.moved[axis] = extent > 1;
  }
  return source->size == 0 || how.moved.none() ? graph::as_expression(source) : shifted(source, extents, how);
}

handle tiled(const argument& x, const shape& repetitions) {
  const composite call("tile");
  handle source = graph::take(x);
  while (source->extents.size() < repetitions.size())
    source = build::reshape(source, build::splice(source->extents, 0, 0, 1));
  shape extents = source->extents, broadcast_extents = extents;
  axis_set changed;
  for (int axis = -repetitions.size(); axis < 0; ++axis) {
    extents[axis] = product_of(extents[axis], repetitions[axis], "tile");
    if (source->extents[axis] == 1) broadcast_extents[axis] = extents[axis];
    changed[extents.size() + axis] = extents[axis] != broadcast_extents[axis];
  }
  source = broadcast(pass(source), broadcast_extents);
  return reindexed(source, extents, changed, [&](int axis, const handle& own) {
    return build::apply(operation::fmod, own, broadcast_extents[axis]);
  });
}

handle repeated(const argument& x, const argument& repeats, optional_index named) {
  const composite call("repeat");
  const handle source = named.given ? graph::take(x) : build::flatten(graph::take(x));
  const int axis = checked_axis(named.value, source->extents.size());
  if (!repeats.is_scalar()) return repeat_by_counts(source, axis, graph::take(repeats));
  const auto times = static_cast<std::int64_t>(repeats.value.bits);
  const shape extents =
      build::splice(source->extents, axis, 1, product_of(source->extents[axis], times, "repeat"));
  return reindexed(source, extents, 1 << axis,
                   [&](int, const handle& own) { return build::apply(operation::quotient, own, times); });
}

handle padded(const argument& x, std::span<const pad_width> widths, const pad_options& options) {
  const composite call("pad");
  const handle source = graph::take(x);
  const shape& inner = source->extents;
  if (widths.size() != 1 && widths.size() != static_cast<std::size_t>(inner.size()))
    throw shape_error(concat("pad has ", widths.size(), " pairs of widths for shape ", inner,
                             "; give one pair, or one for each axis"));
  const auto width_of = [&](int axis) { return widths[widths.size() == 1 ? 0 : axis]; };
  shape extents = inner;
  shift_node how{.rule = rule_of(options.mode)};
  bool is_near = true;
  for (int axis = 0; axis < inner.size(); ++axis) {
    const std::int64_t before = width_of(axis).before.value, after = width_of(axis).after.value;
    if (std::min(before, after) < 0 || std::max({before, after, inner[axis]}) > std::int64_t{1} << 61)
      throw shape_error(concat("cannot pad axis ", axis, " by ", before, " and ", after,
                               "; use widths from 0 up, and a slice to cut"));
    extents[axis] += before + after;
    how.before[axis] = before;
    how.moved[axis] = before + after > 0;
    is_near &= how.rule == edge_rule::fill || how.rule == edge_rule::clamp ||
               std::max(before, after) <= inner[axis] - (how.rule == edge_rule::reflect);
  }
  const bool fills = options.mode == pad_mode::constant;
  const handle filling =
      fills ? build::option_as(options.constant_value, source->type, ".constant_value") : handle();
  if (source->size == 0 && checked_size(extents) > 0) {
    if (fills) return build::broadcast_on(filling, extents, *source->place);
    throw shape_error(concat("shape ", inner, " has no elements to extend; pad it with pad_mode::constant"));
  }
  if (is_near && source->size > 0 && how.moved.any()) return shifted(source, extents, how, filling);
  return reindexed(source, extents, how.moved, [&](int axis, const handle& own) {
    return index_beyond_edges(build::subtract(own, how.before[axis]), inner[axis], options.mode);
  });
}

handle differenced(const argument& x, const diff_options& options) {
  const composite call("diff");
  handle result = graph::as_expression(graph::take_operand(x));
  const int axis = build::required_axis(options.axis, result->extents, "diff");
  if (options.n.value < 0)
    throw shape_error(concat("diff cannot be taken ", options.n.value, " times; use an .n from 0 up"));
  if (options.n.value >= result->extents[axis]) return build::narrow(result, axis, 0, 0);
  const operation op = result->type == dtype::boolean ? operation::not_equal : operation::subtract;
  for (std::int64_t round = 0; round < options.n.value; ++round) {
    const std::int64_t count = result->extents[axis] - 1;
    result = graph::apply(op, build::narrow(result, axis, 1, count), build::narrow(result, axis, 0, count));
  }
  return result;
}

handle with_axes_moved(const argument& x, const axes& from, const axes& to) {
  const handle source = graph::take(x);
  const int rank = source->extents.size();
  if (from.size() != to.size() || from.is_all() || to.is_all())
    throw shape_error(concat("cannot move the axes ", from, " to ", to, "; list one destination for each"));
  const axis_set moved = checked_axes(from, rank), taken = checked_axes(to, rank);
  axes order = std::vector<int>(rank);
  for (int index = 0; index < from.size(); ++index) order[to[index]] = from[index];
  for (int axis = 0, next = 0; axis < rank; ++axis) {
    if (taken[axis]) continue;
    while (moved[next]) ++next;
    order[axis] = next++;
  }
  return permuted(pass(source), order);
}

handle triangle_of(const argument& x, std::int64_t diagonal, bool upper) {
  const composite call(upper ? "triu" : "tril");
  const handle source = graph::take_operand(x);
  require_matrices(*source, upper ? "triu" : "tril");
  const handle stays =
      build::apply(upper ? operation::greater_equal : operation::less_equal,
                   build::diagonal_offsets(source->extents[-2], source->extents[-1]), diagonal);
  return build::where(stays, source, false);
}

handle diagonal_of(const argument& x, std::int64_t offset) {
  const composite call("diagonal");
  const handle source = graph::take(x);
  require_matrices(*source, "diagonal");
  const int down = source->extents.size() - 2, across = down + 1;
  offset = std::clamp(offset, -source->extents[down], source->extents[across]);
  const std::int64_t top = std::max<std::int64_t>(-offset, 0), left = std::max<std::int64_t>(offset, 0);
  const std::int64_t length = std::min(source->extents[down] - top, source->extents[across] - left);
  const shape extents = build::splice(source->extents, down, 2, length);
  if (checked_size(extents) == 0) return graph::view(source, extents, {});
  if (source->is_array()) {
    strided_layout layout = source->layout();
    layout.offset += top * layout.strides[down] + left * layout.strides[across];
    layout.strides[down] = length > 1 ? layout.strides[down] + layout.strides[across] : 0;
    layout.strides[across] = 0;
    return graph::stored(source->data(), source->type, extents, layout);
  }
  flat_indexer chosen(source, extents);
  for (int axis = 0; axis < down; ++axis) chosen.follow(axis, axis);
  chosen.follow(down, down, top);
  chosen.follow(across, down, left);
  return chosen.read();
}

handle windows_of(const argument& x, const shape& window, const axes& which) {
  const handle source = graph::as_expression(graph::take_operand(x));
  const int rank = source->extents.size();
  if (window.size() != (which.is_all() ? rank : which.size())) {
    throw shape_error(concat("a window of shape ", window, " does not suit shape ", source->extents,
                             "; give one extent for each axis, or name as many axes in {.axis = ...}"));
  }
  shape extents = build::splice(source->extents, rank, 0, window);
  index_map map = broadcast_map(source->extents, source->extents);
  for (int index = 0; index < window.size(); ++index) {
    const int axis = which.is_all() ? index : checked_axis(which[index], rank);
    if (window[index] < 1 || window[index] > extents[axis]) {
      throw shape_error(concat("a window of ", window[index], " does not fit axis ", axis, " of shape ",
                               source->extents, "; use one from 1 to ", extents[axis]));
    }
    extents[axis] -= window[index] - 1;
    map.follow(rank + index, axis);
  }
  return graph::view(source, extents, map);
}

}  // namespace cupric::detail
