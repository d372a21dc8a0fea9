// Arrays as sets. The distinct values come sorted, and each NaN is distinct. Finding them waits for the
// device.
#pragma once

#include "cupric/sorting.hpp"

namespace cupric {

/// What `unique_counts` gives.
template <class T>
struct unique_counts_result {
  array<T> values;
  array<std::int64_t> counts;
};

/// What `unique_inverse` gives.
template <class T>
struct unique_inverse_result {
  array<T> values;
  /// Of the input's shape: `values[inverse_indices]` is the input.
  array<std::int64_t> inverse_indices;
};

/// What `unique_all` gives.
template <class T>
struct unique_all_result {
  array<T> values;
  /// Where each first occurs, in row-major order.
  array<std::int64_t> indices;
  array<std::int64_t> inverse_indices;
  array<std::int64_t> counts;
};

struct isin_options {
  detail::flag invert = false;
};

namespace detail {

/// Gives the values, and fills those of the others that are not null.
CUPRIC_API handle distinct_values(const argument& x, array<std::int64_t>* indices,
                                  array<std::int64_t>* inverse_indices, array<std::int64_t>* counts);
CUPRIC_API handle membership(const argument& x, const argument& set, bool invert);

template <class X>
array<element_t<X>> distinct(X&& x, array<std::int64_t>* indices, array<std::int64_t>* inverse_indices,
                             array<std::int64_t>* counts) {
  return access::make<array<element_t<X>>>(distinct_values(CUPRIC_PASS(x), indices, inverse_indices, counts));
}

}  // namespace detail

template <detail::number_operand X>
[[nodiscard]] array<element_t<X>> unique_values(X&& x) {
  return detail::distinct(std::forward<X>(x), nullptr, nullptr, nullptr);
}

template <detail::number_operand X>
[[nodiscard]] auto unique_counts(X&& x) {
  unique_counts_result<element_t<X>> result;
  result.values = detail::distinct(std::forward<X>(x), nullptr, nullptr, &result.counts);
  return result;
}

template <detail::number_operand X>
[[nodiscard]] auto unique_inverse(X&& x) {
  unique_inverse_result<element_t<X>> result;
  result.values = detail::distinct(std::forward<X>(x), nullptr, &result.inverse_indices, nullptr);
  return result;
}

template <detail::number_operand X>
[[nodiscard]] auto unique_all(X&& x) {
  unique_all_result<element_t<X>> result;
  result.values =
      detail::distinct(std::forward<X>(x), &result.indices, &result.inverse_indices, &result.counts);
  return result;
}

/// Whether each element equals one of `set`, which has any shape and order.
template <detail::number_operand X, detail::number_operand Set>
[[nodiscard]] expr<bool> isin(X&& x, Set&& set, const isin_options& options = {}) {
  return detail::access::make<expr<bool>>(
      detail::membership(CUPRIC_PASS(x), CUPRIC_PASS(set), options.invert.value));
}

}  // namespace cupric
