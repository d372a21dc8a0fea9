#include "cupric/sorting.hpp"

#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/joining.hpp"
#include "exec/evaluate.hpp"
#include "exec/routines.hpp"
#include "jit/user_code/user_functions.hpp"
#include "ops/algorithms/addressing.hpp"
#include "ops/algorithms/ordering.hpp"
#include "ops/array/comparing.hpp"
#include "ops/building.hpp"

namespace cupric::detail {
namespace {

/// Along the last axis. A comparison takes any keys.
sort_result sort_reals(handle keys, const sort_request& request) {
  const shape extents = keys->extents;
  const dtype type = keys->type;
  const device place = *keys->place;
  sort_result result;
  if (keys->size == 0 || extents[-1] == 1) {
    if (request.wants_order)
      result.order = exec::stored_value(graph::filled(0, dtype::int64, extents, place));
    if (request.wants_sorted) exec::compute({&(result.sorted = std::move(keys)), 1});
    return result;
  }
  const primitives::sort op{request.wants_sorted, request.wants_order, request.descending,
                            request.comparison};
  if (op.gives_keys && op.gives_order) {
    result = {graph::allocate(type, extents, place), graph::allocate(dtype::int64, extents, place)};
    exec::run_routine(op, {exec::pinned_value(std::move(keys), true).array()}, {result.sorted, result.order});
    return result;
  }
  if (!keys->is_contiguous_array()) keys = graph::as_expression(std::move(keys));
  (op.gives_keys ? result.sorted : result.order) =
      exec::routine(op, {std::move(keys)}, op.gives_keys ? type : dtype::int64, extents);
  return result;
}

/// Back from the last axis, into an array as fresh as any other.
handle returned_to(int axis, const handle& rows) {
  if (!rows.get()) return {};
  return exec::contiguous_value(build::move_axis(exec::stored_value(rows), rows->extents.size() - 1, axis));
}

sort_result sort_along(handle keys, int axis, sort_request request, const sort_options& options,
                       function_description* less) {
  request.descending = options.descending.value;
  request.comparison = less ? jit::number_of(*less) : -1;
  keys = build::move_axis(keys, axis, keys->extents.size() - 1);
  const sort_result rows = sort_rows(std::move(keys), request);
  return {returned_to(axis, rows.sorted), returned_to(axis, rows.order)};
}

/// Integers that are greater the earlier their element comes in `top_k`.
handle precedence_of(handle x, bool largest) {
  if (!is_floating(x->type)) return largest ? x : graph::apply(operation::bitwise_invert, x);
  x = graph::as_type(x, arithmetic_type(x->type));
  const dtype bits = find_dtype(kind::signed_integer, byte_size(x->type));
  const handle magnitude = graph::field(graph::apply(operation::abs, x), bits, 0);
  const handle precedence = graph::select(build::apply(largest ? operation::less : operation::greater, x, 0),
                                          graph::apply(operation::negative, magnitude), magnitude);
  return build::where(graph::apply(operation::isnan, x),
                      std::numeric_limits<std::int64_t>::min() >> (64 - 8 * byte_size(bits)), precedence);
}

sort_result top_of_rows(const handle& x, std::int64_t count, bool largest);

/// The top `count` lie in the `count` stretches whose own best come first, or after the last whole stretch.
/// Gives those positions in order, so that ties still go to the lowest.
handle top_candidates(const handle& x, std::int64_t count, std::int64_t stretch, bool largest) {
  const int last = x->extents.size() - 1;
  const std::int64_t stretches = x->extents[last] / stretch, covered = stretches * stretch;
  const auto with_last = [&](const shape& instead) { return build::splice(x->extents, last, 1, instead); };
  const handle cut = build::reshape(build::narrow(precedence_of(x, largest), last, 0, covered),
                                    with_last({stretches, stretch}));
  const handle bests = reduced(reduce_op::max, build::pass(cut), cut->type, {.axis = -1});
  const handle chosen = sort_rows(top_of_rows(bests, count, true).order, {true, false}).sorted;
  const handle within = build::add(build::multiply(build::extend_to_rank(chosen, last + 2), stretch),
                                   build::positions(stretch));
  const shape rest_extents = with_last(x->extents[last] - covered);
  const handle inner = build::reshape(within, with_last(count * stretch));
  const handle rest =
      build::spread(build::add(build::coordinate(rest_extents, last), covered), rest_extents, *x->place);
  return joined(std::array{build::pass(inner), build::pass(rest)}, last, false);
}

sort_result top_of_rows(const handle& x, std::int64_t count, bool largest) {
  const int last = x->extents.size() - 1;
  const std::int64_t length = x->extents[last];
  const auto stretch = static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::sqrt(length / std::max<std::int64_t>(count, 1)))));
  if (x->size < 1 << 15 || count == 0 || stretch < 8 || last + 2 > max_rank) {
    const sort_result all = sort_rows(x, {true, true, largest});
    return {build::narrow(all.sorted, last, 0, count), build::narrow(all.order, last, 0, count)};
  }
  const handle array = exec::stored_value(x), candidates = top_candidates(array, count, stretch, largest);
  const sort_result best = top_of_rows(reordered(array, candidates, last), count, largest);
  return {best.sorted, reordered(candidates, best.order, last)};
}

