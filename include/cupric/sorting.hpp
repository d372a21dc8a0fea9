// Order. Every sort is stable, NaN comes last in either direction, and -0 equals 0.
#pragma once

#include <utility>

#include "cupric/reductions.hpp"

namespace cupric {

struct sort_options {
  detail::optional_index axis = -1;
  detail::flag descending = false;
};

struct top_k_options {
  detail::optional_index axis = -1;
  detail::flag largest = true;
};

/// What a quantile between two elements is. The names are NumPy's.
enum class quantile_method : std::uint8_t { linear, lower, higher, nearest, midpoint };

struct quantile_options {
  axes axis = axes::all();
  quantile_method method = quantile_method::linear;
  detail::flag keepdims = false;
};

enum class side : std::uint8_t { left, right };

struct searchsorted_options {
  /// Whether a value goes before or after its equals.
  cupric::side side = cupric::side::left;
};

/// What `sort_by_key` and `reduce_by_key` give.
template <class Key, class Value>
struct keys_and_values {
  array<Key> keys;
  array<Value> values;
};

/// What `top_k` gives.
template <class T>
struct top_k_result {
  array<T> values;
  array<std::int64_t> indices;
};

namespace detail {

struct function_use;

using two_handles = std::pair<handle, handle>;

/// `less` is a user's comparison, or null.
CUPRIC_API handle sorted(const argument& x, const sort_options& options, const function_use* less);
CUPRIC_API handle sorting_order(const argument& x, const sort_options& options, const function_use* less);
CUPRIC_API two_handles sorted_by_key(const argument& keys, const argument& values,
                                     const sort_options& options, const function_use* less);
CUPRIC_API two_handles top_of(const argument& x, std::int64_t count, const top_k_options& options);
CUPRIC_API handle quantiles_of(const argument& x, dtype type, std::span<const double> fractions, bool stacks,
                               const quantile_options& options, bool skips_nan = false);
CUPRIC_API handle insertion_points(const argument& sorted, const argument& values, side where);

template <class Result>
Result make_both(deferred<two_handles, Result> both) {
  Result result;
  auto& [first, second] = result;
  first = access::make<std::remove_reference_t<decltype(first)>>(std::move(both.first));
  second = access::make<std::remove_reference_t<decltype(second)>>(std::move(both.second));
  return result;
}

template <bool SkipsNan = false, class X>
auto quantiles(X&& x, std::span<const double> fractions, bool stacks, const quantile_options& options) {
  constexpr dtype type = mean_type(element_dtype<X>);
  return access::make<expr<type_of<type>>>(
      quantiles_of(CUPRIC_PASS(x), type, fractions, stacks, options, SkipsNan));
}

}  // namespace detail

/// A new array. Complex numbers go by their real parts, and then by their imaginary ones.
template <detail::number_operand X>
[[nodiscard]] array<element_t<X>> sort(X&& x, const sort_options& options = {}) {
  return detail::access::make<array<element_t<X>>>(detail::sorted(CUPRIC_PASS(x), options, nullptr));
}

/// Where along the axis each element of `sort` came from.
template <detail::number_operand X>
[[nodiscard]] array<std::int64_t> argsort(X&& x, const sort_options& options = {}) {
  return detail::access::make<array<std::int64_t>>(detail::sorting_order(CUPRIC_PASS(x), options, nullptr));
}

/// Sorts the keys, and moves the values with them. The values have the keys' shape, and may have more axes
/// after it.
template <detail::number_operand Keys, operand Values>
[[nodiscard]] auto sort_by_key(Keys&& keys, Values&& values, const sort_options& options = {}) {
  return detail::make_both<keys_and_values<element_t<Keys>, element_t<Values>>>(
      detail::sorted_by_key(CUPRIC_PASS(keys), CUPRIC_PASS(values), options, nullptr));
}

/// The first `k` of a descending sort, or with `.largest = false` of an ascending one.
template <detail::ordered_operand X>
[[nodiscard]] auto top_k(X&& x, detail::integer auto k, const top_k_options& options = {}) {
  return detail::make_both<top_k_result<element_t<X>>>(
      detail::top_of(CUPRIC_PASS(x), detail::to_int64(k), options));
}

/// `q` is from 0 to 1. Integers give double. A NaN among the elements, or no elements, gives NaN.
template <detail::ordered_operand X>
[[nodiscard]] auto quantile(X&& x, double q, const quantile_options& options = {}) {
  return detail::quantiles(std::forward<X>(x), {&q, 1}, false, options);
}

/// Several from one sort, along a new first axis.
template <detail::ordered_operand X>
[[nodiscard]] auto quantile(X&& x, std::span<const double> q, const quantile_options& options = {}) {
  return detail::quantiles(std::forward<X>(x), q, true, options);
}

template <detail::ordered_operand X>
[[nodiscard]] auto quantile(X&& x, std::initializer_list<double> q, const quantile_options& options = {}) {
  return detail::quantiles(std::forward<X>(x), {q.begin(), q.size()}, true, options);
}

template <detail::ordered_operand X>
[[nodiscard]] auto median(X&& x, const reduce_options& options = {}) {
  return quantile(std::forward<X>(x), 0.5, {options.axis, quantile_method::midpoint, options.keepdims});
}

/// Where each value would go in an ascending array of one axis. The values may be one number.
template <detail::ordered_operand Sorted, class Values>
  requires detail::applicable<detail::operation::less, Sorted, Values>
[[nodiscard]] expr<std::int64_t> searchsorted(Sorted&& sorted, Values&& values,
                                              const searchsorted_options& options = {}) {
  return detail::access::make<expr<std::int64_t>>(
      detail::insertion_points(CUPRIC_PASS(sorted), CUPRIC_PASS(values), options.side));
}

}  // namespace cupric
