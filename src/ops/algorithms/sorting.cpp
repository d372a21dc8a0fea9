#include "cupric/sorting.hpp"

#include <cmath>
#include <forward_list>
#include <limits>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/joining.hpp"
#include "exec/evaluate.hpp"
#include "exec/routines.hpp"
#include "ops/algorithms/addressing.hpp"
#include "ops/algorithms/sorting.hpp"
#include "ops/array/comparing.hpp"
#include "ops/building.hpp"
#include "ops/kernel/functions.hpp"

namespace cupric::detail {
namespace {

/// Along the last axis. A comparison takes any keys, and has the arrays that it has `captured`.
sort_result sort_reals(handle keys, const primitives::sort& op, std::span<const handle> captured = {}) {
  const shape extents = keys->extents;
  const dtype type = keys->type;
  const device place = *keys->place;
  sort_result result;
  if (keys->size == 0 || extents[-1] == 1) {
    if (op.gives_order) result.order = exec::stored_value(graph::filled(0, dtype::int64, extents, place));
    if (op.gives_keys) exec::compute({&(result.sorted = std::move(keys)), 1});
    return result;
  }
  if ((op.gives_keys && op.gives_order) || !captured.empty()) {
    std::forward_list<exec::pinned_value> pinned;
    std::vector<handle> inputs{pinned.emplace_front(std::move(keys), true).array()}, outputs;
    for (const handle& array : captured) inputs.push_back(pinned.emplace_front(array, true).array());
    if (op.gives_keys) outputs.push_back(result.sorted = graph::allocate(type, extents, place));
    if (op.gives_order) outputs.push_back(result.order = graph::allocate(dtype::int64, extents, place));
    exec::run_routine(op, inputs, outputs);
    return result;
  }
  if (!keys->is_contiguous_array()) keys = graph::as_expression(std::move(keys));
  (op.gives_keys ? result.sorted : result.order) =
      exec::routine(op, {std::move(keys)}, op.gives_keys ? type : dtype::int64, extents);
  return result;
}

/// Moves the last axis back to `axis`, in a contiguous array.
handle restore_axis(int axis, const handle& rows) {
  if (!rows.get()) return {};
  return exec::contiguous_value(build::move_axis(exec::stored_value(rows), rows->extents.size() - 1, axis));
}

sort_result sort_along(handle keys, std::string_view function, primitives::sort request,
                       const sort_options& options, const function_use* less) {
  const int axis = build::required_axis(options.axis, keys->extents, function);
  request.descending = options.descending.value;
  const graph::bound_function comparison = less ? bind_function(*less) : graph::bound_function();
  std::span<const handle> captured = comparison.captures;
  request.comparison = comparison.number;
  if (!captured.empty()) request.captured = captured[0], captured = captured.subspan(1);
  keys = build::move_axis(keys, axis, keys->extents.size() - 1);
  const sort_result rows =
      less ? sort_reals(std::move(keys), request, captured) : sort_rows(std::move(keys), request);
  return {restore_axis(axis, rows.sorted), restore_axis(axis, rows.order)};
}

sort_result top_of_rows(const handle& x, std::int64_t count, bool largest);

/// The top `count` lie in the `count` chunks with the best maxima, or after the last whole chunk.
/// Gives those positions in order, so that ties still go to the lowest.
handle top_candidates(const handle& x, std::int64_t count, std::int64_t chunk, bool largest) {
  const int last = x->extents.size() - 1;
  const std::int64_t chunks = x->extents[last] / chunk, covered = chunks * chunk;
  const auto with_last = [&](const shape& instead) { return build::splice(x->extents, last, 1, instead); };
  const handle cut =
      build::reshape(build::narrow(top_k_key(x, largest), last, 0, covered), with_last({chunks, chunk}));
  const handle maxima = reduced(reduce_op::max, pass(cut), cut->type, {.axis = -1});
  const handle chosen = sort_rows(top_of_rows(maxima, count, true).order, {true, false}).sorted;
  const handle within =
      build::add(build::multiply(build::extend_to_rank(chosen, last + 2), chunk), build::positions(chunk));
  const shape rest_extents = with_last(x->extents[last] - covered);
  const handle inner = build::reshape(within, with_last(count * chunk));
  const handle rest = build::broadcast_on(build::add(build::coordinate(rest_extents, last), covered),
                                          rest_extents, *x->place);
  return joined(std::array{pass(inner), pass(rest)}, last, false);
}

sort_result top_of_rows(const handle& x, std::int64_t count, bool largest) {
  const int last = x->extents.size() - 1;
  const std::int64_t length = x->extents[last];
  const auto chunk = static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::sqrt(length / std::max<std::int64_t>(count, 1)))));
  if (x->size < 1 << 15 || count == 0 || chunk < 8 || last + 2 > max_rank) {
    const sort_result all = sort_rows(x, {true, true, largest});
    return {build::narrow(all.sorted, last, 0, count), build::narrow(all.order, last, 0, count)};
  }
  const handle array = exec::stored_value(x), candidates = top_candidates(array, count, chunk, largest);
  const sort_result best = top_of_rows(take_in_range(array, candidates, last), count, largest);
  return {best.sorted, take_in_range(candidates, best.order, last)};
}