/// Of rows that are sorted and not empty.
handle quantile_of_rows(const handle& rows, dtype type, double fraction, quantile_method method) {
  const int last = rows->extents.size() - 1;
  const std::int64_t length = rows->extents[last];
  const auto element = [&](double position) {
    return graph::as_type(
        build::narrow(rows, last, std::min(static_cast<std::int64_t>(position), length - 1), 1), type);
  };
  const double position = fraction * static_cast<double>(length - 1), below = std::floor(position);
  handle result;
  if (method == quantile_method::linear || method == quantile_method::midpoint) {
    const handle low = element(below), high = element(std::ceil(position));
    const double weight = method == quantile_method::linear ? position - below : 0.5;
    // The second form suits infinities, and a gap that overflows.
    const handle gap = build::subtract(high, low);
    const handle near = weight < 0.5 ? build::add(low, build::multiply(gap, weight))
                                     : build::subtract(high, build::multiply(gap, 1 - weight));
    const handle far = build::add(build::multiply(low, 1 - weight), build::multiply(high, weight));
    result = graph::select(build::equal(low, high), low,
                           graph::select(graph::apply(operation::isfinite, gap), near, far));
  } else {
    result = element(method == quantile_method::lower    ? below
                     : method == quantile_method::higher ? std::ceil(position)
                                                         : std::nearbyint(position));
  }
  const handle greatest = element(static_cast<double>(length));
  return graph::select(graph::apply(operation::isnan, greatest), greatest, result);
}

}  // namespace

sort_result sort_rows(handle keys, const sort_request& request) {
  if (!is_complex(keys->type) || request.comparison >= 0) return sort_reals(std::move(keys), request);
  keys = exec::stored_value(std::move(keys));
  const int last = keys->extents.size() - 1;
  const auto order_by = [&](operation part, const handle& z) {
    const handle key = build::where(graph::apply(operation::isnan, z),
                                    std::numeric_limits<double>::quiet_NaN(), graph::apply(part, z));
    return sort_reals(key, {false, true, request.descending}).order;
  };
  const handle first = order_by(operation::imag, keys);
  const handle order =
      exec::stored_value(reordered(first, order_by(operation::real, reordered(keys, first, last)), last));
  return {request.wants_sorted ? exec::stored_value(reordered(keys, order, last)) : handle(), order};
}

handle reordered(const handle& values, const handle& order, int axis) {
  const shape extents = build::splice(values->extents, axis, 1, order->extents[axis]);
  if (checked_size(extents) == 0)
    return graph::as_expression(graph::allocate(values->type, extents, *values->place));
  addresses chosen(values, extents);
  for (int other = 0; other < extents.size(); ++other) {
    if (other != axis) chosen.follow(other, other);
  }
  chosen.set(axis, build::extend_to_rank(order, extents.size()));
  return chosen.read();
}

handle search_in(const handle& sorted, const handle& values, bool after_equals) {
  const device place = *graph::common_place(sorted->place, values->place);
  if (sorted->size == 0) return graph::filled(0, dtype::int64, values->extents, place);
  const handle array = underlying_array(sorted);
  const bool is_ready = array.get() && is_row_major(array->extents, array->layout());
  return graph::search(is_ready ? array : graph::as_expression(sorted), values, after_equals);
}

