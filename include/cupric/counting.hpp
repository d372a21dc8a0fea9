// Counts and totals by bin or by key.
#pragma once

#include <optional>

#include "cupric/sorting.hpp"

namespace cupric {

struct bincount_options {
  detail::optional_index minlength = 0;
};

struct histogram_options {
  /// How many, all equally wide.
  detail::optional_index bins = 10;
  /// The outer edges: `.range = {{0, 1}}`. Without them, the least and greatest element, which waits for the
  /// device.
  std::optional<std::pair<double, double>> range = {};
};

/// What `histogram` gives.
template <class Count>
struct histogram_result {
  array<Count> counts;
  /// One more than the bins. A bin includes its left edge, and the last one its right edge too. Evenly spaced
  /// edges are rounded to the type of floating elements.
  array<double> edges;
};

namespace detail {

/// Null weights count each element once. `type` is the result's.
CUPRIC_API handle counted_bins(const argument& x, const argument* weights, dtype type, std::int64_t least);
CUPRIC_API two_handles even_histogram(const argument& x, const argument* weights, dtype type,
                                      const histogram_options& options);
CUPRIC_API two_handles edged_histogram(const argument& x, const argument* weights, dtype type,
                                       const argument& edges);
/// `op` is a user's operator, or null for sums.
CUPRIC_API two_handles reduced_by_key(const argument& keys, const argument& values, dtype type,
                                      const function_use* op);

template <class Weights>
using weight_t = total_t<void, Weights>;

}  // namespace detail

/// How often each integer from 0 up occurs in an array of one axis. Waits for the device, to find the
/// greatest.
template <detail::integer_operand X>
[[nodiscard]] array<std::int64_t> bincount(X&& x, const bincount_options& options = {}) {
  return detail::access::make<array<std::int64_t>>(
      detail::counted_bins(CUPRIC_PASS(x), nullptr, detail::dtype::int64, options.minlength.value));
}

/// The sums of their weights instead, in the type that `sum` gives.
template <detail::integer_operand X, detail::number_operand Weights>
[[nodiscard]] auto bincount(X&& x, Weights&& weights, const bincount_options& options = {}) {
  using total = detail::weight_t<Weights>;
  const detail::argument given = CUPRIC_PASS(weights);
  return detail::access::make<array<total>>(
      detail::counted_bins(CUPRIC_PASS(x), &given, detail::dtype_of<total>, options.minlength.value));
}

/// Over all the elements. NaN, and what lies outside the edges, is left out.
template <detail::ordered_operand X>
[[nodiscard]] auto histogram(X&& x, const histogram_options& bins = {}) {
  return detail::make_both<histogram_result<std::int64_t>>(
      detail::even_histogram(CUPRIC_PASS(x), nullptr, detail::dtype::int64, bins));
}

/// The edges must not decrease. Checking that waits for the device.
template <detail::ordered_operand X, detail::ordered_operand Edges>
[[nodiscard]] auto histogram(X&& x, Edges&& edges) {
  return detail::make_both<histogram_result<std::int64_t>>(
      detail::edged_histogram(CUPRIC_PASS(x), nullptr, detail::dtype::int64, CUPRIC_PASS(edges)));
}

/// The weights have the elements' shape.
template <detail::ordered_operand X, detail::number_operand Weights>
[[nodiscard]] auto histogram(X&& x, const histogram_options& bins, Weights&& weights) {
  using total = detail::weight_t<Weights>;
  const detail::argument given = CUPRIC_PASS(weights);
  return detail::make_both<histogram_result<total>>(
      detail::even_histogram(CUPRIC_PASS(x), &given, detail::dtype_of<total>, bins));
}

template <detail::ordered_operand X, detail::ordered_operand Edges, detail::number_operand Weights>
[[nodiscard]] auto histogram(X&& x, Edges&& edges, Weights&& weights) {
  using total = detail::weight_t<Weights>;
  const detail::argument given = CUPRIC_PASS(weights);
  return detail::make_both<histogram_result<total>>(
      detail::edged_histogram(CUPRIC_PASS(x), &given, detail::dtype_of<total>, CUPRIC_PASS(edges)));
}

/// Each run of equal neighbours among the keys, with the sum of its values along their first axis. To group
/// all equal keys, `sort_by_key` first. Waits for the device.
template <class Out = void, detail::number_operand Keys, detail::totals_to<Out> Values>
[[nodiscard]] auto reduce_by_key(Keys&& keys, Values&& values) {
  using total = detail::total_t<Out, Values>;
  return detail::make_both<keys_and_values<element_t<Keys>, total>>(
      detail::reduced_by_key(CUPRIC_PASS(keys), CUPRIC_PASS(values), detail::dtype_of<total>, nullptr));
}

}  // namespace cupric