/// `rest` is 1 - `weight`.
handle between(const handle& low, const handle& high, const handle& weight, const handle& rest) {
  const handle gap = build::subtract(high, low);
  const handle near = graph::select(build::less(weight, rest), build::add(low, build::multiply(gap, weight)),
                                    build::subtract(high, build::multiply(gap, rest)));
  // This form suits infinities, and a gap that overflows.
  const handle far = build::add(build::multiply(low, rest), build::multiply(high, weight));
  return graph::select(build::equal(low, high), low,
                       graph::select(graph::apply(operation::isfinite, gap), near, far));
}

/// Whether selecting is quicker than sorting. Each fraction takes its own pass.
bool should_select(const node& rows, std::size_t fractions) {
  constexpr std::int64_t shortest_row = 1 << 14;
  constexpr std::size_t most_fractions = 3;
  return rows.extents[1] >= shortest_row && fractions <= most_fractions && byte_size(rows.type) >= 4 &&
         !is_complex(rows.type) && exec::supports(primitives::selection{}, *rows.place);
}

/// Of rows that are not empty.
handle quantile_of_rows(const handle& rows, bool is_sorted, dtype type, double fraction,
                        quantile_method method) {
  const std::int64_t length = rows->extents[1];
  const double position = fraction * static_cast<double>(length - 1), below = std::floor(position);
  // The sorted elements from `first` on, which end in a NaN if the row has one.
  const std::int64_t first = is_sorted ? 0 : static_cast<std::int64_t>(below);
  const handle sorted = is_sorted ? rows
                                  : exec::stored_value(exec::routine(primitives::selection{{}, first}, {rows},
                                                                     rows->type, {rows->extents[0], 2}));
  const auto element = [&](double rank) {
    const std::int64_t index = std::min(static_cast<std::int64_t>(rank) - first, sorted->extents[1] - 1);
    return graph::as_type(build::narrow(sorted, 1, index, 1), type);
  };
  handle result;
  if (method == quantile_method::linear || method == quantile_method::midpoint) {
    const double weight = method == quantile_method::linear ? position - below : 0.5;
    result = between(element(below), element(std::ceil(position)), graph::constant(weight, type),
                     graph::constant(1 - weight, type));
  } else {
    result = element(method == quantile_method::lower    ? below
                     : method == quantile_method::higher ? std::ceil(position)
                                                         : std::nearbyint(position));
  }
  const handle greatest = element(static_cast<double>(length));
  return graph::select(graph::apply(operation::isnan, greatest), greatest, result);
}

/// The same of the first `counts` elements of each row, or of its first if that is 0.
handle quantile_of_prefixes(const handle& rows, const handle& counts, dtype type, double fraction,
                            quantile_method method) {
  const handle last = build::apply(operation::maximum, build::subtract(counts, 1), 0);
  const handle position = build::multiply(graph::as_type(last, dtype::float64), fraction);
  const auto element = [&](operation rounding) {
    const handle index = graph::as_type(graph::apply(rounding, position), dtype::int64);
    return graph::as_type(take_in_range(rows, index, 1), type);
  };
  if (method == quantile_method::lower) return element(operation::floor);
  if (method == quantile_method::higher) return element(operation::ceil);
  if (method == quantile_method::nearest) return element(operation::round);
  const handle weight = method == quantile_method::linear
                            ? build::subtract(position, graph::apply(operation::floor, position))
                            : graph::constant(0.5, dtype::float64);
  return between(element(operation::floor), element(operation::ceil), graph::as_type(weight, type),
                 graph::as_type(build::subtract(graph::constant(1, dtype::float64), weight), type));
}

}  // namespace

handle top_k_key(handle x, bool largest) {
  if (!is_floating(x->type)) return largest ? x : graph::apply(operation::bitwise_invert, x);
  x = graph::as_type(x, arithmetic_type(x->type));
  const dtype bits = find_dtype(kind::signed_integer, byte_size(x->type));
  const handle magnitude = graph::field(graph::apply(operation::abs, x), bits, 0);
  const handle key = graph::select(build::apply(largest ? operation::less : operation::greater, x, 0),
                                   graph::apply(operation::negative, magnitude), magnitude);
  return build::where(graph::apply(operation::isnan, x),
                      std::numeric_limits<std::int64_t>::min() >> (64 - 8 * byte_size(bits)), key);
}

