#include "cupric/sets.hpp"

#include <cmath>

#include "cupric/joining.hpp"
#include "cupric/scans.hpp"
#include "exec/evaluate.hpp"
#include "ops/algorithms/addressing.hpp"
#include "ops/algorithms/sorting.hpp"
#include "ops/array/comparing.hpp"
#include "ops/building.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {
namespace {

/// Complex numbers have no search, so both sides get the numbers of their distinct values.
std::pair<handle, handle> numbered_together(const handle& x, const handle& set) {
  const handle flat_x = build::flatten(x), flat_set = build::flatten(set);
  array<std::int64_t> inverse;
  distinct_values(pass(joined(std::array{pass(flat_x), pass(flat_set)}, 0, false)), nullptr, &inverse,
                  nullptr);
  const handle numbers = graph::take(access::pass(inverse));
  return {build::reshape(build::narrow(numbers, 0, 0, x->size), x->extents),
          build::narrow(numbers, 0, x->size, set->size)};
}

/// A number off the real axis equals no real one, and neither does NaN.
handle real_or_nan(const handle& x) {
  if (!is_complex(x->type)) return x;
  return build::where(build::equal(graph::apply(operation::imag, x), 0), graph::apply(operation::real, x),
                      std::nan(""));
}

}  // namespace

handle differs_from_neighbour(const handle& line, bool after) {
  const handle own = build::positions(line->extents);
  const handle neighbour = build::clamp(build::add(own, after ? 1 : -1), 0, line->size - 1);
  return build::either(build::equal(own, neighbour),
                       graph::apply(operation::not_equal, line, take_in_range(line, neighbour, 0)));
}

handle distinct_values(const argument& given, array<std::int64_t>* indices,
                       array<std::int64_t>* inverse_indices, array<std::int64_t>* counts) {
  const composite call("unique");
  const handle x = graph::take(given);
  refuse_in_capture("finding distinct values");
  const auto stored = [](handle part) {
    return access::make<array<std::int64_t>>(exec::stored_value(std::move(part)));
  };
  const auto [sorted, order] = sort_rows(build::flatten(x), {true, indices || inverse_indices});
  const handle is_first = differs_from_neighbour(sorted, false);
  handle values;
  if (!indices && !counts) {
    values = compacted(sorted, is_first, "unique_values");
  } else {
    const handle firsts = compacted(build::positions(x->size, *x->place), is_first, "unique_all");
    values = exec::stored_value(take_in_range(sorted, firsts, 0));
    if (indices) *indices = stored(take_in_range(order, firsts, 0));
    const handle next = build::add(build::positions(firsts->extents), 1);
    const handle ends = build::where(
        build::less(next, firsts->size),
        take_in_range(firsts, build::apply(operation::minimum, next, firsts->size - 1), 0), x->size);
    if (counts) *counts = stored(build::subtract(ends, firsts));
  }
  if (!inverse_indices) return values;
  handle inverse = graph::allocate(dtype::int64, x->extents, *x->place);
  const handle numbers = scanned(reduce_op::sum, pass(is_first), dtype::int64, {.initial = -1});
  if (x->size > 0)
    scatter_now(scatter_mode::store, build::flatten(inverse), numbers, order,
                graph::constant(true, dtype::boolean));
  *inverse_indices = access::make<array<std::int64_t>>(std::move(inverse));
  return values;
}

handle membership(const argument& given, const argument& given_set, bool invert) {
  const composite call("isin");
  handle x = graph::take(given), set = graph::take(given_set);
  const device place = *graph::common_place(x->place, set->place);
  if (set->size == 0 || x->size == 0) return graph::filled(invert, dtype::boolean, x->extents, place);
  if (is_complex(x->type) && is_complex(set->type)) {
    const dtype type = promote(x->type, set->type);
    std::tie(x, set) = numbered_together(graph::as_type(x, type), graph::as_type(set, type));
  }
  x = real_or_nan(x);

  // A value that the set's type lacks is not found, wherever converting it leads the search.
  const handle sorted = sort_rows(build::flatten(real_or_nan(set)), {true, false}).sorted;
  const handle nearest = build::apply(
      operation::minimum, search_in(sorted, graph::as_type(x, sorted->type), false), sorted->size - 1);
  const handle found = compared(operation::equal, graph::gather(sorted, nearest), x);
  return invert ? graph::apply(operation::logical_not, found) : found;
}

}  // namespace cupric::detail
