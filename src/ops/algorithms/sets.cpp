#include "cupric/sets.hpp"

#include <cmath>

#include "cupric/joining.hpp"
#include "cupric/scans.hpp"
#include "exec/evaluate.hpp"
#include "ops/algorithms/addressing.hpp"
#include "ops/algorithms/ordering.hpp"
#include "ops/array/comparing.hpp"
#include "ops/building.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {
namespace {

struct distinct_parts {
  handle values, indices, inverse, counts;
};

distinct_parts distinct_in(const handle& x, bool wants_indices, bool wants_inverse, bool wants_counts) {
  refuse_in_capture("finding distinct values");
  const device place = *x->place;
  const std::int64_t size = x->size;
  const auto [sorted, order] = sort_rows(build::flatten(x), {true, wants_indices || wants_inverse});
  const handle is_first = differs_from_neighbour(sorted, false);
  distinct_parts parts;
  if (!wants_indices && !wants_counts) {
    parts.values = compacted(sorted, is_first, "unique_values");
  } else {
    const handle firsts =
        compacted(build::spread(build::positions(size), size, place), is_first, "unique_all");
    parts.values = exec::stored_value(reordered(sorted, firsts, 0));
    if (wants_indices) parts.indices = exec::stored_value(reordered(order, firsts, 0));
    const handle next = build::add(build::positions(firsts->extents), 1);
    const handle ends =
        build::where(build::less(next, firsts->size),
                     reordered(firsts, build::apply(operation::minimum, next, firsts->size - 1), 0), size);
    if (wants_counts) parts.counts = exec::stored_value(build::subtract(ends, firsts));
  }
  if (wants_inverse) {
    parts.inverse = graph::allocate(dtype::int64, x->extents, place);
    const handle numbers = scanned(reduce_op::sum, build::pass(is_first), dtype::int64, {.initial = -1});
    if (size > 0)
      scatter_now(scatter_mode::store, build::flatten(parts.inverse), numbers, order,
                  graph::constant(true, dtype::boolean));
  }
  return parts;
}

/// Complex numbers have no search, so both sides get the numbers of their distinct values.
std::pair<handle, handle> numbered_together(const handle& x, const handle& set) {
  const handle flat_x = build::flatten(x), flat_set = build::flatten(set);
  const handle numbers = distinct_in(joined(std::array{build::pass(flat_x), build::pass(flat_set)}, 0, false),
                                     false, true, false)
                             .inverse;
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
                       graph::apply(operation::not_equal, line, reordered(line, neighbour, 0)));
}

handle distinct_values(const argument& x, array<std::int64_t>* indices, array<std::int64_t>* inverse_indices,
                       array<std::int64_t>* counts) {
  distinct_parts parts =
      distinct_in(graph::take(x), indices != nullptr, inverse_indices != nullptr, counts != nullptr);
  if (indices) *indices = access::make<array<std::int64_t>>(std::move(parts.indices));
  if (inverse_indices) *inverse_indices = access::make<array<std::int64_t>>(std::move(parts.inverse));
  if (counts) *counts = access::make<array<std::int64_t>>(std::move(parts.counts));
  return parts.values;
}

handle membership(const argument& given, const argument& given_set, bool invert) {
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