sort_result sort_rows(handle keys, const primitives::sort& request) {
  if (!is_complex(keys->type)) return sort_reals(std::move(keys), request);
  keys = exec::stored_value(std::move(keys));
  const int last = keys->extents.size() - 1;
  const auto order_by = [&](operation part, const handle& z) {
    const handle key = build::where(graph::apply(operation::isnan, z),
                                    std::numeric_limits<double>::quiet_NaN(), graph::apply(part, z));
    return sort_reals(key, {false, true, request.descending}).order;
  };
  const handle first = order_by(operation::imag, keys);
  const handle order = exec::stored_value(
      take_in_range(first, order_by(operation::real, take_in_range(keys, first, last)), last));
  return {request.gives_keys ? exec::stored_value(take_in_range(keys, order, last)) : handle(), order};
}

handle take_in_range(const handle& values, const handle& order, int axis) {
  const shape extents = build::splice(values->extents, axis, 1, order->extents[axis]);
  if (checked_size(extents) == 0)
    return graph::as_expression(graph::allocate(values->type, extents, *values->place));
  flat_indexer chosen(values, extents);
  for (int other = 0; other < extents.size(); ++other) {
    if (other != axis) chosen.follow(other, other);
  }
  chosen.set(axis, build::extend_to_rank(order, extents.size()));
  return chosen.read();
}

handle search_in(const handle& sorted, const handle& values, bool after_equals) {
  const device place = *graph::common_place(sorted->place, values->place);
  if (sorted->size == 0) return graph::filled(0, dtype::int64, values->extents, place);
  return graph::search(row_major_input(sorted), values, after_equals);
}

handle sorted(const argument& x, const sort_options& options, const function_use* less) {
  const composite call("sort");
  return sort_along(graph::take(x), "sort", {true, false}, options, less).sorted;
}

handle sorting_order(const argument& x, const sort_options& options, const function_use* less) {
  const composite call("argsort");
  return sort_along(graph::take(x), "argsort", {false, true}, options, less).order;
}

two_handles sorted_by_key(const argument& given_keys, const argument& given_values,
                          const sort_options& options, const function_use* less) {
  const composite call("sort_by_key");
  handle keys = graph::take(given_keys);
  const handle values = graph::take(given_values);
  graph::common_place(keys->place, values->place);
  const int rank = keys->extents.size(),
            axis = build::required_axis(options.axis, keys->extents, "sort_by_key");
  if (values->extents.size() < rank || build::axes_between(values->extents, 0, rank) != keys->extents) {
    throw shape_error(concat("values of shape ", values->extents, " do not go with keys of shape ",
                             keys->extents, "; their shape must begin with that of the keys"));
  }
  const sort_result result = sort_along(std::move(keys), "sort_by_key", {true, true}, options, less);
  return {result.sorted, exec::stored_value(take_in_range(values, result.order, axis))};
}

two_handles top_of(const argument& x, std::int64_t count, const top_k_options& options) {
  const composite call("top_k");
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
                    const quantile_options& options, bool skips_nan) {
  const composite call(skips_nan ? "nanquantile" : "quantile");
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

  handle rows = build::reshape(permuted(pass(source), order), {-1, length});
  const bool sorts = skips_nan || !should_select(*rows, fractions.size());
  rows = sorts ? sort_rows(std::move(rows), {true, false}).sorted
               : exec::contiguous_value(row_major_input(rows));
  const handle results = graph::allocate(type, {rows->extents[0], fractions.size()}, *source->place);
  const handle counts = skips_nan ? exec::stored_value(reduced(reduce_op::sum, pass(build::equal(rows, rows)),
                                                               dtype::int64, {.axis = 1, .keepdims = true}))
                                  : handle();
  const dtype wide = arithmetic_type(type);
  for (std::size_t index = 0; index < fractions.size(); ++index) {
    handle value =
        graph::as_type(skips_nan ? quantile_of_prefixes(rows, counts, wide, fractions[index], options.method)
                                 : quantile_of_rows(rows, sorts, wide, fractions[index], options.method),
                       type);
    exec::write(std::array{build::narrow(results, 1, static_cast<std::int64_t>(index), 1)}, {&value, 1});
  }
  return graph::as_expression(build::reshape(build::move_axis(results, 1, 0), all_extents));
}

handle insertion_points(const argument& sorted, const argument& values, side where) {
  const composite call("searchsorted");
  const handle line = graph::take(sorted);
  build::require_one_axis(*line, "the sorted array of searchsorted");
  const bool rounds = values.is_scalar() && rounds_to(values.value, line->type);
  return search_by_value(line, graph::take(values, rounds ? line->type : values.type), where == side::right);
}

}  // namespace cupric::detail
