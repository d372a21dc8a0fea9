// Scans, sorts and reductions by key with a function of the user's.
#pragma once

#include "cupric/counting.hpp"
#include "cupric/kernel/functions.hpp"
#include "cupric/scans.hpp"

namespace cupric {
namespace detail {

/// `initial` may be null.
CUPRIC_API handle scanned_with(const function_use& op, dtype type, const argument& x, const argument* initial,
                               const scan_options& options);

}  // namespace detail

/// Running totals under an operator, which need only be associative.
template <class Op, operand X>
[[nodiscard]] auto scan(const function<Op>& op, X&& x, const scan_options& options = {}) {
  using value = detail::function_access::value_t<Op, X>;
  return detail::access::make<expr<value>>(detail::scanned_with(detail::function_access::as_operator<X>(op),
                                                                detail::stored_dtype<value>, CUPRIC_PASS(x),
                                                                nullptr, options));
}

/// The initial value counts once in every total, on the left. An exclusive scan needs one.
template <class Op, operand X, class Initial>
  requires(!std::is_same_v<Initial, scan_options>)
[[nodiscard]] auto scan(const function<Op>& op, X&& x, const Initial& initial,
                        const scan_options& options = {}) {
  using value = detail::function_access::value_t<Op, X>;
  const auto start = detail::scalar_as<value>(initial);
  const detail::argument given = detail::access::pass(start);
  return detail::access::make<expr<value>>(detail::scanned_with(detail::function_access::as_operator<X>(op),
                                                                detail::stored_dtype<value>, CUPRIC_PASS(x),
                                                                &given, options));
}

/// `less(a, b)` says whether `a` comes before `b`. If that is not a strict weak order, the result is still
/// some permutation.
template <operand X, class Less>
[[nodiscard]] array<element_t<X>> sort(X&& x, const function<Less>& less, const sort_options& options = {}) {
  const detail::function_use comparison = detail::function_access::as_comparison<element_t<X>>(less);
  return detail::access::make<array<element_t<X>>>(detail::sorted(CUPRIC_PASS(x), options, &comparison));
}

template <operand X, class Less>
[[nodiscard]] array<std::int64_t> argsort(X&& x, const function<Less>& less,
                                          const sort_options& options = {}) {
  const detail::function_use comparison = detail::function_access::as_comparison<element_t<X>>(less);
  return detail::access::make<array<std::int64_t>>(
      detail::sorting_order(CUPRIC_PASS(x), options, &comparison));
}

template <operand Keys, operand Values, class Less>
[[nodiscard]] auto sort_by_key(Keys&& keys, Values&& values, const function<Less>& less,
                               const sort_options& options = {}) {
  const detail::function_use comparison = detail::function_access::as_comparison<element_t<Keys>>(less);
  return detail::make_both<keys_and_values<element_t<Keys>, element_t<Values>>>(
      detail::sorted_by_key(CUPRIC_PASS(keys), CUPRIC_PASS(values), options, &comparison));
}

/// Combines each run's values in order, instead of adding them.
template <class Op, detail::number_operand Keys, operand Values>
[[nodiscard]] auto reduce_by_key(const function<Op>& op, Keys&& keys, Values&& values) {
  using value = detail::function_access::value_t<Op, Values>;
  const detail::function_use combining = detail::function_access::as_operator<Values>(op);
  return detail::make_both<keys_and_values<element_t<Keys>, value>>(detail::reduced_by_key(
      CUPRIC_PASS(keys), CUPRIC_PASS(values), detail::stored_dtype<value>, &combining));
}

}  // namespace cupric