handle sorted(const argument& x, const sort_options& options, function_description* less) {
  handle keys = graph::take(x);
  const int axis = build::required_axis(options.axis, keys->extents, "sort");
  return sort_along(std::move(keys), axis, {true, false}, options, less).sorted;
}

handle sorting_order(const argument& x, const sort_options& options, function_description* less) {
  handle keys = graph::take(x);
  const int axis = build::required_axis(options.axis, keys->extents, "argsort");
  return sort_along(std::move(keys), axis, {false, true}, options, less).order;
}

two_handles sorted_by_key(const argument& given_keys, const argument& given_values,
                          const sort_options& options, function_description* less) {
  handle keys = graph::take(given_keys);
  const handle values = graph::take(given_values);
  graph::common_place(keys->place, values->place);
  const int rank = keys->extents.size(),
            axis = build::required_axis(options.axis, keys->extents, "sort_by_key");
  if (values->extents.size() < rank || build::axes_between(values->extents, 0, rank) != keys->extents) {
    throw shape_error(concat("values of shape ", values->extents, " do not go with keys of shape ",
                             keys->extents, "; their shape must begin with that of the keys"));
  }
  const sort_result result = sort_along(std::move(keys), axis, {true, true}, options, less);
  return {result.sorted, exec::stored_value(reordered(values, result.order, axis))};
}

two_handles top_of(const argument& x, std::int64_t count, const top_k_options& options) {
  const handle source = graph::take(x);
  const int last = source->extents.size() - 1,
            axis = build::required_axis(options.axis, source->extents, "top_k");
  if (count < 0 || count > source->extents[axis]) {
    throw shape_error(concat("top_k cannot take ", count, " elements along axis ", axis, " of shape ",
                             source->extents, "; use a k from 0 to ", source->extents[axis]));
  }
  const sort_result top = top_of_rows(build::move_axis(source, axis, last), count, options.largest.value);
  std::array results{build::move_axis(top.sorted, last, axis), build::move_axis(top.order, last, axis)};
  exec::compute(results);
  return {results[0], results[1]};
}

handle quantiles_of(const argument& x, dtype type, std::span<const double> fractions, bool stacks,
                    const quantile_options& options) {
  for (const double fraction : fractions) {
    if (!(fraction >= 0 && fraction <= 1))
      throw error(
          concat("there is no quantile ", fraction, "; use one from 0 to 1, and divide a percentile by 100"));
  }
  const handle source = graph::take(x);
  const axis_set chosen = checked_axes(options.axis, source->extents.size());
  axes order;
  shape extents;
  std::int64_t length = 1;
  for (int axis = 0; axis < source->extents.size(); ++axis) {
    if (!chosen[axis]) order.push_back(axis);
    if (!chosen[axis] || options.keepdims) extents.push_back(chosen[axis] ? 1 : source->extents[axis]);
  }
  for (int axis = 0; axis < source->extents.size(); ++axis) {
    if (chosen[axis]) order.push_back(axis), length *= source->extents[axis];
  }
  const shape all_extents = stacks ? build::splice(extents, 0, 0, fractions.size()) : extents;
  if (source->size == 0 || fractions.empty())
    return graph::filled(std::numeric_limits<double>::quiet_NaN(), type, all_extents, *source->place);

  const handle rows =
      sort_rows(build::reshape(permuted(build::pass(source), order), {-1, length}), {true, false}).sorted;
  const handle results = graph::allocate(type, {rows->extents[0], fractions.size()}, *source->place);
  for (std::size_t index = 0; index < fractions.size(); ++index) {
    handle value =
        graph::as_type(quantile_of_rows(rows, arithmetic_type(type), fractions[index], options.method), type);
    exec::write(std::array{build::narrow(results, 1, static_cast<std::int64_t>(index), 1)}, {&value, 1});
  }
  return graph::as_expression(build::reshape(build::move_axis(results, 1, 0), all_extents));
}

handle insertion_points(const argument& sorted, const argument& values, side where) {
  const handle line = graph::take(sorted);
  build::require_one_axis(*line, "the sorted array of searchsorted");
  const bool rounds = values.is_scalar() && rounds_to(values.value, line->type);
  return search_by_value(line, graph::take(values, rounds ? line->type : values.type), where == side::right);
}

}  // namespace cupric::detail
